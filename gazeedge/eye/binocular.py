"""Both eyes' axes as angles from one point between them, with the personal model's corrections."""

import math
from typing import NamedTuple

import numpy as np
from numba import float64

from gazeedge.eye import terms
from gazeedge.eye.compiled import angles_to_deg, common_terms, from_camera_deg, rolled, screen_point_mm
from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.kernels import jitable, typed_kernel
from gazeedge.rig import Point, Rig

# The split is the left eye's κ less the right's. Each visual axis lies on the nose's side of the optical axis, by a
# guessed 2.7°. Only a person seen with one eye depends on the guess, and only until evidence has come.
USUAL_SPLIT_DEG = (5.4, 0.0)
USUAL_SPAN_MM = (62.0, 0.0, 0.0)  # from the left eye to the right
# Guesses.
TORSION_SHARE = 0.9  # the eyes undo a tenth of the head's roll
PUPIL_SMOOTHING_S = 0.08
PUPIL_SPEED_MM_S = 6.0  # a greater change between frames is a misreading
PUPIL_RANGE_MM = (1.5, 8.5)
ANISOCORIA_MEMORY_S = 3.0

_SPAN, _CAMERA, _SEAT, _MIDDLE, _PUPIL = range(5)  # rows of the state; the last holds size, time and anisocoria
_TABLE = float64[:, ::1]


class EyePair(NamedTuple):
    """One frame's eyes. A missing eye's angles are NaN, and so is all that needs both."""

    x_mm: float  # midway between the eyes
    y_mm: float
    z_mm: float
    right_theta_deg: float  # corrected by the personal model, but not yet by κ and gain
    right_phi_deg: float
    left_theta_deg: float
    left_phi_deg: float
    gain_basis_theta_deg: float
    gain_basis_phi_deg: float
    common_theta_deg: float  # each eye's correction is the common one, plus its side times the split one
    common_phi_deg: float
    split_theta_deg: float
    split_phi_deg: float
    model_variance_deg2: float  # of the correction, along one axis
    pupil_mm: float  # smoothed; `terms.USUAL_PUPIL_MM` until one is measured
    measured_pupil_mm: float  # in this frame, or NaN
    roll_deg: float  # of the eyes
    split_alpha_deg: float  # measured in this frame, less the usual, in the head's frame
    split_beta_deg: float
    interocular_mm: float


class BinocularCombiner:
    def __init__(self, rig: Rig) -> None:
        middle_deg, pupil = (*GainBasis(rig).middle_deg, 0), (terms.USUAL_PUPIL_MM, -math.inf, 0)
        self._state = np.array(
            [USUAL_SPAN_MM, rig.camera.position_mm, rig.camera.looks_at_mm, middle_deg, pupil], float
        )

    def join(
        self,
        t_s: float,
        axes: np.ndarray,
        head_roll_deg: float,
        side: float,
        weights: np.ndarray,
        covariance: np.ndarray,
    ) -> EyePair:
        """`axes` come from `AxisSolver`, and `side` says which eye is followed. `weights` has a row of `terms` for θ
        and one for φ, and `covariance` is that of either row. The head's roll, or NaN, serves while one eye is hidden.
        """
        return tuple.__new__(EyePair, _join(t_s, axes, head_roll_deg, side, weights, covariance, self._state))


@jitable
def _follow_pupil(t_s: float, right_mm: float, left_mm: float, state: np.ndarray) -> float:
    """Update the smoothed size, and give this frame's. One eye stands for both, by their usual difference."""
    pupil = state[_PUPIL]
    step_s = t_s - pupil[1]
    if math.isnan(right_mm):
        measured_mm = left_mm - pupil[2] / 2
    elif math.isnan(left_mm):
        measured_mm = right_mm + pupil[2] / 2
    else:
        measured_mm = (right_mm + left_mm) / 2
        pupil[2] += (left_mm - right_mm - pupil[2]) * min(1.0, step_s / ANISOCORIA_MEMORY_S)
    if not math.isnan(measured_mm):
        change_mm = min(max(measured_mm, PUPIL_RANGE_MM[0]), PUPIL_RANGE_MM[1]) - pupil[0]
        change_mm *= 1 - math.exp(-step_s / PUPIL_SMOOTHING_S)
        pupil[0] += min(max(change_mm, -PUPIL_SPEED_MM_S * step_s), PUPIL_SPEED_MM_S * step_s)
        pupil[1] = t_s
    return measured_mm


