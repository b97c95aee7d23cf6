"""Three-vectors as tuples, which compiled kernels keep in registers."""

import math

import numpy as np
from numba import njit

Vec = tuple[float, float, float]


@njit(cache=True)
def vec(values: np.ndarray) -> Vec:
    return values[0], values[1], values[2]


@njit(cache=True)
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True)
def along(start: Vec, direction: Vec, distance: float) -> Vec:
    return start[0] + direction[0] * distance, start[1] + direction[1] * distance, start[2] + direction[2] * distance


@njit(cache=True)
def minus(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(cache=True)
def times(a: Vec, b: Vec) -> Vec:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@njit(cache=True)
def unit(a: Vec) -> Vec:
    scale = 1 / math.sqrt(dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


@njit(cache=True)
def rotations(angles_deg: np.ndarray) -> np.ndarray:
    """A matrix for each row of yaw, pitch and roll: right-handed turns about y, then the turned x, then z."""
    matrices = np.empty((len(angles_deg), 3, 3))
    for index in range(len(angles_deg)):
        yaw, pitch, roll = along((0.0, 0.0, 0.0), vec(angles_deg[index]), math.pi / 180)
        z = math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch)
        level = math.cos(yaw), 0.0, -math.sin(yaw)
        x = along(along((0.0, 0.0, 0.0), level, math.cos(roll)), cross(z, level), math.sin(roll))
        y = cross(z, x)
        for row in range(3):
            matrices[index, row, 0], matrices[index, row, 1], matrices[index, row, 2] = x[row], y[row], z[row]
    return matrices
