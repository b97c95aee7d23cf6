"""Each eye's optical axis, frame by frame, or the reason why it has none."""

import math
import struct
from typing import NamedTuple

import numpy as np
from numba import boolean, float64, int64, typeof

from gazeedge.eye import cornea, depth
from gazeedge.eye.compiled import angles_deg
from gazeedge.eye.dimensions import EyeDimensions
from gazeedge.eye.kernels import jitable, typed_kernel
from gazeedge.eye.optics import dot, mix
from gazeedge.eye.state import Record
from gazeedge.eye.timing import LEFT_THE_CHAIR_S
from gazeedge.records import Features, Rejection
from gazeedge.rig import Rig, Vector

DISTANCE_RANGE_MM = (150.0, 1500.0)
SPAN_RANGE_MM = (30.0, 95.0)  # between the eyes; people's lie between 38 mm at birth and 78 mm
MAX_ANGLE_DEG = 60.0
PUPIL_MAGNIFICATION = 1.13  # by the cornea of a schematic eye
# A pair of glints may miss the line that the lights predict by this share of their gap, since a real cornea is
# astigmatic and a real rig is measured with a ruler; and by more as the eye turns away. Fitted to EyeInfo.
SKEW_SHARE, SKEW_PER_SENSITIVITY = 1 / 12, 0.6
WIDE_DEG, WIDE_SD_PER_DEG = 30.0, 0.05  # further from the camera, real corneas fit the model worse; also from EyeInfo
WIDE_SENSITIVITY = 0.08  # about 30° from the camera, where the outer glint may lie off the cornea
# Guesses, for an eye with one glint.
WIDE_S = 3.0  # glints that have not agreed for longer are no wide look
EYE_OFFSET_SD_MM = 15.0  # between the eyes' distances, when nothing is known of it
OFFSET_DRIFT_MM2_S = 4.0
SPAN_RELATIVE_SD = 0.025  # turning the head foreshortens the span between the eyes
ONE_GLINT_LEVER_DEG, ONE_GLINT_RELATIVE_SD = 6.0, 0.015  # it is off to one side, on a cornea whose shape is unsure

_REASONS = tuple(Rejection)
_NO_GLINTS, _ONE_GLINT, _REVERSED, _SKEWED, _RANGE, _JUMP, _OUTSIDE, _ANGLE, _SPACING = range(len(_REASONS))
_ACCEPTED, _NO_PUPIL = len(_REASONS), len(_REASONS) + 1
_OFFSET_MM, _SPAN_MM, _PAIRED_S, _SEEN_S = range(4)  # what is remembered of the two eyes together
_MISSING = (math.nan, math.nan)
_POINTS = struct.Struct("16d")  # quicker than assigning to an array
_NUMBERS, _TABLE = float64[::1], float64[:, ::1]


class Axis(NamedTuple):
    """One eye in one frame. `AxisSolver.solve` gives these fields as a row."""

    x_mm: float  # the cornea's centre; NaN if there is no axis
    y_mm: float
    z_mm: float
    theta_deg: float
    phi_deg: float
    pupil_mm: float  # NaN if it was not measured
    geometry_sd_deg: float  # SD of the error from an unsure distance and a wide angle
    bias_sd_deg: float  # SD of the bias that lids, glare or defocus may have caused


class AxisSolver:
    """Goes on with one glint for as long as the person stays in view, once two have given their distance."""

    def __init__(self, rig: Rig, dimensions: EyeDimensions) -> None:
        self.counts = np.zeros(_NO_PUPIL + 1, np.int64)  # eyes by `Rejection`, then those accepted, then with no pupil
        self._table = np.vstack([cornea.constants(rig, dimensions), rig.camera.position_mm])
        self._depths = depth.new_filters()
        self._pair = np.array([0.0, 0.0, -math.inf, -math.inf])
        self._bytes = bytearray(_POINTS.size)
        self._points, self.axes = np.frombuffer(self._bytes), np.empty((2, len(Axis._fields)))
        self._outcomes = (_NO_PUPIL, _NO_PUPIL)

    def solve(self, features: Features, asphericity: np.ndarray, learn: bool) -> np.ndarray | None:
        """The right eye's `Axis` and the left's as two rows, which the next call overwrites. None if neither has one.

        `asphericity` holds the cornea's Q and its variance, which `learn` updates.
        """
        right, left = features.right, features.left
        _POINTS.pack_into(
            self._bytes,
            0,
            *(right.pupil_px or _MISSING),
            *(right.glint0_px or _MISSING),
            *(right.glint1_px or _MISSING),
            right.pupil_diameter_px or math.nan,
            right.doubt_px,
            *(left.pupil_px or _MISSING),
            *(left.glint0_px or _MISSING),
            *(left.glint1_px or _MISSING),
            left.pupil_diameter_px or math.nan,
            left.doubt_px,
        )
        self._outcomes = _solve(
            features.t_s,
            self._points,
            self._table,
            asphericity,
            learn,
            self._depths,
            self._pair,
            self.counts,
            self.axes,
        )
        return self.axes if _ACCEPTED in self._outcomes else None

    @property
    def bad_geometry(self) -> bool:
        """Whether the last frame had an eye whose pupil and glints fit no eye."""
        return any(_ONE_GLINT < outcome < _ACCEPTED for outcome in self._outcomes)

    @property
    def pupils_seen(self) -> int:
        return int(self.counts[:_NO_PUPIL].sum())

    def rejections(self) -> dict[str, int]:
        return {reason.value: count for reason, count in zip(_REASONS, self.counts.tolist(), strict=False) if count}


