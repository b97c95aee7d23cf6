import signal
import subprocess
import sys

import pytest
from gpiozero import OutputDevice

from firmware_py.config import LightsConfig, read_config
from firmware_py.hardware.lighting import LightingPolicy
from firmware_py.hardware.panel import BOTH, open_panel
from gazeedge.errors import UserError
from gazeedge.records import Features, HeadPose
from gazeedge.startup.compiling import typical_rig
from tools.harness.service import ROOT, eventually


def history(header, pin):
    return [change.state for change in header.pin(pin).states]


def test_an_exception_leaves_everything_dark(header):
    with pytest.raises(ZeroDivisionError), open_panel(LightsConfig(recording_pin=22)) as panel:
        panel.show_recording(True)
        panel.light(BOTH)
        raise ZeroDivisionError
    assert [history(header, pin) for pin in (17, 27, 22)] == [[False, True, False]] * 3


def test_light_expires_when_the_frame_loop_is_stuck(header):
    with open_panel(LightsConfig()) as panel:
        panel.light((True, False))
        eventually(lambda: history(header, 17) == [False, True, False])
        assert history(header, 27) == [False]


LIT_AND_SIGNALLED = """
import os, signal, sys
from gpiozero.pins.mock import MockFactory, MockPin
from firmware_py.config import LightsConfig
from firmware_py.hardware import panel, pins
class PrintingPin(MockPin):
    def _change_state(self, value):
        if super()._change_state(value):
            os.write(1, b"1" if value else b"0")
pins.open_factory = lambda: MockFactory(pin_class=PrintingPin)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with panel.open_panel(LightsConfig()) as lit:
    lit.light(panel.BOTH)
    assert signal.getsignal(signal.SIGTSTP) == signal.SIG_IGN
    signal.raise_signal(int(sys.argv[1]))
"""


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_lost_terminal_or_a_plain_kill_darkens_any_command(number):
    done = subprocess.run([sys.executable, "-c", LIT_AND_SIGNALLED, f"{number:d}"], cwd=ROOT, capture_output=True)
    assert (done.stdout, done.returncode) == (b"1100", -number), done.stderr


def test_a_closed_panel_stays_dark(header):
    with open_panel(LightsConfig()) as panel:
        panel.close()
        panel.light(BOTH)
        assert history(header, 17) == [False]


def test_a_press_is_taken_once(header):
    with open_panel(LightsConfig(button_pin=23)) as panel:
        assert not panel.take_press()
        header.pin(23).drive_low()
        assert [panel.take_press(), panel.take_press()] == [True, False]


def test_a_pin_in_use_is_reported(header):
    with OutputDevice(27, pin_factory=header), pytest.raises(UserError, match="cannot be claimed"):
        open_panel(LightsConfig()).__enter__()


def shining(face_at, seconds=13):
    """Whether the LEDs are on at each hundredth of a second. A face is seen only while they are."""
    lighting, rig, lit = LightingPolicy(nearest_mm=300), typical_rig(), []
    lighting.expect_face(0.0)
    for t_s in (step / 100 for step in range(100 * seconds)):
        lit.append(lighting.shines(t_s))
        z_mm = face_at(t_s) if lit[-1] else None
        head = z_mm and HeadPose((0, -100, z_mm), 0, 0, 0)
        lighting.observe(Features(t_s, head=head, faces=int(bool(head))), rig)
    return lit


def test_an_empty_chair_gets_brief_looks_and_a_returning_face_steady_light():
    lit = shining(lambda t_s: 600 if t_s < 1 or t_s > 10 else None)
    assert all(lit[:300]) and all(lit[1130:])
    assert sum(lit[300:950]) / 650 < 0.3
    assert all(any(lit[start : start + 100]) for start in range(300, 1000))


def test_a_face_too_close_gets_almost_no_light_until_it_moves_back():
    lit = shining(lambda t_s: 200 if 1 <= t_s < 9 else 600)
    assert sum(lit[101:900]) <= 3
    assert all(lit[1210:])


def test_the_glints_reveal_a_close_child_and_the_eye_view_does_not_overrule_that():
    lighting = LightingPolicy(nearest_mm=300)
    lighting.observe(Features(0.0, head=HeadPose((0, -100, 330), 0, 0, 0)), typical_rig(), eye_mm=(0, -100, 240))
    assert not lighting.shines(1.0, steady=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[lights]\npins = [4, 17]", "pulled high"),
        ("[lights]\npins = [17]", "two GPIO numbers"),
        ("[lights]\nbutton_pin = 17", "same GPIO twice"),
        ("[lights]\nnearest_mm = 30", "nearest_mm"),
        ("[camera]\nfsp = 60", "fsp"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "device.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "device.toml")


SWITCH_OFF_AFTER_A_KILL = """
import runpy, sys
sys.modules.update(dict.fromkeys(["numpy", "msgspec", "click", "gazeedge"]))  # importing one now fails
from gpiozero.pins.mock import MockFactory
from firmware_py.hardware import pins
factory = MockFactory()
left_on = [factory.pin(number) for number in (17, 27, 20, 21, 22)]
for pin in left_on:
    pin.output_with_state(True)
    pin.close = lambda: None  # as a Pi's kernel does, keep it driven
pins.open_factory = lambda: factory
try:
    runpy.run_module("firmware_py.switch_off", run_name="__main__")
finally:
    print(*(int(pin.state) for pin in left_on))
"""


@pytest.mark.parametrize(
    ("text", "states", "status"),
    [
        ("", "0 0 1 1 1", 0),
        ("\ufeff[lights]\npins = [20, 21]\nrecording_pin = 22\n[camera]\nmisspelt = 1", "1 1 0 0 0", 0),
        ("[lights]\npins = [99, 21]", "1 1 1 0 1", 1),
        ("[lights", "0 0 1 1 1", 1),
    ],
)
def test_the_switch_off_command_needs_only_the_gpio_library(tmp_path, text, states, status):
    (tmp_path / "device.toml").write_text(text)
    command = [sys.executable, "-c", SWITCH_OFF_AFTER_A_KILL, "--config", tmp_path / "device.toml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == (states, status), done.stderr
    assert "Traceback" not in done.stderr
