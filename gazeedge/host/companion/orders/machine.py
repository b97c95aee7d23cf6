"""The life of an order, as a state machine. It is given events and host time, and has no I/O, clock or randomness.

There are two policies. An *owed* order (pause, freeze, forget, erase) is sent until the device confirms it. A *lapsing*
one (resume, reset, a new rig) would do harm if it came late, so it is sent once, on the connection on which it was
given. If that answer is lost, the device is asked to withdraw the order, and replies whether it had carried it out.
"""

import math
from enum import Enum, StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from gazeedge.host.state import OrderKind, OrderReport, OrderState
from gazeedge.link.commands import Erase, Forget, Freeze, Pause, Reset, SetRig

LATE_PAUSE_S = 1.0  # a guess: a pause that took longer to arrive is followed by an order to forget the delay
FIRST_RETRY_S, LAST_RETRY_S = 5.0, 600.0  # after a failure; the wait doubles from the one to the other
MAX_SETTLED = 20
OUT_OF_REACH = "the device is out of reach"


class ForgetRecordings(Struct, frozen=True):
    """Remove a span of host time from this computer's files. It is carried out here, and needs no link."""

    start_s: float
    end_s: float


OrderCommand = Pause | Freeze | Reset | Forget | Erase | SetRig | ForgetRecordings


class Phase(StrEnum):
    """The first five are all reported as pending. The values are part of the spool's format."""

    QUEUED = "queued"  # never sent, so certainly not done
    SENT = "sent"
    TO_RESEND = "to-resend"  # perhaps done
    TO_WITHDRAW = "to-withdraw"  # perhaps done, and no longer wanted
    WITHDRAWING = "withdrawing"
    CONFIRMED = "confirmed"
    CANCELLED = "cancelled"


class Event(Enum):
    SEND = auto()
    DONE = auto()  # the three answers
    REFUSED = auto()
    WITHDRAWN = auto()
    DROP = auto()  # the connection, or the process that sent the order, is gone
    CANCEL = auto()  # the user no longer wants it
    ERASED = auto()  # its participant has been erased, and any effect with them


_P, _E = Phase, Event
# For a phase and an event: the next phase of an owed order, and of a lapsing one. Any other pair changes nothing.
TRANSITIONS: dict[tuple[Phase, Event], tuple[Phase, Phase]] = {
    (_P.QUEUED, _E.SEND): (_P.SENT, _P.SENT),
    (_P.QUEUED, _E.DROP): (_P.QUEUED, _P.CANCELLED),
    (_P.QUEUED, _E.CANCEL): (_P.CANCELLED, _P.CANCELLED),
    (_P.QUEUED, _E.ERASED): (_P.CANCELLED, _P.CANCELLED),
    (_P.SENT, _E.DONE): (_P.CONFIRMED, _P.CONFIRMED),
    (_P.SENT, _E.REFUSED): (_P.TO_RESEND, _P.CANCELLED),
    (_P.SENT, _E.WITHDRAWN): (_P.CANCELLED, _P.CANCELLED),  # by another process that shares the spool
    (_P.SENT, _E.DROP): (_P.TO_RESEND, _P.TO_WITHDRAW),
    (_P.TO_RESEND, _E.SEND): (_P.SENT, _P.SENT),
    (_P.TO_RESEND, _E.CANCEL): (_P.TO_WITHDRAW, _P.TO_WITHDRAW),
    (_P.TO_RESEND, _E.ERASED): (_P.CANCELLED, _P.CANCELLED),
    (_P.TO_WITHDRAW, _E.SEND): (_P.WITHDRAWING, _P.WITHDRAWING),
    (_P.TO_WITHDRAW, _E.ERASED): (_P.CANCELLED, _P.CANCELLED),
    (_P.WITHDRAWING, _E.DONE): (_P.CONFIRMED, _P.CONFIRMED),
    (_P.WITHDRAWING, _E.WITHDRAWN): (_P.CANCELLED, _P.CANCELLED),
    (_P.WITHDRAWING, _E.REFUSED): (_P.TO_WITHDRAW, _P.TO_WITHDRAW),
    (_P.WITHDRAWING, _E.DROP): (_P.TO_WITHDRAW, _P.TO_WITHDRAW),
}
_WHY = {
    _E.DROP: OUT_OF_REACH,
    _E.WITHDRAWN: "it did not reach the device",
    _E.CANCEL: "it was taken back",
    _E.ERASED: "the participant was erased",
}


