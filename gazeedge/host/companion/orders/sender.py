"""Running the order book against a link and a spool."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from gazeedge.errors import UserError
from gazeedge.host.companion.orders.machine import Event, ForgetRecordings, Order, OrderBook, OrderCommand, Phase
from gazeedge.host.companion.orders.spool import OrderSpool, new_order_id
from gazeedge.host.state import OrderReport
from gazeedge.link import events
from gazeedge.link.commands import WITHDRAWN, Command, SetRig, Withdraw
from gazeedge.link.messages import DeviceStatus


class OrderLink(Protocol):
    """What takes orders to a device, such as a `HostLink`."""

    def send_order(self, order_id: str, command: Command) -> None: ...


class OrderSender:
    """Give it the link's events, and call `poll` about once a second. Times are on `clock`, which is the link's.

    `on_change` hears of each new order and each change of phase. Without a spool, orders end with the process.
    """

    def __init__(
        self,
        link: OrderLink | None,
        clock: Callable[[], float],
        spool: OrderSpool | None = None,
        participant: str | None = None,
        on_change: Callable[[Order], None] = lambda _: None,
    ) -> None:
        self.participant = participant
        self._link, self._clock, self.spool, self._on_change = link, clock, spool, on_change
        self._book = OrderBook()
        self.connected = False
        self._unstored: dict[str, Order] = {}  # the disk refused them, or they wait for `store_resets`
        self._names: set[str] = set()  # the spool's files at the last poll
        self._seen: set[str] = set()  # settled orders that were on the disk at the last poll
        self._waiters: dict[str, list[asyncio.Future[Order | None]]] = {}
        self._device_paused = self._noted_paused = False

    @property
    def pausing(self) -> bool:
        """Whether a pause is pending."""
        return any(order.kind == "pause" for order in self._book.pending())

    @property
    def paused(self) -> bool:
        """Whether a pause is pending, or the device last said that it is paused."""
        return self._device_paused or self.pausing

    def paused_spans_s(self) -> list[tuple[float, float]]:
        """When any of this user's programs knew the device to be paused. With no spool, no other can have resumed."""
        if self.spool is None:
            return [(-math.inf, math.inf)] if self.paused else []
        ahead_s = self.spool.utc() - self._clock()
        return [(start_s - ahead_s, end_s - ahead_s) for start_s, end_s in self.spool.paused_spans()]

    def pending(self) -> list[Order]:
        return self._book.pending()

    def report(self, order: Order) -> OrderReport:
        """The order as it stands now."""
        utc = self.spool.utc if self.spool else time.time
        return self._book.orders.get(order.id, order).report(utc() - self._clock())

    def refreshed(self, report: OrderReport) -> OrderReport | None:
        """None if it was settled so long ago that it is no longer known."""
        order = self._book.orders.get(report.id)
        return self.report(order) if order else None

    def reports(self) -> tuple[OrderReport, ...]:
        return tuple(map(self.report, self._book.orders.values()))

    def cancel(self, order: Order) -> None:
        """Take an order back. One that may have reached the device stays pending until the device says."""
        self._book.apply(order.id, Event.CANCEL, self._clock())
        self._advance()

    def clear_history(self) -> None:
        """Stop reporting the settled orders, and the leases, of a participant who has left."""
        self._book.orders = {order.id: order for order in self._book.pending() if not order.leased}

    def give(self, command: OrderCommand) -> Order:
        self._adopt()
        order = Order(new_order_id(), command, self._clock())
        if order.personal:
            order = Order(order.id, command, order.given_s, self.participant)
        order = self._book.give(order, self.connected)
        self._advance()
        return self._book.orders.get(order.id, order)

    async def settled(self, report: OrderReport, timeout_s: float | None) -> OrderReport:
        """Wait until an order is confirmed or cancelled, the link goes down, or the time is up."""
        order = self._book.orders.get(report.id)
        if order and order.pending and self.connected:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.setdefault(order.id, []).append(waiter)
            with suppress(TimeoutError):
                order = await asyncio.wait_for(waiter, timeout_s) or order
        return self.report(order) if order else report

    def connect(self) -> None:
        """The device can be reached now."""
        self._adopt()
        self.connected = True
        self._advance()

    def on_event(self, event: events.Event) -> None:
        now_s = self._clock()
        match event:
            case events.Connected():
                self.connect()
            case events.Disconnected():
                self.connected = False
                self._book.drop(now_s)
            case DeviceStatus():
                self._device_paused = event.paused is not None
            case events.Answered(order_id, answer) if answer.refused:
                self._book.apply(order_id, Event.REFUSED, now_s, answer.text)
            case events.Answered(order_id, answer):
                self._book.apply(order_id, Event.WITHDRAWN if answer.text == WITHDRAWN else Event.DONE, now_s)
            case _:
                return
        self._advance()

    def poll(self) -> None:
        """Take in what other processes have done, and retry what has failed."""
        self._adopt()
        self._advance()

    async def forget_recordings(self, work: Callable[[ForgetRecordings], Awaitable[int]]) -> int:
        """Carry out the orders for this computer's files that are due. Returns the number of samples removed.

        If `work` raises `UserError` or `OSError`, the order stays pending with that as its problem, for a retry.
        """
        samples = 0
        while order := next((each for each in self._book.due(self._clock(), None) if each.local), None):
            assert isinstance(order.command, ForgetRecordings)
            self._book.apply(order.id, Event.SEND, self._clock())
            try:
                samples += await work(order.command)
                self._book.apply(order.id, Event.DONE, self._clock())
            except (UserError, OSError) as error:
                self._book.apply(order.id, Event.REFUSED, self._clock(), str(error))
            finally:
                self._book.apply(order.id, Event.DROP, self._clock())  # if the caller was cancelled
                self._advance()
        return samples

    async def store_resets(self, flush_recording: Callable[[], Awaitable[None]]) -> None:
        """A confirmed reset stays pending on the disk until the recording has it, so that a kill cannot lose it."""
        if resets := [order for order in self._unstored.values() if _is_confirmed_reset(order)]:
            await flush_recording()
            for order in resets:
                self._store(order)

    def _adopt(self) -> None:
        if self.spool and (names := self.spool.names()) != self._names:
            self._names = names
            stored = self.spool.load(self._clock())
            for order in stored:
                if order.id not in self._seen and order.id not in self._unstored:
                    self._book.adopt(order, self._clock())
            self._seen = {order.id for order in stored if not order.pending}
            if not self.connected and not self.pausing:
                self._device_paused = self._noted_paused = self.spool.is_paused()  # another process may know better

    def _advance(self) -> None:
        """An order is stored as sent before it is sent, so that no later process takes it for certainly undone."""
        due = [each for each in self._book.due(self._clock(), self.participant) if not each.local]
        sending = [self._book.apply(each.id, Event.SEND, self._clock()) for each in due if self.connected]
        changes = self._book.take_changes()
        for order in changes:
            if self.spool and not (order.leased or isinstance(order.command, SetRig)):
                self._unstored[order.id] = order
        for order in list(self._unstored.values()):
            if not _is_confirmed_reset(order):
                self._store(order)
        self._note_paused()
        for order in filter(None, sending):
            assert self._link and not isinstance(order.command, ForgetRecordings)
            self._link.send_order(order.id, order.command if order.phase is Phase.SENT else Withdraw())
        for order in changes:
            self._on_change(order)
        self._wake({order.id: order for order in changes})

    def _store(self, order: Order) -> None:
        assert self.spool
        with suppress(OSError):  # it holds in memory, and is tried again at each poll
            self.spool.store(order, self._clock())
            self._unstored.pop(order.id, None)
            if not order.pending:
                self._seen.add(order.id)

    def _note_paused(self) -> None:
        if self.spool and self.paused != self._noted_paused:
            with suppress(OSError):
                self.spool.note_paused(self.paused)
                self._noted_paused = self.paused

    def _wake(self, changed: dict[str, Order]) -> None:
        for order_id in list(self._waiters):
            order = changed.get(order_id)
            if not self.connected or (order and (not order.pending or order.phase is Phase.TO_RESEND)):
                for waiter in self._waiters.pop(order_id):
                    if not waiter.done():
                        waiter.set_result(order)


def _is_confirmed_reset(order: Order) -> bool:
    return order.kind == "reset" and order.phase is Phase.CONFIRMED and order.participant is not None
