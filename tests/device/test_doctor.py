import os

import pytest
from click.testing import CliRunner

from firmware_py import doctor
from firmware_py.cli import main
from firmware_py.hardware import health, picture
from firmware_py.hardware.health import BoardHealth, read_health
from firmware_py.sources import source
from gazeedge.sim import Scenario
from gazeedge.vision.models import FOLDER_VARIABLE, cache_path
from tests.device.pi_standin import SETTINGS, lit_sensor

MODELS = cache_path().parent


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Gives the board a temperature and a `vcgencmd`."""

    def report(millidegrees, throttled):
        (tmp_path / "temp").write_text(f"{millidegrees}\n")
        (tmp_path / "vcgencmd").write_text(f"#!/bin/sh\necho throttled={throttled}\n")
        (tmp_path / "vcgencmd").chmod(0o755)

    monkeypatch.setattr(health, "THERMAL_ZONE", tmp_path / "temp")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return report


@pytest.fixture
def examine(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(MODELS))
    monkeypatch.setattr(doctor, "WATCH_S", 0.5)
    monkeypatch.setattr(doctor, "PICTURE_S", 0.5)
    monkeypatch.setattr(picture, "_MIN_VOTES", 1)
    monkeypatch.setattr(source, "STALL_S", 30.0)

    def run():
        result = CliRunner().invoke(main, ["doctor", "--state", str(tmp_path)], catch_exceptions=False)
        return result.exit_code, {line[8:24].strip(): line for line in result.stdout.splitlines()}

    return run


def test_health_is_unknown_until_the_board_tells(board):
    assert read_health() == BoardHealth(None, None)
    board(61500, "0x50004")
    assert read_health() == BoardHealth(61.5, ("throttled",), ("undervoltage", "throttled"))


def test_doctor_tries_every_part(attach, header, board, examine, tmp_path):
    attach(lit_sensor(header))
    (tmp_path / "rig.toml").write_text(Scenario(SETTINGS).rig.toml())
    board(50000, "0x0")
    _, lines = examine()
    for subject in ("models", "camera", "rig", "picture", "LEDs", "temperature", "throttling"):
        assert lines[subject].startswith("ok"), lines[subject]
    assert "frames a second of 60" in lines["frame rate"]  # their grades depend on this machine's load
    assert "of 16.7 ms" in lines["time per frame"]
    assert not header.pin(17).state


def test_doctor_gives_remedies_and_fails(attach, header, board, examine):
    attach()
    board(83000, "0x10000")
    status, lines = examine()
    assert status == 1
    assert "check its cable" in lines["camera"]
    assert "fit a fan" in lines["temperature"]
    assert "undervoltage since boot; use the official power supply" in lines["throttling"]