@jitable
def _measure(
    rays: tuple[Vector, Vector, Vector], eye: Record, table: np.ndarray, asphericity: np.ndarray, learn: bool
) -> tuple[int, int]:
    """Put the glints' gap into the eye's distance. Gives the outcome so far, and which glint to leave out, or -1."""
    pupil, glint0, glint1 = rays
    if math.isnan(pupil[0]):
        return _NO_PUPIL, -1
    if math.isnan(glint0[0]) or math.isnan(glint1[0]):
        return _NO_GLINTS if math.isnan(glint0[0]) and math.isnan(glint1[0]) else _ACCEPTED, -1
    distance_mm, gap, skew, sensitivity = cornea.glint_distance(pupil, glint0, glint1, asphericity[0], table)
    focal_px, width = table[0, 0], 0.0 if math.isnan(sensitivity) else abs(sensitivity)
    if not distance_mm:
        return _REVERSED if -gap > skew else _SKEWED, -1
    if skew > gap * (SKEW_SHARE + SKEW_PER_SENSITIVITY * width) + depth.GATE_SD * eye.gap_noise_px / focal_px:
        if width > WIDE_SENSITIVITY and eye.t_s - eye.measured_s < WIDE_S:
            return _ACCEPTED, int(dot(pupil, glint0) > dot(pupil, glint1))
        return _SKEWED, -1
    if not DISTANCE_RANGE_MM[0] < distance_mm < DISTANCE_RANGE_MM[1]:
        return _RANGE, -1
    if math.isnan(sensitivity):
        return _OUTSIDE, -1
    fits = depth.measure(eye, distance_mm, gap * focal_px, sensitivity, asphericity, learn)
    return _ACCEPTED if fits else _JUMP, -1


@jitable
def _share_distance(t_s: float, depths: np.ndarray, pair: np.ndarray, between_pupils: Vector) -> None:
    """An eye with one glint takes its distance from the other eye, or from how far apart the two look."""
    right, left = depths[0], depths[1]
    angle = math.sqrt(dot(between_pupils, between_pupils))
    variance_mm2 = min(EYE_OFFSET_SD_MM**2, 4 + OFFSET_DRIFT_MM2_S * (t_s - pair[_PAIRED_S]))
    if right.measured_s == t_s == left.measured_s:
        pair[_OFFSET_MM], pair[_PAIRED_S] = left.distance_mm - right.distance_mm, t_s
        pair[_SPAN_MM] = angle * right.distance_mm
    elif right.measured_s == t_s:
        depth.borrow(left, right.distance_mm + pair[_OFFSET_MM], right.variance_mm2 + variance_mm2)
    elif left.measured_s == t_s:
        depth.borrow(right, left.distance_mm - pair[_OFFSET_MM], left.variance_mm2 + variance_mm2)
    elif pair[_SPAN_MM] and angle > 0:
        distance_mm = pair[_SPAN_MM] / angle
        if DISTANCE_RANGE_MM[0] < distance_mm < DISTANCE_RANGE_MM[1]:
            depth.borrow(right, distance_mm, (SPAN_RELATIVE_SD * distance_mm) ** 2)
            depth.borrow(left, distance_mm + pair[_OFFSET_MM], (SPAN_RELATIVE_SD * distance_mm) ** 2)


