"""Writing a recording."""

import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording import sample_rows, schema
from gazeedge.host.recording.data_minimisation import barred_tables, coarsened, minimised
from gazeedge.host.recording.database import (
    DiskFull,
    connect,
    journals,
    plain_errors,
    scalar,
    snapshot,
    write_about,
)
from gazeedge.host.recording.displacement import Displacement, FileWatch
from gazeedge.host.recording.entries import (
    Anchor,
    Gap,
    GapReason,
    Header,
    LearningChange,
    Marker,
    Programs,
    StudyTerms,
    TimeZone,
    Trial,
    ValidationPoint,
)
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import forget_span
from gazeedge.host.recording.schema import Row, Table
from gazeedge.records import Click, ClickCheck, Pointer, Saliency, Sample, Target

FLUSH_INTERVAL_S = 0.5
MAX_PENDING_ROWS = 4096
MIN_ABSENCE_S = 0.001  # less is rounding

_ADD_BOOT = "INSERT OR IGNORE INTO boots (id) VALUES (?)"
_LAST_FIXATION = f"SELECT max(fixation) FROM {sample_rows.TABLE}"
_BULKY = (sample_rows.INSERT, schema.SALIENCY.insert, schema.POINTER.insert)


class CannotResume(UserError):
    """The recording was made with another rig, study or settings."""


