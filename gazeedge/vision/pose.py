"""Head pose in the screen's coordinates, from the mesh's own 3D points."""

import math

import numpy as np
from numba import njit, types
from numba.extending import register_jitable

from gazeedge.eye.optics import Lens, Rotation, dot, lens_and_rotation, mix, ray, unit
from gazeedge.records import HeadPose
from gazeedge.rig import Camera, Vector

_RELIEF = 0.88  # on rendered heads with known poses, the mesh overstates depth and so the turns

_TRIPLE = types.UniTuple(types.float64, 3)


class PoseSolver:
    def __init__(self, camera: Camera) -> None:
        self._view, self._camera_mm = lens_and_rotation(camera), camera.position_mm

    def solve(self, keys_px: np.ndarray, eye_distance_mm: float) -> HeadPose:
        """The pose of a face with these `Mesh.key_points`."""
        (x, y, z), angles_deg = _pose(keys_px, eye_distance_mm, *self._view)
        return HeadPose((x + self._camera_mm[0], y + self._camera_mm[1], z + self._camera_mm[2]), *angles_deg)


@register_jitable
def _distance(a: Vector, b: Vector) -> float:
    step = mix(1.0, a, -1.0, b)
    return math.sqrt(dot(step, step)) + 1e-12


@register_jitable
def _place(keys_px: np.ndarray, key: int, rad_per_px: float, lens: Lens, rotation: Rotation) -> Vector:
    """A key point, in ranges of the eyes. The mesh's depth runs along the line of sight, not the camera's axis."""
    behind_eyes_px = keys_px[key, 2] - (keys_px[0, 2] + keys_px[1, 2] + keys_px[2, 2] + keys_px[3, 2]) / 4
    towards = ray((keys_px[key, 0], keys_px[key, 1]), lens, rotation)
    return mix(1.0, towards, _RELIEF * behind_eyes_px * rad_per_px, towards)


@njit((types.float64[:, ::1], types.float64, types.UniTuple(types.float64, 8), types.UniTuple(_TRIPLE, 3)), cache=True)
def _pose(keys_px: np.ndarray, eye_distance_mm: float, lens: Lens, rotation: Rotation) -> tuple[Vector, Vector]:
    """The position from the camera; and yaw, pitch and roll."""
    first_px, last_px = (keys_px[0, 0], keys_px[0, 1]), (keys_px[3, 0], keys_px[3, 1])
    span_px = math.hypot(last_px[0] - first_px[0], last_px[1] - first_px[1]) + 1e-12
    view = _distance(ray(first_px, lens, rotation), ray(last_px, lens, rotation)) / span_px, lens, rotation

    right_eye = mix(0.5, _place(keys_px, 0, *view), 0.5, _place(keys_px, 1, *view))
    left_eye = mix(0.5, _place(keys_px, 2, *view), 0.5, _place(keys_px, 3, *view))
    range_mm = eye_distance_mm / _distance(right_eye, left_eye)

    across = unit(mix(1.0, _place(keys_px, 4, *view), -1.0, _place(keys_px, 5, *view)))
    up = mix(1.0, _place(keys_px, 6, *view), -1.0, _place(keys_px, 7, *view))
    up = unit(mix(1.0, up, -dot(up, across), across))
    back_x, back_y = across[1] * up[2] - across[2] * up[1], across[2] * up[0] - across[0] * up[2]
    back_z = across[0] * up[1] - across[1] * up[0]
    yaw, pitch = math.atan2(back_x, back_z), math.atan2(-back_y, math.hypot(back_x, back_z))
    angles_deg = math.degrees(yaw), math.degrees(pitch), math.degrees(math.atan2(across[1], up[1]))
    return mix(range_mm / 2, right_eye, range_mm / 2, left_eye), angles_deg
