"""The simulator's camera: a pinhole with Brown's lens distortion."""

import numpy as np
from numba import njit

from gazeedge.sim.rigs import Pair, SimRig
from gazeedge.sim.vectors import rotations

UNDISTORT_STEPS = 8
UNTURNED, ORIGIN = np.eye(3), np.zeros(3)


class Camera:
    """The rig's camera, turned from where the rig says it points by `knock_deg` (right, up)."""

    def __init__(self, rig: SimRig, knock_deg: Pair = (0.0, 0.0)) -> None:
        self.position_mm = np.array(rig.camera_mm, float)
        self.focal_px = rig.focal_px
        self.size_px = rig.image_px
        self._centre_px = (np.array(rig.image_px) - 1) / 2
        self._lens = np.array([rig.focal_px, *self._centre_px, *rig.distortion])
        x, y, z = np.subtract(rig.looks_at_mm, rig.camera_mm)
        pan_deg, tilt_deg = np.degrees([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])
        turns_deg = (pan_deg - knock_deg[0], -tilt_deg - knock_deg[1], 180 + rig.roll_deg)
        self.axes = rotations(np.array([turns_deg]))[0]  # columns: right, down, forward

    def view(
        self, points_mm: np.ndarray, axes: np.ndarray = UNTURNED, at_mm: np.ndarray = ORIGIN, step_px: int = 1
    ) -> np.ndarray:
        """Image x and y, and depth in millimetres, of points shaped (..., 3) on a body with `axes` placed `at_mm`.

        The image's pixels are `step_px` of the camera's a side.
        """
        seen = _view(
            points_mm.reshape(-1, 3), (self.position_mm - at_mm) @ axes, axes.T @ self.axes, self._lens, step_px
        )
        return seen.reshape(points_mm.shape)

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        return self.view(points_mm)[..., :2]

    def px_per_mm(self, point_mm: np.ndarray) -> float:
        return self.focal_px / float(self.view(point_mm)[2])

    def rays(self, points_px: np.ndarray) -> np.ndarray:
        """Directions, one millimetre deep, that are seen at pixels shaped (N, 2)."""
        return _undistort(points_px, self._lens) @ self.axes.T

    def sees(self, points_px: np.ndarray) -> np.ndarray:
        return (np.abs(points_px - self._centre_px) <= self._centre_px).all(axis=-1)


@njit(cache=True, error_model="numpy")
def _view(
    points_mm: np.ndarray, position_mm: np.ndarray, axes: np.ndarray, lens: np.ndarray, step_px: int
) -> np.ndarray:
    seen = np.empty((len(points_mm), 3))
    for index in range(len(points_mm)):
        right = down = depth = 0.0
        for axis in range(3):
            offset_mm = points_mm[index, axis] - position_mm[axis]
            right += offset_mm * axes[axis, 0]
            down += offset_mm * axes[axis, 1]
            depth += offset_mm * axes[axis, 2]
        x_px, y_px = _to_pixel(right / depth, down / depth, lens)
        seen[index, 0], seen[index, 1] = (x_px + 0.5) / step_px - 0.5, (y_px + 0.5) / step_px - 0.5
        seen[index, 2] = depth
    return seen


@njit(cache=True)
def _undistort(points_px: np.ndarray, lens: np.ndarray) -> np.ndarray:
    rays = np.ones((len(points_px), 3))
    for index in range(len(points_px)):
        x = y = 0.0
        for _ in range(UNDISTORT_STEPS):
            x_px, y_px = _to_pixel(x, y, lens)
            x += (points_px[index, 0] - x_px) / lens[0]
            y += (points_px[index, 1] - y_px) / lens[0]
        rays[index, 0], rays[index, 1] = x, y
    return rays


@njit(cache=True, inline="always")
def _to_pixel(x: float, y: float, lens: np.ndarray) -> Pair:
    focal_px, k1, k2, p1, p2 = lens[0], lens[3], lens[4], lens[5], lens[6]
    r2 = min(x * x + y * y, 1.0)  # far outside the image the polynomial would fold points back into it
    scale = 1 + r2 * (k1 + k2 * r2) + 2 * (p1 * y + p2 * x)
    return lens[1] + focal_px * (x * scale + p2 * r2), lens[2] + focal_px * (y * scale + p1 * r2)
