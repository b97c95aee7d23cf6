"""The kernel, as a finite set of features of a look."""

import math

import numpy as np

from gazeedge.appearance.observation import SHAPE_SIZE, Observation
from gazeedge.appearance.store import SampleStore

# The groups of features, and a first guess at the standard deviation of each group's weights, in millimetres.
GROUP_SD_MM = {
    "offset": 300.0,
    "patch": 30.0,  # linear in the subspace coefficients
    "curve": 20.0,  # a Gaussian kernel on them, by Nyström's method
    "position": 5.0,
    "turn": 20.0,
    "shape": 5.0,
    "drift": 2.0,  # an offset shared by the newest labels, so that they overrule older ones
}
CENTRES = 64
SQUARED_WIDTH = 4.0  # of the Gaussian kernel, in variances of the patches
DRIFT_AGES = np.array([4, 16, 64, 256])  # labels
POSE_COLUMNS = np.array([0, 1, 2, 4, 5, 6])  # without the quaternion's w, which the rest determine
HEAD_UNITS = np.array([50.0] * 3 + [0.05] * 3 + [0.04] * SHAPE_SIZE)  # a usual movement of each


class FeatureMap:
    """Fixed when it is made, so that it stays valid while the store's subspace turns."""

    def __init__(self, store: SampleStore, slots: np.ndarray) -> None:
        self._store, self._slots = store, slots
        self._spread = math.sqrt(store.subspace.variances.sum() + 1e-4)
        self._mean, self._basis = store.subspace.mean.copy(), store.subspace.basis / self._spread
        self._mean_head = _head(store.poses[slots], store.shapes[slots]).mean(axis=0)
        self._centres = store.coefficients[store.spread_out(CENTRES)].astype(float) / self._spread
        self._centre_squares = (self._centres**2).sum(axis=1)
        among_centres = self._bumps(self._centres) + 1e-3 * np.eye(len(self._centres))
        self._whitening = np.linalg.inv(np.linalg.cholesky(among_centres)).T
        sizes = [1, len(self._basis), len(self._centres), 3, 3, SHAPE_SIZE, len(DRIFT_AGES)]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)

    def of_samples(self) -> np.ndarray:
        """A row for each sample. The store must not have changed since this map was made."""
        store, slots = self._store, self._slots
        ages = store.subspace.count - store.serials[slots]
        head = _head(store.poses[slots], store.shapes[slots])
        return self._features(store.coefficients[slots] / self._spread, head, ages[:, None] < DRIFT_AGES)

    def of_look(self, look: Observation) -> np.ndarray:
        coefficients = self._basis @ (look.patch - self._mean)
        return self._features(coefficients, _head(look.pose, look.shape), DRIFT_AGES > 0)

    def _features(self, coefficients: np.ndarray, head: np.ndarray, recent: np.ndarray) -> np.ndarray:
        offset = np.ones((*head.shape[:-1], 1))
        curve = self._bumps(coefficients) @ self._whitening
        return np.concatenate([offset, coefficients, curve, head - self._mean_head, recent], axis=-1)

    def _bumps(self, coefficients: np.ndarray) -> np.ndarray:
        squares = (coefficients**2).sum(axis=-1, keepdims=True) + self._centre_squares
        return np.exp((2 * coefficients @ self._centres.T - squares) / SQUARED_WIDTH)


def _head(pose: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.concatenate([pose[..., POSE_COLUMNS], shape], axis=-1) / HEAD_UNITS
