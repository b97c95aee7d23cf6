"""One kind of evidence, summed on the grid."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazeedge.kappa.grid import SIDE, blur


@dataclass(frozen=True)
class EvidenceModel:
    """How far a kind of evidence is believed, however much of it there is."""

    bias_deg: float  # the SD of an offset that all of it may share
    gain_bias: float  # the same for gain
    misleading: float  # the chance that it is simply wrong for this person
    memory: float  # observations


BLIND_TRUST = EvidenceModel(0.0, 0.0, 0.0, math.inf)


def _likelihood(log_likelihood: np.ndarray) -> np.ndarray:
    relative = (log_likelihood - log_likelihood.max()).reshape(-1, SIDE)
    cv2.max(relative, -25.0, relative)  # no denormals, which are slow
    return cv2.exp(relative, relative).reshape(log_likelihood.shape)


class EvidenceAccumulator:
    """`recent` evidence is kept apart from the `settled` until it has shown that κ is still the same."""

    def __init__(self, gains: np.ndarray, trust: EvidenceModel) -> None:
        self.gains = gains
        self.trust = trust
        self.settled = np.zeros((len(gains), SIDE, SIDE), np.float32)
        self.recent = np.zeros_like(self.settled)
        self.count = 0
        self.recent_count = 0
        spread = np.exp(-0.5 * np.minimum((np.subtract.outer(gains, gains) / max(trust.gain_bias, 1e-6)) ** 2, 40))
        self._gain_blur = spread / spread.sum(axis=1, keepdims=True)
        self._factor: np.ndarray | None = None

    def add(self, log_likelihood: np.ndarray, drift_deg: float) -> None:
        if drift_deg:  # eq. 12
            self.recent = np.log([blur(plane, drift_deg) for plane in _likelihood(self.recent)])
        self.recent += log_likelihood  # eq. 14, or with no drift eq. 7
        self.count += 1
        self.recent_count += 1
        self._factor = None

    def settle(self) -> None:
        if self.recent_count:
            self.settled *= math.exp(-self.recent_count / self.trust.memory)
            self.settled += self.recent - self.recent.max()
            self.settled -= self.settled.max()
            self.drop_recent(keep_count=True)

    def drop_recent(self, keep_count: bool = False) -> None:
        self.count -= 0 if keep_count else self.recent_count
        self.recent[:], self.recent_count, self._factor = 0, 0, None

    def factor(self) -> np.ndarray:
        """All its evidence, as a factor of the posterior with a mean of one."""
        if self._factor is None:
            self._factor = self.believed(self.settled + self.recent, self.trust.misleading)
        return self._factor

    def believed(self, log_likelihood: np.ndarray, misleading: float) -> np.ndarray:
        factor = _likelihood(log_likelihood)
        for plane in factor:
            blur(plane, self.trust.bias_deg)
        if self.trust.gain_bias:
            factor = (self._gain_blur @ factor.reshape(len(factor), -1)).reshape(factor.shape)
        factor *= (1 - misleading) / float(factor.mean())
        factor += max(misleading, 1e-9)
        return factor
