"""The default estimator: a sparse Gaussian process over the stored samples, robust to wrong labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.estimator import Guess
from gazeedge.appearance.features import GROUP_SD_MM, FeatureMap
from gazeedge.appearance.look import Look
from gazeedge.appearance.misses import RADIUS95, tail_weight, watched_chance
from gazeedge.appearance.regression import Posterior, solve
from gazeedge.appearance.store import SampleStore
from gazeedge.records import Snapshot
from gazeedge.rig import Rig

FIRST_VARIANCES = np.square(list(GROUP_SD_MM.values()))
FIRST_NOISE_MM2, FIRST_NOISE_COUNT = 15.0**2, 2.0


@dataclass(frozen=True, slots=True)
class Fit:
    features: FeatureMap
    axes: list[Posterior]
    noise_mm2: float


class KernelRegression:
    def __init__(self, store: SampleStore, rig: Rig) -> None:
        self._store = store
        self._screen = rig.screen
        self._variances = np.tile(FIRST_VARIANCES, (2, 1))
        self._noise_mm2 = np.full(2, FIRST_NOISE_MM2)
        self._weights = np.zeros(len(store.trust))
        self._fit: Fit | None = None

    def arrays(self) -> Snapshot:
        return {"group_variances": self._variances, "noise_mm2": self._noise_mm2, "weights": self._weights}

    def absorb(self, slot: int, changed: np.ndarray) -> Iterator[None]:
        self._weights[slot] = self._store.trust[slot]
        yield

    def refit(self) -> Iterator[None]:
        store, slots = self._store, self._store.held()
        feature_map = FeatureMap(store, slots)
        ages = store.subspace.count - store.serials[slots]
        features = feature_map(store.coefficients[slots], store.poses[slots], store.cues[slots], ages)
        targets = store.gaze_mm[slots]
        yield
        label_mm2 = self._noise_mm2.mean() + (store.teacher_radius_mm[slots] / RADIUS95) ** 2
        weights = self._weights[slots] * self._noise_mm2.mean() / label_mm2
        rooted = features * np.sqrt(weights)[:, None]
        gram, moments = rooted.T @ rooted, (targets.T * weights) @ features
        yield
        axes, misses, spreads = [], [], []
        for axis, noise in enumerate(self._noise_mm2):
            posterior = solve(
                gram / noise, moments[axis] / noise, feature_map.groups, self._variances[axis], FIRST_VARIANCES
            )
            residuals, variance = targets[:, axis] - features @ posterior.weights, posterior.variance(features)
            left_out = 1 / np.maximum(1 - weights * variance / noise, 1e-3)
            misses.append(residuals * left_out)
            spreads.append(variance * left_out)
            self._variances[axis] = posterior.group_variances
            freedom = max(store.trust[slots].sum() - posterior.freedom, 0.0)
            self._noise_mm2[axis] = (weights @ residuals**2 + FIRST_NOISE_COUNT * FIRST_NOISE_MM2) / (
                freedom + FIRST_NOISE_COUNT
            )
            axes.append(posterior)
            if axis == 0:
                yield
        miss_mm2, variance_mm2 = np.square(misses).sum(axis=0), np.mean(spreads, axis=0) + label_mm2
        store.trust[slots] = watched_chance(miss_mm2, variance_mm2, self._screen)
        self._weights[slots] = store.trust[slots] * tail_weight(miss_mm2, variance_mm2)
        self._fit = Fit(feature_map, axes, float(self._noise_mm2.mean()))
        yield

    def guess(self, look: Look) -> Guess | None:
        fit = self._fit
        if fit is None:
            return None
        features = fit.features(
            fit.features.coefficients(look.patch)[None], look.pose[None], look.cues[None], np.zeros(1)
        )[0]
        x_mm, y_mm = (float(features @ axis.weights) for axis in fit.axes)
        variance_mm2 = fit.noise_mm2 + sum(float(axis.variance(features)) for axis in fit.axes) / 2
        return Guess((x_mm, y_mm), math.sqrt(variance_mm2), fit.noise_mm2 / variance_mm2)
