"""Delivering orders when no companion can: a command connects to the device itself, for a few seconds."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.orders.machine import Order
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.presence import state_file, state_folder
from gazeedge.host.state import OrderReport
from gazeedge.link.clock import HostClock
from gazeedge.link.commands import Pause
from gazeedge.link.host import HostLink
from gazeedge.link.host_end import NO_ANSWER
from gazeedge.link.pairing import Pairing, default_pairing_path, load_pairing

POLL_S = 0.05
ANSWER_S = 2.0  # a guess: a running companion, or a connected device, answers well within it

T = TypeVar("T")


class ConnectionOptions(Struct, frozen=True):
    """How to get at the device."""

    pairing: Path | None
    wait_s: float


class Delivery(Struct, frozen=True):
    device: str | None  # its address, if this computer is paired
    problem: str | None  # why it has not confirmed


def own_orders() -> OrderSpool:
    """Version 0.1 named the spool after the computer's name, which may have changed any number of times."""
    spool = OrderSpool(state_file("orders"))
    for folder in state_folder().glob("companion-*.owed"):
        spool.take_over(folder)
    return spool


class Visit:
    """A command's own short connection to the device, as a guest who asks for no gaze."""

    def __init__(self, reach: ConnectionOptions) -> None:
        self.clock, self._wait_s = HostClock(), reach.wait_s
        self.link: HostLink | None = None
        self._unpaired = ""
        try:
            self.link = HostLink(
                _pairing(reach), lambda event: self.orders.on_event(event), want_gaze=False, clock=self.clock
            )
        except UserError as error:
            self._unpaired = str(error)
        self.orders: OrderSender = OrderSender(self.link, self.clock, own_orders())
        self.orders.poll()

    async def deliver(self, order: Order) -> Delivery:
        """Stays until everything owed has been answered, or the time is up."""
        if self.link is None:
            return Delivery(None, self._unpaired)
        await self._until(lambda: all(each.personal or each.local or each.problem for each in self.orders.pending()))
        return delivery_of(self.link.pairing.address, self.orders.report(order), self.link.down_because)

    async def resume(self) -> Delivery:
        order = self.orders.give(Pause(False))  # it lapses, and takes back any pause that is owed
        if self.link and await self._until(lambda: self.orders.connected):
            order, self._wait_s = self.orders.give(Pause(False)), max(self._wait_s, ANSWER_S)
        return await self.deliver(order) if self.orders.connected or not self.link else self._unreached()

    def _unreached(self) -> Delivery:
        assert self.link
        return delivery_of(self.link.pairing.address, None, self.link.down_because)

    async def _until(self, holds: Callable[[], bool]) -> bool:
        deadline_s = self.clock() + self._wait_s
        while not holds() and self.clock() < deadline_s:
            await asyncio.sleep(POLL_S)
        return holds()


def on_a_visit(reach: ConnectionOptions, work: Callable[[Visit], Awaitable[T]]) -> T:
    async def run() -> T:
        visit = Visit(reach)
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


def _pairing(reach: ConnectionOptions) -> Pairing:
    return load_pairing(reach.pairing or default_pairing_path())
