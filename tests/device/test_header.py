"""The real gpiozero 2.0.1, as Raspberry Pi OS ships it, over a stand-in for lgpio and the kernel's chips."""

import importlib.metadata
import sys

import pytest
from gpiozero.pins import local

from firmware_py import switch_off
from firmware_py.config import LightsConfig
from firmware_py.hardware import pins
from firmware_py.hardware.panel import BOTH, open_panel

PI_4, PI_5 = 0xC03114, 0xD04170
OTHER_CHIP = "gpio-brcmstb@107d508500"


class Lgpio:
    """Handles are chip numbers. As on a Pi, a line keeps its level when it is released."""

    error = OSError
    SET_PULL_NONE = BOTH_EDGES = RISING_EDGE = FALLING_EDGE = 0

    def __init__(self, labels):
        self.labels, self.open, self.outputs, self.levels = labels, set(), set(), {}

    def gpiochip_open(self, chip):
        if chip not in self.labels:
            raise OSError("can not open gpiochip")
        self.open.add(chip)
        return chip

    def gpiochip_close(self, chip):
        self.open.remove(chip)

    def gpio_get_chip_info(self, chip):
        return [0, 54, f"gpiochip{chip}", self.labels[chip]]

    def gpio_claim_input(self, chip, line, flags=0):
        self.outputs.discard((chip, line))

    def gpio_claim_output(self, chip, line, level=0):
        self.outputs.add((chip, line))
        self.levels[chip, line] = level

    def gpio_get_mode(self, chip, line):
        return 2 * ((chip, line) in self.outputs)

    def gpio_write(self, chip, line, level):
        self.levels[chip, line] = level


@pytest.fixture
def board(tmp_path, monkeypatch):
    def with_chips(revision, labels):
        for chip in labels:
            (tmp_path / f"gpiochip{chip}").touch()
        monkeypatch.setattr(local, "get_pi_revision", lambda: revision)
        monkeypatch.setitem(sys.modules, "lgpio", Lgpio(labels))
        return sys.modules["lgpio"]

    monkeypatch.setattr(pins, "DEVICES", tmp_path)
    yield with_chips
    for module in ("gpiozero.pins.lgpio", "firmware_py.hardware.header"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("revision", "labels", "chip"),
    [
        (PI_4, {0: "pinctrl-bcm2711", 1: "raspberrypi-exp-gpio"}, 0),
        (PI_5, {0: OTHER_CHIP, 4: "pinctrl-rp1"}, 4),
        (PI_5, {0: "pinctrl-rp1", 10: OTHER_CHIP}, 0),
        (PI_5, {11: OTHER_CHIP, 15: "pinctrl-rp1"}, 15),
    ],
)
def test_the_leds_light_and_switch_off_whatever_the_headers_number(board, revision, labels, chip):
    assert importlib.metadata.version("gpiozero") == "2.0.1"
    lgpio = board(revision, labels)
    with open_panel(LightsConfig()) as panel:
        panel.light(BOTH)
        left_by_a_kill = dict(lgpio.levels)
    assert left_by_a_kill == {(chip, 17): True, (chip, 27): True}
    lgpio.levels = left_by_a_kill
    assert switch_off.switch_off([17, 27]) == []
    assert lgpio.levels == {(chip, 17): False, (chip, 27): False}
    assert not lgpio.open


def test_with_no_header_the_remedy_is_named(board):
    board(PI_5, {0: OTHER_CHIP})
    assert "group gpio" in switch_off.switch_off([17])[0]
