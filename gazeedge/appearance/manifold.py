"""The estimator of Sugano et al.: interpolation on a triangulated manifold in each pose cluster (§3.1 and §3.2)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import Delaunay

from gazeedge.appearance.estimator import Prediction
from gazeedge.appearance.observation import Observation
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import SampleStore
from gazeedge.records import Snapshot
from gazeedge.rig import Screen

MIN_VERTICES = 4  # the fewest that Qhull will joggle
JITTER_MM = 0.01
NEGLIGIBLE_WEIGHT = 1e-3
RIDGE = 1e-3  # of the neighbours' mean squared distance; eq. 3 alone is singular when patches repeat
TYPICAL_SD_MM = 20.0  # at full reliability; the radius is calibrated from there


def linearity(sample: int, coefficients: np.ndarray, gaze_mm: np.ndarray, r1_mm: float) -> float:
    """The correlation of image distance with gaze distance, from one sample to those within `r1_mm`."""
    gaze_distances = np.linalg.norm(gaze_mm - gaze_mm[sample], axis=1)
    near = gaze_distances < r1_mm
    near[sample] = False
    if near.sum() < 3:
        return 0.0
    image_distances = np.linalg.norm(coefficients[near] - coefficients[sample], axis=1)
    image, gaze = (distances - distances.mean() for distances in (image_distances, gaze_distances[near]))
    return float(image @ gaze / (math.sqrt((image @ image) * (gaze @ gaze)) + 1e-12))


def interpolation_weights(query: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The weights, summing to one, with which the neighbours best rebuild the query (eq. 3 and 4)."""
    offsets = (neighbours - query).astype(float)
    gram = offsets @ offsets.T
    ridge = RIDGE * gram.trace() / len(gram) + 1e-12
    weights = np.linalg.solve(gram + ridge * np.eye(len(gram)), np.ones(len(gram)))
    return weights / weights.sum()


def reliability(query: np.ndarray, neighbours: np.ndarray, kappa_r: float) -> float:
    """Eq. 6."""
    squares = (query - neighbours.mean(axis=0)) ** 2 / (neighbours.var(axis=0) + 1e-9)
    return math.exp(-float(squares.sum()) / (2 * kappa_r))


@dataclass(frozen=True, slots=True)
class Triangulation:
    """The Delaunay triangulation of one cluster's gaze points."""

    slots: np.ndarray
    triangles: np.ndarray  # (T, 3), indices into `slots`

    @classmethod
    def over(cls, slots: np.ndarray, gaze_mm: np.ndarray) -> "Triangulation":
        """A tiny, repeatable jitter gives collinear and repeated points a triangulation too."""
        jitter_mm = np.random.default_rng(0).normal(0, JITTER_MM, (len(slots), 2))
        return cls(slots, Delaunay(gaze_mm[slots] + jitter_mm, qhull_options="QJ Qbb").simplices)

    def neighbours(self, query: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The slots of the triangle nearest in appearance, and of the points adjacent to it."""
        distances = np.linalg.norm(coefficients[self.slots] - query, axis=1)
        corners = np.zeros(len(self.slots), bool)
        corners[self.triangles[distances[self.triangles].sum(axis=1).argmin()]] = True
        return self.slots[np.unique(self.triangles[corners[self.triangles].any(axis=1)])]


class ManifoldInterpolation:
    """Returns a `Prediction` for an observation, by interpolating between the stored samples that are most like it."""

    def __init__(self, store: SampleStore, screen: Screen, settings: AppearanceSettings) -> None:
        diagonal_mm = math.hypot(*screen.size_mm)
        self._store = store
        self._r1_mm, self._r2_mm = settings.r1 * diagonal_mm, settings.r2 * diagonal_mm
        self._kappa_r = settings.kappa_r
        self._meshes: dict[int, Triangulation] = {}

    def arrays(self) -> Snapshot:
        return {}

    def absorb(self, slot: int, changed: np.ndarray) -> Iterator[None]:
        """Applies the linearity rule to a new sample, and triangulates again, one cluster at a step."""
        for cluster in changed.tolist():
            if cluster in self._meshes and slot in self._meshes[cluster].slots:  # that was its earlier sample
                del self._meshes[cluster]
        for cluster in changed.tolist():
            if self._store.clusters.members[cluster, slot]:
                self._keep_most_linear(cluster, slot)
            self._triangulate(cluster)
            yield

    def refit(self) -> Iterator[None]:
        for cluster in self._store.clusters.in_use().tolist():
            if cluster not in self._meshes:
                self._triangulate(cluster)
                yield

    def predict(self, observation: Observation) -> Prediction | None:
        """The clusters' interpolations, weighted by confidence (eq. 5, 7 and 8)."""
        if not self._meshes:
            return None
        store, clusters = self._store, np.array(sorted(self._meshes))
        query, _ = store.subspace.project(observation.patch)
        gaze_mm, confidence = np.zeros(2), 0.0
        for cluster, weight in zip(clusters.tolist(), store.clusters.weights(observation.pose, clusters), strict=True):
            if weight > NEGLIGIBLE_WEIGHT:
                slots = self._meshes[cluster].neighbours(query, store.coefficients)
                neighbours = store.coefficients[slots]
                share = weight * max(reliability(query, neighbours, self._kappa_r), 1e-12)
                gaze_mm += share * interpolation_weights(query, neighbours) @ store.gaze_mm[slots]
                confidence += share
        x_mm, y_mm = (gaze_mm / confidence).tolist()
        return Prediction((x_mm, y_mm), TYPICAL_SD_MM * math.sqrt(1 - math.log(confidence)), confidence)

    def _keep_most_linear(self, cluster: int, slot: int) -> None:
        store = self._store
        slots = np.flatnonzero(store.clusters.members[cluster])
        coefficients, gaze_mm = store.coefficients[slots], store.gaze_mm[slots]
        rivals = np.flatnonzero(np.linalg.norm(gaze_mm - store.gaze_mm[slot], axis=1) < self._r2_mm)
        if len(rivals) > 1:
            best = max(rivals.tolist(), key=lambda rival: linearity(rival, coefficients, gaze_mm, self._r1_mm))
            store.clusters.members[cluster, slots[rivals[rivals != best]]] = False
            store.clusters.refresh(np.array([cluster]))

    def _triangulate(self, cluster: int) -> None:
        slots = np.flatnonzero(self._store.clusters.members[cluster])
        if len(slots) >= MIN_VERTICES:
            self._meshes[cluster] = Triangulation.over(slots, self._store.gaze_mm)
        else:
            self._meshes.pop(cluster, None)
