"""Reading a lesson's likelihood map under a Gaussian belief about the axis's correction."""

import math
from typing import NamedTuple

import numpy as np
from numba import float64

from gazeedge.eye.kernels import typed_kernel
from gazeedge.kappa.grid import CORRECTION_DEG, STEP_DEG
from gazeedge.kappa.planes import PLANE, quick_exp
from gazeedge.rig import Point, Vector

REACH_SD = 4.5  # a guess; the map is read only this many SDs from the belief
_ANGLES_DEG = CORRECTION_DEG.astype(float)
_LAST_DEG = float(CORRECTION_DEG[-1])  # the first is as far the other way


class Moments(NamedTuple):
    """Of the belief times the likelihood."""

    shift_deg: np.ndarray  # of the mean, along θ and φ
    variance_deg2: float  # the mean of the two axes'


@typed_kernel(PLANE, float64, float64, float64)
def _tilted_moments(logs: np.ndarray, first_theta_deg: float, first_phi_deg: float, sd_deg: float) -> Vector:
    """The two shifts and the variance. The first cell lies at these angles from the belief. `logs` is overwritten."""
    (rows, columns), top = logs.shape, -math.inf
    for row in range(rows):
        for column in range(columns):
            apart_deg2 = (first_phi_deg + row * STEP_DEG) ** 2 + (first_theta_deg + column * STEP_DEG) ** 2
            logs[row, column] -= 0.5 / sd_deg**2 * apart_deg2
            top = max(top, logs[row, column])
    total = theta_deg = phi_deg = squares_deg2 = 0.0
    for row in range(rows):
        for column in range(columns):
            across_deg, up_deg = first_theta_deg + column * STEP_DEG, first_phi_deg + row * STEP_DEG
            weight = quick_exp(logs[row, column] - np.float32(top))
            total, theta_deg, phi_deg = total + weight, theta_deg + weight * across_deg, phi_deg + weight * up_deg
            squares_deg2 += weight * (across_deg**2 + up_deg**2)
    theta_deg, phi_deg = theta_deg / total, phi_deg / total
    return theta_deg, phi_deg, (squares_deg2 / total - theta_deg**2 - phi_deg**2) / 2


def moments(log_likelihood: np.ndarray, mean_deg: Point, sd_deg: float) -> Moments | None:
    """None if the belief reaches beyond the map."""
    if max(map(abs, mean_deg)) + sd_deg > _LAST_DEG:
        return None
    (columns, across_deg), (rows, up_deg) = _window(mean_deg[0], sd_deg), _window(mean_deg[1], sd_deg)
    logs = log_likelihood[rows, columns].astype(np.float32, order="C")
    *shift_deg, variance_deg2 = _tilted_moments(logs, across_deg, up_deg, sd_deg)
    return Moments(np.array(shift_deg), variance_deg2)


def likelihoods(likelihood: np.ndarray, means_deg: np.ndarray, sds_deg: np.ndarray) -> np.ndarray:
    """How well each of several beliefs predicted a map, which is not in logarithms.

    Beyond the map the likelihood is taken as its least.
    """
    least = float(likelihood.min())
    sds_deg = sds_deg[:, None]
    across, up = (
        np.exp(-0.5 * ((_ANGLES_DEG - means_deg[:, axis, None]) / sds_deg) ** 2)
        * (STEP_DEG / np.sqrt(2 * np.pi) / sds_deg)
        for axis in range(2)
    )
    return ((up.astype(likelihood.dtype) @ (likelihood - least)) * across).sum(axis=1) + least + 1e-12


def _window(at_deg: float, sd_deg: float) -> tuple[slice, float]:
    """The cells within reach, and how far the first is from `at_deg`."""
    middle, reach = (at_deg + _LAST_DEG) / STEP_DEG, REACH_SD * sd_deg / STEP_DEG
    first = max(0, int(middle - reach))
    return slice(first, int(middle + reach) + 2), (first - middle) * STEP_DEG
