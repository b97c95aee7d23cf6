"""The tables of a recording, and the rows that records become.

Every column is spelt out here, so a record that gains a field changes no file. A change here needs a new `VERSION`.
`t_s`, `start_s` and `end_s` are seconds on the recording's steady clock, which `anchors` ties to UTC.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeVar

from gazeedge.host.recording import sample_rows
from gazeedge.host.recording.entries import Anchor, Gap, GapReason, LearningChange, Marker, ValidationPoint
from gazeedge.records import Click, ClickCheck, Saliency, Target

APPLICATION_ID = int.from_bytes(b"GzEd")
VERSION = 1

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
    def insert(self) -> str:
        return f"INSERT OR REPLACE INTO {self.name} VALUES ({', '.join('?' * len(self.columns))})"

    def shifted(self, row: Row, by_s: float) -> Row:
        count = len(self.times)
        return (*(time_s + by_s for time_s in row[:count]), *row[count:])


def _plain(name: str, kind: Callable[..., T], *columns: str) -> Table[T]:
    """A table whose columns are named after its record's leading fields."""
    return Table(name, columns, attrgetter(*(column.split()[0] for column in columns)), kind)


_AT = "t_s REAL NOT NULL"
_DURING = ("start_s REAL NOT NULL", "end_s REAL NOT NULL")
_POINT = ("x_px REAL", "y_px REAL")

ANCHORS = _plain("anchors", Anchor, _AT, "utc_s REAL")
CLICKS = _plain("clicks", Click, _AT, *_POINT)
TARGETS = _plain("targets", Target, *_DURING, *_POINT)
MARKERS = _plain("markers", Marker, _AT, "text TEXT")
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
SALIENCY: Table[Saliency] = Table(
    "saliency",
    (_AT, "kind TEXT", "height INTEGER", "width INTEGER", "zlib_cells BLOB", "changed INTEGER"),
    lambda map_: (map_.t_s, map_.kind, map_.rows, map_.columns, zlib.compress(map_.cells), map_.changed),
    lambda t_s, kind, rows, columns, cells, changed: Saliency(
        t_s, kind, rows, columns, zlib.decompress(cells), bool(changed)
    ),
)
LEARNER_STATES: Table[tuple[float, bytes]] = Table(
    "learner_states",
    (_AT, "zlib_snapshot BLOB"),
    lambda state: (state[0], zlib.compress(state[1], level=1)),
    lambda t_s, snapshot: (t_s, zlib.decompress(snapshot)),
)

_OBSERVED: tuple[Table[Any], ...] = (
    CLICKS,
    CLICK_CHECKS,
    TARGETS,
    SALIENCY,
    MARKERS,
    VALIDATIONS,
    LEARNER_STATES,
)
_EVENTS = (*_OBSERVED, ANCHORS, GAPS, LEARNING_CHANGES)

# The tables that say something of the participant, with the columns at which a row starts and ends.
FORGETTABLE = {sample_rows.TABLE: ("t_s", "t_s")} | {
    table.name: (table.times[0], table.times[-1]) for table in _OBSERVED
}


def schema() -> str:
    """The script that makes an empty recording."""
    statements = [
        f"PRAGMA application_id = {APPLICATION_ID}",
        f"PRAGMA user_version = {VERSION}",
        "CREATE TABLE about (name TEXT PRIMARY KEY, json TEXT NOT NULL)",
        "CREATE TABLE boots (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE)",
        sample_rows.CREATE_TABLE,
        sample_rows.CREATE_VIEW,
    ]
    for table in _EVENTS:
        statements.append(f"CREATE TABLE {table.name} ({', '.join(table.columns)})")
        statements.append(f"CREATE INDEX {table.name}_by_time ON {table.name} ({table.times[0]})")
    statements.append("CREATE UNIQUE INDEX gaps_by_reason ON gaps (reason, start_s)")
    # The device may deliver a span's samples after it was forgotten, perhaps by another process.
    statements += [
        f"CREATE TRIGGER {name}_stay_forgotten BEFORE INSERT ON {name} WHEN EXISTS (SELECT 1 FROM gaps"
        f" WHERE reason = '{GapReason.FORGOTTEN}' AND start_s <= NEW.{end} AND NEW.{start} <= end_s)"
        " BEGIN SELECT RAISE(IGNORE); END"
        for name, (start, end) in FORGETTABLE.items()
    ]
    return ";\n".join(statements)
