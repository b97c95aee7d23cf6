"""`device.toml`. Every key is optional, and all are checked before a pin is touched."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from firmware_py.hardware.pins import DEFAULT_LED_PINS
from firmware_py.sources.source import CameraConfig
from gazeedge.files import read_toml
from gazeedge.link.pairing import DEFAULT_PORT
from gazeedge.tracking.settings import TrackerSettings

Pin = Annotated[int, Meta(ge=0, le=27)]
_LAST_PULLED_HIGH = 8


class LightsConfig(Struct, frozen=True, forbid_unknown_fields=True):
    pins: tuple[Pin, ...] = DEFAULT_LED_PINS  # in the order of the rig's lights
    nearest_mm: Annotated[float, Meta(ge=200, le=1000)] = 300.0
    button_pin: Pin | None = None
    recording_pin: Pin | None = None

    def __post_init__(self) -> None:
        if len(self.pins) not in (0, 2):
            raise ValueError(f"pins is {list(self.pins)}; give two GPIO numbers, or [] for a rig with no LEDs")
        if any(pin <= _LAST_PULLED_HIGH for pin in self.pins):
            raise ValueError("GPIO 0 to 8 are pulled high at boot, which would light an LED; use 9 to 27 for pins")
        if len(set(self.used_pins)) < len(self.used_pins):
            raise ValueError("pins, button_pin and recording_pin name the same GPIO twice")

    @property
    def used_pins(self) -> list[int]:
        return [pin for pin in (*self.pins, self.button_pin, self.recording_pin) if pin is not None]


class LinkConfig(Struct, frozen=True, forbid_unknown_fields=True):
    address: str = ""  # every interface
    port: Annotated[int, Meta(ge=0, le=65535)] = DEFAULT_PORT


class DeviceConfig(Struct, frozen=True, forbid_unknown_fields=True):
    camera: CameraConfig = CameraConfig()
    lights: LightsConfig = LightsConfig()
    link: LinkConfig = LinkConfig()
    tracker: TrackerSettings = TrackerSettings()
    version: Annotated[int, Meta(ge=1, le=1)] = 1


def read_config(path: Path | None) -> DeviceConfig:
    return read_toml(path, DeviceConfig) if path else DeviceConfig()