@jitable
def _weighted(weights: np.ndarray, values: tuple[float, ...], first: int, start: int, stop: int) -> Point:
    theta_deg = phi_deg = 0.0
    for term in range(start, stop):
        theta_deg += weights[0, first + term] * values[term]
        phi_deg += weights[1, first + term] * values[term]
    return theta_deg, phi_deg


@typed_kernel(float64, _TABLE, float64, float64, _TABLE, _TABLE, _TABLE)
def _join(
    t_s: float,
    axes: np.ndarray,
    head_roll_deg: float,
    side: float,
    weights: np.ndarray,
    covariance: np.ndarray,
    state: np.ndarray,
) -> tuple[float, ...]:
    has_right, has_left = not math.isnan(axes[0, 0]), not math.isnan(axes[1, 0])
    span_mm = state[_SPAN]
    if has_right and has_left:
        for axis in range(3):
            span_mm[axis] = axes[0, axis] - axes[1, axis]
    else:
        side = -0.5 if has_right else 0.5
        if not math.isnan(head_roll_deg):
            span_mm[0], span_mm[1] = rolled((math.hypot(span_mm[0], span_mm[1]), 0.0), head_roll_deg)
    roll_deg = TORSION_SHARE * math.degrees(math.atan2(span_mm[1], span_mm[0]))
    seen, half = (axes[0], -0.5) if has_right else (axes[1], 0.5)
    eye_mm = (seen[0] + half * span_mm[0], seen[1] + half * span_mm[1], seen[2] + half * span_mm[2])
    usual = rolled(USUAL_SPLIT_DEG, roll_deg)
    right = left = (math.nan, math.nan)
    for eye in range(2):
        row, half = axes[eye], eye - 0.5
        point_mm = screen_point_mm((row[0], row[1], row[2]), row[3] + half * usual[0], row[4] + half * usual[1])
        right, left = left, (math.nan, math.nan) if math.isnan(row[0]) else angles_to_deg(eye_mm, point_mm)

    # The terms are read where the followed eye looks, allowing for the constant part of the split.
    first, second = right if has_right else left, left if has_left else right
    offset = rolled((weights[0, terms.COMMON], weights[1, terms.COMMON]), roll_deg)
    theta_deg = first[0] + (side + 0.5) * (second[0] - first[0]) + side * offset[0]
    phi_deg = first[1] + (side + 0.5) * (second[1] - first[1]) + side * offset[1]
    basis = from_camera_deg(eye_mm, (theta_deg, phi_deg), (state[_CAMERA, 0], state[_CAMERA, 1], state[_CAMERA, 2]))
    basis = (basis[0] - state[_MIDDLE, 0], basis[1] - state[_MIDDLE, 1])
    right_mm, left_mm = axes[0, 5] if has_right else math.nan, axes[1, 5] if has_left else math.nan
    measured_mm = _follow_pupil(t_s, right_mm, left_mm, state)
    values = common_terms(state[_PUPIL, 0], basis, eye_mm, (state[_SEAT, 0], state[_SEAT, 1], state[_SEAT, 2]))

    turned = rolled(_weighted(weights, values, 0, 0, terms.EYE_FIXED), roll_deg)
    common = _weighted(weights, values, 0, terms.EYE_FIXED, terms.COMMON)
    common = (common[0] + turned[0], common[1] + turned[1])
    split = rolled(_weighted(weights, values, terms.COMMON, 0, terms.SPLIT), roll_deg)
    variance = 0.0
    for i in range(terms.COUNT):
        across = 0.0
        for j in range(terms.COUNT):
            across += covariance[i, j] * (values[j] if j < terms.COMMON else side * values[j - terms.COMMON])
        variance += across * (values[i] if i < terms.COMMON else side * values[i - terms.COMMON])
    measured = rolled((right[0] - left[0], right[1] - left[1]), -roll_deg)
    interocular_mm = math.sqrt(span_mm[0] ** 2 + span_mm[1] ** 2 + span_mm[2] ** 2)
    right = (right[0] + common[0] - split[0] / 2, right[1] + common[1] - split[1] / 2)
    left = (left[0] + common[0] + split[0] / 2, left[1] + common[1] + split[1] / 2)
    model = basis + common + split + (max(variance, 0.0), state[_PUPIL, 0], measured_mm, roll_deg)
    return eye_mm + right + left + model + measured + (interocular_mm if has_right and has_left else math.nan,)
