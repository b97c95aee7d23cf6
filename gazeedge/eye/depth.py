"""Filtering an eye's distance, which one frame's glint gap gives only to a few millimetres.

Each eye has a Kalman filter on distance and speed, held in a record so that compiled code can use it. It learns how
noisy the glints are. It also learns the cornea's asphericity: a head cannot move during a saccade, so if the measured
distance jumps with one, the cornea is flatter or steeper than was assumed.
"""

import math

import numpy as np

from gazeedge.eye.kernels import jitable
from gazeedge.eye.state import Record, records

# All guesses, tried on the simulator and on EyeInfo.
ACCELERATION_MM2_S3 = 1500.0  # of a seated head
SPEED_MEMORY_S = 0.5
SEATED_RELATIVE_SD = 0.07  # the distance of someone who stays in view wanders no further than this
GATE_SD = 4.5
RESTART_AFTER_S = 0.15  # of glints that all miss the gate
GAP_NOISE_RANGE_PX = (0.03, 2.0)
ASPHERICITY_SD = 0.15  # between people: 0.10 is published (Al-Somali et al. 2023), and EyeInfo's vary more
LEAST_ASPHERICITY_SD = 0.02
LOCAL_ASPHERICITY_SD = 0.15  # between the parts of one cornea
ASPHERICITY_RANGE = (-0.7, 0.3)
SACCADE_SENSITIVITY = 0.01  # a smaller change of `sensitivity` may be noise


def new_filters() -> np.ndarray:
    """The right eye's and the left's."""
    return records(
        2,
        distance_mm=0.0,
        variance_mm2=math.inf,
        speed_mm_s=0.0,
        covariance=0.0,
        speed_variance=0.0,
        gap_noise_px=0.12,
        sensitivity=0.0,  # the distance's relative change for each unit of asphericity
        t_s=-math.inf,
        measured_s=-math.inf,
        missed_since_s=math.inf,
    )


@jitable
def advance(depth: Record, t_s: float) -> None:
    step_s, depth.t_s = min(t_s - depth.t_s, 60.0), t_s
    kept = math.exp(-step_s / SPEED_MEMORY_S)
    coast_s = SPEED_MEMORY_S * (1 - kept)
    depth.distance_mm += depth.speed_mm_s * coast_s
    depth.speed_mm_s *= kept
    if depth.variance_mm2 < (SEATED_RELATIVE_SD * depth.distance_mm) ** 2:
        depth.variance_mm2 += coast_s * (2 * depth.covariance + coast_s * depth.speed_variance)
        depth.variance_mm2 += ACCELERATION_MM2_S3 * step_s * coast_s**2 / 3
        depth.variance_mm2 = min(depth.variance_mm2, (SEATED_RELATIVE_SD * depth.distance_mm) ** 2)
    depth.covariance = kept * (depth.covariance + coast_s * depth.speed_variance)
    depth.speed_variance = kept**2 * depth.speed_variance + ACCELERATION_MM2_S3 * SPEED_MEMORY_S * (1 - kept**2) / 2


@jitable
def measure(
    depth: Record, distance_mm: float, gap_px: float, sensitivity: float, asphericity: np.ndarray, learn: bool
) -> bool:
    """False if the glints cannot both be true. `asphericity` holds its mean and variance, which `learn` updates."""
    noise_mm2 = (depth.gap_noise_px * distance_mm / gap_px / 2) ** 2  # the gap shrinks with the distance's square
    if math.isinf(depth.variance_mm2):
        _restart(depth, distance_mm, noise_mm2, sensitivity)
        return True
    lever_mm = (sensitivity - depth.sensitivity) * distance_mm
    variance_mm2 = depth.variance_mm2 + lever_mm**2 * (asphericity[1] + LOCAL_ASPHERICITY_SD**2)
    surprise_mm, total_mm2 = distance_mm - depth.distance_mm, variance_mm2 + noise_mm2
    step = 1.02 if surprise_mm**2 > 0.455 * total_mm2 else 1 / 1.02  # seeks the median of χ²
    depth.gap_noise_px = min(max(depth.gap_noise_px * step, GAP_NOISE_RANGE_PX[0]), GAP_NOISE_RANGE_PX[1])
    if surprise_mm**2 > GATE_SD**2 * total_mm2:
        depth.missed_since_s = min(depth.missed_since_s, depth.t_s)
        if depth.t_s - depth.missed_since_s < RESTART_AFTER_S:
            return False
        _restart(depth, distance_mm, noise_mm2, sensitivity)
        return True
    depth.distance_mm += variance_mm2 / total_mm2 * surprise_mm
    depth.sensitivity += variance_mm2 / total_mm2 * (sensitivity - depth.sensitivity)
    depth.speed_mm_s += depth.covariance / total_mm2 * surprise_mm
    depth.speed_variance -= depth.covariance**2 / total_mm2
    depth.covariance *= noise_mm2 / total_mm2
    depth.variance_mm2 = variance_mm2 * noise_mm2 / total_mm2
    depth.measured_s, depth.missed_since_s = depth.t_s, math.inf
    if learn and abs(lever_mm) > SACCADE_SENSITIVITY * distance_mm:
        gain = asphericity[1] * lever_mm / total_mm2
        asphericity[0] = min(max(asphericity[0] - gain * surprise_mm, ASPHERICITY_RANGE[0]), ASPHERICITY_RANGE[1])
        asphericity[1] = max(asphericity[1] * (1 - gain * lever_mm), LEAST_ASPHERICITY_SD**2)
    return True


@jitable
def borrow(depth: Record, distance_mm: float, variance_mm2: float) -> None:
    """Take a distance from elsewhere, if it is better known than our own."""
    if variance_mm2 < depth.variance_mm2:
        depth.distance_mm, depth.variance_mm2, depth.speed_mm_s, depth.covariance = distance_mm, variance_mm2, 0.0, 0.0


@jitable
def _restart(depth: Record, distance_mm: float, variance_mm2: float, sensitivity: float) -> None:
    depth.distance_mm, depth.variance_mm2, depth.sensitivity = distance_mm, variance_mm2, sensitivity
    depth.speed_mm_s, depth.covariance, depth.speed_variance = 0.0, 0.0, ACCELERATION_MM2_S3 * SPEED_MEMORY_S / 2
    depth.measured_s, depth.missed_since_s = depth.t_s, math.inf
