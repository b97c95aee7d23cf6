"""Delivering orders when no companion can: a command goes to the device itself, for a few seconds."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import Timeout
from msgspec import Struct

from gazeedge.device_state.folder import StateFolder
from gazeedge.device_state.stopped import obey_stopped
from gazeedge.errors import UserError
from gazeedge.host.companion.orders.machine import Order
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.presence import state_folder
from gazeedge.host.state import OrderReport
from gazeedge.link import events
from gazeedge.link.clock import HostClock
from gazeedge.link.commands import Command, Pause
from gazeedge.link.host import HostLink
from gazeedge.link.host_end import NO_ANSWER
from gazeedge.link.messages import DeviceStatus
from gazeedge.link.pairing import default_pairing_path, load_pairing
from gazeedge.study.devices import WEBCAM_NAME, Device, own_orders, webcam_folder, webcam_was_used
from gazeedge.study.participant_index import ParticipantIndex

POLL_S = 0.05
ANSWER_S = 2.0  # a guess: a running companion, or a connected device, answers well within it

T = TypeVar("T")


class ConnectionOptions(Struct, frozen=True):
    """How to get at the paired device, and how long to wait for either."""

    pairing: Path | None
    wait_s: float


class Delivery(Struct, frozen=True):
    device: str | None  # its address if this computer is paired, or the webcam's name
    problem: str | None  # why it has not confirmed


def known_devices(pairing: Path | None = None) -> list[Device]:
    """Those that this computer is paired with or has tracked with."""
    used = {Device.named(name) for index in ParticipantIndex.all() for name in index.noted("device")}
    paired = bool(pairing) or default_pairing_path().exists() or Device.PAIRED in used
    return [Device.WEBCAM] * webcam_was_used() + [Device.PAIRED] * paired


class StoppedWebcam:
    """Stands in for a link, and works on the webcam's state folder.

    It waits for the folder's lock: the service ends within seconds when its companion is killed or suspended.
    """

    def __init__(self, on_event: Callable[[events.Event], None], on_reached: Callable[[], None]) -> None:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        self._state, self._on_event, self._on_reached = StateFolder(webcam_folder()), on_event, on_reached
        self._orders = asyncio.Queue[tuple[str, Command]]()
        self.down_because: str | None = None

    def send_order(self, order_id: str, command: Command) -> None:
        self._orders.put_nowait((order_id, command))

    async def run(self) -> None:
        lock = self._state.lock()
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except OSError as error:
                self.down_because = "its service is still running" if isinstance(error, Timeout) else str(error)
                await asyncio.sleep(POLL_S)
        try:
            self.down_because = None
            self._on_reached()
            while True:
                order_id, command = await self._orders.get()
                answer = obey_stopped(self._state, order_id, command)
                self._on_event(DeviceStatus(paused="paused from a host" if self._state.paused() else None))
                self._on_event(events.Answered(order_id, answer))
        finally:
            lock.release()


class Visit:
    """A command's own short connection to a device, as a guest who asks for no gaze."""

    def __init__(self, reach: ConnectionOptions, device: Device) -> None:
        self.clock, self._wait_s = HostClock(), reach.wait_s
        self.link: HostLink | StoppedWebcam | None = None
        self._name, self._unreachable = WEBCAM_NAME, ""
        try:
            if device is Device.WEBCAM:
                self.link = StoppedWebcam(self._on_event, lambda: self.orders.connect())
                self._wait_s = max(self._wait_s, ANSWER_S)
            else:
                pairing = load_pairing(reach.pairing or default_pairing_path())
                self.link = HostLink(pairing, self._on_event, want_gaze=False, clock=self.clock)
                self._name = pairing.address
        except UserError as error:
            self._unreachable = str(error)
        self.orders: OrderSender = OrderSender(self.link, self.clock, own_orders(device))
        self.orders.poll()

    async def deliver(self, order: Order) -> Delivery:
        """Stays until everything owed has been answered, or the time is up."""
        if self.link is None:
            return Delivery(None, self._unreachable)
        await self._until(lambda: all(each.personal or each.local or each.problem for each in self.orders.pending()))
        return delivery_of(self._name, self.orders.report(order), self.link.down_because)

    async def resume(self) -> Delivery:
        order = self.orders.give(Pause(False))  # it lapses, and takes back any pause that is owed
        if self.link and await self._until(lambda: self.orders.connected):
            order, self._wait_s = self.orders.give(Pause(False)), max(self._wait_s, ANSWER_S)
        if self.link and not self.orders.connected:
            return delivery_of(self._name, None, self.link.down_because)
        return await self.deliver(order)

    def _on_event(self, event: events.Event) -> None:
        self.orders.on_event(event)

    async def _until(self, holds: Callable[[], bool]) -> bool:
        deadline_s = self.clock() + self._wait_s
        while not holds() and self.clock() < deadline_s:
            await asyncio.sleep(POLL_S)
            self.orders.poll()  # a companion that was just starting may have delivered it
        return holds()


def on_a_visit(reach: ConnectionOptions, device: Device, work: Callable[[Visit], Awaitable[T]]) -> T:
    async def run() -> T:
        visit = Visit(reach, device)
        running = asyncio.create_task(visit.link.run()) if visit.link else None
        try:
            return await work(visit)
        finally:
            if running:
                running.cancel()
                with suppress(asyncio.CancelledError):
                    await running

    return asyncio.run(run())


def delivery_of(device: str | None, report: OrderReport | None, down_because: str | None = None) -> Delivery:
    if report and report.state == "confirmed":
        return Delivery(device, None)
    name = device or "the device"
    if report and report.problem:
        return Delivery(device, f"{name}: {report.problem}")
    if down_because is None:
        return Delivery(device, f"{name} has not confirmed")
    return Delivery(device, f"{name} does not answer" if down_because == NO_ANSWER else f"{name}: {down_because}")
