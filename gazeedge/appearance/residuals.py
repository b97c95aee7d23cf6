"""How wrong the predictions are, judged on labels that they had not yet learnt from."""

import math

import numpy as np

from gazeedge.records import Snapshot
from gazeedge.rig import Screen

# UNWATCHED is about what was found in people's real clicks; those with no source are guesses.
TAIL = 4.0  # a watched label misses its prediction by a two-dimensional Student's t with this many degrees of freedom
RADIUS95 = math.sqrt(TAIL * (0.05 ** (-2 / TAIL) - 1))
UNWATCHED = 0.2  # the share of labels that land anywhere on the screen
UNSEEN_TAIL = 1.15  # widens the radius, since the worst misses pass for unwatched labels; fitted to four real people
REMEMBERED, REMEMBERED_REPEATS = 128, 8
PRIOR_LABELS, PRIOR_SCALE = 4.0, 1.5  # predictions are taken as overconfident until shown otherwise


def inlier_probability(miss_mm2: np.ndarray, variance_mm2: np.ndarray, screen: Screen) -> np.ndarray:
    """The chance that a label this far (squared) from its prediction was looked at."""
    watched, unwatched = _densities(miss_mm2, variance_mm2, screen)
    return watched / (watched + unwatched)


def _densities(miss_mm2: np.ndarray, variance_mm2: np.ndarray, screen: Screen) -> tuple[np.ndarray, float]:
    student = (1 + miss_mm2 / (TAIL * variance_mm2)) ** (-TAIL / 2 - 1) / (2 * math.pi * variance_mm2)
    return (1 - UNWATCHED) * student, UNWATCHED / (screen.size_mm[0] * screen.size_mm[1])


def tail_weight(miss_mm2: np.ndarray, variance_mm2: np.ndarray) -> np.ndarray:
    """The weight that turns least squares into a fit of the t distribution."""
    return (TAIL + 2) / (TAIL + miss_mm2 / variance_mm2)


class ResidualModel:
    """Recent misses, and the factor by which the estimator's own spread must be scaled to explain them."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._miss_mm2 = np.zeros(REMEMBERED)
        self._variance_mm2 = np.zeros(REMEMBERED)  # zero marks an empty place
        self._scale = np.array(PRIOR_SCALE)

    def arrays(self) -> Snapshot:
        return {"miss_mm2": self._miss_mm2, "variance_mm2": self._variance_mm2, "scale": self._scale}

    def radius95_mm(self, sd_mm: float) -> float:
        return RADIUS95 * UNSEEN_TAIL * float(self._scale) * sd_mm

    def inlier_probability(self, miss_mm: float, sd_mm: float) -> float:
        return float(inlier_probability(np.array(miss_mm**2), (self._scale * sd_mm) ** 2, self._screen))

    def density(self, miss_mm: float, sd_mm: float) -> float:
        """Of a label this far from its prediction, watched or not, per square millimetre."""
        watched, unwatched = _densities(np.array(miss_mm**2), (self._scale * sd_mm) ** 2, self._screen)
        return float(watched + unwatched)

    def add(self, miss_mm: float, sd_mm: float, repeat: bool) -> None:
        """Records a miss, and moves the scale by one step of expectation–maximisation.

        Repeats of one spot push out only the newest few, or they would vouch for the whole screen.
        """
        end = REMEMBERED_REPEATS if repeat else REMEMBERED
        for history, value in ((self._miss_mm2, miss_mm**2), (self._variance_mm2, sd_mm**2)):
            history[1:end] = history[: end - 1]
            history[0] = value
        known = self._variance_mm2 > 0
        miss_mm2, variance_mm2 = self._miss_mm2[known], self._variance_mm2[known]
        scaled_mm2 = variance_mm2 * self._scale**2
        watched = inlier_probability(miss_mm2, scaled_mm2, self._screen)
        squares = watched @ (tail_weight(miss_mm2, scaled_mm2) * miss_mm2 / variance_mm2) / 2
        self._scale[...] = math.sqrt((squares + PRIOR_LABELS * PRIOR_SCALE**2) / (watched.sum() + PRIOR_LABELS))
