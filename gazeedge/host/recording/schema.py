"""The tables of a recording, and the rows that records become.

Every column is spelt out here, so a record that gains a field changes no file. A change here needs a new `VERSION`.
`t_s`, `start_s` and `end_s` are seconds on the recording's steady clock, which `anchors` ties to UTC.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeVar

from msgspec import json
from msgspec.structs import replace

from gazeedge.host.recording import sample_rows
from gazeedge.host.recording.entries import (
    Anchor,
    Gap,
    GapReason,
    LearningChange,
    Marker,
    Programs,
    TimeZone,
    Trial,
    Uptime,
    ValidationPoint,
    Window,
)
from gazeedge.records import Click, ClickCheck, Pointer, Saliency, Target

APPLICATION_ID = int.from_bytes(b"GzEd")
VERSION = 2

T = TypeVar("T")
Row = tuple[Any, ...]


@dataclass(frozen=True)
class Table(Generic[T]):
    """A table of events. Its first column is a time, and so is the second if events last."""

    name: str
    columns: tuple[str, ...]  # each with its SQL type
    to_row: Callable[[T], Row]
    from_row: Callable[..., T]

    @property
    def times(self) -> tuple[str, ...]:
        return ("t_s",) if self.columns[0].startswith("t_s") else ("start_s", "end_s")

    @property
    def names(self) -> str:
        return ", ".join(column.split()[0] for column in self.columns)

    @property
    def insert(self) -> str:
        return f"INSERT OR REPLACE INTO {self.name} VALUES ({', '.join('?' * len(self.columns))})"

    def shifted(self, row: Row, by_s: float) -> Row:
        count = len(self.times)
        return (*(None if time_s is None else time_s + by_s for time_s in row[:count]), *row[count:])


def _plain(name: str, kind: Callable[..., T], *columns: str) -> Table[T]:
    """A table whose columns are named after its record's leading fields."""
    return Table(name, columns, attrgetter(*(column.split()[0] for column in columns)), kind)


def storable(text: str) -> str:
    """Without lone surrogates, which JSON and file names allow and UTF-8 does not."""
    return text.encode(errors="replace").decode()


def _trial_row(trial: Trial) -> Row:
    conditions = {storable(name): storable(value) for name, value in trial.conditions.items()}
    return trial.start_s, trial.end_s, trial.number, storable(trial.stimulus), json.encode(conditions).decode()


def _programs_row(programs: Programs) -> Row:
    windows = [replace(window, program=storable(window.program)) for window in programs.windows]
    return programs.t_s, json.encode(windows).decode()


_AT = "t_s REAL NOT NULL"
_DURING = ("start_s REAL NOT NULL", "end_s REAL NOT NULL")
_POINT = ("x_px REAL", "y_px REAL")

ANCHORS = _plain("anchors", Anchor, _AT, "utc_s REAL")
TIME_ZONES = _plain("time_zones", TimeZone, _AT, "utc_offset_s INTEGER")
UPTIMES = _plain("uptimes", Uptime, _AT, "host_boot TEXT", "uptime_s REAL")
CLICKS = _plain("clicks", Click, _AT, *_POINT)
POINTER = _plain("pointer", Pointer, _AT, *_POINT)
TARGETS = _plain("targets", Target, *_DURING, *_POINT)
MARKERS: Table[Marker] = Table(
    "markers", (_AT, "text TEXT"), lambda marker: (marker.t_s, storable(marker.text)), Marker
)
TRIALS: Table[Trial] = Table(
    "trials",
    ("start_s REAL NOT NULL", "end_s REAL", "number INTEGER UNIQUE", "stimulus TEXT", "conditions_json TEXT"),
    _trial_row,
    lambda start_s, end_s, number, stimulus, conditions: Trial(
        number, start_s, end_s, stimulus, json.decode(conditions, type=dict[str, str])
    ),
)
PROGRAMS: Table[Programs] = Table(
    "programs",
    (_AT, "windows_json TEXT"),
    _programs_row,
    lambda t_s, windows: Programs(t_s, json.decode(windows, type=tuple[Window, ...])),
)
LEARNING_CHANGES = _plain("learning_changes", LearningChange, _AT, "change TEXT")
VALIDATIONS = _plain(
    "validations",
    ValidationPoint,
    *_DURING,
    *_POINT,
    *("eye TEXT", "accuracy_deg REAL", "rms_s2s_deg REAL", "std_deg REAL", "loss_percent REAL"),
)
GAPS: Table[Gap] = Table(
    "gaps",
    (*_DURING, "reason TEXT"),
    lambda gap: (gap.start_s, gap.end_s, gap.reason.value),
    lambda start_s, end_s, reason: Gap(start_s, end_s, GapReason(reason)),
)
CLICK_CHECKS: Table[ClickCheck] = Table(
    "click_checks",
    (_AT, *_POINT, "error_deg REAL", "visitor INTEGER"),
    attrgetter("click.t_s", "click.x_px", "click.y_px", "error_deg", "visitor"),
    lambda t_s, x_px, y_px, error_deg, visitor: ClickCheck(Click(t_s, x_px, y_px), error_deg, bool(visitor)),
)
_MAP_CONTENT = "content TEXT DEFAULT 'unclassified'"
SALIENCY: Table[Saliency] = Table(
    "saliency",
    (_AT, "kind TEXT", "height INTEGER", "width INTEGER", "zlib_cells BLOB", "changed INTEGER", _MAP_CONTENT),
    lambda map_: (map_.t_s, map_.kind, map_.rows, map_.columns, zlib.compress(map_.cells), map_.changed, map_.content),
    lambda t_s, kind, rows, columns, cells, changed, content: Saliency(
        t_s, kind, rows, columns, zlib.decompress(cells), bool(changed), content
    ),
)
LEARNER_STATES: Table[tuple[float, bytes]] = Table(
    "learner_states",
    (_AT, "zlib_snapshot BLOB"),
    lambda state: (state[0], zlib.compress(state[1], level=1)),
    lambda t_s, snapshot: (t_s, zlib.decompress(snapshot)),
)

