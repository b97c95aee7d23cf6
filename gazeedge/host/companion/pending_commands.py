"""What the device has still to be told: a pause, a span to forget, a participant to erase.

A resume is never owed: delivered late, it could end a pause that the device's button has begun since.

Each debt is an empty file whose name says it all. So it outlives the process, cannot be half-written, and needs no
free block on a full disk. Any of the user's processes may add one.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import flush_folder
from gazeedge.link.commands import Erase, Forget, Pause, retimed
from gazeedge.link.host import HostLink, RefusedError
from gazeedge.link.host_end import LATE_PAUSE_S

FORMAT = "1"
LOOK_INTERVAL_S = 1.0
RETRY_S = 60.0

Owed = Pause | Forget | Erase


class PendingCommand(Struct, frozen=True):
    given_utc_s: float
    command: Owed  # its times are Unix time

    def __str__(self) -> str:
        match self.command:
            case Pause():
                return "to pause"
            case Erase(participant):
                return f"to erase {participant}"
        return "to forget a span of time"


class CommandSpool:
    def __init__(self, folder: Path, utc: Callable[[], float] = time.time) -> None:
        self.utc = utc
        self._folder = folder

    def all(self) -> list[PendingCommand]:
        """Oldest first."""
        debts = filter(None, (_from_name(path.name) for path in self._folder.glob(f"{FORMAT} *")))
        return sorted(debts, key=lambda debt: debt.given_utc_s)

    def pause(self) -> PendingCommand | None:
        """The pause that the device has not confirmed."""
        return next((debt for debt in reversed(self.all()) if isinstance(debt.command, Pause)), None)

    def add(self, command: Owed) -> PendingCommand:
        assert command != Pause(False)
        if isinstance(command, Pause) and (earlier := self.pause()):
            return earlier
        debt = PendingCommand(self.utc(), command)
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(exist_ok=True)
        (self._folder / _name(debt)).touch()
        flush_folder(self._folder)
        return debt

    def take_back_pause(self) -> None:
        if debt := self.pause():
            self.settle(debt)

    def settle(self, debt: PendingCommand) -> None:
        """A device that heard of a pause late, or never, may have gone on tracking. It must forget that time."""
        now_s = self.utc()
        if isinstance(debt.command, Pause) and now_s - debt.given_utc_s > LATE_PAUSE_S:
            self.add(Forget(debt.given_utc_s, now_s))
        (self._folder / _name(debt)).unlink(missing_ok=True)


class SpoolSender:
    """Delivers debts for as long as it runs. Once the link has been given a span, it hands over none of its samples."""

    def __init__(
        self, debts: CommandSpool, link: HostLink, on_answer: Callable[[PendingCommand], None], pauses: bool
    ) -> None:
        """Without `pauses`, those are left to the caller."""
        self.refusals: dict[PendingCommand, str] = {}
        self._debts, self._link, self._on_answer, self._pauses = debts, link, on_answer, pauses
        self._under_way: set[PendingCommand] = set()
        self._hurried = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                self._hurried.clear()
                for debt in self._debts.all():
                    if debt not in self._under_way and (self._pauses or not isinstance(debt.command, Pause)):
                        self._under_way.add(debt)
                        group.create_task(self._deliver(debt))
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_INTERVAL_S):
                        await self._hurried.wait()

    async def _deliver(self, debt: PendingCommand) -> None:
        ahead_s = self._link.clock() - self._debts.utc()
        try:
            await self._link.ask(retimed(debt.command, lambda utc_s: utc_s + ahead_s))
            self._debts.settle(debt)
            self.refusals.pop(debt, None)
        except (RefusedError, OSError) as error:
            self.refusals[debt] = f"The device was told {debt}, but that failed: {error}."
        self._on_answer(debt)
        if debt in self.refusals:
            await asyncio.sleep(RETRY_S)
        self._under_way.remove(debt)
        self._hurried.set()  # settling a pause may have made another debt


def _name(debt: PendingCommand) -> str:
    match debt.command:
        case Pause():
            what = "pause"
        case Forget(start_s, end_s):
            what = f"forget {start_s!r} {end_s!r}"
        case Erase(participant):
            what = f"erase {participant}"
    return f"{FORMAT} {debt.given_utc_s!r} {what} owed"  # Windows drops a final dot, which a code may have


def _from_name(name: str) -> PendingCommand | None:
    with suppress(ValueError, UserError):
        match name.split(" "):
            case [_, given_s, "pause", "owed"]:
                return PendingCommand(float(given_s), Pause(True))
            case [_, given_s, "forget", start_s, end_s, "owed"]:
                return PendingCommand(float(given_s), Forget(float(start_s), float(end_s)))
            case [_, given_s, "erase", participant, "owed"]:
                return PendingCommand(float(given_s), Erase(participant))
    return None
