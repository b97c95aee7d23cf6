"""Orders on the disk, and the times at which the device was paused.

Each is an empty file whose name says it all. So it outlives the process, cannot be half-written, and needs no free
block on a full disk. A change of phase is a rename. Any of the user's processes may add an order or settle one.

    2 order ID PHASE UNIX_TIME BOOT STEADY_TIME KIND [ARGUMENTS] end   with the times at which it was given
    2 paused START END end                                             in Unix time
    1 UNIX_TIME pause|forget START END|erase CODE owed                 format 1, converted when it is first seen

The last word is there because Windows drops a final dot, which a code may have. A settled order's name holds no code.
"""

import hashlib
import math
import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.files import flush_folder
from gazeedge.host.companion import uptime
from gazeedge.host.companion.orders.machine import MAX_SETTLED, ForgetRecordings, Order, OrderCommand, Phase
from gazeedge.host.state import OrderReport
from gazeedge.link.clock import steady_s
from gazeedge.link.commands import Erase, Forget, Freeze, Pause, Reset, check_participant_code

MAX_PAUSED_SPANS = 16
_NOBODY = "-"  # no code begins so


def new_order_id() -> str:
    return secrets.token_hex(8)


def this_boot() -> str:
    """Names this start of the computer. It is empty if the system does not say."""
    return uptime.now().host_boot[:8]


