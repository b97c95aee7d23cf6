"""Each eye's optical axis, frame by frame."""

import math
from typing import NamedTuple

from gazeedge.eye import optics
from gazeedge.eye.depth import BORROWED_DRIFT_MM2_S, GATE_SD, DepthFilter
from gazeedge.eye.screen import angles_deg
from gazeedge.records import EyeFeatures, Features
from gazeedge.rig import Point, Rig, Vector

DISTANCE_RANGE_MM = (150.0, 1500.0)
MAX_DISTANCE_DOUBT = 0.05  # one glint serves until the distance is this unsure: about three seconds
MAX_EYE_OFFSET_MM = 15.0  # the SD of the difference between the eyes' distances, when nothing is known of it
MAX_ANGLE_DEG = 60.0


class Axis(NamedTuple):
    cornea_mm: Vector
    theta_deg: float
    phi_deg: float
    distance_relative_sd: float  # SD as a share of the distance; angles from the camera are as unsure
    pupil_mm: float | None
    bias_sd_deg: float = 0.0  # SD of the bias that lids, glare or defocus may have caused


class AxisSolver:
    """Goes on with one glint while the distance is still known, from the recent past or the other eye."""

    def __init__(self, rig: Rig) -> None:
        camera = rig.camera
        self._focal_px = float(camera.focal_px)
        self._camera_mm = camera.position_mm
        self._view = optics.lens_and_rotation(camera)
        x, y, z = map(float, camera.position_mm)
        self._lights_mm = [(at[0] - x, at[1] - y, at[2] - z) for at in (light.position_mm for light in rig.lights)]
        self._depths = (DepthFilter(), DepthFilter())
        self._offset_mm, self._offset_s = 0.0, -math.inf  # the left eye's distance less the right's, and when

    def solve(self, features: Features) -> tuple[Axis | None, Axis | None]:
        right, left = self._depths
        right_glints = self._glints(features.t_s, features.right, right)
        left_glints = self._glints(features.t_s, features.left, left)
        self._share_distance(features.t_s)
        return self._axis(features.right, right_glints, right), self._axis(features.left, left_glints, left)

    def warm_up(self) -> None:
        """Call every kernel once, with the types that real eyes give."""
        point_px, light_mm = (0.0, 0.0), self._lights_mm[0]
        optics.glint_distance(point_px, point_px, light_mm, light_mm, *self._view)
        optics.locate_eye(point_px, (point_px, light_mm), (point_px, light_mm), 600.0, *self._view)

    def _glints(self, t_s: float, eye: EyeFeatures, depth: DepthFilter) -> list[optics.Glint]:
        """The glints that were seen; none if two contradict each other."""
        depth.advance(t_s)
        seen = zip((eye.glint0_px, eye.glint1_px), self._lights_mm, strict=True)
        glints = [(_floats(point_px), light_mm) for point_px, light_mm in seen if point_px]
        if len(glints) < 2:
            return glints
        (first_px, first_mm), (second_px, second_mm) = glints
        distance_mm, gap, skew = optics.glint_distance(first_px, second_px, first_mm, second_mm, *self._view)
        # A real cornea is no sphere, and a real rig is measured with a ruler: allow a twelfth of the gap sideways.
        askew = skew > gap / 12 + GATE_SD * depth.gap_noise_px / self._focal_px
        if askew or not DISTANCE_RANGE_MM[0] < distance_mm < DISTANCE_RANGE_MM[1]:
            return []
        return glints if depth.measure(distance_mm, gap * self._focal_px) else []

    def _share_distance(self, t_s: float) -> None:
        right, left = self._depths
        variance_mm2 = min(MAX_EYE_OFFSET_MM**2, 4 + BORROWED_DRIFT_MM2_S * (t_s - self._offset_s))
        if right.measured_s == t_s == left.measured_s:
            self._offset_mm, self._offset_s = left.distance_mm - right.distance_mm, t_s
        elif right.measured_s == t_s:
            left.borrow(right, self._offset_mm, variance_mm2)
        elif left.measured_s == t_s:
            right.borrow(left, -self._offset_mm, variance_mm2)

    def _axis(self, eye: EyeFeatures, glints: list[optics.Glint], depth: DepthFilter) -> Axis | None:
        distance_mm = depth.distance_mm
        if not (eye.pupil_px and glints and math.sqrt(depth.variance_mm2) < MAX_DISTANCE_DOUBT * distance_mm):
            return None
        pupil_px = _floats(eye.pupil_px)
        found, direction, (x, y, z) = optics.locate_eye(pupil_px, glints[0], glints[-1], distance_mm, *self._view)
        theta_deg, phi_deg = angles_deg(*direction)
        cornea_mm = (x + self._camera_mm[0], y + self._camera_mm[1], z + self._camera_mm[2])
        if not found or max(abs(theta_deg), abs(phi_deg)) > MAX_ANGLE_DEG or cornea_mm[2] < DISTANCE_RANGE_MM[0]:
            return None
        mm_per_px = distance_mm / self._focal_px / optics.PUPIL_MAGNIFICATION
        pupil_mm = eye.pupil_diameter_px and eye.pupil_diameter_px * mm_per_px
        bias_sd_deg = math.degrees(eye.doubt_px * mm_per_px / optics.PUPIL_DEPTH_MM) * optics.PUPIL_MAGNIFICATION
        return Axis(cornea_mm, theta_deg, phi_deg, math.sqrt(depth.variance_mm2) / distance_mm, pupil_mm, bias_sd_deg)


def _floats(point_px: Point) -> Point:
    """Whole numbers would have the kernels compiled again."""
    return float(point_px[0]), float(point_px[1])
