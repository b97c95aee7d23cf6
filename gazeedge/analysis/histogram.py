"""Medians and means of any number of values, in bounded memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

BINS_PER_DOUBLING = 100
SMALLEST = 1e-6


@dataclass
class LogHistogram:
    """Counts values of zero or more in bins 0.7% wide. A quantile is the mean of the values in its bin."""

    counts: dict[int, int] = field(default_factory=dict)
    sums: dict[int, float] = field(default_factory=dict)

    def add(self, value: float | None) -> None:
        """None, for a value that could not be measured, is passed over."""
        if value is not None and math.isfinite(value):
            self._add_bins([_bin(value)], [1], [value])

    def add_all(self, values: np.ndarray) -> None:
        """NaN is passed over."""
        values = values[np.isfinite(values)]
        keys, which = np.unique(np.rint(np.log2(np.maximum(values, SMALLEST)) * BINS_PER_DOUBLING), return_inverse=True)
        self._add_bins(keys.astype(int).tolist(), np.bincount(which).tolist(), np.bincount(which, values).tolist())

    def merge(self, other: "LogHistogram") -> None:
        self._add_bins(other.counts, other.counts.values(), map(other.sums.__getitem__, other.counts))

    def _add_bins(self, keys: Iterable[int], counts: Iterable[int], sums: Iterable[float]) -> None:
        for key, count, total in zip(keys, counts, sums, strict=True):
            self.counts[key] = self.counts.get(key, 0) + count
            self.sums[key] = self.sums.get(key, 0.0) + total

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    @property
    def mean(self) -> float | None:
        return sum(self.sums.values()) / self.count if self.counts else None

    @property
    def median(self) -> float | None:
        lower, upper = self._ranked((self.count + 1) // 2), self._ranked(self.count // 2 + 1)
        return None if lower is None or upper is None else (lower + upper) / 2

    def quantile(self, share: float) -> float | None:
        return self._ranked(share * self.count)

    def mean_near_median(self) -> float | None:
        """The mean of the values within half of the middle one."""
        if (middle := self.quantile(0.5)) is None:
            return None
        near = [key for key in self.counts if _bin(middle / 2) <= key <= _bin(middle * 1.5)]
        return sum(self.sums[key] for key in near) / sum(self.counts[key] for key in near)

    def bins(self) -> list[tuple[float, int]]:
        """Each bin's mean and count, from the smallest up."""
        return [(self.sums[key] / count, count) for key, count in sorted(self.counts.items())]

    def _ranked(self, rank: float) -> float | None:
        for mean, count in self.bins():
            rank -= count
            if rank <= 0:
                return mean
        return None


def _bin(value: float) -> int:
    return round(math.log2(max(value, SMALLEST)) * BINS_PER_DOUBLING)
