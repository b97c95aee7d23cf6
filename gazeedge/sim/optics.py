"""Eyes with spherical corneas: where they point, and where on them the camera sees glints and the pupil."""

import math

import numpy as np
from numba import njit

from gazeedge.sim.vectors import Vec, along, cross, dot, minus, unit, vec

CORNEA_INDEX = 1.3375  # cornea and aqueous humour as one medium
CORNEA_OFFSET_MM = 5.3  # from the eye's centre of rotation forward to the cornea's centre of curvature
LIMBUS_RADIUS_MM = 5.9


@njit(cache=True)
def surface_point(centre: Vec, radius_mm: float, camera: Vec, source: Vec, index: float) -> Vec:
    """Where light from `source` leaves a sphere for the camera, by Fermat's principle.

    A source outside the sphere is reflected (`index` 1); one inside, in a medium of `index`, is refracted.
    """
    to_camera, to_source = minus(camera, centre), minus(source, centre)
    camera_mm, source_mm = math.sqrt(dot(to_camera, to_camera)), math.sqrt(dot(to_source, to_source))
    forward = unit(to_camera)
    aside = unit(along(to_source, forward, -dot(to_source, forward)))
    source_angle = math.atan2(dot(to_source, aside), dot(to_source, forward))
    angle = source_angle / 2 if source_mm > radius_mm else math.asin(dot(to_source, aside) / radius_mm)
    for _ in range(4):  # Newton's method on the optical path's length
        slope, bend = _path_derivatives(radius_mm, camera_mm, angle)
        source_slope, source_bend = _path_derivatives(radius_mm, source_mm, angle - source_angle)
        angle -= (slope + index * source_slope) / (bend + index * source_bend)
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
            axes[frame, eye, 0], axes[frame, eye, 1], axes[frame, eye, 2] = axis
    return axes


@njit(cache=True)
def seen_points(
    corneas_mm: np.ndarray, axes: np.ndarray, sizes_mm: np.ndarray, camera_mm: np.ndarray, lights_mm: np.ndarray
) -> np.ndarray:
    """Points on each cornea, shaped (frames, eyes, 6, 3): the ends of the pupil's long and short axes, then glints.

    `sizes_mm` has rows of cornea radius, pupil depth and pupil diameter. A glint that misses the cornea is NaN.
    """
    points = np.full((len(axes), 2, 6, 3), np.nan)
    camera = vec(camera_mm)
    for frame in range(len(axes)):
        radius_mm, depth_mm, pupil_mm = vec(sizes_mm[frame])
        for eye in range(2):
            cornea, axis, found = vec(corneas_mm[frame, eye]), vec(axes[frame, eye]), points[frame, eye]
            long_axis = unit(cross(axis, minus(camera, cornea)))
            for end in range(4):
                across = long_axis if end < 2 else cross(axis, long_axis)
                edge = along(along(cornea, axis, depth_mm), across, pupil_mm * (end % 2 - 0.5))
                found[end, 0], found[end, 1], found[end, 2] = surface_point(
                    cornea, radius_mm, camera, edge, CORNEA_INDEX
                )
            for light in range(len(lights_mm)):
                glint = glint_point(cornea, radius_mm, axis, camera, vec(lights_mm[light]))
                found[4 + light, 0], found[4 + light, 1], found[4 + light, 2] = glint
    return points
