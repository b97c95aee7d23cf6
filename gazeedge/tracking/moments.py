"""Reading a lesson's likelihood map under a Gaussian belief about the axis's correction."""

from typing import NamedTuple

import numpy as np

from gazeedge.kappa.grid import CORRECTION_DEG
from gazeedge.rig import Point

REACH_SD = 4.5  # a guess; the map is read only this many SDs from the belief
_ANGLES_DEG = CORRECTION_DEG.astype(float)
_STEP_DEG = float(_ANGLES_DEG[1] - _ANGLES_DEG[0])


class Moments(NamedTuple):
    """Of the belief times the likelihood, along θ and φ."""

    shift_deg: np.ndarray  # of the mean
    variance_deg2: np.ndarray


def moments(log_likelihood: np.ndarray, mean_deg: Point, sd_deg: float) -> Moments | None:
    """None if the belief reaches beyond the map."""
    if max(map(abs, mean_deg)) + sd_deg > _ANGLES_DEG[-1]:
        return None
    (columns, across_deg), (rows, up_deg) = (_window(at_deg, sd_deg) for at_deg in mean_deg)
    tilted = log_likelihood[rows, columns] - 0.5 / sd_deg**2 * (up_deg[:, None] ** 2 + across_deg**2)
    tilted = np.exp(tilted - tilted.max())
    across, up = tilted.sum(axis=0), tilted.sum(axis=1)
    total = across.sum()
    shift_deg = np.array((across @ across_deg, up @ up_deg)) / total
    return Moments(shift_deg, np.array((across @ across_deg**2, up @ up_deg**2)) / total - shift_deg**2)


def likelihoods(likelihood: np.ndarray, means_deg: np.ndarray, sds_deg: np.ndarray) -> np.ndarray:
    """How well each of several beliefs predicted a map, which is not in logarithms.

    Beyond the map the likelihood is taken as its least.
    """
    least = float(likelihood.min())
    sds_deg = sds_deg[:, None]
    across, up = (
        np.exp(-0.5 * ((_ANGLES_DEG - means_deg[:, axis, None]) / sds_deg) ** 2)
        * (_STEP_DEG / np.sqrt(2 * np.pi) / sds_deg)
        for axis in range(2)
    )
    return ((up @ (likelihood - least)) * across).sum(axis=1) + least + 1e-12


def _window(at_deg: float, sd_deg: float) -> tuple[slice, np.ndarray]:
    first, last = ((at_deg + sign * REACH_SD * sd_deg - _ANGLES_DEG[0]) / _STEP_DEG for sign in (-1, 1))
    cells = slice(max(0, int(first)), int(last) + 2)
    return cells, _ANGLES_DEG[cells] - at_deg
