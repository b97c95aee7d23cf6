"""Rows at an even pace, for tools that expect one. A row with no frame has only its time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from gazeedge.analysis.columns import PAGE_ROWS, Columns, join, take

MAX_BRIDGE_PERIODS = 1.5  # so a dropped frame is never interpolated
_ROUNDING = 1e-6
_INTERPOLATED = {f"{prefix}{axis}_px" for prefix in ("", "raw_", "right_", "left_") for axis in "xy"}


def padded(pages: Iterable[Columns], period_s: float) -> Iterator[Columns]:
    """The samples as they are, with an empty row for each missing frame."""
    for page, joined in _overlapping(pages):
        steps = np.maximum(np.rint(np.diff(page["t_s"]) / period_s), 1)
        places = np.r_[0, np.cumsum(steps)]  # each sample's row
        for rows in _chunks(int(joined), int(places[-1]) + 1):
            sample = np.searchsorted(places, rows)
            yield _rows(page, np.interp(rows, places, page["t_s"]), sample, places[sample] != rows)


def resampled(pages: Iterable[Columns], period_s: float, rate_hz: float) -> Iterator[Columns]:
    """Rows at whole multiples of 1 / `rate_hz`.

    Gaze is interpolated between neighbouring frames that both have it. All else is the nearest frame's, and a row with
    no frame within half a period is empty.
    """
    tick = None
    for page, _ in _overlapping(pages):
        t_s = page["t_s"]
        first = first_tick(t_s[0], rate_hz) if tick is None else tick
        tick = max(first, math.floor(t_s[-1] * rate_hz + _ROUNDING) + 1)
        for ticks in _chunks(first, tick):
            at_s = ticks / rate_hz
            after = np.minimum(np.searchsorted(t_s, at_s + _ROUNDING / rate_hz), len(t_s) - 1)
            before = np.maximum(after - 1, 0)
            near = np.where(at_s - t_s[before] <= t_s[after] - at_s, before, after)
            far = before + after - near
            bridged = t_s[after] - t_s[before] <= MAX_BRIDGE_PERIODS * period_s
            rows = _rows(page, at_s, near, ~bridged & (np.abs(at_s - t_s[near]) > period_s / 2))
            mixed = bridged & (near != far) & (page["visitor"][near] == page["visitor"][far])
            share = np.divide(at_s - t_s[near], t_s[far] - t_s[near], out=np.zeros(len(at_s)), where=mixed)
            for name in _INTERPOLATED & rows.keys():
                rows[name] += share * np.nan_to_num(page[name][far] - rows[name])
            yield rows


def first_tick(t_s: float, rate_hz: float) -> int:
    """The number of the first tick at or after `t_s`."""
    return math.ceil(t_s * rate_hz - _ROUNDING)


def _overlapping(pages: Iterable[Columns]) -> Iterator[tuple[Columns, bool]]:
    """Each page after the first starts with the last row of the one before, and says so."""
    last = None
    for page in pages:
        yield (join([last, page]), True) if last else (page, False)
        last = take(page, slice(-1, None))


def _chunks(first: int, stop: int) -> Iterator[np.ndarray]:
    return (np.arange(start, min(start + PAGE_ROWS, stop)) for start in range(first, stop, PAGE_ROWS))


def _rows(page: Columns, t_s: np.ndarray, sample: np.ndarray, empty: np.ndarray) -> Columns:
    rows = take(page, sample)
    for values in rows.values() if empty.any() else ():
        values[empty] = np.nan
    return rows | {"t_s": t_s}