@jitable
def _locate(
    rays: tuple[Vector, Vector, Vector], left_out: int, eye: Record, q: float, table: np.ndarray
) -> tuple[int, Vector, float, float, float]:
    """The outcome, the cornea's centre, θ, φ, and `Axis.geometry_sd_deg`."""
    nowhere = (math.nan, math.nan, math.nan)
    if math.isinf(eye.variance_mm2):
        return _ONE_GLINT, nowhere, 0.0, 0.0, 0.0
    glint0, glint1 = nowhere if left_out == 0 else rays[1], nowhere if left_out == 1 else rays[2]
    found, axis, centre_mm = cornea.locate_eye(rays[0], glint0, glint1, eye.distance_mm, q, table)
    theta_deg, phi_deg = angles_deg(axis[0], axis[1], axis[2])
    centre_mm = mix(1.0, centre_mm, 1.0, (table[-1, 0], table[-1, 1], table[-1, 2]))
    if not found:
        return _OUTSIDE, nowhere, 0.0, 0.0, 0.0
    if max(abs(theta_deg), abs(phi_deg)) > MAX_ANGLE_DEG:
        return _ANGLE, nowhere, 0.0, 0.0, 0.0
    if centre_mm[2] < DISTANCE_RANGE_MM[0]:
        return _RANGE, nowhere, 0.0, 0.0, 0.0
    lever_deg = math.degrees(math.acos(min(1.0, -dot(axis, rays[0]))))
    wide_sd_deg = WIDE_SD_PER_DEG * max(0.0, lever_deg - WIDE_DEG)
    relative_sd = math.sqrt(eye.variance_mm2) / eye.distance_mm
    if eye.measured_s == eye.t_s:
        relative_sd /= 2  # the rest changes from frame to frame, and so is in gaze's measured noise
    else:
        lever_deg, relative_sd = lever_deg + ONE_GLINT_LEVER_DEG, math.hypot(relative_sd, ONE_GLINT_RELATIVE_SD)
    return _ACCEPTED, centre_mm, theta_deg, phi_deg, math.hypot(lever_deg * relative_sd, wide_sd_deg)


@jitable
def _rays(points: np.ndarray, at: int, table: np.ndarray) -> tuple[Vector, Vector, Vector]:
    return (
        cornea.camera_ray((points[at], points[at + 1]), table),
        cornea.camera_ray((points[at + 2], points[at + 3]), table),
        cornea.camera_ray((points[at + 4], points[at + 5]), table),
    )


@typed_kernel(float64, _NUMBERS, _TABLE, _NUMBERS, boolean, typeof(depth.new_filters()), _NUMBERS, int64[::1], _TABLE)
def _solve(
    t_s: float,
    points: np.ndarray,
    table: np.ndarray,
    asphericity: np.ndarray,
    learn: bool,
    depths: np.ndarray,
    pair: np.ndarray,
    counts: np.ndarray,
    axes: np.ndarray,
) -> tuple[int, int]:
    """Fills `axes`, adds to `counts`, and gives each eye's outcome."""
    if t_s - pair[_SEEN_S] > LEFT_THE_CHAIR_S:
        depths[0].variance_mm2 = depths[1].variance_mm2 = math.inf
        pair[_SPAN_MM] = 0.0
    rays = (_rays(points, 0, table), _rays(points, 8, table))
    depth.advance(depths[0], t_s)
    depth.advance(depths[1], t_s)
    measured = (
        _measure(rays[0], depths[0], table, asphericity, learn),
        _measure(rays[1], depths[1], table, asphericity, learn),
    )
    _share_distance(t_s, depths, pair, mix(1.0, rays[0][0], -1.0, rays[1][0]))
    right = left = _NO_PUPIL
    for eye in range(2):
        outcome, left_out = measured[eye]
        axes[eye, 0], axes[eye, 6] = math.nan, 0.0
        if outcome == _ACCEPTED:
            outcome, centre_mm, axes[eye, 3], axes[eye, 4], axes[eye, 6] = _locate(
                rays[eye], left_out, depths[eye], asphericity[0], table
            )
            axes[eye, 0], axes[eye, 1], axes[eye, 2] = centre_mm
            mm_per_px = depths[eye].distance_mm / table[0, 0]
            axes[eye, 5] = points[8 * eye + 6] * mm_per_px / PUPIL_MAGNIFICATION
            axes[eye, 7] = math.degrees(points[8 * eye + 7] * mm_per_px / cornea.pupil_depth_mm(table))
        right, left = left, outcome
    if right == left == _ACCEPTED:
        span_mm = (axes[0, 0] - axes[1, 0], axes[0, 1] - axes[1, 1], axes[0, 2] - axes[1, 2])
        if span_mm[0] < 0 or not SPAN_RANGE_MM[0] ** 2 < dot(span_mm, span_mm) < SPAN_RANGE_MM[1] ** 2:
            right = left = _SPACING
    if right == _ACCEPTED or left == _ACCEPTED:
        pair[_SEEN_S] = t_s
    counts[right] += 1
    counts[left] += 1
    return right, left
