"""Compiled loops over the float32 planes of the grid and of its evidence. Lengths are in cells.

Each inner loop runs along memory with no branch, so that the compiler can use vector instructions.
"""

import math

import numpy as np
from numba import float32, float64, int64
from numba.extending import register_jitable

from gazeedge.eye.kernels import inlined, typed_kernel

SIDE = 81  # of the grid's planes; loops whose length the compiler knows are quicker
LEAST_LOG = -25.0  # of a likelihood against the greatest: no denormals, which are slow
RULED_OUT_LOG = math.log(1e-6)  # a plane that has nothing greater is not worth blurring
BLUR_REACH_SD = 3

_ACROSS, _DOWN, _TALL, _SMEARED, _WIDE = range(5)  # rows of the room: two of weights, and the plane at each stage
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
    for away in range(1, reach, 2):
        near, far, centred = weights[away], weights[away + 1], padded[reach * step :]
        near_before, near_after = padded[(reach - away) * step :], padded[(reach + away) * step :]
        far_before, far_after = padded[(reach - away - 1) * step :], padded[(reach + away + 1) * step :]
        for i in range(len(result)):
            so_far = middle * centred[i] if away == 1 else result[i]
            result[i] = so_far + near * (near_before[i] + near_after[i]) + far * (far_before[i] + far_after[i])


@inlined
def _fill_gaussian(weights: np.ndarray, sd: float) -> int:
    """From the middle outwards. Gives how far they reach, which is even and at least two."""
    reach, total = math.ceil(BLUR_REACH_SD * sd), 1.0
    weights[0], weights[reach + 1], weights[reach + 2] = 1.0, 0.0, 0.0
    for away in range(1, reach + 1):
        weights[away] = math.exp(-0.5 * (away / sd) ** 2)
        total += 2 * weights[away]
    for away in range(reach + 1):
        weights[away] /= total
    return max(2, reach + reach % 2)


@inlined
def _add_blurred(side: int, left: int, top: int, room: np.ndarray, total: np.ndarray) -> None:
    """Blurs the square plane that begins `top` rows into the room, and adds it to `total`. All are flattened."""
    tall, smeared, wide, width = room[_TALL], room[_SMEARED], room[_WIDE], side + 2 * left
    first, last = tall[top * side :], tall[(top + side - 1) * side :]
    for row in range(top):
        above, below = tall[row * side :], tall[(top + side + row) * side :]
        for i in range(side):
            above[i], below[i] = first[i], last[i]
    _smear(tall, side, room[_DOWN, : top + 1], smeared[: side * side])
    for row in range(side):
        source, before = smeared[row * side :], wide[row * width :]
        line, after = before[left:], before[left + side :]
        for i in range(side):
            line[i] = source[i]
        for i in range(left):
            before[i], after[i] = source[0], source[side - 1]
    _smear(wide, 1, room[_ACROSS, : left + 1], smeared[: side * width - 2 * left])
    for row in range(side):
        source, line = smeared[row * width :], total[row * side :]
        for i in range(side):
            line[i] += source[i]


def room_to_blur(side: int, sd: float) -> np.ndarray:
    """Memory to work in, for a square plane and SDs up to this one."""
    return np.empty((5, side * (side + 2 * math.ceil(BLUR_REACH_SD * sd + 2))), np.float32)


@typed_kernel(_CELLS, int64, float64, float64, PLANE)
def blur(cells: np.ndarray, side: int, across_sd: float, down_sd: float, room: np.ndarray) -> None:
    """A Gaussian blur of a flattened square plane, in place. Its edges stand for all that is beyond them."""
    left, top = _fill_gaussian(room[_ACROSS], across_sd), _fill_gaussian(room[_DOWN], down_sd)
    copy = room[_TALL, top * side :]
    for i in range(len(cells)):
        copy[i], cells[i] = cells[i], 0
    _add_blurred(side, left, top, room, cells)


@register_jitable(fastmath=True, _nrt=False)  # the greatest is sought in vectors only if there can be no NaN
def _peak(settled: np.ndarray, share: np.float32, recent: np.ndarray) -> np.float32:
    peak = share * settled[0] + recent[0]
    for i in range(len(recent)):
        peak = max(peak, share * settled[i] + recent[i])
    return peak


@typed_kernel(_PLANES, float32, _PLANES, float64[:, ::1], PLANE, PLANE, PLANE)
def sum_likelihoods(
    settled: np.ndarray,
    share: np.float32,
    recent: np.ndarray,
    sds: np.ndarray,
    total: np.ndarray,
    masses: np.ndarray,
    room: np.ndarray,
) -> None:
    """The logarithms are `share * settled + recent`, by style, gain and cell. Their likelihoods have a peak of one.

    Each plane's own sum goes in `masses`. Each style is blurred by its two `sds`, and added to `total`.
    """
    peaks, greatest = masses, -math.inf
    for style in range(len(recent)):
        for gain in range(len(total)):
            peaks[style, gain] = _peak(settled[style, gain], share, recent[style, gain])
            greatest = max(greatest, peaks[style, gain])
    for style in range(len(recent)):
        left, top = _fill_gaussian(room[_ACROSS], sds[style, 0]), _fill_gaussian(room[_DOWN], sds[style, 1])
        plane = room[_TALL, top * SIDE :]
        for gain in range(len(total)):
            old, new, sums = settled[style, gain], recent[style, gain], total[gain]
            height, mass = peaks[style, gain] - greatest, np.float32(0)
            if height > LEAST_LOG:  # most gains and styles soon are not
                for i in range(SIDE * SIDE):
                    plane[i] = quick_exp(share * old[i] + new[i] - np.float32(greatest))
                    mass += plane[i]
                if height > RULED_OUT_LOG and sds[style, 0]:
                    _add_blurred(SIDE, left, top, room, sums)
                else:
                    for i in range(SIDE * SIDE):
                        sums[i] += plane[i]
            masses[style, gain] = mass


@typed_kernel(_PLANES, PLANE, _CELLS, *[float64] * 4, _CELLS)
def add_windows(
    totals: np.ndarray,
    source: np.ndarray,
    gains: np.ndarray,
    middle: float,
    x_per_gain: float,
    y_per_gain: float,
    weight: float,
    lifts: np.ndarray,
) -> None:
    """To each gain's plane, adds `weight` times the sum of its lift and a window of `source`.

    The window of the `middle` gain lies in the middle of all but the source's last row and column.
    """
    for index in range(len(totals)):
        x = (source.shape[1] - 1 - SIDE) / 2 + (gains[index] - middle) * x_per_gain
        y = (source.shape[0] - 1 - SIDE) / 2 + (gains[index] - middle) * y_per_gain
        left, top = int(x), int(y)
        across, down = np.float32(x - left), np.float32(y - top)
        lift, scale = lifts[index], np.float32(weight)
        for row in range(SIDE):
            total, upper, lower = totals[index, row], source[top + row, left:], source[top + row + 1, left:]
            for i in range(SIDE):
                above = upper[i] + across * (upper[i + 1] - upper[i])
                below = lower[i] + across * (lower[i + 1] - lower[i])
                total[i] += scale * (lift + above + down * (below - above))
