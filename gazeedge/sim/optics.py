"""Eyes with spherical corneas: where they point, and where on them the camera sees glints and the pupil."""

import math

import numpy as np
from numba import njit

from gazeedge.sim.vectors import Vec, along, cross, dot, minus, unit, vec

CORNEA_INDEX = 1.3375  # cornea and aqueous humour as one medium
CORNEA_OFFSET_MM = 5.3  # from the eye's centre of rotation forward to the cornea's centre of curvature
LIMBUS_RADIUS_MM = 5.9
RIM_POINTS = 6


@njit(cache=True)
def surface_point(centre: Vec, radius_mm: float, camera: Vec, source: Vec, index: float) -> Vec:
    """Where light from `source` leaves a sphere for the camera, by Fermat's principle.

    A source outside the sphere is reflected (`index` 1); one inside, in a medium of `index`, is refracted.
    """
    to_camera, to_source = minus(camera, centre), minus(source, centre)
    camera_mm, source_mm = math.sqrt(dot(to_camera, to_camera)), math.sqrt(dot(to_source, to_source))
    forward = unit(to_camera)
    aside = unit(cross(cross(forward, to_source), forward))
    source_angle = math.atan2(dot(to_source, aside), dot(to_source, forward))
    angle = source_angle / 2 if source_mm > radius_mm else math.asin(dot(to_source, aside) / radius_mm)
    for _ in range(4):  # Newton's method on the optical path's length
        slope, bend = _path_derivatives(radius_mm, camera_mm, angle)
        source_slope, source_bend = _path_derivatives(radius_mm, source_mm, angle - source_angle)
        step = (slope + index * source_slope) / (bend + index * source_bend)
        angle -= step
        if abs(step) < 2e-4:  # the next would be about its square
            break
    return along(along(centre, forward, radius_mm * math.cos(angle)), aside, radius_mm * math.sin(angle))


@njit(cache=True)
def _path_derivatives(radius_mm: float, distance_mm: float, angle: float) -> tuple[float, float]:
    """Two derivatives by `angle` of the length from a point on a circle to one `distance_mm` from its centre."""
    product = radius_mm * distance_mm
    length = math.sqrt(radius_mm**2 + distance_mm**2 - 2 * product * math.cos(angle))
    slope = product * math.sin(angle) / length
    return slope, (product * math.cos(angle) - slope**2) / length


@njit(cache=True)
def glint_point(cornea: Vec, radius_mm: float, axis: Vec, camera: Vec, light: Vec) -> Vec:
    """Where the cornea reflects a light to the camera, or NaN if that would be beyond its edge."""
    glint = surface_point(cornea, radius_mm, camera, light, 1.0)
    on_cornea = dot(minus(glint, cornea), axis) > math.sqrt(radius_mm**2 - LIMBUS_RADIUS_MM**2)
    return glint if on_cornea else (math.nan, math.nan, math.nan)


@njit(cache=True)
def _turn(vector: Vec, start: Vec, end: Vec) -> Vec:
    """`vector` after the shortest rotation from direction `start` to `end`."""
    axis = cross(start, end)
    swing = cross(axis, vector)
    return along(along(vector, swing, 1.0), cross(axis, swing), 1 / (1 + dot(start, end)))


@njit(cache=True)
def aim_eyes(centres_mm: np.ndarray, ahead: np.ndarray, rest_axes: np.ndarray, targets_mm: np.ndarray) -> np.ndarray:
    """Optical axes, shaped (frames, eyes, 3), that put each visual axis through the cornea's centre and the target.

    Eyes turn by Listing's law from `rest_axes`, their optical axes when looking `ahead`.
    """
    axes = np.empty_like(centres_mm)
    for frame in range(len(axes)):
        for eye in range(2):
            rest = axis = vec(rest_axes[frame, eye])
            for _ in range(4):  # the cornea moves as the eye turns
                cornea = along(vec(centres_mm[frame, eye]), axis, CORNEA_OFFSET_MM)
                axis = _turn(rest, vec(ahead[frame]), unit(minus(vec(targets_mm[frame]), cornea)))
            _store(axes[frame], eye, axis)
    return axes


@njit(cache=True)
def seen_points(
    corneas_mm: np.ndarray, axes: np.ndarray, sizes_mm: np.ndarray, camera_mm: np.ndarray, lights_mm: np.ndarray
) -> np.ndarray:
    """Points on each cornea, shaped (frames, eyes, RIM_POINTS + 2, 3): round the pupil's rim, then the glints.

    The rim starts at one end of its long axis. `sizes_mm` has rows of cornea radius, pupil depth and pupil diameter.
    """
    points = np.full((len(axes), 2, RIM_POINTS + 2, 3), np.nan)
    camera = vec(camera_mm)
    for frame in range(len(axes)):
        radius_mm, depth_mm, pupil_mm = vec(sizes_mm[frame])
        for eye in range(2):
            cornea, axis, found = vec(corneas_mm[frame, eye]), vec(axes[frame, eye]), points[frame, eye]
            sight = along(minus(camera, cornea), (0.0, 1.0, 0.0), 1e-6)  # never quite along the axis
            pupil, long_axis = along(cornea, axis, depth_mm), unit(cross(axis, sight))
            for index in range(RIM_POINTS):
                angle = 2 * math.pi * index / RIM_POINTS
                rim = along(pupil, long_axis, pupil_mm / 2 * math.cos(angle))
                rim = along(rim, cross(axis, long_axis), pupil_mm / 2 * math.sin(angle))
                _store(found, index, surface_point(cornea, radius_mm, camera, rim, CORNEA_INDEX))
            for light in range(len(lights_mm)):
                _store(found, RIM_POINTS + light, glint_point(cornea, radius_mm, axis, camera, vec(lights_mm[light])))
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
