"""Head pose in the screen's coordinates, from the mesh's own 3D points."""

import math

import cv2
import numpy as np
from numba import njit, types

from gazeedge.records import HeadPose
from gazeedge.rig import Camera
from gazeedge.vision.mesh import CORNERS, Mesh

_RELIEF = 0.88  # on rendered heads with known poses, the mesh overstates depth and so the turns

# Groups of landmarks that neither speech nor a chin out of frame disturbs.
_RIGHT = [33, 133, 130, 226, 143, 111, 117, 118, 50, 101, 70, 63, 105, 104, 129]
_LEFT = [263, 362, 359, 446, 372, 340, 346, 347, 280, 330, 300, 293, 334, 333, 358]
_UPPER = [10, 151, 9, 108, 337, 109, 338, 69, 299]
_LOWER = [2, 164, 98, 327, 203, 423, 205, 425, 206, 426]


def key_points(mesh: Mesh) -> np.ndarray:
    """The four eye corners, then the middles of the face's right, left, upper and lower parts."""
    middles = [mesh.points_px[group].mean(axis=0) for group in (_RIGHT, _LEFT, _UPPER, _LOWER)]
    return np.vstack([mesh.points_px[CORNERS.ravel()], *middles])


class PoseSolver:
    def __init__(self, camera: Camera) -> None:
        self._matrix, self._distortion = camera.matrix(), np.array(camera.distortion or (0.0,) * 4)
        self._to_screen = np.column_stack([camera.rotation(), camera.position_mm])

    def solve(self, keys_px: np.ndarray, eye_distance_mm: float) -> HeadPose:
        """The pose of a face with these `key_points`."""
        rays = cv2.undistortPoints(keys_px[:, None, :2].copy(), self._matrix, self._distortion).reshape(-1, 2)
        x_mm, y_mm, z_mm, *angles_deg = _pose(keys_px, rays, self._to_screen, eye_distance_mm).tolist()
        return HeadPose((x_mm, y_mm, z_mm), *angles_deg)


@njit(cache=True)
def _length(vector: np.ndarray) -> float:
    return math.sqrt((vector * vector).sum()) + 1e-12


@njit(types.float64[::1](*[types.float64[:, ::1]] * 3, types.float64), cache=True)
def _pose(keys_px: np.ndarray, rays: np.ndarray, to_screen: np.ndarray, eye_distance_mm: float) -> np.ndarray:
    """Position, yaw, pitch and roll. The mesh's depth runs along the line of sight, not along the camera's axis."""
    points = np.empty((len(rays), 3))
    for i in range(len(rays)):
        x, y = rays[i, 0], rays[i, 1]
        for axis in range(3):
            along = to_screen[axis, 0] * x + to_screen[axis, 1] * y + to_screen[axis, 2]
            points[i, axis] = along / math.sqrt(x * x + y * y + 1)
    rad_per_px = _length(points[3] - points[0]) / _length(keys_px[3, :2] - keys_px[0, :2])
    eyes_depth_px = keys_px[:4, 2].mean()
    for i in range(len(rays)):
        points[i] *= 1 + _RELIEF * (keys_px[i, 2] - eyes_depth_px) * rad_per_px

    right_eye, left_eye = (points[0] + points[1]) / 2, (points[2] + points[3]) / 2
    range_mm = eye_distance_mm / _length(right_eye - left_eye)
    x_mm, y_mm, z_mm = to_screen[:, 3] + range_mm * (right_eye + left_eye) / 2

    across, up = points[4] - points[5], points[6] - points[7]
    across /= _length(across)
    up -= (up * across).sum() * across
    up /= _length(up)
    back = np.cross(across, up)
    yaw, pitch = math.atan2(back[0], back[2]), math.atan2(-back[1], math.hypot(back[0], back[2]))
    roll = math.atan2(across[1], up[1])
    return np.array([x_mm, y_mm, z_mm, math.degrees(yaw), math.degrees(pitch), math.degrees(roll)])
