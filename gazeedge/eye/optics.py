"""Rays from the camera, and the vector arithmetic that compiled kernels share.

Vectors are tuples along the screen's axes, in millimetres from the camera.
"""

import math
from typing import cast

from gazeedge.eye.dimensions import EyeDimensions
from gazeedge.eye.kernels import jitable
from gazeedge.rig import Camera, Point, Vector

CORNEA_RADIUS_MM = EyeDimensions().cornea_radius_mm  # for judging where glints may lie, before an eye is known

Lens = tuple[float, float, float, float, float, float, float, float]  # focal, centre x, y, then k1, k2, p1, p2, k3
Rotation = tuple[Vector, Vector, Vector]  # rows


def lens_and_rotation(camera: Camera) -> tuple[Lens, Rotation]:
    lens = tuple(map(float, (camera.focal_px, *camera.centre_px, *camera.distortion, 0, 0, 0, 0, 0)))[:8]
    return cast(Lens, lens), cast(Rotation, tuple(map(tuple, camera.rotation().tolist())))


@jitable
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jitable
def mix(p: float, a: Vector, q: float, b: Vector) -> Vector:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@jitable
def unit(a: Vector) -> Vector:
    return mix(1 / math.sqrt(dot(a, a) + 1e-30), a, 0.0, a)


@jitable
def ray(point_px: Point, lens: Lens, rotation: Rotation) -> Vector:
    """The direction that an image point sees, with OpenCV's lens distortion undone."""
    focal_px, centre_x_px, centre_y_px, k1, k2, p1, p2, k3 = lens
    seen_x, seen_y = (point_px[0] - centre_x_px) / focal_px, (point_px[1] - centre_y_px) / focal_px
    x, y = seen_x, seen_y
    for _ in range(10 if k1 or k2 or p1 or p2 or k3 else 0):
        r2 = x * x + y * y
        radial = max(0.1, 1 + r2 * (k1 + r2 * (k2 + r2 * k3)))
        x, y = (
            (seen_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial,
            (seen_y - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) / radial,
        )
    along = (x, y, 1.0)
    return unit((dot(rotation[0], along), dot(rotation[1], along), dot(rotation[2], along)))
