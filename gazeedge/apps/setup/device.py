"""Set-up's link to the device."""

import asyncio
from contextlib import suppress

import cv2
import numpy as np

from gazeedge.errors import UserError
from gazeedge.link.commands import Answer, Command, TakeEyeView
from gazeedge.link.events import Connected, Disconnected, Event, Live
from gazeedge.link.host import HostLink
from gazeedge.link.host_end import NO_ANSWER
from gazeedge.link.messages import DeviceStatus
from gazeedge.link.pairing import Pairing
from gazeedge.records import Sample
from gazeedge.rig import Rig

ANSWER_S = 20.0
FRESH_S = 1.0


class Device:
    """A guest, who has no profile. Asking for gaze takes the device over from a participant whose host has vanished,
    and whom it would otherwise go on learning from whoever sat down."""

    def __init__(self, pairing: Pairing, want_gaze: bool = True) -> None:
        self.address = pairing.address
        self.trouble = NO_ANSWER  # why the link is down, when it is
        self.rig: Rig | None = None
        self.paused: str | None = None
        self.camera_px: tuple[int, int] | None = None
        self._live: Live | None = None
        self._boot = ""
        self._up = asyncio.Event()
        self._link = HostLink(pairing, self._receive, want_gaze=want_gaze)
        self._running = asyncio.create_task(self._link.run())

    @property
    def connected(self) -> bool:
        return self._up.is_set()

    @property
    def sample(self) -> Sample | None:
        return self._live.sample if self._live and self._link.clock() - self._live.host_s < FRESH_S else None

    async def reached(self, wait_s: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._up.wait(), wait_s)
        return self.connected

    async def close(self) -> None:
        self._running.cancel()
        with suppress(asyncio.CancelledError):
            await self._running

    async def ask(self, command: Command, wait_s: float = ANSWER_S) -> Answer:
        if not self.connected:
            raise UserError(f"{self.address}: {self.trouble}.")
        try:
            return await asyncio.wait_for(self._link.ask(command), wait_s)
        except TimeoutError as error:
            raise UserError(f"{self.address} did not answer. Try again.") from error

    async def whole_picture(self) -> np.ndarray:
        jpeg = (await self.ask(TakeEyeView(full=True))).payload
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if grey is None:
            raise UserError("The device sent a damaged picture. Try again.")
        self.camera_px = grey.shape[1], grey.shape[0]
        return grey

    def _receive(self, event: Event) -> None:
        match event:
            case Connected(boot, hello):
                if boot != self._boot:
                    self.camera_px = None
                self._boot, self.rig = boot, hello.rig
                if hello.rig:  # the device keeps no rig that does not fit its camera
                    self.camera_px = hello.rig.camera.size_px
                self._up.set()
            case Disconnected(reason):
                self.trouble = reason
                self._up.clear()
            case DeviceStatus():
                self.paused = event.paused
            case Live():
                self._live = event


async def check_pairing(pairing: Pairing, wait_s: float) -> None:
    device = Device(pairing, want_gaze=False)
    try:
        if not await device.reached(wait_s):
            raise UserError(
                f"{pairing.address}: {device.trouble}. Nothing was stored. Check that the service is running, "
                "or put the device's IP address after the @"
            )
    finally:
        await device.close()
