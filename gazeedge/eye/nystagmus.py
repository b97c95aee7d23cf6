"""Noticing eyes that beat to and fro instead of resting."""

import math

import numpy as np

from gazeedge.eye.kernels import jitable
from gazeedge.eye.state import Record, records

# Guesses. Nystagmus beats 2 to 8 times a second; pursuit moves as steadily, but seldom turns back.
MEMORY_S = 4.0
MOVING_SHARE = 0.65  # of the time
TURNS_PER_S = 2.5
LEAST_SWING_DEG = 0.5


def new_swings() -> np.ndarray:
    """The turning points of gaze along x and along y."""
    return records(2, moving_share=0.0, turns_per_s=0.0, swing_deg=2.0, turn_mm=0.0, furthest_mm=0.0, sign=1.0, on=0)


@jitable
def swing_deg(
    axes: np.ndarray, step_s: float, point: complex, mm_per_deg: float, moving: bool, noise_deg: float
) -> float:
    """Takes a frame, and gives the median beat from end to end, or zero if there is no nystagmus."""
    share, least_mm = 1 - math.exp(-min(step_s, 0.1) / MEMORY_S), max(LEAST_SWING_DEG, 4 * noise_deg) * mm_per_deg
    across = _along(axes[0], point.real, least_mm, mm_per_deg, moving, share)
    return max(across, _along(axes[1], point.imag, least_mm, mm_per_deg, moving, share))


@jitable
def _along(axis: Record, position_mm: float, least_mm: float, mm_per_deg: float, moving: bool, share: float) -> float:
    axis.moving_share += share * (moving - axis.moving_share)
    axis.turns_per_s *= 1 - share
    back_mm = axis.sign * (axis.furthest_mm - position_mm)
    if back_mm < 0:
        axis.furthest_mm = position_mm
    elif back_mm > least_mm:
        axis.turns_per_s += 1 / MEMORY_S
        axis.swing_deg *= 1.06 if abs(axis.furthest_mm - axis.turn_mm) > axis.swing_deg * mm_per_deg else 1 / 1.06
        axis.turn_mm, axis.furthest_mm, axis.sign = axis.furthest_mm, position_mm, -axis.sign
    ease = 0.8 if axis.on else 1.0  # so that the answer does not flicker
    axis.on = axis.moving_share > ease * MOVING_SHARE and axis.turns_per_s > ease * TURNS_PER_S
    return axis.swing_deg * axis.on
