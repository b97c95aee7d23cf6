"""Shading and drawing meshes."""

import math

import numpy as np
from numba import njit

from gazeedge.sim.vectors import dot, minus, vec

NEAREST_MM = 20.0
SCATTER = 0.15  # skin carries some light past the edge of its lit side


@njit(cache=True, fastmath=True, error_model="numpy")
def shade(points_mm: np.ndarray, normals: np.ndarray, lamps: np.ndarray, ambient: float) -> np.ndarray:
    """The light on each of a list of matt points. A lamp is a position and its light at one millimetre."""
    light = np.full(len(points_mm), ambient)
    for lamp in lamps:
        position, power = vec(lamp), lamp[3]
        for index in range(len(points_mm)):
            to_lamp = minus(position, (points_mm[index, 0], points_mm[index, 1], points_mm[index, 2]))
            nearness = 1 / math.sqrt(dot(to_lamp, to_lamp))
            facing = nearness * dot(to_lamp, (normals[index, 0], normals[index, 1], normals[index, 2]))
            light[index] += power * nearness**2 * max(facing + SCATTER * (1 - facing), 0.0)
    return light


@njit(cache=True, fastmath=True, error_model="numpy")
def draw_grid(image: np.ndarray, depth_mm: np.ndarray, grid: np.ndarray, greys: np.ndarray) -> None:
    """Draw the front faces of a grid of vertices (x, y, depth) where they are nearer than `depth_mm`."""
    height, width = image.shape
    for row in range(grid.shape[0] - 1):
        for column in range(grid.shape[1] - 1):
            for half in range(2):
                ax, ay, a_depth, a_grey = _vertex(grid, greys, row, column)
                bx, by, b_depth, b_grey = _vertex(grid, greys, row + 1, column + half)
                cx, cy, c_depth, c_grey = _vertex(grid, greys, row + 1 - half, column + 1)
                area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
                if area > -1e-9 or min(a_depth, b_depth, c_depth) < NEAREST_MM:
                    continue
                left, right = max(math.ceil(min(ax, bx, cx)), 0), min(math.floor(max(ax, bx, cx)), width - 1)
                for y in range(max(math.ceil(min(ay, by, cy)), 0), min(math.floor(max(ay, by, cy)), height - 1) + 1):
                    for x in range(left, right + 1):
                        b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                        c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                        depth = a_depth + b * (b_depth - a_depth) + c * (c_depth - a_depth)
                        if min(b, c, 1 - b - c) >= -1e-9 and depth < depth_mm[y, x]:
                            depth_mm[y, x] = depth
                            image[y, x] = min(a_grey + b * (b_grey - a_grey) + c * (c_grey - a_grey) + 0.5, 255.0)


@njit(cache=True, inline="always")
def _vertex(grid: np.ndarray, greys: np.ndarray, row: int, column: int) -> tuple[float, float, float, float]:
    return grid[row, column, 0], grid[row, column, 1], grid[row, column, 2], greys[row, column]


@njit(cache=True)
def add_spot(image: np.ndarray, x_px: float, y_px: float, sd_px: float, peak: float) -> None:
    """Add a Gaussian spot, centred to a fraction of a pixel, which saturates as a sensor does."""
    reach = 4 * sd_px
    for y in range(max(math.ceil(y_px - reach), 0), min(math.ceil(y_px + reach), image.shape[0])):
        for x in range(max(math.ceil(x_px - reach), 0), min(math.ceil(x_px + reach), image.shape[1])):
            spot = peak * math.exp(-((x - x_px) ** 2 + (y - y_px) ** 2) / (2 * sd_px**2))
            image[y, x] = min(image[y, x] + spot + 0.5, 255.0)
