"""The default estimator: a sparse Gaussian process over the stored samples, robust to wrong labels.

An eye's appearance depends on the angle between its gaze and the camera. So what is regressed is the gaze point's
offset from the camera, brought to a standard distance and to level eyes. That leaves the pose little to explain.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.estimator import Prediction
from gazeedge.appearance.features import GROUP_SD_MM, FeatureMap
from gazeedge.appearance.observation import Observation
from gazeedge.appearance.regression import Posterior, solve
from gazeedge.appearance.residuals import RADIUS95, inlier_probability, tail_weight
from gazeedge.appearance.store import SampleStore
from gazeedge.records import Snapshot
from gazeedge.rig import Rig

STANDARD_DISTANCE_MM, NEAREST_MM = 600.0, 100.0
FIRST_VARIANCES = np.square(list(GROUP_SD_MM.values()))
FIRST_NOISE_MM2, FIRST_NOISE_COUNT = 15.0**2, 2.0


@dataclass(frozen=True, slots=True)
class _Fit:
    features: FeatureMap
    axes: tuple[Posterior, Posterior]
    noise_mm2: float


@dataclass(frozen=True, slots=True)
class _Problem:
    """The weighted least squares that both axes share."""

    features: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    gram: np.ndarray
    labels: float  # how many are trusted


@dataclass(frozen=True, slots=True)
class _AxisFit:
    posterior: Posterior
    misses_mm: np.ndarray  # of each label, by the fit to all the others
    variances_mm2: np.ndarray  # of those fits


class KernelRegression:
    """Each refit is one more round of expectation–maximisation, for the variances and for each label's weight."""

    def __init__(self, store: SampleStore, rig: Rig) -> None:
        self._store = store
        self._screen = rig.screen
        self._camera_mm = complex(*rig.camera.position_mm[:2])
        self._variances = np.tile(FIRST_VARIANCES, (2, 1))
        self._noise_mm2 = np.full(2, FIRST_NOISE_MM2)
        self._tail_weights = np.ones(len(store.trust))
        self._fit: _Fit | None = None

    def arrays(self) -> Snapshot:
        return {"group_variances": self._variances, "noise_mm2": self._noise_mm2, "tail_weights": self._tail_weights}

    def absorb(self, slot: int, changed: np.ndarray) -> Iterator[None]:
        self._tail_weights[slot] = self._store.trust[slot]
        yield

    def refit(self) -> Iterator[None]:
        store, slots = self._store, self._store.held()
        feature_map = FeatureMap(store, slots)
        yield
        features = feature_map.of_samples()
        targets = (store.gaze_mm[slots] @ (1, 1j) - self._camera_mm) / _view(store.poses[slots], store.tilts_rad[slots])
        yield
        label_mm2 = self._noise_mm2.mean() + (store.teacher_radius_mm[slots] / RADIUS95) ** 2
        weights = store.trust[slots] * self._tail_weights[slots] * self._noise_mm2.mean() / label_mm2
        rooted = features * np.sqrt(weights)[:, None]
        problem = _Problem(features, feature_map.groups, weights, rooted.T @ rooted, store.trust[slots].sum())
        x = yield from self._fit_axis(0, problem, targets.real)
        y = yield from self._fit_axis(1, problem, targets.imag)

        miss_mm2, variance_mm2 = x.misses_mm**2 + y.misses_mm**2, (x.variances_mm2 + y.variances_mm2) / 2 + label_mm2
        store.trust[slots] = inlier_probability(miss_mm2, variance_mm2, self._screen)
        self._tail_weights[slots] = tail_weight(miss_mm2, variance_mm2)
        self._fit = _Fit(feature_map, (x.posterior, y.posterior), float(self._noise_mm2.mean()))
        yield

    def guess(self, look: Observation) -> Prediction | None:
        fit = self._fit
        if fit is None:
            return None
        features, view = fit.features.of_look(look), complex(_view(look.pose, look.tilt_rad))
        x, y = fit.axes
        gaze_mm = self._camera_mm + view * complex(features @ x.weights, features @ y.weights)
        variance_mm2 = fit.noise_mm2 + float(x.variance(features) + y.variance(features)) / 2
        return Prediction(
            (gaze_mm.real, gaze_mm.imag), abs(view) * math.sqrt(variance_mm2), fit.noise_mm2 / variance_mm2
        )

    def _fit_axis(self, axis: int, problem: _Problem, targets: np.ndarray) -> Generator[None, None, _AxisFit]:
        yield
        noise_mm2, features, weights = self._noise_mm2[axis], problem.features, problem.weights
        gram, moments = problem.gram / noise_mm2, (weights * targets / noise_mm2) @ features
        posterior = solve(gram, moments, problem.groups, self._variances[axis], FIRST_VARIANCES)
        yield
        residuals, variances = targets - features @ posterior.weights, posterior.variance(features)
        spare = max(problem.labels - posterior.freedom, 0.0)
        squares = weights @ residuals**2
        self._noise_mm2[axis] = (squares + FIRST_NOISE_COUNT * FIRST_NOISE_MM2) / (spare + FIRST_NOISE_COUNT)
        self._variances[axis] = posterior.group_variances
        left_out = 1 / np.maximum(1 - weights * variances / noise_mm2, 1e-3)
        return _AxisFit(posterior, residuals * left_out, variances * left_out)


def _view(pose: np.ndarray, tilt_rad: np.ndarray | float) -> np.ndarray:
    """The complex factor that takes a standard offset to one on the screen."""
    return np.maximum(pose[..., 2], NEAREST_MM) / STANDARD_DISTANCE_MM * np.exp(1j * tilt_rad)
