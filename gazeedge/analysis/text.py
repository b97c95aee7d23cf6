"""Cells for tables that are safe to open in a spreadsheet, and the files that hold them."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.recording.database import refuse_as_output

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")

# Each kind of table, by columns that its header has.
_KINDS = {
    "a gaze export": {"t_s", "radius95_px"},
    "an export's markers and gaps": {"t_s", "duration_s", "kind", "text"},
    "a table of eye movements": {"kind", "start_s", "amplitude_deg"},
    "a table of dwell times": {"aoi", "dwell_s"},
    "a report": {"participant", "loss_percent"},
    "a table of areas": {"stimulus", "name"},
    "a table of trials": {"stimulus", "start_s"},
    "a capture's file": {"t_s", "file"},
    "a capture's features": {"t_s", "right_pupil_x"},
}


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def as_typed(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def quoted(*texts: str) -> str:
    """Users' texts as neighbouring cells of a CSV row."""
    line = io.StringIO()
    csv.writer(line).writerow([*map(as_text, texts), ""])
    return line.getvalue().removesuffix(",\r\n")


def number(value: float | None, decimals: int) -> str:
    return "" if value is None or value != value else f"{value:.{decimals}f}"


def refuse_near_misses(path: Path, names: Sequence[str], optional: Sequence[str]) -> None:
    """An optional column with a slightly wrong name would be taken for one of the user's own, and silently ignored."""
    for column in (column for column in optional if column not in names):
        near = re.compile(rf"{column.partition('_')[0]}(?:[ _(\[]*(?:time|s|ms|secs?|seconds|px)[)\]]?)*")
        if found := next(filter(near.fullmatch, names), None):
            unit = "seconds" if column.endswith("_s") else "pixels"
            raise UserError(
                f"{path}: if the column {found!r} is {column}, name it so and give {unit}; if not, rename it"
            )


def table_kind(path: Path) -> str | None:
    """Which of our tables the file is, if any."""
    if not path.is_file():
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = set(re.findall(r"\w+", file.readline(4096).lower()))
    return next((name for name, columns in _KINDS.items() if columns <= header), None)


def refuse_other_kind(path: Path, kind: str | None) -> None:
    """An output may replace an earlier one of its own kind, but no other table of ours, and no recording."""
    refuse_as_output(path)
    if (found := table_kind(path)) not in (None, kind):
        raise UserError(f"{path}: is {found}, and would be lost; choose another name")
