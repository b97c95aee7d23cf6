"""The unit, and the example configuration."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from firmware_py.cli import DEFAULT_STATE
from firmware_py.config import DeviceConfig, read_config
from firmware_py.sources import source
from firmware_py.sources.presets import choose_preset
from gazeedge.rig import read_rig
from gazeedge.vision.models import FOLDER_VARIABLE

FOLDER = Path(__file__).parents[2] / "systemd"
UNIT = FOLDER / "gazeedge-device.service"


def settings(path):
    return dict(re.findall(r"^(\w+)=(.*)$", path.read_text(), re.MULTILINE))


@pytest.fixture
def verify(program, tmp_path):
    """`systemd-analyze verify` on a unit's text, with this environment's programs for the installed ones."""

    def run(text):
        unit = tmp_path / UNIT.name
        unit.write_text(text.replace("/opt/gazeedge/venv/bin", str(Path(sys.executable).parent)))
        command = [program("systemd-analyze"), "verify", "--recursive-errors=no", unit]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_the_unit_verifies_cleanly(verify):
    result = verify(UNIT.read_text())
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("word", ["WatchdogSec", "gazeedge-device"])
def test_verifying_would_catch_a_misspelling(verify, word):
    assert verify(UNIT.read_text().replace(word, word[:-1])).returncode != 0


def test_the_exposure_score_is_at_most_2_5(program):
    report = subprocess.check_output([program("systemd-analyze"), "security", "--offline=true", UNIT], text=True)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.5


def test_the_confined_service_can_write_where_the_code_looks():
    unit, environment = settings(UNIT), settings(FOLDER / "environment")
    assert Path("/var/lib", unit["StateDirectory"]) == DEFAULT_STATE
    assert Path("/run", unit["RuntimeDirectory"]) == Path(unit["WorkingDirectory"])
    for variable in (FOLDER_VARIABLE, "NUMBA_CACHE_DIR", "HOME"):
        assert Path(environment[variable]).is_relative_to(Path("/var/cache", unit["CacheDirectory"]))


def test_the_watchdog_outlasts_the_slowest_start_of_a_camera():
    assert float(settings(UNIT)["WatchdogSec"]) > 2 * source.DRIVER_CALL_S + source.FIRST_FRAME_S


def test_the_stop_command_finds_the_configured_pins(tmp_path):
    config = tmp_path / "device.toml"
    config.write_text("[lights]\npins = []")
    _, *arguments = settings(UNIT)["ExecStopPost"].split()
    # With the default pins it would look for a header, and fail.
    assert subprocess.run([sys.executable, *arguments], env={"GAZEEDGE_CONFIG": str(config)}).returncode == 0


def test_the_example_configuration_is_the_defaults():
    assert read_config(FOLDER / "device.toml") == DeviceConfig()


def test_the_examples_optional_pins_load(tmp_path):
    config = tmp_path / "device.toml"
    config.write_text(re.sub(r"^# (\w+_pin)", r"\1", (FOLDER / "device.toml").read_text(), flags=re.MULTILINE))
    assert read_config(config).lights.used_pins == [17, 27, 22, 23]


def test_the_example_rig_fits_its_camera_and_the_default_pins():
    rig = read_rig(FOLDER / "rig.toml")
    assert rig.camera.size_px == choose_preset([("ov9281", True)]).size_px
    assert len(rig.lights) == len(DeviceConfig().lights.pins)
