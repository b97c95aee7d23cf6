"""Eyes with ellipsoidal corneas, behind thin lenses: where they point, and where glints and the pupil are seen.

An eye's frame has rows of its cornea's flat meridian, its steep one and its optical axis. `Cornea` holds the
ellipsoid's semi-axes along those rows. Points given with a `Cornea` are in that frame, from the ellipsoid's centre.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from gazeedge.sim.vectors import Vec, along, cross, dot, minus, times, unit, vec

CORNEA_INDEX = 1.3375  # cornea and aqueous humour as one medium (Guestrin & Eizenman 2006)
CORNEA_OFFSET_MM = 5.3  # from the eye's centre of rotation forward to the cornea's centre of curvature (the same)
LIMBUS_RADIUS_MM = 5.9
RIM_POINTS = 6
SETTLED_MM = 1e-5
MISSED_MM = 1e9

Cornea = Vec
Frame = tuple[Vec, Vec, Vec]


class Lens(NamedTuple):
    """An ideal thin lens. With no power it changes nothing."""

    centre: Vec
    normal: Vec  # away from the eye
    power_per_mm: float


NO_LENS = Lens((0.0, 0.0, 0.0), (0.0, 0.0, 1.0), 0.0)


@njit(cache=True)
def lens_crossing(lens: Lens, behind: Vec, ahead: Vec) -> Vec:
    """Where the ray between two points on either side of the lens bends. With no power, any point on that ray."""
    if lens.power_per_mm == 0:
        return along(behind, unit(minus(ahead, behind)), 1.0)
    to_behind, to_ahead = minus(behind, lens.centre), minus(ahead, lens.centre)
    near, far = -1 / dot(to_behind, lens.normal), 1 / max(dot(to_ahead, lens.normal), 1.0)
    slopes = along(along((0.0, 0.0, 0.0), to_behind, near), to_ahead, far)
    slopes = along(slopes, lens.normal, -dot(slopes, lens.normal))
    return along(lens.centre, slopes, 1 / (near + far - lens.power_per_mm))


@njit(cache=True)
def through_lens(lens: Lens, start: Vec, ray: Vec) -> tuple[Vec, Vec]:
    """The start and unit direction of a ray after it has passed the lens towards the eye."""
    if lens.power_per_mm == 0:
        return start, ray
    cosine = -dot(ray, lens.normal)
    crossing = along(start, ray, dot(minus(start, lens.centre), lens.normal) / cosine)
    return crossing, unit(along(ray, minus(crossing, lens.centre), -lens.power_per_mm * cosine))


@njit(cache=True, fastmath=True)
def refract(ray: Vec, normal: Vec, index: float) -> Vec:
    """A unit ray's direction after passing from air into a medium, by Snell's law."""
    cosine = -dot(ray, normal)
    return unit(along(ray, normal, cosine - math.sqrt(index**2 - 1 + cosine**2)))


@njit(cache=True, fastmath=True)
def normal_at(cornea: Cornea, point: Vec) -> Vec:
    return unit((point[0] / cornea[0] ** 2, point[1] / cornea[1] ** 2, point[2] / cornea[2] ** 2))


@njit(cache=True, fastmath=True)
def to_ellipsoid(semi_axes: Vec, start: Vec, ray: Vec) -> float:
    """The distance along a unit ray to where its line enters an ellipsoid at the origin, or `MISSED_MM`."""
    shrink = 1 / semi_axes[0], 1 / semi_axes[1], 1 / semi_axes[2]
    origin, direction = times(start, shrink), times(ray, shrink)
    speed2, closing = dot(direction, direction), -dot(origin, direction)
    half_chord2 = closing**2 - speed2 * (dot(origin, origin) - 1)
    return (closing - math.sqrt(half_chord2)) / speed2 if half_chord2 > 0 else MISSED_MM


@njit(cache=True)
def reflection_point(semi_axes: Vec, lens: Lens, camera: Vec, light: Vec) -> Vec:
    """Where an ellipsoid at the origin reflects a light to the camera."""
    point = 0.0, 0.0, 0.0
    for _ in range(30):
        to_camera = unit(minus(lens_crossing(lens, point, camera), point))
        halfway = along(to_camera, unit(minus(lens_crossing(lens, point, light), point)), 1.0)
        last, point = point, times(unit(times(halfway, semi_axes)), semi_axes)  # the point with that normal
        if dot(minus(point, last), minus(point, last)) < SETTLED_MM**2:
            break
    return point


@njit(cache=True)
def refraction_point(cornea: Cornea, lens: Lens, camera: Vec, inside: Vec) -> Vec:
    """Where light from a point inside the cornea leaves it for the camera."""
    point, ray = inside, unit(minus(inside, camera))
    for _ in range(30):
        last, point = point, along(inside, ray, to_ellipsoid(cornea, inside, ray))
        if dot(minus(point, last), minus(point, last)) < SETTLED_MM**2:
            break
        in_air = unit(minus(point, lens_crossing(lens, point, camera)))
        ray = refract(in_air, normal_at(cornea, point), CORNEA_INDEX)
    return point


@njit(cache=True)
def glint_point(cornea: Cornea, lens: Lens, camera: Vec, light: Vec) -> Vec:
    """Where the cornea reflects a light to the camera, or NaN if that would be beyond its edge."""
    glint = reflection_point(cornea, lens, camera, light)
    on_cornea = glint[2] > 0 and math.hypot(glint[0], glint[1]) < LIMBUS_RADIUS_MM
    return glint if on_cornea else (math.nan, math.nan, math.nan)


@njit(cache=True)
def centre_behind_mm(cornea: Cornea) -> float:
    """How far the ellipsoid's centre is behind the cornea's mean centre of curvature."""
    return cornea[2] - (cornea[0] ** 2 + cornea[1] ** 2) / (2 * cornea[2])


@njit(cache=True, fastmath=True)
def into(frame: Frame, vector: Vec) -> Vec:
    return dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector)


@njit(cache=True)
def _turn(vector: Vec, start: Vec, end: Vec) -> Vec:
    """`vector` after the shortest rotation from direction `start` to `end`."""
    axis = cross(start, end)
    swing = cross(axis, vector)
    return along(along(vector, swing, 1.0), cross(axis, swing), 1 / (1 + dot(start, end)))


@njit(cache=True)
def _lens(row: np.ndarray) -> Lens:
    return Lens(vec(row), vec(row[3:]), row[6])


@njit(cache=True)
def aim_eyes(
    centres_mm: np.ndarray, ahead: np.ndarray, rest_frames: np.ndarray, lenses: np.ndarray, targets_mm: np.ndarray
) -> np.ndarray:
    """Frames, shaped (times, eyes, 3, 3), that put each visual axis through the cornea's centre and its target.

    Eyes turn by Listing's law from `rest_frames`, which they have when looking `ahead`. `lenses` has rows of a centre,
    a normal and a power.
    """
    frames = np.empty_like(rest_frames)
    for time in range(len(frames)):
        for eye in range(2):
            rest, start, lens = rest_frames[time, eye], vec(ahead[time]), _lens(lenses[time, eye])
            visual = start
            for _ in range(4):  # the cornea moves as the eye turns
                cornea = along(vec(centres_mm[time, eye]), _turn(vec(rest[2]), start, visual), CORNEA_OFFSET_MM)
                visual = unit(minus(lens_crossing(lens, cornea, vec(targets_mm[time, eye])), cornea))
            for row in range(3):
                _store(frames[time, eye], row, _turn(vec(rest[row]), start, visual))
    return frames


@njit(cache=True)
def seen_points(
    centres_mm: np.ndarray,
    frames: np.ndarray,
    corneas_mm: np.ndarray,
    pupils_mm: np.ndarray,
    lenses: np.ndarray,
    camera_mm: np.ndarray,
    lights_mm: np.ndarray,
) -> np.ndarray:
    """Points on the camera's rays to each pupil's rim and then the glints, shaped (times, eyes, RIM_POINTS + 2, 3).

    The rim starts at one end of its long axis. `centres_mm` are the corneas' centres of curvature. `pupils_mm` has
    rows of the pupil's centre from there, in the eye's frame, and its diameter.
    """
    points = np.full((len(frames), 2, RIM_POINTS + 2, 3), np.nan)
    for time in range(len(frames)):
        for eye in range(2):
            rows, cornea, found = frames[time, eye], vec(corneas_mm[time, eye]), points[time, eye]
            frame, outer = (vec(rows[0]), vec(rows[1]), vec(rows[2])), _lens(lenses[time, eye])
            origin = along(vec(centres_mm[time, eye]), frame[2], -centre_behind_mm(cornea))
            lens = Lens(into(frame, minus(outer.centre, origin)), into(frame, outer.normal), outer.power_per_mm)
            camera = into(frame, minus(vec(camera_mm), origin))
            pupil = along(vec(pupils_mm[time, eye]), (0.0, 0.0, 1.0), centre_behind_mm(cornea))
            radius_mm, bearing = pupils_mm[time, eye, 3] / 2, math.atan2(camera[0], -camera[1])
            for index in range(RIM_POINTS + len(lights_mm)):
                if index < RIM_POINTS:
                    angle = bearing + 2 * math.pi * index / RIM_POINTS
                    rim = along(pupil, (math.cos(angle), math.sin(angle), 0.0), radius_mm)
                    point = refraction_point(cornea, lens, camera, rim)
                else:
                    light = into(frame, minus(vec(lights_mm[index - RIM_POINTS]), origin))
                    point = glint_point(cornea, lens, camera, light)
                x, y, z = lens_crossing(lens, point, camera)
                _store(found, index, along(along(along(origin, frame[0], x), frame[1], y), frame[2], z))
    return points


@njit(cache=True, inline="always")
def _store(rows: np.ndarray, index: int, vector: Vec) -> None:
    rows[index, 0], rows[index, 1], rows[index, 2] = vector


def centroids(polygons: np.ndarray) -> np.ndarray:
    """The centres of area of polygons shaped (..., corners, 2)."""
    first = polygons[..., :1, :]
    here, after = polygons[..., 1:-1, :] - first, polygons[..., 2:, :] - first
    areas = here[..., :1] * after[..., 1:] - here[..., 1:] * after[..., :1]
    return first[..., 0, :] + (areas * (here + after)).sum(axis=-2) / (3 * areas.sum(axis=-2))
