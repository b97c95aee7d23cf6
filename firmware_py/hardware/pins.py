"""Reaching the Pi's header. The switch-off command uses this module, so it imports only the GPIO library."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpiozero import Factory

DEFAULT_LED_PINS = (17, 27)
DEVICES = Path("/dev")
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")  # Pi 5, Pi 4, earlier


class PinsError(Exception):
    """The pins cannot be used. The message gives the remedy."""


def open_factory() -> Factory:
    """lgpio on the header's own chip. gpiozero, left alone, tries other libraries and guesses the chip's number."""
    try:
        import lgpio

        from firmware_py.hardware.header import HeaderFactory
    except ImportError as error:
        raise PinsError(f"{error}; run: sudo apt install python3-gpiozero python3-lgpio") from error
    except FileNotFoundError as error:
        raise PinsError(f"lgpio cannot make its pipe in {Path.cwd()}; start from a folder that is writable") from error

    for device in sorted(DEVICES.glob("gpiochip*")):
        number = int(device.name.removeprefix("gpiochip"))
        try:
            handle = lgpio.gpiochip_open(number)
        except lgpio.error:
            continue
        if lgpio.gpio_get_chip_info(handle)[3] in _HEADER_LABELS:
            return HeaderFactory(number, handle)
        lgpio.gpiochip_close(handle)
    raise PinsError("no Raspberry Pi header among /dev/gpiochip*; on a Pi, add this user to the group gpio")


def pin_errors() -> tuple[type[Exception], ...]:
    """What claiming a pin can raise: gpiozero lets lgpio's own error through, as when another program holds it."""
    from gpiozero import GPIOZeroError

    try:
        from lgpio import error
    except ImportError:  # mock pins
        return (GPIOZeroError,)
    return GPIOZeroError, error
