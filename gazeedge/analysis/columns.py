"""A recording's samples as pages of NumPy columns."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gazeedge.host.recording import sample_rows
from gazeedge.host.recording.database import decoding
from gazeedge.host.recording.reader import MIN_STEP_S, Boot, Recording
from gazeedge.records import Status

PAGE_ROWS = 4096

# Arrays of one length, by name. Samples have the names of the recording's `samples` view. They are all floats, with NaN
# for a missing value, and `status` and `source` are their stored codes.
Columns = dict[str, np.ndarray]

_IN_THOUSANDTHS = {*sample_rows.THOUSANDTHS, *sample_rows.DIRECTION}
_CODE_COUNTS = {"status": len(sample_rows.STATUSES), "source": len(sample_rows.SOURCES), "visitor": 2, "frozen": 2}
_FROM = f"FROM {sample_rows.TABLE} WHERE boot = ? AND sequence BETWEEN ? AND ?"


def pages(
    recording: Recording, names: Iterable[str], start_s: float = -math.inf, end_s: float = math.inf, every: int = 1
) -> Iterator[Columns]:
    """The samples from `start_s` until `end_s`, with `t_s`, `boot`, `sequence` and the named columns. None is empty.

    Times and fixation numbers are those of `Recording.samples`. With `every`, only one frame in that many is given.
    """
    names = ["sequence", "t_s", *sorted(set(names) - {"sequence", "t_s", "boot"})]
    query = f"SELECT sequence, {', '.join([recording.time_column, *_stored(names[2:])])} {_FROM}"
    query += f" AND sequence % {every} = 0" * (every > 1) + f" ORDER BY sequence LIMIT {PAGE_ROWS}"
    last_s, numbers = -math.inf, sample_rows.FixationNumbers()
    for boot in recording.boots:
        first, last = _sequence_at(recording, boot, start_s), _sequence_at(recording, boot, end_s) - 1
        while len(cells := recording.cells(query, boot.number, first, last)):
            with decoding(recording.path):
                page = _decoded(names, cells)
            page["boot"] = np.full(length(page), float(boot.number))
            _make_rising(page["t_s"], last_s)
            if "fixation" in page:
                _renumber(page, boot, numbers)
            first, last_s = int(page["sequence"][-1]) + 1, page["t_s"][-1]
            yield page


def few_rows(recording: Recording, page: Columns, rows: np.ndarray, names: Sequence[str]) -> Columns:
    """More measurements for a page, read only at these indices. They are NaN in its other rows."""
    sequences = page["sequence"][rows].astype(int).tolist()
    query = f"SELECT {', '.join(_stored(names))} FROM {sample_rows.TABLE} WHERE boot = ?"
    query += f" AND sequence IN ({', '.join(map(str, sequences))}) ORDER BY sequence"
    table = np.full((len(names), length(page)), np.nan)
    with decoding(recording.path):
        table[:, rows] = recording.cells(query, int(page["boot"][0])).reshape(len(rows), len(names)).T
    return {name: row / 1000 if name in _IN_THOUSANDTHS else row for name, row in zip(names, table, strict=True)}


def has_status(samples: Columns, *statuses: Status) -> np.ndarray:
    return np.logical_or.reduce([samples["status"] == sample_rows.STATUSES.index(status) for status in statuses])


def length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def take(columns: Columns, rows: np.ndarray | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def join(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def runs(keys: np.ndarray) -> Iterator[slice]:
    """Each run of equal keys."""
    edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return map(slice, edges[:-1], edges[1:]) if len(keys) else iter(())


def _stored(names: Iterable[str]) -> list[str]:
    return [f"{name}_e3" if name in _IN_THOUSANDTHS else name for name in names]


def _decoded(names: list[str], cells: np.ndarray) -> Columns:
    page = dict(zip(names, cells.reshape(-1, len(names)).T.copy(), strict=True))
    for name in _IN_THOUSANDTHS.intersection(names):
        page[name] /= 1000
    for name in _CODE_COUNTS.keys() & names:
        if not ((page[name] >= 0) & (page[name] < _CODE_COUNTS[name])).all():
            raise ValueError(f"a sample has an unknown {name}")
    if not np.isfinite(page["t_s"]).all():
        raise ValueError("a sample has no time")
    return page


def _sequence_at(recording: Recording, boot: Boot, t_s: float) -> int:
    """The boot's first sequence number at or after a time."""
    if math.isinf(t_s):
        return boot.first_sequence if t_s < 0 else boot.last_sequence + 1

    def time_s(sequence: int) -> float:
        query = f"SELECT {recording.time_column} {_FROM} ORDER BY sequence LIMIT 1"
        rows = recording.rows(query, boot.number, sequence, sequences[-1])
        return rows[0][0] if rows else math.inf

    sequences = range(boot.first_sequence, boot.last_sequence + 1)
    with decoding(recording.path):
        return boot.first_sequence + bisect_left(sequences, t_s, key=time_s)


def _make_rising(t_s: np.ndarray, last_s: float) -> None:
    if (np.diff(t_s, prepend=last_s) <= 0).any():
        for index, stored_s in enumerate(t_s.tolist()):
            t_s[index] = last_s = stored_s if stored_s > last_s else last_s + MIN_STEP_S


def _renumber(page: Columns, boot: Boot, numbers: sample_rows.FixationNumbers) -> None:
    fixation = page["fixation"]
    rows = np.flatnonzero(np.isfinite(fixation))
    for run in runs(fixation[rows]):
        first = rows[run.start]
        fixation[rows[run]] = numbers.renumber(boot.id, int(page["sequence"][first]), int(fixation[first]))
