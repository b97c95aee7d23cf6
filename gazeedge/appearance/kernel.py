"""The default estimator: a sparse Gaussian process over the stored samples, robust to wrong labels.

An eye's appearance depends on the angle between its gaze and the camera. So what is regressed is the gaze point's
offset from the camera, brought to a standard distance and to level eyes. That leaves the pose little to explain.
"""

import math
from collections.abc import Generator, Iterator

import numpy as np
from msgspec import Struct

from gazeedge.appearance.estimator import Prediction
from gazeedge.appearance.features import GROUP_SD_MM, FeatureMap
from gazeedge.appearance.observation import Observation
from gazeedge.appearance.regression import Posterior, solve
from gazeedge.appearance.residuals import RADIUS95, inlier_probability, tail_weight
from gazeedge.appearance.store import SampleStore
from gazeedge.records import Snapshot
from gazeedge.rig import Rig

STANDARD_DISTANCE_MM, NEAREST_MM = 600.0, 100.0
FIRST_VARIANCES = np.square(list(GROUP_SD_MM.values())).T
FIRST_NOISE_MM2, FIRST_NOISE_COUNT = 12.0**2, 2.0  # a guess at a label's scatter, and how many labels it counts as


class _AxisFit(Struct, frozen=True):
    features: FeatureMap
    posterior: Posterior  # of the weights' differences from the usual ones
    misses_mm: np.ndarray  # of each label, by the fit to all the others
    variances_mm2: np.ndarray  # of those fits

    def predict(self, observation: Observation) -> tuple[float, float]:
        """The mean in millimetres, and its variance."""
        features = self.features.of_observation(observation)
        mean_mm = features @ (self.features.usual_weights_mm + self.posterior.weights)
        return float(mean_mm), float(self.posterior.variance(features))


class _Fit(Struct, frozen=True):
    axes: tuple[_AxisFit, _AxisFit]
    noise_mm2: float


class KernelRegression:
    """Each refit is one more round of expectation–maximisation, for the variances and for each label's weight."""

    def __init__(self, store: SampleStore, rig: Rig) -> None:
        self._store = store
        self._screen = rig.screen
        self._camera_mm = complex(*rig.camera.position_mm[:2])
        self._variances = FIRST_VARIANCES.copy()
        self._noise_mm2 = np.full(2, FIRST_NOISE_MM2)
        self._tail_weights = np.ones(len(store.trust))
        self._fit: _Fit | None = None

    def arrays(self) -> Snapshot:
        return {"group_variances": self._variances, "noise_mm2": self._noise_mm2, "tail_weights": self._tail_weights}

    def absorb(self, slot: int, changed: np.ndarray) -> Iterator[None]:
        self._tail_weights[slot] = self._store.trust[slot]
        yield

    def refit(self) -> Iterator[None]:
        store, slots = self._store, self._store.comparable()
        targets = (store.gaze_mm[slots] @ (1, 1j) - self._camera_mm) / _view(store.poses[slots], store.tilts_rad[slots])
        label_mm2 = self._noise_mm2.mean() + (store.teacher_radius_mm[slots] / RADIUS95) ** 2
        weights = store.trust[slots] * self._tail_weights[slots] * self._noise_mm2.mean() / label_mm2
        x = yield from self._fit_axis(0, slots, weights, targets.real)
        y = yield from self._fit_axis(1, slots, weights, targets.imag)

        miss_mm2, variance_mm2 = x.misses_mm**2 + y.misses_mm**2, (x.variances_mm2 + y.variances_mm2) / 2 + label_mm2
        store.trust[slots] = inlier_probability(miss_mm2, variance_mm2, self._screen)
        self._tail_weights[slots] = tail_weight(miss_mm2, variance_mm2)
        self._fit = _Fit((x, y), float(self._noise_mm2.mean()))
        yield

    def predict(self, observation: Observation) -> Prediction | None:
        fit = self._fit
        if fit is None:
            return None
        view = complex(_view(observation.pose, observation.tilt_rad))
        (x_mm, x_mm2), (y_mm, y_mm2) = (axis.predict(observation) for axis in fit.axes)
        gaze_mm, variance_mm2 = self._camera_mm + view * complex(x_mm, y_mm), fit.noise_mm2 + (x_mm2 + y_mm2) / 2
        return Prediction(
            (gaze_mm.real, gaze_mm.imag), abs(view) * math.sqrt(variance_mm2), fit.noise_mm2 / variance_mm2
        )

    def _fit_axis(
        self, axis: int, slots: np.ndarray, weights: np.ndarray, targets: np.ndarray
    ) -> Generator[None, None, _AxisFit]:
        yield
        feature_map = FeatureMap(self._store, slots, axis)
        yield
        noise_mm2, features = self._noise_mm2[axis], feature_map.of_samples()
        targets = targets - features @ feature_map.usual_weights_mm
        rooted = features * np.sqrt(weights / noise_mm2)[:, None]
        gram, moments = rooted.T @ rooted, (weights * targets / noise_mm2) @ features
        yield
        posterior = solve(gram, moments, feature_map.groups, self._variances[axis], FIRST_VARIANCES[axis])
        yield
        residuals, variances = targets - features @ posterior.weights, posterior.variance(features)
        spare = max(self._store.trust[slots].sum() - posterior.freedom, 0.0)
        squares = weights @ residuals**2
        self._noise_mm2[axis] = (squares + FIRST_NOISE_COUNT * FIRST_NOISE_MM2) / (spare + FIRST_NOISE_COUNT)
        self._variances[axis] = posterior.group_variances
        left_out = 1 / np.maximum(1 - weights * variances / noise_mm2, 1e-3)
        return _AxisFit(feature_map, posterior, residuals * left_out, variances * left_out)


def _view(pose: np.ndarray, tilt_rad: np.ndarray | float) -> np.ndarray:
    """The complex factor that takes a standard offset to one on the screen."""
    return np.maximum(pose[..., 2], NEAREST_MM) / STANDARD_DISTANCE_MM * np.exp(1j * tilt_rad)