OBSERVED: tuple[Table[Any], ...] = (
    *(CLICKS, CLICK_CHECKS, POINTER, TARGETS, SALIENCY, PROGRAMS),
    *(MARKERS, TRIALS, VALIDATIONS, LEARNER_STATES),
)
EVENTS: tuple[Table[Any], ...] = (*OBSERVED, ANCHORS, TIME_ZONES, UPTIMES, GAPS, LEARNING_CHANGES)
_SINCE_FORMAT_2: tuple[Table[Any], ...] = (POINTER, PROGRAMS, TRIALS, TIME_ZONES, UPTIMES)

# The tables that say something of the participant, with the columns at which a row starts and ends. A trial may last
# for hours, so it goes only if it began in the forgotten time.
FORGETTABLE = (
    {sample_rows.TABLE: ("t_s", "t_s")}
    | {table.name: (table.times[0], table.times[-1]) for table in OBSERVED}
    | {TRIALS.name: ("start_s", "start_s")}
)


def create_statements() -> list[str]:
    """What makes an empty recording."""
    return [
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {VERSION}",
        "CREATE TABLE about (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
        "CREATE TABLE boots (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE)",
        sample_rows.CREATE_TABLE,
        f"CREATE {sample_rows.VIEW}",
        *(statement for table in EVENTS for statement in _create(table)),
        "CREATE UNIQUE INDEX gaps_by_reason ON gaps (reason, start_s)",
        *map(_stay_forgotten, FORGETTABLE),
    ]


def upgrade_statements() -> list[str]:
    """What turns a file of format 1 into format 2. They only add, so they take no time and change no row."""
    return [
        f"PRAGMA user_version = {VERSION}",
        *sample_rows.ADD_COLUMNS,
        "DROP VIEW samples",
        f"CREATE {sample_rows.VIEW}",
        f"ALTER TABLE {SALIENCY.name} ADD COLUMN {_MAP_CONTENT}",
        *(statement for table in _SINCE_FORMAT_2 for statement in _create(table)),
        *(_stay_forgotten(table.name) for table in _SINCE_FORMAT_2 if table.name in FORGETTABLE),
    ]


def overlay_statements() -> list[str]:
    """What makes format 1 read as format 2 on one connection, and leaves the file as it is.

    SQLite looks for a name among a connection's temporary tables and views before it looks in the file.
    """
    added = ", ".join(f"{value} AS {name}" for name, value in sample_rows.SINCE_FORMAT_2.items())
    return [
        "PRAGMA temp_store = MEMORY",
        f"CREATE TEMP VIEW {sample_rows.TABLE} AS SELECT *, {added} FROM main.{sample_rows.TABLE}",
        f"CREATE TEMP {sample_rows.VIEW}",
        f"CREATE TEMP VIEW {SALIENCY.name} AS SELECT rowid, *, 'unclassified' AS content FROM main.{SALIENCY.name}",
        *(f"CREATE TEMP TABLE {table.name} ({', '.join(table.columns)})" for table in _SINCE_FORMAT_2),
    ]


def _create(table: Table[Any]) -> tuple[str, str]:
    return (
        f"CREATE TABLE {table.name} ({', '.join(table.columns)})",
        f"CREATE INDEX {table.name}_by_time ON {table.name} ({table.times[0]})",
    )


def _stay_forgotten(name: str) -> str:
    """The device may deliver a span's samples after it was forgotten, perhaps by another process."""
    start, end = FORGETTABLE[name]
    return (
        f"CREATE TRIGGER {name}_stay_forgotten BEFORE INSERT ON {name} WHEN EXISTS (SELECT 1 FROM gaps"
        f" WHERE reason = '{GapReason.FORGOTTEN}' AND start_s <= NEW.{end} AND NEW.{start} <= end_s)"
        " BEGIN SELECT RAISE(IGNORE); END"
    )
