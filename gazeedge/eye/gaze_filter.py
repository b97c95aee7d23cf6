"""From a line of sight to smoothed gaze on the screen, and to where each fixation begins. It is causal."""

import math

import numpy as np
from msgspec import Struct
from numba import float64, int64, typeof

from gazeedge.eye import nystagmus, smoothing
from gazeedge.eye.compiled import angles_to_deg, mm_per_deg, screen_point_mm
from gazeedge.eye.kernels import jitable, typed_kernel
from gazeedge.eye.state import Record, records
from gazeedge.rig import Point, Screen, Vector

# How far smoothed gaze may stray from its fixation's mean: the greater of the two. Guesses.
REACH_DEG, REACH_SD = 0.7, 3.5

EachEye = tuple[float, float, float, float]

_NOWHERE = (math.nan, math.nan)
_NO_EYES = (*_NOWHERE, *_NOWHERE)


class FilteredGaze(Struct, frozen=True, gc=False):
    point_px: Point = _NOWHERE  # smoothed
    raw_px: Point = _NOWHERE
    right_px: Point = _NOWHERE  # each eye's own, not smoothed
    left_px: Point = _NOWHERE
    direction_deg: Point = _NOWHERE  # θ and φ of the smoothed point
    px_per_deg: float = 0.0  # there, in the direction in which a degree reaches furthest
    outside_mm: float = 0.0  # beyond the screen's nearest edge
    variance_deg2: float = 0.0  # of the smoothed point's noise, along one axis
    noise_deg: float = 0.3  # SD of one eye's, in one frame, along one axis
    swing_deg: float = 0.0  # of nystagmus, from end to end; zero if there is none
    begins: bool = True  # a new fixation


class GazeFilter:
    """A fixation ends at a saccade, at a gap, or when gaze has strayed from it. In nystagmus it spans the beats."""

    def __init__(self, screen: Screen) -> None:
        self._state = _new_state(*screen.size_px, *screen.size_mm)

    def add(
        self, t_s: float, eye_mm: Vector, angles_deg: Point, eyes: int, each_deg: EachEye = _NO_EYES
    ) -> FilteredGaze:
        """`angles_deg` are θ and φ from `eye_mm`, and average the noise of so many `eyes`. `each_deg` has the right
        eye's own, then the left's."""
        return FilteredGaze(*_filter(t_s, *eye_mm, *angles_deg, eyes, *each_deg, *self._state))


def _new_state(*sizes: float) -> tuple[np.ndarray, ...]:
    screen = dict(zip(("width_px", "height_px", "width_mm", "height_mm"), map(float, sizes), strict=True))
    return records(1, mean=0j, frames=0, **screen), smoothing.new_smoother(), nystagmus.new_swings()


@jitable
def _to_px(point_mm: Point, state: Record) -> Point:
    return (point_mm[0] / state.width_mm + 0.5) * state.width_px, (
        0.5 - point_mm[1] / state.height_mm
    ) * state.height_px


@typed_kernel(*[float64] * 6, int64, *[float64] * 4, *map(typeof, _new_state(1, 1, 1, 1)))
def _filter(
    t_s: float,
    x_mm: float,
    y_mm: float,
    z_mm: float,
    theta_deg: float,
    phi_deg: float,
    eyes: int,
    right_theta_deg: float,
    right_phi_deg: float,
    left_theta_deg: float,
    left_phi_deg: float,
    states: np.ndarray,
    smoothers: np.ndarray,
    swings: np.ndarray,
) -> tuple[Point, Point, Point, Point, Point, float, float, float, float, float, bool]:
    eye_mm, state, smoother = (x_mm, y_mm, z_mm), states[0], smoothers[0]
    raw_mm = screen_point_mm(eye_mm, theta_deg, phi_deg)
    scale, step_s = mm_per_deg(eye_mm, raw_mm), t_s - smoother.t_s
    point = smoothing.smooth(smoother, t_s, complex(raw_mm[0], raw_mm[1]), scale, eyes)
    moving = smoother.since_restart == 0 or smoother.pursuit > 0.5
    swing_deg = nystagmus.swing_deg(swings, step_s, point, scale, moving, smoother.noise_deg)
    reach_deg = max(REACH_DEG, REACH_SD * math.sqrt(smoother.variance_deg2)) + swing_deg
    unbroken = smoother.since_gap if swing_deg else smoother.since_restart
    begins = unbroken == 0 or abs(point - state.mean) > reach_deg * scale
    state.frames = 1 if begins else state.frames + 1
    state.mean += (point - state.mean) / state.frames
    point_mm = (point.real, point.imag)
    return (
        _to_px(point_mm, state),
        _to_px(raw_mm, state),
        _to_px(screen_point_mm(eye_mm, right_theta_deg, right_phi_deg), state),
        _to_px(screen_point_mm(eye_mm, left_theta_deg, left_phi_deg), state),
        angles_to_deg(eye_mm, point_mm),
        scale * max(state.width_px / state.width_mm, state.height_px / state.height_mm),
        max(abs(point.real) - state.width_mm / 2, abs(point.imag) - state.height_mm / 2),
        smoother.variance_deg2,
        smoother.noise_deg,
        swing_deg,
        begins,
    )