class Order(Struct, frozen=True):
    """Its times are host time."""

    id: str
    command: OrderCommand
    given_s: float
    participant: str | None = None  # whose learning a freeze or reset concerns
    phase: Phase = Phase.QUEUED
    problem: str | None = None  # why it was cancelled, or why the last attempt failed
    failures: int = 0
    retry_s: float = -math.inf
    settled_s: float = math.inf

    @property
    def pending(self) -> bool:
        return self.phase not in (Phase.CONFIRMED, Phase.CANCELLED)

    @property
    def lapses(self) -> bool:
        return self.kind in ("resume", "reset", "rig")

    @property
    def personal(self) -> bool:
        return isinstance(self.command, Freeze | Reset)

    @property
    def local(self) -> bool:
        return isinstance(self.command, ForgetRecordings)

    @property
    def leased(self) -> bool:
        return isinstance(self.command, Freeze) and self.command.leased

    @property
    def kind(self) -> OrderKind:
        match self.command:
            case Pause(on):
                return "pause" if on else "resume"
            case Freeze(on):
                return "freeze" if on else "unfreeze"
            case Reset():
                return "reset"
            case Forget():
                return "forget"
            case Erase():
                return "erase"
            case SetRig():
                return "rig"
        return "forget_recordings"

    def contends_with(self, other: "Order") -> bool:
        """Whether both set the same thing, so that the later one must take effect last."""
        if isinstance(self.command, Pause | Freeze | SetRig):
            mine, theirs = ((type(each.command), each.leased, each.participant) for each in (self, other))
            return mine == theirs
        return (self.command, self.participant) == (other.command, other.participant)

    def report(self, utc_less_host_s: float) -> OrderReport:
        state: OrderState = "pending" if self.pending else "confirmed" if self.phase is Phase.CONFIRMED else "cancelled"
        who = self.command.participant if isinstance(self.command, Erase) and self.pending else None
        return OrderReport.of(self.id, self.kind, state, self.given_s + utc_less_host_s, self.problem, who)


class OrderBook:
    """Every pending order and the latest settled ones, oldest first. `take_changes` gives what must be stored."""

    def __init__(self) -> None:
        self.orders: dict[str, Order] = {}
        self._changes: list[Order] = []

    def pending(self) -> list[Order]:
        return [order for order in self.orders.values() if order.pending]

    def take_changes(self) -> list[Order]:
        changes, self._changes = self._changes, []
        return changes

    def give(self, order: Order, connected: bool) -> Order:
        """Add an order, which takes back those that it contradicts. If it repeats a pending one, that is returned."""
        rivals = [each for each in self.pending() if each.contends_with(order)]
        if rivals and rivals[-1].command == order.command and rivals[-1].phase in (_P.QUEUED, _P.SENT, _P.TO_RESEND):
            return rivals[-1]
        for rival in rivals:
            self.apply(rival.id, Event.CANCEL, order.given_s)
        self._put(order)
        return order if connected else self.apply(order.id, Event.DROP, order.given_s) or order

    def adopt(self, order: Order, now_s: float) -> None:
        """Take in what another process gave, sent or settled. Whatever connection it used is not ours."""
        known = self.orders.get(order.id)
        if known is None:
            self._put(order)
            self.apply(order.id, Event.DROP, now_s)
        elif known.pending and not order.pending:
            self._put(replace(known, phase=order.phase, problem=None, settled_s=now_s))
        elif known.phase is Phase.QUEUED and order.phase is not Phase.QUEUED:
            self._put(replace(known, phase=order.phase))
            self.apply(order.id, Event.DROP, now_s)

    def due(self, now_s: float, participant: str | None) -> list[Order]:
        """The orders that can be sent now for that participant. Each waits for earlier ones that it contends with."""
        pending = self.pending()
        return [
            order
            for index, order in enumerate(pending)
            if (order.phase, Event.SEND) in TRANSITIONS
            and now_s >= order.retry_s
            and (order.participant == participant or not order.personal)
            and not any(order.contends_with(earlier) for earlier in pending[:index])
        ]

    def drop(self, now_s: float) -> None:
        """The link has gone down."""
        for order in self.pending():
            if not order.local:
                self.apply(order.id, Event.DROP, now_s)

    def apply(self, order_id: str, event: Event, now_s: float, problem: str | None = None) -> Order | None:
        """Returns the changed order, or None if the event changes nothing."""
        old = self.orders.get(order_id)
        phase = TRANSITIONS.get((old.phase, event), (old.phase,) * 2)[old.lapses] if old else None
        if old is None or phase is None or phase is old.phase:
            return None
        order = replace(old, phase=phase)
        if not order.pending:
            order = replace(order, settled_s=now_s, problem=problem or _WHY.get(event))
            self._follow_up(order, now_s)
        elif event is Event.REFUSED:
            wait_s = min(FIRST_RETRY_S * 2 ** min(order.failures, 16), LAST_RETRY_S)
            order = replace(order, problem=problem, failures=order.failures + 1, retry_s=now_s + wait_s)
        self._put(order)
        return order

    def _follow_up(self, order: Order, now_s: float) -> None:
        """It comes before the order's own change, so that a kill between storing the two loses nothing."""
        if order.kind == "pause" and now_s - order.given_s > LATE_PAUSE_S:
            follow_up_id = f"{int(order.id, 16) ^ 1:016x}"  # the same in every process
            if follow_up_id not in self.orders:
                self._put(Order(follow_up_id, Forget(order.given_s, now_s), now_s))
        elif isinstance(order.command, Erase) and order.phase is Phase.CONFIRMED:
            for other in self.pending():
                if other.participant == order.command.participant and other.given_s <= order.given_s:
                    self.apply(other.id, Event.ERASED, now_s)

    def _put(self, order: Order) -> None:
        self.orders[order.id] = order
        self._changes.append(order)
        if not order.pending:
            others = [each for each in self.orders.values() if not each.pending and each is not order]
            others.sort(key=lambda each: each.settled_s)
            # Scripts freeze around every stimulus, which would crowd out the rest.
            stale = [each for each in others if each.leased and order.leased] or others[: 1 - MAX_SETTLED]
            for each in stale:
                del self.orders[each.id]
