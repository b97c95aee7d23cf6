"""Small numerical routines for the compiled kernels."""

import math

import numpy as np

from gazeedge.eye.kernels import inlined, inner


def compass(count: int) -> np.ndarray:
    """Evenly spaced unit vectors, one a row."""
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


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
