"""Compiled loops over the float32 planes of the grid and of its evidence.

Each inner loop runs along memory with no branch, so that the compiler can use vector instructions.
"""

import math

import numpy as np
from numba import float32, float64

from gazeedge.eye.kernels import inlined, typed_kernel

LEAST_LOG = -25.0  # of a likelihood against the greatest: no denormals, which are slow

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


@typed_kernel(PLANE, float32[::1])
def exponentiate(planes: np.ndarray, peaks: np.ndarray) -> None:
    """Turns flattened planes of logarithms, with these peaks, into values whose greatest is one."""
    top = peaks[0]
    for peak in peaks:
        top = max(top, peak)
    for index in range(len(planes)):
        plane = planes[index]
        if peaks[index] - top > LEAST_LOG:
            for i in range(len(plane)):
                plane[i] = quick_exp(plane[i] - top)
        else:  # as most gains and styles soon are
            for i in range(len(plane)):
                plane[i] = math.exp(LEAST_LOG)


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
