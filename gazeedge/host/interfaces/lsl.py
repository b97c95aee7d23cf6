"""A Lab Streaming Layer outlet. pylsl is imported only when one is asked for."""

import math
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gazeedge import __version__
from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.link.events import Live
from gazeedge.records import EyeGaze
from gazeedge.rig import Screen

NAME = "gazeedge"
MAX_BUFFERED_HUNDREDS = 360  # of samples, for each inlet: ten minutes at 60 Hz

THIS_MACHINE_ONLY = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
Interfaces = {127.0.0.1}
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -2
"""
EXPOSED = (
    "The LSL outlet has no password, and liblsl opens its ports (usually TCP and UDP 16572-16604) on every network "
    "of this computer. Keep them behind a firewall."
)


class LslChannel(NamedTuple):
    """As in github.com/sccn/xdf/wiki/Gaze-Meta-Data. Types that it lacks are our own."""

    label: str
    eye: str
    type: str
    unit: str
    coordinate_system: str = ""


def _eye_channels(eye: str) -> Iterator[LslChannel]:
    yield from (LslChannel(f"{eye}_{axis}_px", eye, f"Screen{axis.upper()}", "pixels", "screen") for axis in "xy")
    yield LslChannel(f"{eye}_pupil_mm", eye, "Diameter", "millimeters")
    for axis in "xyz":
        yield LslChannel(f"{eye}_eye_{axis}_mm", eye, f"Position{axis.upper()}", "millimeters", "world-space")


CHANNELS = (
    *(LslChannel(f"{axis}_px", "both", f"Screen{axis.upper()}", "pixels", "screen") for axis in "xy"),
    *(LslChannel(f"{axis}_normalized", "both", f"Screen{axis.upper()}", "normalized", "screen") for axis in "xy"),
    LslChannel("confidence", "both", "Confidence", "normalized"),
    LslChannel("radius95_px", "both", "Radius95", "pixels"),
    LslChannel("fixation", "both", "FixationNumber", "count"),
    *_eye_channels("left"),
    *_eye_channels("right"),
    *(LslChannel(flag, "both", "Flag", "boolean") for flag in ("visitor", "second_face", "frozen")),
    *(LslChannel(f"{clock}_time_s", "both", "Timestamp", "seconds") for clock in ("device", "host")),
    *(LslChannel(f"direction_{way}_deg", "both", f"Angle{way.title()}", "degrees") for way in ("right", "up")),
)


class Outlet:
    """Its rate is irregular, so that no importer evens out the true times across a dropped frame."""

    def __init__(self, companion: Companion, configuration: Path | None = None) -> None:
        """`configuration` is a lab's `lsl_api.cfg`. Without one, only this machine can discover the stream."""
        # Given a path that it cannot read, liblsl would announce the stream to the whole site.
        settings = configuration.read_text("utf-8-sig", "replace") if configuration else THIS_MACHINE_ONLY
        try:
            import pylsl

            pylsl.set_config_content(settings)
        except (ImportError, RuntimeError) as error:
            raise UserError(
                "LSL needs pylsl 1.20 or later, with its liblsl. In gazeedge's folder, run: pip install '.[host]'. "
                "Where that brings no liblsl, install one and name it in PYLSL_LIB."
            ) from error
        source = f"{NAME}@{platform.node()}"  # inlets find a restarted companion by this
        info = pylsl.StreamInfo(NAME, "Gaze", len(CHANNELS), pylsl.IRREGULAR_RATE, pylsl.cf_double64, source)
        channels = info.desc().append_child("channels")
        for channel in CHANNELS:
            node = channels.append_child("channel")
            for key, value in channel._asdict().items():
                if value:
                    node.append_child_value(key, value)
        acquisition = info.desc().append_child("acquisition")
        acquisition.append_child_value("manufacturer", NAME).append_child_value("version", __version__)
        try:
            self._outlet = pylsl.StreamOutlet(info, max_buffered=MAX_BUFFERED_HUNDREDS)
        except RuntimeError as error:
            raise UserError("liblsl could not open the outlet; its ports may all be in use") from error
        self._companion, self._lsl_clock = companion, pylsl.local_clock

    async def run(self) -> None:
        with self._companion.samples.subscribe() as subscription:
            async for live in subscription:
                hello = self._companion.hello
                if hello and hello.rig:
                    captured_s = self._lsl_clock() - (self._companion.clock() - live.host_s)
                    self._outlet.push_sample(_values(live, hello.rig.screen), captured_s)


def _values(live: Live, screen: Screen) -> list[float]:
    """One for each of `CHANNELS`, with NaN for what is not known."""
    sample, gaze = live.sample, live.sample.gaze
    x_px, y_px, radius95_px = (gaze.x_px, gaze.y_px, gaze.radius95_px) if gaze else (math.nan,) * 3
    return [
        *(x_px, y_px, x_px / screen.size_px[0], y_px / screen.size_px[1], gaze is not None, radius95_px),
        math.nan if sample.fixation is None else sample.fixation,
        *_eye_values(sample.left),
        *_eye_values(sample.right),
        *(sample.visitor, sample.second_face, sample.frozen, sample.t_s, live.host_s),
        *(sample.direction_deg or (math.nan, math.nan)),
    ]


def _eye_values(eye: EyeGaze | None) -> tuple[float, ...]:
    return (eye.x_px, eye.y_px, eye.pupil_mm or math.nan, *eye.position_mm) if eye else (math.nan,) * 6
