"""A procedural head and shoulders: stacked rings, with smooth bumps for the features.

Shapes are given for an average adult, in millimetres from midway between the eyes' centres of rotation: x to the
person's right, y up, and `ahead` out of the face, which is −z.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from gazeedge.sim.people import Person

EYE_X_MM = 31.5
NECK_PIVOT_MM = (0.0, -60.0, 62.0)

# Each ring: y, half its width, how far ahead its front is, and how far ahead its widest part is.
HEAD_RINGS = (
    (-119, 1, -14, -16),
    (-116, 19, 10, -22),
    (-109, 33, 20, -32),
    (-98, 44, 23, -42),
    (-85, 53, 23, -48),
    (-68, 61, 26, -54),
    (-45, 67, 25, -58),
    (-22, 71, 22, -60),
    (0, 72, 20, -62),
    (20, 73, 24, -64),
    (50, 73, 20, -67),
    (75, 66, 7, -70),
    (95, 50, -15, -72),
    (108, 27, -43, -74),
    (113, 1, -73, -75),
)
BODY_RINGS = (
    (-420, 205, 15, -85),
    (-250, 205, 2, -85),
    (-205, 185, -18, -85),
    (-178, 120, -28, -82),
    (-158, 64, -28, -76),
    (-130, 52, -21, -70),
    (-40, 53, -12, -64),
)
# The nose's height above the face, and its half-width, by y.
NOSE = (
    (-52, 0, 10),
    (-47, 3, 10),
    (-42, 15, 10),
    (-35, 21, 10.5),
    (-22, 16, 9),
    (-5, 7, 7.5),
    (8, 2.5, 8),
    (22, 0, 10),
)
# Mirrored bumps: x, y, their spreads, and the height.
BUMPS = (
    (27, 0, 15, 10, -5.5),  # socket
    (EYE_X_MM, 0, 10, 6.5, 2.5),  # eyeball
    (30, 19, 18, 6, 2.0),  # brow ridge
    (46, -26, 15, 14, 4.5),  # cheek
    (14, -39, 4.2, 5, 8.0),  # wing of the nose
    (6, -64, 11, 3.6, 3.0),  # upper lip
    (5, -75, 10, 3.8, 3.2),  # lower lip
    (0, -86, 14, 4, -1.2),  # under the lip
    (4, -102, 13, 9, 2.2),  # chin
    (27, -69, 5, 5, -1.5),  # corner of the mouth
)
# Mirrored shadows, given as the bumps are, with the share of light that each takes.
SHADOWS = ((8.5, -44.5, 3.6, 1.9, 0.85), (19.5, -41, 1.6, 5, 0.25), (16, 2, 6, 9, 0.16), (0, -84, 12, 2.5, 0.06))


@dataclass(frozen=True, slots=True)
class Mesh:
    """A grid of vertices, shaped (rows, columns, ...)."""

    points_mm: np.ndarray
    normals: np.ndarray
    albedo: np.ndarray


def head_meshes(person: Person) -> list[Mesh]:
    """The head and its ears."""
    heights = np.concatenate([np.arange(-119, -88, 2.5), np.arange(-87.5, 30, 1.5), np.linspace(31, 113, 18)])
    spread = np.linspace(-1, 1, 81)
    x, y, ahead = _rings(HEAD_RINGS, heights, 1.05 * spread + (2.4 - 1.05) * spread**7, squareness=0.7)
    front = np.clip((ahead + 45) / 25, 0, 1)
    nose_mm, nose_width_mm = _profile(NOSE, y)
    ahead += front * (nose_mm * np.exp(-0.5 * np.abs(x / nose_width_mm * 1.15) ** 2.4) + _blobs(BUMPS, x, y))
    albedo = person.skin_albedo * (1 - front * _markings(x, y)) * (1 - 0.72 * _hair(x, y, ahead))
    return [_mesh(person, x, y, ahead, albedo), _ear(person, 1), _ear(person, -1)]


def body_mesh(person: Person) -> Mesh:
    """The neck and shoulders, which follow the head's position but not its turns."""
    heights = np.concatenate([np.linspace(-420, -220, 6), np.linspace(-205, -40, 34)])
    x, y, ahead = _rings(BODY_RINGS, heights, np.linspace(-2.2, 2.2, 41), squareness=1.0)
    shirt = _step(-183 + 0.006 * np.minimum(x * x, 70**2) - y, 14)
    under_chin = 1 - 0.3 * _step(y + 125, 60)
    return _mesh(person, x, y, ahead, person.skin_albedo * 0.72 * under_chin * (1 - 0.6 * shirt))


