"""What the screen showed when, and what a fixation on it is worth."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from gazeedge.kappa import likelihoods
from gazeedge.kappa.settings import EvidenceKind
from gazeedge.records import Saliency

SETTLING_S = 0.3  # after a change, the eyes are still where the last picture left them
FILM_CUTS = 3  # this many changes, each sooner than FILM_S after the last, mean a film
FILM_S = 0.7
HISTORY = 32  # maps

SALIENCY_WEIGHT = 0.6  # fixations follow one another, so each tells less than an independent one would
CENTRE_WEIGHT = 0.15
FRESH_FIXATIONS = 15  # by then a further fixation on the same picture is worth half
FLAT_BITS, PEAKED_BITS = 0.1, 0.4  # below the most that a map's entropy can be: worth nothing, and worth all


@dataclass(slots=True)
class _Picture:
    since_s: float
    quick_cuts: int
    fixations: int = 0


@dataclass(frozen=True, slots=True)
class Prior:
    """p(g | I) over the screen, with a mean of one."""

    kind: EvidenceKind
    density: np.ndarray
    weight: float


class StimulusHistory:
    def __init__(self, sceptical: bool) -> None:
        self._sceptical = sceptical
        self._centre = Prior("centre", likelihoods.centre_density(), CENTRE_WEIGHT if sceptical else 1.0)
        self._history: deque[tuple[float, Prior | None, _Picture]] = deque(maxlen=HISTORY)
        self._history.append((-math.inf, self._centre, _Picture(-math.inf, 0)))

    def show(self, saliency: Saliency) -> None:
        last_s, _, picture = self._history[-1]
        if saliency.t_s < last_s:
            return
        if saliency.changed:
            quick = saliency.t_s - picture.since_s < FILM_S
            picture = _Picture(saliency.t_s, picture.quick_cuts + 1 if quick else 0)
        prior = self._centre if saliency.kind == "unknown" else self._prior(saliency)
        self._history.append((saliency.t_s, prior, picture))

    def showing(self, t_s: float) -> Prior | None:
        return self._at(t_s)[0]

    def evidence(self, t_s: float) -> Prior | None:
        """The prior for an observation that began then, which is counted against its picture."""
        prior, picture = self._at(t_s)
        if prior is None or prior is self._centre:
            return prior
        if picture.quick_cuts >= FILM_CUTS and t_s - picture.since_s < FILM_S:
            return self._centre
        if t_s - picture.since_s < SETTLING_S or not prior.weight:
            return None
        picture.fixations += self._sceptical
        return Prior(prior.kind, prior.density, prior.weight / (1 + (picture.fixations / FRESH_FIXATIONS) ** 2))

    def _at(self, t_s: float) -> tuple[Prior | None, _Picture]:
        for from_s, prior, picture in reversed(self._history):
            if from_s <= t_s:
                return prior, picture
        return None, picture

    def _prior(self, saliency: Saliency) -> Prior | None:
        if not any(saliency.cells):
            return None
        density = saliency.grid().astype(np.float32)
        density /= density.mean()
        if not self._sceptical:
            return Prior("saliency", density, 1.0)
        bits = float(np.mean(density * np.log2(density + likelihoods.TINY)))
        density *= likelihoods.centre_density(
            saliency.rows, saliency.columns, likelihoods.PICTURE_CENTRE_SD, likelihoods.PICTURE_CENTRE_RISE
        )
        worth = float(np.interp(bits, (FLAT_BITS, PEAKED_BITS), (0, SALIENCY_WEIGHT)))
        return Prior("saliency", density / density.mean(), worth)
