"""Medians and means of any number of values, in bounded memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

BINS_PER_DOUBLING = 100
SMALLEST = 1e-6


class LogHistogram:
    """Counts values of zero or more in bins 0.7% wide. A quantile is the mean of the values in its bin."""

    def __init__(self, values: Iterable[float | None] = ()) -> None:
        self._counts: Counter[int] = Counter()
        self._sums: defaultdict[int, float] = defaultdict(float)
        for value in values:
            self.add(value)

    def add(self, value: float | None) -> None:
        """None, for a value that could not be measured, is passed over."""
        if value is not None and math.isfinite(value):
            key = _bin(value)
            self._counts[key] += 1
            self._sums[key] += value

    def merge(self, other: "LogHistogram") -> None:
        self._counts += other._counts
        for key, total in other._sums.items():
            self._sums[key] += total

    @property
    def count(self) -> int:
        return self._counts.total()

    @property
    def mean(self) -> float | None:
        return sum(self._sums.values()) / self.count if self._counts else None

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
        near = [key for key in self._counts if _bin(middle / 2) <= key <= _bin(middle * 1.5)]
        return sum(self._sums[key] for key in near) / sum(self._counts[key] for key in near)

    def bins(self) -> list[tuple[float, int]]:
        """Each bin's mean and count, from the smallest up."""
        return [(self._sums[key] / count, count) for key, count in sorted(self._counts.items())]

    def _ranked(self, rank: float) -> float | None:
        for mean, count in self.bins():
            rank -= count
            if rank <= 0:
                return mean
        return None


def _bin(value: float) -> int:
    return round(math.log2(max(value, SMALLEST)) * BINS_PER_DOUBLING)