def _ear(person: Person, side: int) -> Mesh:
    radius, angle = np.meshgrid(np.linspace(0.02, 1, 7), -side * np.linspace(0, 2 * np.pi, 21), indexing="ij")
    back, up = radius * np.cos(angle), radius * np.sin(angle)
    x = side * (74 + 8 * back + 3 * up + 4 * radius**2)
    albedo = person.skin_albedo * (0.45 + 0.45 * radius**2)
    return _mesh(person, x, -14 + 28 * up, -64 - 12 * back - 4 * up, albedo)


def _rings(rings: tuple, heights: np.ndarray, angles: np.ndarray, squareness: float) -> tuple[np.ndarray, ...]:
    y, angle = np.meshgrid(heights, angles, indexing="ij")
    width, front, widest = _profile(rings, y)
    bulge = np.sign(np.cos(angle)) * np.abs(np.cos(angle)) ** squareness
    return width * np.sin(angle), y, widest + (front - widest) * bulge


def _profile(table: tuple, y: np.ndarray) -> np.ndarray:
    """A table's later columns, interpolated smoothly in its first."""
    rows = np.array(table, float)
    return np.moveaxis(PchipInterpolator(rows[:, 0], rows[:, 1:])(np.clip(y, rows[0, 0], rows[-1, 0])), -1, 0)


def _blobs(blobs: tuple, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    total = np.zeros_like(x)
    for x0, y0, x_sd, y_sd, size in blobs:
        for side in (1, -1):
            total += size * np.exp(-0.5 * (((side * x - x0) / x_sd) ** 2 + ((y - y0) / y_sd) ** 2))
    return total


def _step(inside_mm: np.ndarray, softness_mm: float) -> np.ndarray:
    return np.clip(0.5 + inside_mm / softness_mm, 0, 1)


def _markings(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The share of light lost to brows, lips and creases."""
    aside = np.abs(x)
    brow_y, brow_half = 20.5 - 0.011 * (aside - 35) ** 2, np.interp(aside, (9, 15, 36, 58), (0, 3.2, 2.8, 0))
    brows = _step(brow_half - np.abs(y - brow_y), 3) * _step(brow_half - 0.5, 1)
    mouth_y, fullness = -69.5 + 0.001 * x * x, np.clip(1 - (x / 26) ** 2, 0, 1)
    bow = 1 - 0.25 * np.exp(-((x / 3.5) ** 2))
    lips = _step(np.minimum(7.5 * fullness * bow - (y - mouth_y), 10 * fullness + y - mouth_y) - 0.5, 2)
    parting = np.exp(-(((y - mouth_y) / 1.2) ** 2)) * _step(25 - aside, 5)
    return np.minimum(0.62 * brows + 0.17 * lips + 0.6 * parting + _blobs(SHADOWS, x, y), 0.92)


def _hair(x: np.ndarray, y: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    hairline_y = np.interp(ahead, (-110, -85, -55, -38, -22, 0), (-50, 10, 0, 30, 56, 66))
    return _step(y - hairline_y + 1.5 * np.sin(x / 9), 8)


def _mesh(person: Person, x: np.ndarray, y: np.ndarray, ahead: np.ndarray, albedo: np.ndarray) -> Mesh:
    width_scale = person.eye_spacing_mm / (2 * EYE_X_MM)
    points_mm = np.stack([x * width_scale, y * person.face_scale, -ahead * person.face_scale], axis=-1)
    normals = np.cross(np.gradient(points_mm, axis=0), np.gradient(points_mm, axis=1))
    return Mesh(points_mm, normals / np.linalg.norm(normals, axis=-1, keepdims=True), albedo)
