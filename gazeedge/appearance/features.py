"""The kernel, as a finite set of features of a look."""


import numpy as np

from gazeedge.appearance.store import SampleStore

CENTRES = 48
AGES = np.array([4, 16, 64, 256])  # labels
POSE_SCALE = np.array([50.0, 50.0, 50.0, 0.05, 0.05, 0.05])
POSE_COLUMNS = [0, 1, 2, 4, 5, 6]
# The groups of features, and a first guess of the standard deviation of each one's weights, in millimetres.
GROUP_SD_MM = {
    "offset": 300.0,
    "patch": 30.0,
    "curve": 20.0,
    "position": 5.0,
    "turn": 20.0,
    "cluster": 3.0,
    "drift": 2.0,
}


class FeatureMap:
    """Fixed at one refit, so it stays valid while the store's subspace turns."""

    def __init__(self, store: SampleStore, slots: np.ndarray) -> None:
        self._mean, self._basis = store.subspace.mean.copy(), store.subspace.basis.copy()
        self._spread = np.sqrt(store.subspace.variances.sum() + 1e-4)
        self._mean_pose = store.poses[slots].mean(axis=0)
        by_age = slots[np.argsort(-store.serials[slots])]
        self._centres = store.coefficients[by_age[:: -(-len(slots) // CENTRES)]] / self._spread
        self._whiten = np.linalg.inv(
            np.linalg.cholesky(self._bumps(self._centres) + 1e-3 * np.eye(len(self._centres)))
        ).T
        clusters = store.clusters.in_use()
        self._cluster_means, self._cluster_variances = (
            store.clusters.means[clusters],
            store.clusters.variances[clusters],
        )
        sizes = [1, len(self._basis), len(self._centres), 3, 3, len(clusters), len(AGES)]
        self.groups = np.repeat(np.arange(len(sizes)), sizes)

    def coefficients(self, patch: np.ndarray) -> np.ndarray:
        return self._basis @ (patch - self._mean)

    def __call__(self, coefficients: np.ndarray, poses: np.ndarray, cues: np.ndarray, ages: np.ndarray) -> np.ndarray:
        scaled = coefficients / self._spread
        nearness = np.exp(-((poses[:, None] - self._cluster_means) ** 2 / self._cluster_variances).sum(axis=2) / 8)
        return np.hstack(
            [
                np.ones((len(poses), 1)),
                scaled,
                self._bumps(scaled) @ self._whiten,
                (poses - self._mean_pose)[:, POSE_COLUMNS] / POSE_SCALE,
                nearness,
                ages[:, None] < AGES,
            ]
        )

    def _bumps(self, scaled: np.ndarray) -> np.ndarray:
        squares = (scaled**2).sum(axis=1)[:, None] + (self._centres**2).sum(axis=1) - 2 * scaled @ self._centres.T
        return np.exp(-squares / 4)
