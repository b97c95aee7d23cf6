"""The cornea's centre and the optical axis from one camera and two lights (Guestrin & Eizenman 2006).

Vectors are tuples along the screen's axes, in millimetres from the camera.
"""

import math

from numba import njit

from gazeedge.rig import Point, Vector

# An average adult eye. A person's departure from it shows mostly as a gain, which is learnt with κ.
CORNEA_RADIUS_MM = 7.8
PUPIL_DEPTH_MM = 4.35  # from the cornea's centre to the pupil's
REFRACTIVE_INDEX = 1.3375
PUPIL_MAGNIFICATION = 1.13

Lens = tuple[float, float, float, float, float, float, float, float]  # focal, centre x, y, then k1, k2, p1, p2, k3
Rotation = tuple[Vector, Vector, Vector]  # rows


@njit(cache=True)
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def _mix(p: float, a: Vector, q: float, b: Vector) -> Vector:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@njit(cache=True)
def _unit(a: Vector) -> Vector:
    return _mix(1 / math.sqrt(_dot(a, a) + 1e-30), a, 0.0, a)


@njit(cache=True)
def ray(point_px: Point, lens: Lens, rotation: Rotation) -> Vector:
    """The direction that an image point sees, with OpenCV's lens distortion undone."""
    focal_px, centre_x_px, centre_y_px, k1, k2, p1, p2, k3 = lens
    seen_x, seen_y = (point_px[0] - centre_x_px) / focal_px, (point_px[1] - centre_y_px) / focal_px
    x, y = seen_x, seen_y
    for _ in range(10):
        r2 = x * x + y * y
        radial = max(0.1, 1 + r2 * (k1 + r2 * (k2 + r2 * k3)))
        x, y = (
            (seen_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial,
            (seen_y - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) / radial,
        )
    along = (x, y, 1.0)
    return _unit((_dot(rotation[0], along), _dot(rotation[1], along), _dot(rotation[2], along)))


@njit(cache=True)
def _normal(glint: Vector, light_mm: Vector, distance_mm: float) -> Vector:
    """By the law of reflection, the cornea's normal at a glint halves the angle between camera and light."""
    return _unit(_mix(1.0, _unit(_mix(1.0, light_mm, -distance_mm, glint)), -1.0, glint))


@njit(cache=True)
def cornea_centre(glint: Vector, light_mm: Vector, distance_mm: float) -> Vector:
    return _mix(distance_mm, glint, -CORNEA_RADIUS_MM, _normal(glint, light_mm, distance_mm))


@njit(cache=True)
def glint_distance(glint0: Vector, glint1: Vector, light0_mm: Vector, light1_mm: Vector) -> tuple[float, float, float]:
    """The distance at which both glints put the cornea's centre in one place, or zero if there is none.

    Also gives the angle between the glints, and the angle by which they miss agreeing sideways, in radians.
    """
    gap = _mix(1.0, glint1, -1.0, glint0)
    distance_mm, along, across = 600.0, 0.0, 0.0
    for _ in range(5):
        turn = _mix(1.0, _normal(glint1, light1_mm, distance_mm), -1.0, _normal(glint0, light0_mm, distance_mm))
        turn = _mix(1.0, turn, -_dot(turn, glint0), glint0)
        along = _dot(gap, _unit(turn))
        if along < 1e-6:
            return 0.0, 0.0, 0.0
        across = math.sqrt(max(0.0, _dot(gap, gap) - along * along))
        distance_mm = math.sqrt(distance_mm * CORNEA_RADIUS_MM * math.sqrt(_dot(turn, turn)) / along)
    return distance_mm, along, across


@njit(cache=True)
def optical_axis(pupil: Vector, centre_mm: Vector) -> tuple[bool, Vector]:
    """Follow the pupil's ray through the cornea. Gives False if it cannot reach a pupil in this eye."""
    reach = _dot(pupil, centre_mm)
    inside = reach * reach - _dot(centre_mm, centre_mm) + CORNEA_RADIUS_MM**2
    if not inside > 0:
        return False, pupil
    entry = _mix(reach - math.sqrt(inside), pupil, -1.0, centre_mm)
    cos_in = -_dot(entry, pupil) / CORNEA_RADIUS_MM
    cos_out = math.sqrt(1 - (1 - cos_in * cos_in) / REFRACTIVE_INDEX**2)
    refracted = _mix(1 / REFRACTIVE_INDEX, pupil, (cos_in / REFRACTIVE_INDEX - cos_out) / CORNEA_RADIUS_MM, entry)
    reach = CORNEA_RADIUS_MM * cos_out
    inside = reach * reach - CORNEA_RADIUS_MM**2 + PUPIL_DEPTH_MM**2
    if not inside > 0:
        return False, pupil
    return True, _unit(_mix(1.0, entry, reach - math.sqrt(inside), refracted))
