"""Reading a recording, without changing it, even while it is being written."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gazeedge.host.recording import sample_rows, schema
from gazeedge.host.recording.database import (
    Unreadable,
    connect,
    decoding,
    lacks_its_journal,
    plain_errors,
    read_about,
    read_header,
    size_bytes,
)
from gazeedge.host.recording.entries import Anchor, Debriefing, GapReason, Header, StoredSample, TimeZone, Trial
from gazeedge.host.recording.schema import Row, Table

PAGE_ROWS = 512  # read at a time, so that memory stays flat and the writer never waits for long
MIN_STEP_S = 1e-4
TEAR_ROWS = 64  # the three pages that SQLite rearranges at once hold fewer

T = TypeVar("T")


class Boot(Struct, frozen=True):
    """The samples from one start of the device's service."""

    number: int
    id: str
    first_sequence: int
    last_sequence: int
    start_s: float
    end_s: float
    start_device_s: float


class Recording:
    """The samples that a recording held when it was opened, and its events.

    Times are seconds since the recording began or, if `header.capture_time`, the capture's own. `unfinished` is true
    of a file that is still being written, was copied meanwhile, or was left by a companion that was killed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection = connect(path, writable=False)
        with plain_errors(path), decoding(path), ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.header: Header = read_header(self._connection)
            self.unfinished = self._is_unfinished()
            # A copy that took a while has pages from after its first one was read. Its end cannot be reached.
            self._torn = self.unfinished and path.stat().st_size > size_bytes(self._connection)
            self.debriefing: Debriefing | None = read_about(self._connection, "debriefing", Debriefing | None)
            self.created_utc_s: float = self.rows("SELECT utc_s FROM anchors ORDER BY rowid LIMIT 1")[0][0]
            self.boots = self._read_boots()
            on_failure.pop_all()
        first = self.boots[0] if self.boots and self.header.capture_time else None
        self._shift_s = first.start_device_s - first.start_s if first else 0.0
        self.time_column = "device_s" if self.header.capture_time else "t_s"

    @property
    def identity(self) -> str:
        """The same for a recording, its copies, and what is recomputed from it."""
        study = self.header.study
        return f"{self.created_utc_s!r} {study.participant} {study.protocol}" if study else repr(self.created_utc_s)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def samples(self) -> Iterator[StoredSample]:
        """Every sample, in the order of its frame."""
        numbers = sample_rows.FixationNumbers()  # in format 1 they restart
        with decoding(self.path):
            for t_s, boot, row in self._sample_rows(sample_rows.SELECTED):
                sample = sample_rows.from_row(row[2:])
                if sample.fixation is not None:
                    sample = replace(sample, fixation=numbers.renumber(boot.id, row[0], sample.fixation))
                yield StoredSample(t_s, boot.id, row[0], sample)

    def frame_times(self) -> Iterator[tuple[float, bool]]:
        """Each sample's time, and whether it is the very frame that the device took after the one before."""
        expected = None
        with decoding(self.path):
            for t_s, boot, row in self._sample_rows("NULL"):
                yield t_s, (boot.number, row[0]) == expected
                expected = (boot.number, row[0] + 1)

    def sample_span(self) -> tuple[float, float] | None:
        """The times of the first and last samples."""
        if not self.boots:
            return None
        return self.boots[0].start_s + self._shift_s, max(boot.end_s for boot in self.boots) + self._shift_s

    @cached_property
    def sample_count(self) -> int:
        query = f"SELECT count(*) FROM {sample_rows.TABLE} WHERE boot = ? AND sequence BETWEEN ? AND ?"
        return sum(self.rows(query, boot.number, boot.first_sequence, boot.last_sequence)[0][0] for boot in self.boots)

    def is_empty(self) -> bool:
        """Whether it holds nothing of the participant, but at most gaps."""
        return not any(self.rows(f"SELECT 1 FROM {name} LIMIT 1") for name in schema.FORGETTABLE)

    def last_gaze_utc_s(self) -> float | None:
        query = (
            f"SELECT t_s FROM {sample_rows.TABLE} WHERE boot = ? AND sequence <= ? AND x_px NOT NULL"
            " ORDER BY sequence DESC LIMIT 1"
        )
        found = (row for boot in reversed(self.boots) for row in self.rows(query, boot.number, boot.last_sequence))
        return next((self.utc_s(t_s + self._shift_s) for (t_s,) in found), None)

    def events(self, table: Table[T]) -> Iterator[T]:
        """The events of one of `schema`'s tables, by time and then in the order in which they were added."""
        time = table.times[0]
        query = (
            f"SELECT rowid, {table.names} FROM {table.name}"
            f" WHERE ({time}, rowid) > (?, ?) ORDER BY {time}, rowid LIMIT ?"
        )
        after = (-math.inf, 0)
        while rows := self._reachable_rows(query, *after, limit=PAGE_ROWS):
            with decoding(self.path):
                page = [table.from_row(*table.shifted(row[1:], self._shift_s)) for row in rows]
            yield from page
            after = (rows[-1][1], rows[-1][0])

    def trials(self) -> list[Trial]:
        """By start, each with an end: one that was never ended lasts until the next, or to the recording's end."""
        trials = list(self.events(schema.TRIALS))
        limits_s = [*(trial.start_s for trial in trials[1:]), self.stored_end()[0] + self._shift_s]
        return [
            replace(trial, end_s=max(trial.start_s, limit_s)) if trial.end_s is None else trial
            for trial, limit_s in zip(trials, limits_s, strict=False)
        ]

    def utc_s(self, t_s: float) -> float:
        """The Unix time of a moment, by the last anchor before it."""
        anchor = self._anchors[max(0, bisect_right(self._anchors, t_s, key=lambda anchor: anchor.t_s) - 1)]
        return anchor.utc_s + t_s - anchor.t_s

    @cached_property
    def time_zones(self) -> list[TimeZone]:
        """Empty if the local time is not known, as in format 1 and in replays."""
        return list(self.events(schema.TIME_ZONES))

    def utc_offset_s(self, t_s: float) -> int | None:
        index = max(0, bisect_right(self.time_zones, t_s, key=lambda zone: zone.t_s) - 1)
        return self.time_zones[index].utc_offset_s if self.time_zones else None

    def local_time(self, t_s: float) -> datetime:
        """A moment by the recording computer's clock or, with no `time_zones`, in UTC."""
        return datetime.fromtimestamp(self.utc_s(t_s), timezone(timedelta(seconds=self.utc_offset_s(t_s) or 0)))

    def stored_end(self) -> tuple[float, Anchor]:
        """The last moment accounted for, and the last anchor, both on the clock of the file's own tables."""
        anchor = Anchor(*self.rows("SELECT t_s, utc_s FROM anchors ORDER BY t_s DESC, rowid DESC LIMIT 1")[0])
        query = (
            "SELECT max(end_s) FROM gaps WHERE reason != ? UNION SELECT max(t_s) FROM markers"
            " UNION SELECT max(coalesce(end_s, start_s)) FROM trials ORDER BY 1 DESC"
        )
        ends = self.rows(query, GapReason.FORGOTTEN.value)
        return max(anchor.t_s, ends[0][0] or 0.0, *(boot.end_s for boot in self.boots)), anchor

    def end_utc_s(self) -> float:
        """The Unix time of the last moment accounted for."""
        end_s, anchor = self.stored_end()
        return anchor.utc_s + end_s - anchor.t_s

    @cached_property
    def _anchors(self) -> list[Anchor]:
        return list(self.events(schema.ANCHORS))

    def _is_unfinished(self) -> bool:
        noted = read_about(self._connection, "unfinished", bool | None)
        if noted is None:  # format 1 does not say, but it leaves SQLite's WAL mode when it is closed
            return lacks_its_journal(self.path) or self.rows("PRAGMA journal_mode")[0][0] == "wal"
        return noted

    def _reachable_rows(self, query: str, *parameters: object, limit: int) -> list[Any]:
        """Up to `limit` rows, which is the query's last parameter. A torn copy gives those before the tear."""
        try:
            return self.rows(query, *parameters, limit)
        except Unreadable:
            if not self._torn:
                raise
            return self._reachable_rows(query, *parameters, limit=limit // 2) if limit > 1 else []

    def _read_boots(self) -> list[Boot]:
        query = (
            f"SELECT sequence, t_s, device_s FROM {sample_rows.TABLE}"
            " WHERE boot = ? AND sequence <= ? ORDER BY sequence {} LIMIT 1"
        )
        sound = self._sound_sequences() if self._torn else None
        boots = []
        for number, boot_id in self.rows("SELECT number, id FROM boots"):
            if sound is not None and number not in sound:
                continue
            limit = sound[number] if sound else math.inf
            if ends := self.rows(query.format("ASC"), number, limit) + self.rows(query.format("DESC"), number, limit):
                first, last = ends[0], ends[-1]
                boots.append(Boot(number, boot_id, first[0], last[0], *map(float, (first[1], last[1], first[2]))))
        return sorted(boots, key=lambda boot: boot.start_s)

    def _sound_sequences(self) -> dict[int, int]:
        """Each boot's last sequence number before the tear, where rows come twice or cannot be read."""
        sound: dict[int, int] = {}
        recent: deque[tuple[int, int]] = deque()
        with suppress(Unreadable), plain_errors(self.path):
            for key in self._connection.execute(f"SELECT boot, sequence FROM {sample_rows.TABLE}"):
                if recent and key <= recent[-1]:
                    break
                recent.append(key)
                if len(recent) > TEAR_ROWS:
                    sound.update([recent.popleft()])
        return sound

    def _sample_rows(self, columns: str) -> Iterator[tuple[float, Boot, Row]]:
        """Rows of sequence number, time and `columns`.

        A late sample's host time came from a later estimate of the device's clock, and may fall just before its
        predecessor's. Such a time is moved up, so that times always rise.
        """
        query = (
            f"SELECT sequence, {self.time_column}, {columns} FROM {sample_rows.TABLE}"
            " WHERE boot = ? AND sequence BETWEEN ? AND ? ORDER BY sequence LIMIT ?"
        )
        t_s = -math.inf
        for boot in self.boots:
            sequence = boot.first_sequence
            while rows := self.rows(query, boot.number, sequence, boot.last_sequence, PAGE_ROWS):
                for row in rows:
                    t_s = row[1] if row[1] > t_s else t_s + MIN_STEP_S
                    yield t_s, boot, row
                sequence = rows[-1][0] + 1

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with plain_errors(self.path):
            return self._connection.execute(query, parameters).fetchall()

    def cells(self, query: str, *parameters: object) -> np.ndarray:
        """A query's numbers, row after row, with NaN for NULL. Keeping no rows makes it a quarter faster."""
        with plain_errors(self.path), decoding(self.path):
            return np.fromiter(chain.from_iterable(self._connection.execute(query, parameters)), float)