class OrderSpool:
    """Orders go in and come out on the caller's own clock, whose present reading is `now_s`."""

    def __init__(
        self, folder: Path, utc: Callable[[], float] = time.time, steady: Callable[[], float] = steady_s
    ) -> None:
        self.utc, self._steady, self._folder = utc, steady, folder

    def add(self, command: OrderCommand) -> Order:
        """Leave an owed order for whoever next has a link. Its times, and the result's, are Unix time."""
        now_s = self.utc()
        order = Order(new_order_id(), command, now_s)
        assert not order.lapses
        same = [each for each in self.load(now_s) if each.pending and each.command == command]
        if same and same[-1].phase in (Phase.QUEUED, Phase.SENT, Phase.TO_RESEND):
            return same[-1]
        self.store(order, now_s)
        if order.kind == "pause":
            self.note_paused(True)
        return order

    def names(self) -> set[str]:
        """All that the spool holds. It is a cheap way to see whether anything has changed."""
        try:
            return {path.name for path in os.scandir(self._folder)}
        except OSError:
            return set()

    def load(self, now_s: float) -> list[Order]:
        """Oldest first."""
        self._convert_format_1(self._folder)
        orders = filter(None, (self._parse(path.name, now_s) for path in self._folder.glob("2 order *")))
        return sorted(orders, key=lambda order: order.given_s)

    def pending(self) -> list[Order]:
        """In Unix time."""
        return [order for order in self.load(self.utc()) if order.pending]

    def reports(self) -> list[OrderReport]:
        return [order.report(0.0) for order in self.load(self.utc())]

    def store(self, order: Order, now_s: float) -> None:
        """An order that is settled on the disk stays as it is. Raises OSError."""
        age_s = now_s - order.given_s
        stamps = [repr(self.utc() - age_s), this_boot() or _NOBODY, repr(self._steady() - age_s)]
        old = next(self._folder.glob(f"2 order {order.id} *"), None)
        if old and old.name.split(" ")[3] in (order.phase, Phase.CONFIRMED, Phase.CANCELLED):
            return
        words = ["2 order", order.id, order.phase, *(old.name.split(" ")[4:7] if old else stamps), *_words(order)]
        path = self._folder / " ".join([*words, "end"])
        if old:
            old.replace(path)
        else:
            self._make_folder()
            path.touch()
        if not isinstance(order.command, Freeze):  # scripts freeze around stimuli, and must not wait for the disk
            flush_folder(self._folder)
        if not order.pending:
            os.utime(path)
            self._keep_latest(["2 order * confirmed *", "2 order * cancelled *"], MAX_SETTLED)

    def paused_spans(self) -> list[tuple[float, float]]:
        """When the device was paused or told to be, as far as this computer knows. The last may end at infinity."""
        spans = []
        for path in self._folder.glob("2 paused *"):
            with suppress(ValueError):
                _, _, start_s, end_s, _ = path.name.split(" ")
                spans.append((float(start_s), float(end_s)))
        return sorted(spans)

    def is_paused(self) -> bool:
        return any(end_s == math.inf for _, end_s in self.paused_spans())

    def note_paused(self, on: bool, since_utc_s: float | None = None) -> None:
        """Raises OSError."""
        open_spans, now_s = list(self._folder.glob("2 paused * inf end")), self.utc()
        if on and not open_spans:
            self._make_folder()
            (self._folder / f"2 paused {since_utc_s or now_s!r} {math.inf} end").touch()
            self._keep_latest(["2 paused *"], MAX_PAUSED_SPANS)
        for path in () if on else open_spans:
            path.replace(path.with_name(path.name.replace(" inf ", f" {now_s!r} ")))

    def take_over(self, folder: Path) -> None:
        """Move in the orders of format 1 from a spool that had another name."""
        self._convert_format_1(folder)
        with suppress(OSError):
            folder.rmdir()

    def _convert_format_1(self, folder: Path) -> None:
        """An order's ID comes from its old name, so that converting it twice does no harm."""
        for path in folder.glob("1 * owed"):
            with suppress(ValueError, UserError, OSError):
                _, given_s, kind, *arguments, _ = path.name.split(" ")
                order_id = hashlib.sha256(path.name.encode()).hexdigest()[:16]
                self.store(Order(order_id, _command(kind, arguments, 0.0), float(given_s)), self.utc())
                if kind == "pause":
                    self.note_paused(True, float(given_s))
                path.unlink()

    def _parse(self, name: str, now_s: float) -> Order | None:
        with suppress(ValueError, UserError):
            _, _, order_id, phase, utc_s, boot, steady_then_s, kind, *arguments, _ = name.split(" ")
            given_s = now_s - self._age_s(float(utc_s), boot, float(steady_then_s))
            order = Order(order_id, _command(kind, arguments, given_s), given_s, phase=Phase(phase))
            if order.personal and arguments != [_NOBODY]:
                order = replace(order, participant=check_participant_code(*arguments))
            return order if order.pending else replace(order, settled_s=given_s)
        return None

    def _age_s(self, utc_s: float, boot: str, steady_then_s: float) -> float:
        """By the steady clock if it is the same one, since the date may have been changed. That never overstates."""
        steady_age_s = self._steady() - steady_then_s
        return steady_age_s if boot == this_boot() else max(steady_age_s, self.utc() - utc_s, 0.0)

    def _make_folder(self) -> None:
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(exist_ok=True)

    def _keep_latest(self, patterns: list[str], count: int) -> None:
        with suppress(FileNotFoundError):  # another process is doing the same
            paths = [path for pattern in patterns for path in self._folder.glob(pattern)]
            for path in sorted(paths, key=lambda path: path.stat().st_mtime)[:-count]:
                path.unlink()


def _words(order: Order) -> list[str]:
    """A span is stored in seconds from the time of giving."""
    match order.command:
        case Forget(start_s, end_s) | ForgetRecordings(start_s, end_s):
            return [order.kind, f"{start_s - order.given_s:.4f}", f"{end_s - order.given_s:.4f}"]
        case Erase(participant):
            return [order.kind, participant if order.pending else _NOBODY]
        case Freeze() | Reset():
            return [order.kind, (order.pending and order.participant) or _NOBODY]
    return [order.kind]


def _command(kind: str, arguments: list[str], zero_s: float) -> OrderCommand:
    match kind, arguments:
        case "pause" | "resume", []:
            return Pause(kind == "pause")
        case "freeze" | "unfreeze", [_]:
            return Freeze(kind == "freeze")
        case "reset", [_]:
            return Reset()
        case "erase", [participant]:
            return Erase("erased" if participant == _NOBODY else participant)
        case "forget" | "forget_recordings", [start_s, end_s]:
            return (Forget if kind == "forget" else ForgetRecordings)(zero_s + float(start_s), zero_s + float(end_s))
    raise ValueError(f"no order is written as {kind} {arguments}")
