"""The cornea's centre and the optical axis from one camera and two lights (Guestrin & Eizenman 2006).

The cornea is a conicoid about the optical axis. Its "centre" is the centre of curvature of its apex. Where a glint
lies on it depends on the axis, and the axis on the centre, so the two are found together by iteration.

Vectors are tuples along the screen's axes, in millimetres from the camera. `pupil`, `glint0` and `glint1` are rays.
"""

import math

import numpy as np

from gazeedge.eye.dimensions import EyeDimensions
from gazeedge.eye.kernels import jitable
from gazeedge.eye.optics import dot, lens_and_rotation, mix, ray, unit
from gazeedge.rig import Point, Rig, Vector

ITERATIONS = 6  # each leaves at most 0.4 of the axis's error

_LENS, _DISTORTION, _ROTATION, _LIGHTS, _EYE = 0, 1, 3, 6, 8  # rows of the table that `constants` makes


def constants(rig: Rig, eye: EyeDimensions) -> np.ndarray:
    """The rig and the eye's dimensions as one array, which Numba passes quicker than tuples."""
    lens, rotation = lens_and_rotation(rig.camera)
    lights_mm = [np.subtract(light.position_mm, rig.camera.position_mm) for light in rig.lights]
    dimensions = (eye.cornea_radius_mm, eye.pupil_depth_mm, eye.refractive_index)
    return np.array([lens[:3], lens[3:6], (*lens[6:], 0.0), *rotation, *lights_mm, dimensions])


@jitable
def _row(table: np.ndarray, row: int) -> Vector:
    return table[row, 0], table[row, 1], table[row, 2]


@jitable
def pupil_depth_mm(table: np.ndarray) -> float:
    return table[_EYE, 1]


@jitable
def camera_ray(point_px: Point, table: np.ndarray) -> Vector:
    """The direction that an image point sees; NaN for a point that was not found."""
    focal_px, x_px, y_px = _row(table, _LENS)
    (k1, k2, p1), (p2, k3, _) = _row(table, _DISTORTION), _row(table, _DISTORTION + 1)
    rotation = (_row(table, _ROTATION), _row(table, _ROTATION + 1), _row(table, _ROTATION + 2))
    return ray(point_px, (focal_px, x_px, y_px, k1, k2, p1, p2, k3), rotation)


@jitable
def _centre_to_glint(glint: Vector, light_mm: Vector, distance_mm: float, axis: Vector, r: float, q: float) -> Vector:
    """The cornea's normal at a glint halves the angle between camera and light. That fixes the point on a conicoid of
    apical radius `r` and asphericity `q`: its normal meets the axis one sagittal radius away, behind the centre."""
    normal = unit(mix(1.0, unit(mix(1.0, light_mm, -distance_mm, glint)), -1.0, glint))
    cos = dot(normal, axis)
    sagittal_mm = r / math.sqrt(1 + q * (1 - cos * cos))
    return mix(sagittal_mm, normal, q * (r - sagittal_mm * cos) / (1 + q), axis)


@jitable
def _axis_through(pupil: Vector, centre_mm: Vector, axis: Vector, q: float, table: np.ndarray) -> tuple[bool, Vector]:
    """Follow the pupil's ray through a cornea that lies along `axis`. False if it cannot reach a pupil in this eye."""
    r, depth_mm, index = _row(table, _EYE)
    camera_mm = mix(-1.0, centre_mm, -r, axis)  # from the apex
    height_mm, slope = dot(camera_mm, axis), dot(pupil, axis)
    a, b = 1 + q * slope * slope, dot(camera_mm, pupil) + (q * height_mm + r) * slope
    inside = b * b - a * (dot(camera_mm, camera_mm) + (q * height_mm + 2 * r) * height_mm)
    if not inside > 0:
        return False, axis
    from_apex_mm = mix(1.0, camera_mm, (-b - math.sqrt(inside)) / a, pupil)
    normal = unit(mix(1.0, from_apex_mm, q * dot(from_apex_mm, axis) + r, axis))
    cos_in = -dot(normal, pupil)
    cos_out = math.sqrt(1 - (1 - cos_in * cos_in) / index**2)
    refracted, entry_mm = mix(1 / index, pupil, cos_in / index - cos_out, normal), mix(1.0, from_apex_mm, r, axis)
    reach_mm = -dot(entry_mm, refracted)
    inside = reach_mm * reach_mm - dot(entry_mm, entry_mm) + depth_mm**2
    if not inside > 0:
        return False, axis
    return True, unit(mix(1.0, entry_mm, reach_mm - math.sqrt(inside), refracted))


