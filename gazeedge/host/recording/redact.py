"""The changes that a participant or an ethics board can ask of a recording. All work while it is being written."""

import math
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.recording.database import connect, plain_errors, read_header, scalar, write_about
from gazeedge.host.recording.entries import Debriefing, Gap, GapReason, Programs
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.sample_rows import TABLE
from gazeedge.host.recording.schema import ANCHORS, FORGETTABLE, GAPS, LEARNER_STATES, PROGRAMS, TIME_ZONES


def record_debriefing(path: Path, outcome: Debriefing) -> None:
    with closing(connect(path, writable=True)) as connection, plain_errors(path):
        write_about(connection, "debriefing", outcome)


def record_retention(path: Path, until: date) -> None:
    with closing(connect(path, writable=True)) as connection, plain_errors(path):
        header = read_header(connection)
        if header.study:
            write_about(connection, "header", replace(header, study=replace(header.study, retain_until=until)))


def cut_gaps(path: Path, now_utc_s: float) -> None:
    """End the gaps at the present, or at the last sample if that is later. Forgotten time stays so."""
    with Recording(path) as recording:
        anchor = recording.stored_end()[1]
        limit_s = max(anchor.t_s + now_utc_s - anchor.utc_s, *(boot.end_s for boot in recording.boots), 0.0)
    with closing(connect(path, writable=True)) as connection, plain_errors(path), connection:
        forgotten = GapReason.FORGOTTEN.value
        connection.execute("DELETE FROM gaps WHERE start_s >= ? AND reason != ?", (limit_s, forgotten))
        connection.execute("UPDATE gaps SET end_s = min(end_s, ?) WHERE reason != ?", (limit_s, forgotten))
        for table in (ANCHORS, TIME_ZONES):
            connection.execute(f"DELETE FROM {table.name} WHERE t_s > ?", (limit_s,))


def forget(path: Path, spans: Iterable[tuple[float, float]]) -> int:
    """Remove spans of the clock of the file's own tables, and return how many samples they held."""
    with closing(connect(path, writable=True)) as connection, plain_errors(path):
        return sum(forget_span(connection, path, start_s, end_s) for start_s, end_s in spans)


def forget_span(connection: sqlite3.Connection, path: Path, start_s: float, end_s: float) -> int:
    """Remove a span of the recording's clock, leaving no byte of it in the file, its free pages or its journal."""
    with connection:
        removed = {
            name: connection.execute(f"DELETE FROM {name} WHERE {end} >= ? AND {start} <= ?", (start_s, end_s)).rowcount
            for name, (start, end) in FORGETTABLE.items()
        }
        # What was learnt in the span is in every later snapshot too.
        connection.execute(f"DELETE FROM {LEARNER_STATES.name} WHERE t_s >= ?", (start_s,))
        connection.execute("UPDATE trials SET end_s = ?1 WHERE end_s BETWEEN ?1 AND ?2", (start_s, end_s))
        if removed[PROGRAMS.name]:  # or the windows from before the span would seem to last beyond it
            connection.execute(PROGRAMS.insert, PROGRAMS.to_row(Programs(math.nextafter(start_s, -math.inf))))
        earlier_end_s = scalar(
            connection, "SELECT end_s FROM gaps WHERE reason = ? AND start_s = ?", GapReason.FORGOTTEN.value, start_s
        )
        connection.execute(
            GAPS.insert, GAPS.to_row(Gap(start_s, max(end_s, earlier_end_s or end_s), GapReason.FORGOTTEN))
        )
    connection.execute("VACUUM")  # deleting zeroes a row, but not the copies left behind when its page was split
    if scalar(connection, "PRAGMA wal_checkpoint(TRUNCATE)"):
        raise UserError(
            f"{path}: another program is reading it, so its journal still holds that time; close it and retry"
        )
    return removed[TABLE]
