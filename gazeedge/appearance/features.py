"""The kernel, as a finite set of features of an observation, for one axis of the screen."""

import math

import numpy as np

from gazeedge.appearance.eyes import MEASURES
from gazeedge.appearance.observation import SHAPE_SIZE, Observation
from gazeedge.appearance.patches import mirrored
from gazeedge.appearance.store import SampleStore

# The groups of features, and a first guess at the standard deviation of each group's weights in millimetres, for the
# screen's x and y. Fitted, like EYE_WEIGHTS_MM, to how well four real people's next labels were predicted.
GROUP_SD_MM = {
    "offset": (300.0, 300.0),
    "patch": (40.0, 45.0),  # linear in the subspace coefficients
    "curve": (25.0, 40.0),  # a Gaussian kernel on them, by Nyström's method
    "position": (2.0, 3.0),
    "turn": (6.0, 8.0),
    "shape": (8.0, 3.0),
    "drift": (2.0, 2.0),  # an offset shared by the newest labels, so that they overrule older ones
    "eyes across": (10.0, 3.0),  # how a person's weights differ from EYE_WEIGHTS_MM
    "eyes down": (4.0, 12.0),
}
# The usual change of gaze in x and in y for a unit of each of the measures in eyes.py.
EYE_WEIGHTS_MM = np.array([[-48.0, -29.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, -28.0, -20.0, -10.0, 14.0]])
UNLIKE_SHARE = 0.1  # of the prior variance, for changes of the patch whose symmetry is not this axis's; a guess
CENTRES = 64
SQUARED_WIDTH = 4.0  # of the Gaussian kernel, in variances of the patches; a guess
DRIFT_AGES = np.array([4, 16, 64, 256])  # labels
POSE_COLUMNS = np.array([0, 1, 2, 4, 5, 6])  # without the quaternion's w, which the rest determine
HEAD_UNITS = np.array([50.0] * 3 + [0.05] * 3 + [0.04] * SHAPE_SIZE)  # a usual movement of each


class FeatureMap:
    """Fixed when it is made, so that it stays valid while the store's subspace turns.

    In a mirror a look to the left becomes one to the right, and a look upwards stays as it is. So x depends on the
    part of a patch that changes sign in a mirror, and y on the part that does not. This halves what must be learnt.
    """

    def __init__(self, store: SampleStore, slots: np.ndarray, axis: int) -> None:
        self._store, self._slots, subspace = store, slots, store.subspace
        reflection = subspace.basis @ mirrored(subspace.basis).T * (1 if axis else -1)
        variances = (1 + UNLIKE_SHARE) / 2 * np.eye(len(reflection)) + (1 - UNLIKE_SHARE) / 2 * reflection
        self._scaling = np.linalg.cholesky(variances) / math.sqrt(subspace.variances.sum() + 1e-4)
        self._mean, self._basis = subspace.mean.copy(), (self._scaling.T @ subspace.basis).astype(np.float32)
        self._mean_head = _head(store.poses[slots], store.shapes[slots]).mean(axis=0)
        self._mean_eyes = store.eyes[slots].mean(axis=0) if store.has_eyes[slots].all() else None
        self._centres = store.coefficients[store.spread_out(CENTRES)] @ self._scaling
        self._centre_squares = (self._centres**2).sum(axis=1)
        among_centres = self._bumps(self._centres) + 1e-3 * np.eye(len(self._centres))
        self._whitening = np.linalg.inv(np.linalg.cholesky(among_centres)).T
        sizes = [1, len(self._basis), len(self._centres), 3, 3, SHAPE_SIZE, len(DRIFT_AGES), 2, MEASURES - 2]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)
        self.usual_weights_mm = np.concatenate([np.zeros(len(self.groups) - MEASURES), EYE_WEIGHTS_MM[axis]])

    def of_samples(self) -> np.ndarray:
        """A row for each sample. The store must not have changed since this map was made."""
        store, slots = self._store, self._slots
        recent = (store.subspace.count - store.serials[slots])[:, None] < DRIFT_AGES
        head = _head(store.poses[slots], store.shapes[slots])
        return self._features(store.coefficients[slots] @ self._scaling, head, recent, store.eyes[slots])

    def of_observation(self, observation: Observation) -> np.ndarray:
        coefficients = self._basis @ (observation.patch - self._mean)
        return self._features(
            coefficients, _head(observation.pose, observation.shape), DRIFT_AGES > 0, observation.eyes
        )

    def _features(
        self, coefficients: np.ndarray, head: np.ndarray, recent: np.ndarray, eyes: np.ndarray | None
    ) -> np.ndarray:
        rows = head.shape[:-1]
        curve = self._bumps(coefficients) @ self._whitening
        eyes = np.zeros((*rows, MEASURES)) if eyes is None or self._mean_eyes is None else eyes - self._mean_eyes
        return np.concatenate([np.ones((*rows, 1)), coefficients, curve, head - self._mean_head, recent, eyes], axis=-1)

    def _bumps(self, coefficients: np.ndarray) -> np.ndarray:
        squares = (coefficients**2).sum(axis=-1, keepdims=True) + self._centre_squares
        return np.exp((2 * coefficients @ self._centres.T - squares) / SQUARED_WIDTH)


def _head(pose: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.concatenate([pose[..., POSE_COLUMNS], shape], axis=-1) / HEAD_UNITS
