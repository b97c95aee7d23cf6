"""Set-up's link to the device."""

import asyncio
from contextlib import suppress

import cv2
import numpy as np

from gazeedge.errors import UserError
from gazeedge.host.companion.orders.machine import Order, Phase
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.link.commands import Answer, Command, Pause, SetRig, TakeEyeView
from gazeedge.link.events import Connected, Disconnected, Event, Live
from gazeedge.link.host import HostLink
from gazeedge.link.host_end import NO_ANSWER
from gazeedge.link.messages import DeviceStatus, Picture
from gazeedge.link.pairing import Pairing
from gazeedge.records import Sample
from gazeedge.rig import Rig

ANSWER_S = 20.0  # the LED self-test takes a while
NEW_RIG_S = 90.0  # the device loads its face models
LAST_CHANCE_S = 5.0
_POLL_S = 0.05
FRESH_S = 1.0


class Device:
    """A guest, who has no profile. Asking for gaze takes the device over from a participant whose host has vanished,
    and whom it would otherwise go on learning from whoever sat down."""

    def __init__(self, pairing: Pairing, want_gaze: bool = True) -> None:
        self.address = pairing.address
        self.trouble = NO_ANSWER  # why the link is down, when it is
        self.needs_upgrade = False  # the two ends speak different protocols
        self.rig: Rig | None = None
        self.paused: str | None = None
        self.picture: Picture = "unknown"
        self.rig_fault: str | None = None
        self.camera_px: tuple[int, int] | None = None
        self._live: Live | None = None
        self._boot = ""
        self._up = asyncio.Event()
        self._link = HostLink(pairing, self._receive, want_gaze=want_gaze)
        self._orders = OrderSender(self._link, self._link.clock, on_change=self._on_order)
        self._unwanted: tuple[str, Rig] | None = None  # an abandoned order for a rig, and the rig from before it
        self._to_restore: Rig | None = None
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

    @property
    def rig_in_doubt(self) -> bool:
        """Whether the device may still have a rig that was abandoned."""
        return self._to_restore is not None or any(order.kind == "rig" for order in self._orders.pending())

    async def close(self) -> None:
        give_up_s = self._link.clock() + LAST_CHANCE_S
        while self.connected and self.rig_in_doubt and self._link.clock() < give_up_s:
            await asyncio.sleep(_POLL_S)
        self._running.cancel()
        with suppress(asyncio.CancelledError):
            await self._running

    async def ask(self, command: Command, wait_s: float = ANSWER_S) -> Answer:
        return await self._link.ask(command, wait_s)

    async def resume(self) -> None:
        await self._order(self._orders.give(Pause(False)), ANSWER_S)

    async def set_rig(self, rig: Rig, wait_s: float = NEW_RIG_S) -> None:
        """Returns once the device has confirmed. If it raises `UserError` or is cancelled, the old rig stands.

        Should the device turn out to have taken the new rig all the same, it is given the old one back.
        """
        before = self._to_restore or (self._unwanted[1] if self._unwanted else self.rig)
        order = self._orders.give(SetRig(rig))
        earlier, self._unwanted, self._to_restore = (self._unwanted, self._to_restore), None, None
        try:
            await self._order(order, wait_s)
        except BaseException:
            self._orders.cancel(order)
            state = self._orders.report(order).state
            if state == "cancelled":
                self._unwanted, self._to_restore = earlier
            elif before:
                self._unwanted, self._to_restore = ((order.id, before), None) if state == "pending" else (None, before)
            raise

    async def whole_picture(self) -> np.ndarray:
        jpeg = (await self.ask(TakeEyeView(full=True))).payload
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if grey is None:
            raise UserError("The device sent a damaged picture. Try again.")
        self.camera_px = grey.shape[1], grey.shape[0]
        return grey

    async def _order(self, order: Order, wait_s: float) -> None:
        report, give_up_s = self._orders.report(order), self._link.clock() + wait_s
        while report.state == "pending" and self._link.clock() < give_up_s:
            await asyncio.sleep(_POLL_S)
            report = self._orders.report(order)
        if report.state != "confirmed":
            why = self.trouble if not self.connected else report.problem or "it did not answer; try again"
            raise UserError(f"{self.address}: {why}.")

    def _on_order(self, order: Order) -> None:
        if self._unwanted and order.id == self._unwanted[0] and not order.pending:
            self._to_restore = self._unwanted[1] if order.phase is Phase.CONFIRMED else None
            self._unwanted = None

    def _restore_rig(self) -> None:
        """Such an order lapses with its connection, so it is given again on each."""
        if self._to_restore == self.rig:
            self._to_restore = None
        if self._to_restore and self.connected and not any(order.kind == "rig" for order in self._orders.pending()):
            self._orders.give(SetRig(self._to_restore))

    def _receive(self, event: Event) -> None:
        self._note(event)
        self._orders.on_event(event)
        if isinstance(event, DeviceStatus):
            self._restore_rig()

    def _note(self, event: Event) -> None:
        match event:
            case Connected(boot, hello):
                if boot != self._boot:
                    self.camera_px = None
                self._boot, self.rig = boot, hello.rig
                if hello.rig:  # the device keeps no rig that does not fit its camera
                    self.camera_px = hello.rig.camera.size_px
                self._up.set()
            case Disconnected(reason, versions):
                self.needs_upgrade = versions is not None
                self.trouble, self.picture, self.rig_fault = reason, "unknown", None
                self._up.clear()
            case DeviceStatus():
                self.paused, self.picture = event.paused, event.picture
                self.rig_fault = event.diagnostics.rig_fault if event.diagnostics else None
            case Live():
                self._live = event


async def check_pairing(pairing: Pairing, wait_s: float) -> None:
    device = Device(pairing, want_gaze=False)
    try:
        if not await device.reached(wait_s):
            remedy = " Check that the service is running, or put the device's IP address after the @"
            raise UserError(
                f"{pairing.address}: {device.trouble}. Nothing was stored.{'' if device.needs_upgrade else remedy}"
            )
    finally:
        await device.close()
