"""Small numerical routines for the compiled kernels."""

import math

import numpy as np

from gazeedge.eye.kernels import inlined, inner


def compass(count: int) -> np.ndarray:
    """Evenly spaced unit vectors, one a row."""
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


@inlined
def sample(image: np.ndarray, x: float, y: float) -> float:
    """Bilinear interpolation; NaN outside the image."""
    if not (0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1):
        return math.nan
    column, row, one = (
        np.uint32(np.int32(x)),
        np.uint32(np.int32(y)),
        np.uint32(1),
    )  # unsigned indices skip the test for wrapping
    across, down = np.float32(x - np.floor(x)), np.float32(y - np.floor(y))
    below, right = np.uint32(row + one), np.uint32(column + one)
    top = image[row, column] + across * (image[row, right] - image[row, column])
    bottom = image[below, column] + across * (image[below, right] - image[below, column])
    return top + down * (bottom - top)


@inner
def quantile(values: np.ndarray, share: float) -> float:
    """The value that `share` of a few numbers lie below, ignoring NaN. Counting ranks beats sorting at this size."""
    known = 0
    for i in range(len(values)):
        known += values[i] == values[i]
    rank, found = int(share * known), -math.inf
    for i in range(len(values)):
        below = 0
        for j in range(len(values)):
            below += values[j] < values[i]
        if below <= rank and values[i] > found:
            found = values[i]
    return found if known else math.nan


@inlined
def add_equation(system: np.ndarray, terms: tuple[float, ...], value: float, weight: float) -> None:
    """Adds `terms · x = value` to the augmented normal equations of a least-squares fit."""
    for i in range(len(terms)):
        weighted = weight * terms[i]
        for j in range(len(terms)):
            system[i, j] += weighted * terms[j]
        system[i, len(terms)] += weighted * value


@inner
def solve(system: np.ndarray) -> None:
    """Leaves the solution of augmented normal equations in their last column, and the inverse in the others."""
    for pivot in range(system.shape[0]):
        scale = 1 / system[pivot, pivot]
        system[pivot, pivot] = 1.0
        for j in range(system.shape[1]):
            system[pivot, j] *= scale
        for i in range(system.shape[0]):
            if i != pivot:
                factor = system[i, pivot]
                system[i, pivot] = 0.0
                for j in range(system.shape[1]):
                    system[i, j] -= factor * system[pivot, j]
