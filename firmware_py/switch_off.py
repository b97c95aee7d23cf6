"""`python -m firmware_py.switch_off`: darken the LEDs after the service has gone, however it went.

A Pi keeps a pin driven when its process is killed. This command has to work when the service cannot even start, so it
imports nothing but the standard library and the GPIO library.
"""

import argparse
import os
import sys
import tomllib
from pathlib import Path

from firmware_py.hardware import pins


def configured_pins(config: Path | None) -> list[int]:
    """The LEDs and the recording light."""
    lights = tomllib.loads(config.read_text(encoding="utf-8-sig")).get("lights", {}) if config else {}
    numbers = list(lights.get("pins", pins.DEFAULT_LED_PINS))
    return [*numbers, lights["recording_pin"]] if "recording_pin" in lights else numbers


def switch_off(numbers: list[int]) -> list[str]:
    """Drive each pin low and release it. One that fails does not keep the others lit; the failures are returned."""
    if not numbers:
        return []
    try:
        factory = pins.open_factory()
    except pins.PinsError as error:
        return [str(error)]
    from gpiozero import OutputDevice

    failures = []
    for number in numbers:
        try:
            OutputDevice(number, initial_value=False, pin_factory=factory).close()
        except pins.pin_errors() as error:
            failures.append(f"GPIO {number} was not switched off: {error}")
    factory.close()
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m firmware_py.switch_off", description="Switch the LEDs off.")
    parser.add_argument("--config", type=Path, default=os.environ.get("GAZEEDGE_CONFIG"), help="the device.toml")
    config = parser.parse_args().config
    try:
        numbers, failures = configured_pins(config), []
    except (OSError, ValueError, TypeError, AttributeError) as error:
        numbers, failures = list(pins.DEFAULT_LED_PINS), [f"{config}: {error}; switching off the default pins instead"]
    if failures := failures + switch_off(numbers):
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
