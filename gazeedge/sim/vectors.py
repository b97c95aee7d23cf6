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
def unit(a: Vec) -> Vec:
    scale = 1 / math.sqrt(dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale
