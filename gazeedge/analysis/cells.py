"""Whole columns as text, several times as fast as formatting each number in Python.

Text is built from groups of four bytes, each held as one 32-bit integer and looked up in a table. Unused bytes hold a
value that UTF-8 never does. `lines` sets the groups side by side and deletes those bytes.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

Cells = list[np.ndarray]  # each cell's first group, its second, and so on

_PAD = b"\xff"
_BLANK = np.uint32(0xFFFF_FFFF)
_LARGEST = 1e15  # beyond this a number is not a measurement, and is written as missing
_BASE = 10_000  # the numbers that a group of digits can hold


def numbers(values: np.ndarray, decimals: int, missing: str = "") -> Cells:
    """As `f"{value:.{decimals}f}"` gives them. NaN is `missing`, which has up to four bytes."""
    sizes = np.abs(values)
    absent = np.flatnonzero(~(sizes < _LARGEST))
    sizes[absent] = 0
    whole = sizes.astype(np.int64)
    scaled = (sizes - whole) * 10**decimals
    rounded = np.rint(scaled)
    for row in np.flatnonzero(np.abs(scaled - rounded) > 0.5 - 1e-7).tolist():  # only exact arithmetic can tell
        rounded[row] = int(f"{sizes[row]:.{decimals}f}".replace(".", "")) - int(whole[row]) * 10**decimals
    fraction = rounded.astype(np.int64)
    carried = np.flatnonzero(fraction == 10**decimals)
    whole[carried] += 1
    fraction[carried] = 0

    cells: Cells = []  # from the right
    for _ in range(decimals // 4):
        fraction, group = np.divmod(fraction, _BASE)
        cells.append(_decimals(4).take(group))
    if decimals:
        cells.append(_decimals(decimals % 4).take(fraction))
    units = True
    while whole.max(initial=0) >= _BASE:
        whole, group = np.divmod(whole, _BASE)
        cells.append(np.where(whole > 0, _decimals(4).take(group), _leading(units).take(group)))
        units = False
    cells.append(_leading(units).take(whole))
    if (negative := np.signbit(values)).any():
        cells.append(np.where(negative, _groups(b"-")[0], _BLANK))
    for place, group in enumerate(cells):
        group[absent] = _BLANK if place else _groups(missing.encode())[0]
    return cells[::-1]


def words(codes: np.ndarray, names: Sequence[str], missing: str = "") -> Cells:
    """Each code's name. NaN and -1 are missing."""
    places = np.where(np.isnan(codes), -1, codes).astype(np.int64) + 1
    used = np.bincount(places) > 0
    texts = (names[place - 1] if place else missing for place in np.flatnonzero(used).tolist())
    encoded = [text.encode(errors="replace") for text in texts]
    size = max(map(len, encoded), default=0)
    table = np.array([_groups(name.ljust(size, _PAD)) for name in encoded] or [_groups(b"")])
    return list(table.T.take((np.cumsum(used) - 1).take(places), axis=1))


def lines(columns: Iterable[Cells], separator: str = ",") -> bytes:
    between, *_ = _groups(separator.encode())
    groups = [group for cells in columns for group in (*cells, np.broadcast_to(between, len(cells[0])))]
    groups[-1] = np.broadcast_to(_groups(b"\n")[0], len(groups[0]))
    return np.array(groups).T.tobytes().translate(None, _PAD)


def _groups(text: bytes) -> np.ndarray:
    return np.frombuffer(text.ljust(max(4, len(text) + -len(text) % 4), _PAD), np.uint32)


@cache
def _decimals(count: int) -> np.ndarray:
    """Every number of that many digits, with leading zeros. Fewer than four follow a decimal point."""
    digits = np.full((10**count, 4), _PAD[0], np.uint8)
    digits[:, 0] = ord(".")
    digits[:, 4 - count :] = np.arange(10**count)[:, None] // 10 ** np.arange(count)[::-1] % 10 + ord("0")
    return digits.view(np.uint32).ravel()


@cache
def _leading(units: bool) -> np.ndarray:
    """Every number that may start a cell, with no leading zeros. Zero is blank unless it is the units."""
    digits = _decimals(4).view(np.uint8).reshape(-1, 4).copy()
    digits[np.arange(_BASE)[:, None] < (1000, 100, 10, 0 if units else 1)] = _PAD[0]
    return digits.view(np.uint32).ravel()
