"""The date by which a study is run. It does not follow the computer's when that leaps."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml
from gazeedge.host.companion.orders.spool import this_boot
from gazeedge.link.clock import steady_s
from gazeedge.study.file import Study

# All three are guesses.
SLIP_S = 60.0  # a change up to this is always followed
CORRECTION_S = 26 * 3600.0  # and up to this, the widest gap between time zones, unless it would end the study
DOUBT_S = 86_400.0  # a larger one is followed once it has lasted for this long


class _Memory(Struct, frozen=True):
    boot: str
    offset_s: float
    version: int = 1


class StudyClock:
    """Call it for Unix time: the wall clock's or, while that is in doubt, as counted on by the steady clock.

    `memory` is a file that carries the trusted date over to the next companion, until the computer restarts.
    """

    def __init__(
        self,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = steady_s,
        memory: Path | None = None,
    ) -> None:
        self.wall, self._steady, self._memory = wall, steady, memory if this_boot() else None
        self._offset_s = wall() - steady()
        self._stored_offset_s: float | None = None
        self._doubted_since_s: float | None = None
        with suppress(UserError):
            if self._memory and (kept := read_toml(self._memory, _Memory)).boot == this_boot():
                self._offset_s = self._stored_offset_s = kept.offset_s

    def __call__(self) -> float:
        return self._steady() + self._offset_s if self.leap_s else self.wall()

    @property
    def leap_s(self) -> float:
        """How far the wall clock is ahead of the trusted date. Zero unless it is in doubt."""
        leap_s = self.wall() - self._steady() - self._offset_s
        return leap_s if abs(leap_s) > SLIP_S else 0.0

    def update(self, study: Study) -> None:
        """Follow the wall clock if its change is believable. Call it about once a second."""
        now_s = self._steady()
        if self._doubted_since_s is None:
            self._doubted_since_s = now_s
        if not self.leap_s or self._is_believable(study, now_s - self._doubted_since_s):
            self._offset_s, self._doubted_since_s = self.wall() - now_s, None
        if self._memory and (self._stored_offset_s is None or abs(self._offset_s - self._stored_offset_s) > 1.0):
            with suppress(UserError, OSError), atomic_file(self._memory) as scratch:
                scratch.write_bytes(msgspec.toml.encode(_Memory(this_boot(), self._offset_s)))
            self._stored_offset_s = self._offset_s

    def _is_believable(self, study: Study, lasted_s: float) -> bool:
        if self() < study.end_utc_s <= self.wall():
            return False
        if abs(self.leap_s) <= CORRECTION_S or lasted_s >= DOUBT_S:
            return True
        # A computer with a flat clock battery starts in the past, and is put right once it has a network.
        last_day = max(study.day_files().values(), default=None)
        too_early = date.fromtimestamp(self()) < last_day if last_day else self() < study.start_utc_s
        too_late = self() >= study.end_utc_s
        return too_early if self.leap_s > 0 else too_late