class RecordingWriter:
    """Appends to a recording. Every time given to it is on the caller's steady clock, but for `Sample.t_s`.

    Adding only queues a row. Call `flush` every `FLUSH_INTERVAL_S`, from any thread; a full queue flushes itself.
    What the header's study may not store is left out here, whoever adds it.
    """

    def __init__(self, path: Path, header: Header, origin_s: float) -> None:
        """Use `create` or `resume`. `origin_s` is the caller's time at the recording's zero."""
        self.path = path
        self._origin_s = origin_s
        self.end_s = origin_s  # the last moment that the samples and gaps added so far account for
        self.last_sample: tuple[str, int, float] | None = None  # its boot, sequence number and time
        self._terms, self._screen = header.study or StudyTerms("", programs=True), header.rig.screen
        self._barred = barred_tables(self._terms)
        self._utc_offset_s: int | None = None
        self.lasting: dict[str, Saliency | Programs] = {}  # the last of each kind that was added, by table
        self._pending: list[tuple[str, Row]] = []
        self._lost: Gap | None = None
        self._queue_lock = threading.Lock()
        self._file_lock = threading.Lock()
        self._connection = connect(path, writable=True)
        with plain_errors(path), ExitStack() as on_failure:
            on_failure.callback(self._connection.close)
            write_about(self._connection, "unfinished", True)
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.execute("PRAGMA wal_autocheckpoint = 1")  # so that the file alone is a good copy
            self.next_trial_number: int = scalar(self._connection, "SELECT coalesce(max(number), 0) + 1 FROM trials")
            self._fixations = sample_rows.FixationNumbers(scalar(self._connection, _LAST_FIXATION))
            self._watch = FileWatch(path, self._connection)
            on_failure.pop_all()

    @classmethod
    def create(cls, path: Path, header: Header, now: Anchor, *, live: bool = True) -> Self:
        """Start a recording whose clock reads zero `now`. An existing file is refused.

        A `live` one is of the here and now, and so is given this computer's time zone.
        """
        _refuse_existing(path)
        with atomic_file(path) as scratch, plain_errors(path):
            scratch.touch(mode=0o600)
            with closing(sqlite3.connect(scratch)) as connection:
                connection.executescript(";".join(["BEGIN", *schema.create_statements(), "COMMIT"]))
                connection.execute(schema.ANCHORS.insert, (0.0, now.utc_s))
                write_about(connection, "header", header)
            for orphan in journals(path):  # SQLite would apply a deleted recording's journal to this one
                orphan.unlink(missing_ok=True)
        writer = cls(path, header, now.t_s)
        if live:
            writer.note_time_zone(now)
        return writer

    @classmethod
    def resume(
        cls, path: Path, header: Header, now: Anchor, absence: GapReason | None = GapReason.COMPANION_STOPPED
    ) -> Self:
        """Go on with a recording, and mark the time since its end as `absence`. The caller's clock may be new."""
        with Recording(path) as recording:
            if _terms(recording.header) != _terms(header):
                raise CannotResume(f"{path}: was recorded with another rig, study or settings; start a new recording")
            end_s, anchor = recording.stored_end()
        now_s = max(end_s, anchor.t_s + now.utc_s - anchor.utc_s)
        writer = cls(path, header, now.t_s - now_s)
        writer.end_s = now.t_s
        writer.add_anchor(now)
        writer.note_time_zone(now)
        writer._queue("UPDATE trials SET end_s = ?1 WHERE end_s IS NULL AND start_s <= ?1", (end_s,))
        if absence and now_s - end_s > MIN_ABSENCE_S:
            writer.add_gap(Gap(end_s + writer._origin_s, now.t_s, absence))
        return writer

    def add_sample(self, t_s: float, boot: str, sequence: int, sample: Sample) -> None:
        """Samples may come in any order. Of those with one boot and sequence number, the first is kept."""
        self.end_s, self.last_sample = max(self.end_s, t_s), (boot, sequence, t_s)
        sample = minimised(sample, self._terms)
        if sample.fixation is not None:
            sample = replace(sample, fixation=self._fixations.renumber(boot, sequence, sample.fixation))
        self._queue(sample_rows.INSERT, sample_rows.to_row(t_s - self._origin_s, boot, sequence, sample))

    def add_sample_rows(self, boot: str, rows: Iterable[Row]) -> None:
        """One boot's rows as `sample_rows.to_row` gives them, on the recording's own clock. They are stored at once."""
        with self._file_lock, plain_errors(self.path), self._connection:
            self._connection.execute(_ADD_BOOT, (boot,))
            self._connection.executemany(sample_rows.INSERT, rows)

    def add_click(self, click: Click) -> None:
        self.add(schema.CLICKS, click)

    def add_click_check(self, check: ClickCheck) -> None:
        self.add(schema.CLICK_CHECKS, check)

    def add_pointer(self, pointer: Pointer) -> None:
        self.add(schema.POINTER, pointer)

    def add_programs(self, programs: Programs) -> None:
        self.add(schema.PROGRAMS, programs)

    def add_lasting(self, events: Iterable[Saliency | Programs], t_s: float) -> None:
        """Another writer's `lasting`, as of `t_s`."""
        for event in events:
            self.add(schema.SALIENCY if isinstance(event, Saliency) else schema.PROGRAMS, replace(event, t_s=t_s))

    def add_trial(self, trial: Trial) -> None:
        """Add it when it starts, and again with its end: a trial replaces the one that has its number."""
        self.add(schema.TRIALS, trial)

    def add_target(self, target: Target) -> None:
        self.add(schema.TARGETS, target)

    def add_saliency(self, saliency: Saliency) -> None:
        self.add(schema.SALIENCY, saliency)

    def add_marker(self, marker: Marker) -> None:
        self.add(schema.MARKERS, marker)

    def add_gap(self, gap: Gap) -> None:
        """Adding a gap again with the same start and reason moves its end."""
        self.end_s = max(self.end_s, gap.end_s)
        self.add(schema.GAPS, gap)

    def add_learning_change(self, change: LearningChange) -> None:
        self.add(schema.LEARNING_CHANGES, change)

    def add_validation(self, point: ValidationPoint) -> None:
        self.add(schema.VALIDATIONS, point)

    def add_learner_state(self, t_s: float, snapshot: bytes) -> None:
        """Keep what had been learnt by `t_s`, as `gazeedge.snapshots` encodes it."""
        self.add(schema.LEARNER_STATES, (t_s, snapshot))

    def add_anchor(self, now: Anchor) -> None:
        """Tie the clock to UTC afresh, after a sleep or a change of date."""
        self.add(schema.ANCHORS, now)

    def note_time_zone(self, now: Anchor) -> None:
        """Store this computer's offset from UTC, if it is not the one last stored."""
        offset_s = time.localtime(now.utc_s).tm_gmtoff
        if offset_s != self._utc_offset_s:
            self._utc_offset_s = offset_s
            self.add(schema.TIME_ZONES, TimeZone(now.t_s, offset_s))

    def add(self, table: Table[Any], event: Any) -> None:
        if isinstance(event, Saliency | Programs):
            self.lasting[table.name] = event
        if isinstance(event, Saliency) and not self._terms.fine_maps:
            event = coarsened(event, self._screen)
        elif isinstance(event, Trial):
            self.next_trial_number = max(self.next_trial_number, event.number + 1)
        if table.name not in self._barred:
            self._queue(table.insert, table.shifted(table.to_row(event), -self._origin_s))

    def flush(self) -> None:
        """Put all that was added on the disk.

        A failure raises `DiskFull` or another `UserError` and leaves the writer usable. Its samples, maps and
        pointer moves are dropped, and become a gap; its other rows wait for the next flush.
        """
        with self._file_lock:
            with self._queue_lock:
                rows, self._pending = self._pending, []
            try:
                with plain_errors(self.path):
                    self._commit(rows)
            except UserError as error:
                self._shed(rows, GapReason.DISK_FULL if isinstance(error, DiskFull) else GapReason.WRITE_FAILED)
                raise
            self._lost = None

    def forget(self, start_s: float, end_s: float) -> int:
        """Remove all that was observed in a span, or arrives for it later. Returns the number of samples removed."""
        self.lasting = {name: event for name, event in self.lasting.items() if not start_s <= event.t_s <= end_s}
        self.flush()
        with self._file_lock, plain_errors(self.path):
            return forget_span(self._connection, self.path, start_s - self._origin_s, end_s - self._origin_s)

    def correct_header(self, header: Header) -> bool:
        """Replace it, unless the recording has samples. Says whether it did. Learner states go with the old one."""
        self.flush()
        with self._file_lock, plain_errors(self.path), self._connection:
            if self._connection.execute(f"SELECT 1 FROM {sample_rows.TABLE} LIMIT 1").fetchone():
                return False
            self._connection.execute(f"DELETE FROM {schema.LEARNER_STATES.name}")
            write_about(self._connection, "header", header)
        return True

    def displacement(self) -> Displacement | None:
        with self._file_lock:
            return self._watch.displacement()

    def copy_to(self, path: Path) -> None:
        """Write all that has been added to a new file, even if this one has lost its name."""
        self.flush()
        with self._file_lock, atomic_file(path) as scratch:
            snapshot(self._connection, scratch)

    def abandon(self) -> None:
        """In place of `close`, after a `displacement`."""
        with self._file_lock:
            self._watch.abandon()

    def close(self) -> None:
        """Flush, and fold the journal in so that the recording is one file."""
        with closing(self._connection):
            self.flush()
            with self._file_lock, suppress(sqlite3.OperationalError):  # a reader or a full disk; the journal then stays
                write_about(self._connection, "unfinished", False)
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self._connection.execute("PRAGMA busy_timeout = 0")
                self._connection.execute("PRAGMA journal_mode = DELETE")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _queue(self, statement: str, row: Row) -> None:
        with self._queue_lock:
            self._pending.append((statement, row))
        if len(self._pending) >= MAX_PENDING_ROWS:
            self.flush()

    def _commit(self, rows: list[tuple[str, Row]]) -> None:
        batches = defaultdict(list)
        for statement, row in rows:
            batches[statement].append(row)
        if self._lost:
            batches[schema.GAPS.insert].append(schema.GAPS.to_row(self._lost))
        boots = dict.fromkeys(row[:1] for row in batches.get(sample_rows.INSERT, ()))
        with self._connection:
            for statement, batch in ({_ADD_BOOT: list(boots)} | batches).items():
                self._connection.executemany(statement, batch)

    def _shed(self, rows: list[tuple[str, Row]], reason: GapReason) -> None:
        times_s = [row[2] for statement, row in rows if statement == sample_rows.INSERT]
        if self._lost:
            times_s += [self._lost.start_s, self._lost.end_s]
        if times_s:
            self._lost = Gap(min(times_s), max(times_s), reason)
        small = [entry for entry in rows if entry[0] not in _BULKY]
        with self._queue_lock:
            self._pending[:0] = small[: MAX_PENDING_ROWS // 2]


@contextmanager
def whole_recording(path: Path, header: Header, utc_s: float) -> Iterator[RecordingWriter]:
    """Write a recording that appears only once it is complete. Times are stored as given; zero is at `utc_s`."""
    _refuse_existing(path)
    with atomic_file(path) as scratch:
        with RecordingWriter.create(scratch, header, Anchor(0.0, utc_s), live=False) as writer:
            yield writer
        for orphan in journals(path):
            orphan.unlink(missing_ok=True)


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise UserError(f"{path}: already exists, and a recording never replaces a file; choose another name")


def _terms(header: Header) -> object:
    """What must stay the same throughout a recording, in the form in which it is stored."""
    return msgspec.json.decode(msgspec.json.encode(replace(header, software="")))
