"""Ray tracing one eye: lids and lashes, the sclera, and the iris and pupil as refracted by the cornea.

Everything is in the head's axes, from the eye's centre of rotation.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from gazeedge.sim.optics import (
    CORNEA_INDEX,
    LIMBUS_RADIUS_MM,
    MISSED_MM,
    Cornea,
    Frame,
    Lens,
    into,
    normal_at,
    refract,
    through_lens,
    to_ellipsoid,
)
from gazeedge.sim.vectors import Vec, along, dot, minus, unit, vec

LID_RADIUS_MM = 19.0
LID_CENTRE_MM = (0.0, 0.0, 5.8)  # so that the lids just clear the cornea
HALF_WIDTH_MM = 14.0  # from the middle of the opening to a corner
# Points on the lids that enclose everything drawn.
OUTLINE_MM = np.array(
    [
        (x, y, LID_CENTRE_MM[2] - math.sqrt(LID_RADIUS_MM**2 - x * x - y * y))
        for x, y in ((-17, 0), (17, 0), (0, 12.5), (0, -12.5), (-10, 9), (10, 9), (-10, -9), (10, -9))
    ]
)
SCLERA_ALBEDO = 0.74
PUPIL_ALBEDO = 0.025


class EyeShape(NamedTuple):
    frame: Frame
    ellipsoid_centre: Vec
    cornea: Cornea
    lens: Lens
    side: float  # 1 for the right eye, −1 for the left
    pupil_centre: Vec  # in the eye's frame, from the ellipsoid's centre
    pupil_mm: float
    iris_albedo: float
    half_width_mm: float
    upper_lid_mm: float  # the height of its edge, mid-way along
    lower_lid_mm: float


def lid_heights_mm(rise: float, shut: float) -> tuple[float, float]:
    """The upper and lower lids' edges. Both follow `rise`, the sine of the eye's elevation in the head."""
    upper_mm, lower_mm = 4.9 + 9.5 * rise, -5.7 + 5.5 * rise
    return upper_mm + shut * (lower_mm + 0.5 - upper_mm), lower_mm + 0.8 * shut


@njit(cache=True, fastmath=True, error_model="numpy")
def trace_eye(eye: EyeShape, camera: Vec, rays: np.ndarray, edge_mm: float, layers: np.ndarray) -> None:
    """Fill `layers` (3, rows, columns) with the share of the skin left showing, the eyeball's albedo, and its share.

    `rays` holds the top left pixel's ray and its change per column and per row. Edges fade over `edge_mm`.
    """
    first, per_column, per_row = vec(rays[0]), vec(rays[1]), vec(rays[2])
    for row in range(layers.shape[1]):
        for column in range(layers.shape[2]):
            start, ray = through_lens(eye.lens, camera, unit(along(along(first, per_column, column), per_row, row)))
            skin, ball, opening = 1.0, 0.0, 0.0
            distance = to_ellipsoid((LID_RADIUS_MM, LID_RADIUS_MM, LID_RADIUS_MM), minus(start, LID_CENTRE_MM), ray)
            if distance < MISSED_MM:
                x, y, _ = along(start, ray, distance)
                skin, inside_mm = _lids(eye, x * eye.side / eye.half_width_mm, y)
                opening = _fade(inside_mm, edge_mm)
                if opening > 0:
                    ball = _eyeball(eye, start, ray, edge_mm) * (0.72 + 0.28 * _fade(inside_mm - 0.5, 1.6))
            layers[0, row, column] = skin * (1 - opening)
            layers[1, row, column] = ball * opening
            layers[2, row, column] = opening


@njit(cache=True, fastmath=True, error_model="numpy")
def _lids(eye: EyeShape, outward: float, y_mm: float) -> tuple[float, float]:
    """The lids' shading, and how far a point is inside their opening. `outward` is ±1 at the corners."""
    arch = 1 - outward * outward
    y_mm -= 0.7 * outward - 0.8 * (1 - arch)
    above_mm = y_mm - eye.upper_lid_mm * max(arch, 0.0) * (1 - 0.18 * outward + 0.2 * outward * outward)
    below_mm = eye.lower_lid_mm * max(arch, 0.0) * (1 + 0.15 * outward) - y_mm
    ends = _fade(arch + 0.12, 0.25)
    dark = 0.3 * _line(below_mm, 0.9) + 0.62 * _line(above_mm - 0.2, 1.2)
    if 0 < above_mm < 2.6:
        lashes = max(_ripple(outward * (9 - 0.7 * above_mm)), 0.0)
        dark += 0.22 * lashes * (1 - above_mm / 2.6)
    crease_mm = y_mm - 1.5 - (6.0 + 0.3 * eye.upper_lid_mm) * arch
    dark += 0.2 * _line(crease_mm, 1.3) + 0.06 * _line(below_mm - 3.2, 1.8)
    return 1 - ends * min(dark, 0.8), min(-above_mm, -below_mm, 6 * arch)


@njit(cache=True, fastmath=True, error_model="numpy")
def _eyeball(eye: EyeShape, start: Vec, ray: Vec, edge_mm: float) -> float:
    start, ray = into(eye.frame, minus(start, eye.ellipsoid_centre)), into(eye.frame, ray)
    entry = along(start, ray, to_ellipsoid(eye.cornea, start, ray))
    clear = _fade(1.5 * (LIMBUS_RADIUS_MM - math.hypot(entry[0], entry[1])), edge_mm + 0.7)
    if clear == 0 or entry[2] < 0:
        return SCLERA_ALBEDO
    bent = refract(ray, normal_at(eye.cornea, entry), CORNEA_INDEX)
    on_iris = along(entry, bent, (eye.pupil_centre[2] - entry[2]) / bent[2])
    return SCLERA_ALBEDO + clear * (_iris(eye, minus(on_iris, eye.pupil_centre), edge_mm) - SCLERA_ALBEDO)


@njit(cache=True, fastmath=True, error_model="numpy")
def _iris(eye: EyeShape, offset_mm: Vec, edge_mm: float) -> float:
    radius_mm = math.sqrt(dot(offset_mm, offset_mm))
    bearing = offset_mm[0] / (abs(offset_mm[0]) + abs(offset_mm[1]) + 1e-9)
    fibres = 0.05 * _ripple(5 * bearing + 0.4 * _ripple(1.7 * bearing)) * min(abs(radius_mm - eye.pupil_mm / 2), 1.0)
    iris = eye.iris_albedo * (1 + fibres - 0.2 * _fade(radius_mm - 5.0, 2.0))
    return PUPIL_ALBEDO + (iris - PUPIL_ALBEDO) * _fade(radius_mm - eye.pupil_mm / 2, edge_mm)


@njit(cache=True, fastmath=True, error_model="numpy")
def _fade(inside: float, width: float) -> float:
    """A smooth step from 0 to 1 across `width`, symmetric about zero so that it moves no edge."""
    share = min(max(0.5 + inside / width, 0.0), 1.0)
    return share * share * (3 - 2 * share)


@njit(cache=True, fastmath=True, error_model="numpy")
def _line(distance: float, reach: float) -> float:
    return max(1 - (distance / reach) ** 2, 0.0) ** 2


@njit(cache=True, fastmath=True)
def _ripple(cycles: float) -> float:
    """A triangular wave between −1 and 1."""
    return 4 * abs(cycles - math.floor(cycles) - 0.5) - 1
