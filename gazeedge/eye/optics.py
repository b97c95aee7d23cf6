"""The cornea's centre and the optical axis from one camera and two lights (Guestrin & Eizenman 2006).

Vectors are tuples along the screen's axes, in millimetres from the camera.
"""

import math
from typing import cast

from numba import njit
from numba.extending import register_jitable

from gazeedge.rig import Camera, Point, Vector

# An average adult eye. A person's departure from it shows mostly as a gain, which is learnt with κ.
CORNEA_RADIUS_MM = 7.8
PUPIL_DEPTH_MM = 4.35  # from the cornea's centre to the pupil's
REFRACTIVE_INDEX = 1.3375
PUPIL_MAGNIFICATION = 1.13

Lens = tuple[float, float, float, float, float, float, float, float]  # focal, centre x, y, then k1, k2, p1, p2, k3
Glint = tuple[Point, Vector]  # where it is in the image, and where its light is
Rotation = tuple[Vector, Vector, Vector]  # rows


def lens_and_rotation(camera: Camera) -> tuple[Lens, Rotation]:
    lens = tuple(map(float, (camera.focal_px, *camera.centre_px, *camera.distortion, 0, 0, 0, 0, 0)))[:8]
    return cast(Lens, lens), cast(Rotation, tuple(map(tuple, camera.rotation().tolist())))


@register_jitable
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@register_jitable
def mix(p: float, a: Vector, q: float, b: Vector) -> Vector:
    return p * a[0] + q * b[0], p * a[1] + q * b[1], p * a[2] + q * b[2]


@register_jitable
def unit(a: Vector) -> Vector:
    return mix(1 / math.sqrt(dot(a, a) + 1e-30), a, 0.0, a)


@register_jitable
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


@register_jitable
def _normal(glint: Vector, light_mm: Vector, distance_mm: float) -> Vector:
    """By the law of reflection, the cornea's normal at a glint halves the angle between camera and light."""
    return unit(mix(1.0, unit(mix(1.0, light_mm, -distance_mm, glint)), -1.0, glint))


@register_jitable
def cornea_centre(glint: Vector, light_mm: Vector, distance_mm: float) -> Vector:
    return mix(distance_mm, glint, -CORNEA_RADIUS_MM, _normal(glint, light_mm, distance_mm))


@njit(cache=True)
def glint_distance(
    glint0_px: Point, glint1_px: Point, light0_mm: Vector, light1_mm: Vector, lens: Lens, rotation: Rotation
) -> tuple[float, float, float]:
    """The distance at which both glints put the cornea's centre in one place, or zero if there is none.

    Also gives the angle between the glints, and the angle by which they miss agreeing sideways, in radians.
    """
    glint0, glint1 = ray(glint0_px, lens, rotation), ray(glint1_px, lens, rotation)
    gap = mix(1.0, glint1, -1.0, glint0)
    distance_mm, along, across = 600.0, 0.0, 0.0
    for _ in range(5):
        turn = mix(1.0, _normal(glint1, light1_mm, distance_mm), -1.0, _normal(glint0, light0_mm, distance_mm))
        turn = mix(1.0, turn, -dot(turn, glint0), glint0)
        along = dot(gap, unit(turn))
        if along < 1e-6:
            return 0.0, 0.0, 0.0
        across = math.sqrt(max(0.0, dot(gap, gap) - along * along))
        distance_mm = math.sqrt(distance_mm * CORNEA_RADIUS_MM * math.sqrt(dot(turn, turn)) / along)
    return distance_mm, along, across


@register_jitable
def optical_axis(pupil: Vector, centre_mm: Vector) -> tuple[bool, Vector]:
    """Follow the pupil's ray through the cornea. Gives False if it cannot reach a pupil in this eye."""
    reach = dot(pupil, centre_mm)
    inside = reach * reach - dot(centre_mm, centre_mm) + CORNEA_RADIUS_MM**2
    if not inside > 0:
        return False, pupil
    entry = mix(reach - math.sqrt(inside), pupil, -1.0, centre_mm)
    cos_in = -dot(entry, pupil) / CORNEA_RADIUS_MM
    cos_out = math.sqrt(1 - (1 - cos_in * cos_in) / REFRACTIVE_INDEX**2)
    refracted = mix(1 / REFRACTIVE_INDEX, pupil, (cos_in / REFRACTIVE_INDEX - cos_out) / CORNEA_RADIUS_MM, entry)
    reach = CORNEA_RADIUS_MM * cos_out
    inside = reach * reach - CORNEA_RADIUS_MM**2 + PUPIL_DEPTH_MM**2
    if not inside > 0:
        return False, pupil
    return True, unit(mix(1.0, entry, reach - math.sqrt(inside), refracted))


@njit(cache=True)
def locate_eye(
    pupil_px: Point, first: Glint, last: Glint, distance_mm: float, lens: Lens, rotation: Rotation
) -> tuple[bool, Vector, Vector]:
    """Whether there is an optical axis, its direction, and the cornea's centre. The glints may be one and the same."""
    by_first = cornea_centre(ray(first[0], lens, rotation), first[1], distance_mm)
    centre_mm = mix(0.5, by_first, 0.5, cornea_centre(ray(last[0], lens, rotation), last[1], distance_mm))
    found, direction = optical_axis(ray(pupil_px, lens, rotation), centre_mm)
    return found, direction, centre_mm
