"""This computer's webcam as the device of `gazeedge host`: the service runs as a child, and is kept running."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property

from msgspec.structs import replace

from gazeedge.apps.child import POLL_S, DeviceProcess
from gazeedge.apps.setup.screens import reported_screens
from gazeedge.device_state.folder import StateFolder, WebcamChoice, read_choice, write_choice
from gazeedge.errors import UserError
from gazeedge.host.companion.core import TICK_S, Companion
from gazeedge.host.desktop.monitors import TrackedMonitor
from gazeedge.host.desktop.system import SystemScreen, is_wayland
from gazeedge.link.pairing import Pairing
from gazeedge.rig import Screen
from gazeedge.study.devices import WEBCAM_NAME, Device, own_orders, webcam_folder
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.vision.models import load_models

LAPTOP = Screen((1920, 1080), (344.0, 193.5))  # 15.6 inches
SAME_SIZE_MM = 3.0  # a monitor's size is worked out from its pixels, so it varies a little with the resolution
HUNG_TICKS = 120  # a working service reports twice a second, or between its tries at a busy camera
FIRST_RESTART_S, LAST_RESTART_S = 1.0, 60.0  # the wait doubles while the service keeps failing
STEADY_S = 600.0
LOOKING = "Looking for the camera. The first start also compiles the kernels, which takes a while."

log = logging.getLogger(__name__)


def assumed_screen(monitor: str | None = None) -> Screen:
    """That monitor or the main one, as it reports itself. What it does not report is a laptop's."""
    reported = reported_screens()
    if monitor and not is_wayland():
        chosen = TrackedMonitor(monitor).find(SystemScreen().monitors(), LAPTOP, any_shape=True)
        reported = [each for each in reported if each.origin == (chosen.left, chosen.top)]
    if not reported:
        return LAPTOP
    entries = reported[0].entries
    size_px = int(entries["width_px"]), int(entries["height_px"])
    pitch_mm = float(entries["width"]) / size_px[0] if entries["width"] else LAPTOP.size_mm[0] / max(size_px)
    return Screen(size_px, (round(size_px[0] * pitch_mm, 1), round(size_px[1] * pitch_mm, 1)))


def webcam_arguments(screen: Screen, camera: int | None) -> list[str]:
    return ["--screen", *map(str, screen.size_px + screen.size_mm), *([] if camera is None else [f"--camera={camera}"])]


class WebcamDevice:
    """With no `camera`, one is chosen. With `look_now` that is done at the start, and a failure ends the command.

    Otherwise, and during a pause, no camera is opened until gaze is wanted.
    """

    kind, name = Device.WEBCAM, WEBCAM_NAME

    def __init__(self, camera: int | None, monitor: str | None, look_now: bool) -> None:
        self._camera, self._monitor, self._look_now = camera, monitor, look_now

    @cached_property
    def _state(self) -> StateFolder:
        return StateFolder(webcam_folder())

    @property
    def pairing(self) -> Pairing:
        return self._process.pairing

    @asynccontextmanager
    async def running(self, participant: str) -> AsyncIterator[None]:
        """What was learnt holds for one camera and screen, so a participant with a profile keeps to their own."""
        state = self._state
        if (last := self._own_choice(participant)) and last != read_choice(state.webcam_path):
            write_choice(state.webcam_path, last)
        self._screen = screen = self._kept_screen(last.screen) if last else assumed_screen(self._monitor)
        self._arguments = ["webcam", "--state", str(state.folder), *webcam_arguments(screen, self._camera)]
        self._same_camera, self._secret = last is not None and self._camera is None, state.secret()
        load_models()
        look_now = self._look_now and not own_orders(self.kind).is_paused()
        if look_now:
            log.info(LOOKING)
        self._launch(look_now)
        try:
            await self._ready()
            yield
        finally:
            self._process.close()

    def check_next(self, participant: str) -> None:
        own = self._own_choice(participant)
        if own and own != replace(read_choice(self._state.webcam_path) or own, index=own.index, screen=self._screen):
            raise UserError(
                f"{participant} was learnt with another camera or screen; stop this companion, and start one for them"
            )

    async def follow(self, companion: Companion) -> None:
        """Start the service again whenever it ends or hangs. It ends by itself if this process is suspended."""
        wait_s = 0.0
        while True:
            started_s = time.monotonic()
            try:
                await self._ready()
                companion.notices.pop("webcam", None)
                if companion.link.pairing != self.pairing:
                    companion.link.set_pairing(self.pairing, "its service has restarted")
                await self._watch(companion)
            except UserError as error:
                companion.notices["webcam"] = f"The webcam's tracker is being started again: {error}."
            await asyncio.to_thread(self._process.close)
            steady = time.monotonic() - started_s > STEADY_S
            wait_s = FIRST_RESTART_S if steady else min(max(2 * wait_s, FIRST_RESTART_S), LAST_RESTART_S)
            await asyncio.sleep(wait_s)
            self._same_camera |= self._process.camera is not None
            self._launch(look_now=False)

    def _own_choice(self, participant: str) -> WebcamChoice | None:
        return read_choice(ParticipantIndex(participant).webcam_path) if self._state.has_profile(participant) else None

    def _kept_screen(self, last: Screen) -> Screen:
        """Docking and a new resolution change nothing. Only `--monitor` does, if it names one of another size."""
        with suppress(UserError):  # that it is not connected is among the companion's warnings
            named = assumed_screen(self._monitor) if self._monitor else last
            if math.dist(named.size_mm, last.size_mm) > SAME_SIZE_MM:
                return named
        return last

    def _launch(self, look_now: bool) -> None:
        flags = ["--same-camera"] * self._same_camera + ["--look-now"] * look_now
        self._process = DeviceProcess([*self._arguments, *flags], self._secret)

    async def _ready(self) -> None:
        while not self._process.is_ready():
            await asyncio.sleep(POLL_S)

    async def _watch(self, companion: Companion) -> None:
        camera, noted_for, status, silent_ticks = None, None, companion.state().device, 0
        while not self._process.has_ended():
            if camera != self._process.camera:
                camera, noted_for = self._process.camera, None
                log.info("Using %s, taken to be just above the screen. --camera N chooses another.", camera)
            if camera and noted_for != companion.participant and (choice := read_choice(self._state.webcam_path)):
                noted_for = companion.participant
                with suppress(UserError, OSError):  # a full disk, which the recorder reports
                    write_choice(ParticipantIndex(str(noted_for)).webcam_path, choice)
            last, status = status, companion.state().device
            silent_ticks = silent_ticks + 1 if status is last else 0
            if silent_ticks > HUNG_TICKS:
                raise UserError("it no longer answers")
            await asyncio.sleep(TICK_S)