@jitable
def glint_distance(
    pupil: Vector, glint0: Vector, glint1: Vector, q: float, table: np.ndarray
) -> tuple[float, float, float, float]:
    """The distance in millimetres at which both glints put the cornea's centre in one place; zero if there is none.

    Also gives the angle between the glints along the line that the lights predict, and across it, in radians; and the
    distance's relative change for each unit of `q`, which is NaN if the pupil gives no axis.
    """
    gap, axis, r = mix(1.0, glint1, -1.0, glint0), mix(-1.0, glint0, 0.0, glint0), table[_EYE, 0]
    light0_mm, light1_mm = _row(table, _LIGHTS), _row(table, _LIGHTS + 1)
    distance_mm, along, across, apart_mm, found = 600.0, 0.0, 0.0, 1.0, False
    for iteration in range(ITERATIONS + 2):
        first_mm = _centre_to_glint(glint0, light0_mm, distance_mm, axis, r, q)
        second_mm = _centre_to_glint(glint1, light1_mm, distance_mm, axis, r, q)
        between_mm = mix(1.0, second_mm, -1.0, first_mm)
        between_mm = mix(1.0, between_mm, -dot(between_mm, glint0), glint0)
        apart_mm, along = math.sqrt(dot(between_mm, between_mm)), dot(gap, unit(between_mm))
        across = math.sqrt(max(0.0, dot(gap, gap) - along * along))
        if not along > 1e-6:
            return 0.0, along, across, math.nan
        distance_mm = math.sqrt(distance_mm * apart_mm / along)  # the gap shrinks with the square of the distance
        if iteration >= 2:  # the distance is near enough by now
            centre_mm = mix(1.0, mix(distance_mm / 2, glint0, distance_mm / 2, glint1), -0.5, first_mm)
            found, axis = _axis_through(pupil, mix(1.0, centre_mm, -0.5, second_mm), axis, q, table)
    if not found:
        return distance_mm, along, across, math.nan
    between_mm = mix(
        1.0,
        _centre_to_glint(glint1, light1_mm, distance_mm, axis, r, q + 0.01),
        -1.0,
        _centre_to_glint(glint0, light0_mm, distance_mm, axis, r, q + 0.01),
    )
    between_mm = mix(1.0, between_mm, -dot(between_mm, glint0), glint0)
    return distance_mm, along, across, (math.sqrt(dot(between_mm, between_mm)) / apart_mm - 1) / 0.01 / 2


@jitable
def locate_eye(
    pupil: Vector, glint0: Vector, glint1: Vector, distance_mm: float, q: float, table: np.ndarray
) -> tuple[bool, Vector, Vector]:
    """Whether there is an optical axis, its direction, and the cornea's centre. One glint may be NaN."""
    light0_mm, light1_mm, r = _row(table, _LIGHTS), _row(table, _LIGHTS + 1), table[_EYE, 0]
    if math.isnan(glint0[0]):
        glint0, light0_mm = glint1, light1_mm
    elif math.isnan(glint1[0]):
        glint1, light1_mm = glint0, light0_mm
    middle_mm = mix(distance_mm / 2, glint0, distance_mm / 2, glint1)
    found, axis, centre_mm = False, mix(-1.0, pupil, 0.0, pupil), middle_mm
    for _ in range(ITERATIONS):
        centre_mm = mix(1.0, middle_mm, -0.5, _centre_to_glint(glint0, light0_mm, distance_mm, axis, r, q))
        centre_mm = mix(1.0, centre_mm, -0.5, _centre_to_glint(glint1, light1_mm, distance_mm, axis, r, q))
        found, axis = _axis_through(pupil, centre_mm, axis, q, table)
        if not found:
            break
    return found, axis, centre_mm
