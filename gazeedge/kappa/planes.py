"""Compiled loops over the float32 planes of the grid and of its evidence. Lengths are in cells.

Each inner loop runs along memory with no branch, so that the compiler can use vector instructions.
"""

import math

import numpy as np
from numba import float32, float64, int64

from gazeedge.eye.kernels import inlined, typed_kernel

LEAST_LOG = -25.0  # of a likelihood against the greatest: no denormals, which are slow
BLUR_REACH_SD = 3

_CELLS = float32[::1]
PLANE = float32[:, ::1]
_PLANES = float32[:, :, ::1]


@inlined
def quick_exp(log: np.float32) -> np.float32:
    """For logarithms up to zero; those under `LEAST_LOG` count as that. The library's `exp` takes one at a time.

    It is the 64th power of a short series, within 1e-5 of the true value down to -10, and 1e-3 below.
    """
    x = max(log, np.float32(LEAST_LOG)) * np.float32(1 / 64)
    series = np.float32(1 / 24) + x * np.float32(1 / 120)
    less_one = x + x * x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * series))
    for _ in range(2):  # adding the one later keeps more digits
        less_one *= less_one + np.float32(2)
    power = less_one + np.float32(1)
    for _ in range(4):
        power *= power
    return power


@inlined
def _smear(padded: np.ndarray, step: int, weights: np.ndarray, result: np.ndarray) -> None:
    """Convolves along neighbours that lie `step` apart, four at a time. `weights` run from the middle outwards."""
    reach, middle = len(weights) - 1, weights[0]
    centred = padded[reach * step :]
    for i in range(len(result)):
        result[i] = middle * centred[i]
    for away in range(1, reach, 2):
        near, far = weights[away], weights[away + 1]
        near_before, near_after = padded[(reach - away) * step :], padded[(reach + away) * step :]
        far_before, far_after = padded[(reach - away - 1) * step :], padded[(reach + away + 1) * step :]
        for i in range(len(result)):
            result[i] += near * (near_before[i] + near_after[i]) + far * (far_before[i] + far_after[i])


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inlined
def _fill_gaussian(weights: np.ndarray, sd: float) -> int:
    """From the middle outwards. Gives how far they reach, which is even."""
    reach, total = math.ceil(BLUR_REACH_SD * sd), 1.0
    weights[0], weights[reach + 1] = 1.0, 0.0
    for away in range(1, reach + 1):
        weights[away] = math.exp(-0.5 * (away / sd) ** 2)
        total += 2 * weights[away]
    for away in range(reach + 1):
        weights[away] /= total
    return reach + reach % 2


def room_to_blur(side: int, sd: float) -> np.ndarray:
    """Memory to work in, for a square plane and SDs up to this one."""
    return np.empty((4, side * (side + 2 * math.ceil(BLUR_REACH_SD * sd + 1))), np.float32)


@typed_kernel(_CELLS, int64, float64, float64, PLANE)
def blur(cells: np.ndarray, side: int, across_sd: float, down_sd: float, room: np.ndarray) -> None:
    """A Gaussian blur of a flattened square plane, in place. Its edges stand for all that is beyond them."""
    left, top = _fill_gaussian(room[0], across_sd), _fill_gaussian(room[1], down_sd)
    across, down, padded, smeared = room[0, : left + 1], room[1, : top + 1], room[2], room[3]
    width = side + 2 * left
    for row in range(side + 2 * top):
        _copy(cells[min(max(row - top, 0), side - 1) * side :], padded[row * side :], side)
    _smear(padded, side, down, cells)
    for row in range(side):
        source, line = cells[row * side :], padded[row * width :]
        _copy(source, line[left:], side)
        for i in range(left):
            line[i], line[left + side + i] = source[0], source[side - 1]
    _smear(padded, 1, across, smeared[: side * width - 2 * left])
    for row in range(side):
        _copy(smeared[row * width :], cells[row * side :], side)


@typed_kernel(_CELLS, float32)
def exponentiate(cells: np.ndarray, top: np.float32) -> None:
    """Turns logarithms into values, in place, such that `top` becomes one."""
    for i in range(len(cells)):
        cells[i] = quick_exp(cells[i] - top)


@typed_kernel(_PLANES, PLANE, float64[:, ::1], float64, float32[::1])
def add_windows(totals: np.ndarray, source: np.ndarray, corners: np.ndarray, weight: float, lifts: np.ndarray) -> None:
    """To each plane, adds `weight` times the sum of its lift and the window of `source` at its corner (x, y)."""
    for index in range(len(totals)):
        left, top = int(corners[index, 0]), int(corners[index, 1])
        across, down = np.float32(corners[index, 0] - left), np.float32(corners[index, 1] - top)
        lift, scale = lifts[index], np.float32(weight)
        for row in range(totals.shape[1]):
            total, upper, lower = totals[index, row], source[top + row, left:], source[top + row + 1, left:]
            for i in range(len(total)):
                above = upper[i] + across * (upper[i + 1] - upper[i])
                below = lower[i] + across * (lower[i + 1] - lower[i])
                total[i] += scale * (lift + above + down * (below - above))
