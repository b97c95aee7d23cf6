"""Fetching, with pip pointed at a folder that holds a small stand-in for the wheel."""

import hashlib
import os
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from numba import njit

from gazeedge.cli import main
from gazeedge.startup import compiling
from gazeedge.vision import convert, models
from tools.check_platforms import declared_requirements


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    path = tmp_path / "index" / models.WHEEL_NAME
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        info = "mediapipe-0.10.21.dist-info"
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr("mediapipe/modules/face_detection/face_detection_short_range.tflite", b"detector")
        archive.writestr("mediapipe/modules/face_landmark/face_landmark_with_attention.tflite", b"mesh")
    monkeypatch.setattr(models, "WHEEL_SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(convert, "convert", lambda flatbuffer, inputs, outputs: flatbuffer.upper())
    monkeypatch.setattr(compiling, "compile_kernels", lambda: None)  # the stand-ins are no networks
    for name in [name for name in os.environ if name.startswith("PIP_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(path.parent))
    monkeypatch.setenv(models.FOLDER_VARIABLE, str(tmp_path / "cache"))
    return path


def fetch(*arguments):
    return CliRunner().invoke(main, ["models", "fetch", *map(str, arguments)])


def test_first_use_downloads_and_later_use_needs_no_source(wheel):
    assert models.load_models().detector == b"DETECTOR"
    wheel.unlink()
    assert models.load_models().mesh == b"MESH"
    assert fetch().exit_code == 0


@pytest.mark.parametrize("as_folder", [False, True])
def test_offline_route(wheel, monkeypatch, as_folder):
    monkeypatch.delenv("PIP_FIND_LINKS")
    assert fetch("--from", wheel.parent if as_folder else wheel).exit_code == 0
    assert models.load_models().detector == b"DETECTOR"


def test_a_wrong_wheel_is_refused_and_the_cache_kept(wheel):
    models.fetch_models(wheel)
    wheel.write_bytes(wheel.read_bytes()[:-1])
    result = fetch("--from", wheel)
    assert result.exit_code == 1
    assert "checksum" in result.output
    assert models.load_models().detector == b"DETECTOR"


def test_no_network_names_the_offline_route_and_leaves_nothing(wheel, monkeypatch):
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.delenv("PIP_NO_INDEX")
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}/simple")
        result = fetch()
    assert result.exit_code == 1
    assert "network" in result.output
    assert "gazeedge models fetch --from" in result.output
    assert list(models.cache_path().parent.iterdir()) == []


def test_a_cache_folder_that_cannot_be_made_names_the_way_out(wheel, monkeypatch):
    monkeypatch.setenv(models.FOLDER_VARIABLE, str(wheel / "cache"))
    assert f"set {models.FOLDER_VARIABLE}" in fetch().output


def test_a_damaged_cache_is_fetched_again(wheel):
    models.fetch_models(wheel)
    models.cache_path().write_bytes(models.cache_path().read_bytes().replace(b"DETECTOR", b"DEFECTOR"))
    assert models.load_models().detector == b"DETECTOR"


def test_simultaneous_fetches_leave_one_whole_cache(wheel):
    with ThreadPoolExecutor(4) as pool:
        fetched = set(pool.map(models.fetch_models, [wheel] * 8))
    wheel.unlink()
    assert fetched == {models.load_models()}
    assert list(models.cache_path().parent.iterdir()) == [models.cache_path()]


def test_pip_is_installed_with_us_since_some_environments_have_none():
    assert "pip" in declared_requirements()


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    kernel = njit(lambda x: x + 1)
    for expected_lines in (1, 0):
        with compiling.compiling_announced():
            assert (kernel(1), kernel(1.5)) == (2, 2.5)
        assert capsys.readouterr().err.count("Compiling") == expected_lines
