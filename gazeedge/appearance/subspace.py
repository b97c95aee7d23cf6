"""Incremental PCA of eye patches (Skočaj and Leonardis 2003), at a fixed rank."""

import math

import numpy as np

from gazeedge.records import Snapshot

MEMORY = 2000  # patches, a guess; older ones fade, so that the subspace follows changes of light


class Subspace:
    """Rows of `basis` are orthonormal, strongest first. Those not yet needed are zero."""

    def __init__(self, size: int, rank: int) -> None:
        self.mean = np.zeros(size, np.float32)
        self.basis = np.zeros((rank, size), np.float32)
        self.variances = np.zeros(rank)
        self.count = np.zeros((), np.int64)

    def arrays(self) -> Snapshot:
        return {"mean": self.mean, "basis": self.basis, "variances": self.variances, "count": self.count}

    def project(self, patch: np.ndarray) -> tuple[np.ndarray, float]:
        """A patch's coefficients, and its squared reconstruction error (eq. 1)."""
        centred = patch - self.mean
        coefficients = self.basis @ centred
        return coefficients, max(0.0, float(centred @ centred - coefficients @ coefficients))

    def update(self, patch: np.ndarray, stored: np.ndarray) -> np.ndarray:
        """Takes in a patch and returns its coefficients. Rewrites the rows of `stored` to mean the same patches."""
        self.count += 1
        rate = 1 / min(int(self.count), MEMORY)
        centred = patch - self.mean
        self.mean += np.float32(rate) * centred
        if self.count == 1:
            return np.zeros(len(self.basis), np.float32)

        extended = np.concatenate([self.basis, self._new_direction(centred)[None]])
        position = (extended @ centred).astype(float)
        covariance = (1 - rate) * (np.diag(np.append(self.variances, 0.0)) + rate * np.outer(position, position))
        variances, vectors = np.linalg.eigh(covariance)
        variances, vectors = variances[:0:-1], vectors[:, :0:-1]  # strongest first, without the weakest
        used = variances > 1e-10
        rotation = (vectors * used).astype(np.float32)

        self.variances[:] = variances * used
        self.basis[:] = rotation.T @ extended
        if self.count % 256 == 0:  # one Newton step undoes the rounding that rotations pile up
            self.basis[:] = 1.5 * self.basis - 0.5 * (self.basis @ self.basis.T) @ self.basis
        shift = (rate * position @ rotation).astype(np.float32)
        stored[:] = stored @ rotation[:-1] - shift
        return (position @ rotation - shift).astype(np.float32)

    def _new_direction(self, centred: np.ndarray) -> np.ndarray:
        """The unit vector along what the basis misses, or zeros."""
        residual = centred
        for _ in range(2):  # the second pass removes the first one's rounding
            residual = residual - (self.basis @ residual) @ self.basis
        length = math.sqrt(residual @ residual)
        return residual / length if length > 1e-4 else np.zeros_like(residual)
