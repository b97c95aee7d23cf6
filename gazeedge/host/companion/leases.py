"""Freezing for as long as any script wants it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.state import OrderReport
from gazeedge.link.commands import Freeze

RECLAIM_S = 10.0  # a guess: how long a live script may take to find a restarted companion


class FreezeLeases:
    """Keeps the device's leased freeze on while any lease is held. It is apart from the standing freeze."""

    def __init__(self, orders: OrderSender, clock: Callable[[], float]) -> None:
        self._orders, self._clock = orders, clock
        self._held: set[object] = set()
        self._on_device = False
        self._keep_until_s = clock() + RECLAIM_S

    def __len__(self) -> int:
        return len(self._held)

    @contextmanager
    def hold(self) -> Iterator[OrderReport | None]:
        """Gives the pending order to freeze, or None if the device is frozen by a lease already."""
        lease = object()
        self._held.add(lease)
        try:
            yield self.reconcile()
        finally:
            self._held.discard(lease)
            self.reconcile()

    def note_device(self, on: bool) -> None:
        self._on_device = on

    def end_all(self) -> None:
        """For a new participant, whom the device does not start frozen by a lease."""
        self._held.clear()
        self._on_device = False

    def reconcile(self) -> OrderReport | None:
        """Give an order if the device differs from what is wanted, as after its restart. Returns the pending one."""
        pending = [order for order in self._orders.pending() if order.leased]
        wanted, expected = bool(self._held), pending[-1].kind == "freeze" if pending else self._on_device
        if wanted:
            self._keep_until_s = self._clock()
        if wanted != expected and self._clock() >= self._keep_until_s:
            return self._orders.report(self._orders.give(Freeze(wanted, leased=True)))
        return self._orders.report(pending[-1]) if pending else None
