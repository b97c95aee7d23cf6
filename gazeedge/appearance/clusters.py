"""Gaussian clusters of head poses (Sugano et al., eq. 2 and Algorithm 1), up to a fixed number."""

import math

import numpy as np

from gazeedge.appearance.pose import POSE_SIZE, head_pose
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.records import ClusterView, Snapshot

# A cluster of one sample has no variance. It starts with this one, which also stays as a floor: about 2 cm and 3.5°.
SEED_VARIANCE = np.array([20.0, 20.0, 30.0, 0.03, 0.03, 0.03, 0.03]) ** 2


class PoseClusters:
    """Which stored samples belong to which cluster. A cluster with no members is a free place."""

    def __init__(self, settings: AppearanceSettings, poses: np.ndarray) -> None:
        """`poses` is the store's own array, one row for each of its slots."""
        places = settings.max_clusters if settings.clusters else 1
        self._settings = settings
        self._poses = poses
        self.members = np.zeros((places, len(poses)), bool)
        self.means = np.zeros((places, POSE_SIZE))
        self.variances = np.tile(SEED_VARIANCE, (places, 1))

    def arrays(self) -> Snapshot:
        return {"members": self.members}

    def in_use(self) -> np.ndarray:
        return np.flatnonzero(self.members.any(axis=1))

    def views(self) -> tuple[ClusterView, ...]:
        return tuple(ClusterView(head_pose(self.means[k]), int(self.members[k].sum())) for k in self.in_use())

    def weights(self, pose: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        """Eq. 2 for each of `clusters`, scaled to sum to one."""
        logs = self._log_nearness(pose)[clusters] - 0.5 * np.log(self.variances[clusters]).sum(axis=1)
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def add(self, slot: int) -> np.ndarray:
        """Puts a stored sample in every cluster near its pose, or else in a new one. Returns the changed clusters."""
        used = self.members.any(axis=1)
        near = used & (self._log_nearness(self._poses[slot]) > math.log(self._settings.tau_g))
        changed = joined = np.flatnonzero(near) if self._settings.clusters else np.array([0])
        if not len(joined):
            changed = self._merge_nearest() if used.all() else np.flatnonzero(~used)[:1]
            joined = changed[-1:]
        self.members[joined, slot] = True
        self.refresh(changed)
        return changed

    def remove(self, slot: int) -> np.ndarray:
        """Takes a sample out of every cluster. Returns the changed clusters."""
        changed = np.flatnonzero(self.members[:, slot])
        self.members[:, slot] = False
        self.refresh(changed)
        return changed

    def refresh(self, clusters: np.ndarray) -> None:
        """Fits the Gaussians of `clusters` to their members."""
        if not len(clusters):
            return
        members = self.members[clusters].astype(float)
        shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
        means = shares @ self._poses
        self.means[clusters] = means
        self.variances[clusters] = np.maximum(shares @ self._poses**2 - means**2, SEED_VARIANCE)

    def _log_nearness(self, pose: np.ndarray) -> np.ndarray:
        """The log of each Gaussian over its peak. Unlike eq. 2 itself, a threshold on this has no units."""
        return -((pose - self.means) ** 2 / self.variances).sum(axis=1) / (2 * self._settings.kappa_g)

    def _merge_nearest(self) -> np.ndarray:
        """Joins the two clusters that overlap most. Returns the joint one, then the freed place."""
        spreads = self.variances[:, None] + self.variances
        widths = (spreads + (self.means[:, None] - self.means) ** 2 / 2) / SEED_VARIANCE
        cost = np.log(widths).sum(axis=2)  # the joint cluster's volume, so that no cluster swallows the rest
        np.fill_diagonal(cost, np.inf)
        kept, freed = np.unravel_index(cost.argmin(), cost.shape)
        self.members[kept] |= self.members[freed]
        self.members[freed] = False
        return np.array([kept, freed])
