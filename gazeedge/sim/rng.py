"""Random numbers that depend only on a seed, a purpose and a place in time, never on what was drawn before."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, zlib.crc32(purpose.encode()), index % 2**64])


def uniform_at(seed: int, times_s: np.ndarray, count: int) -> np.ndarray:
    """`count` numbers strictly between 0 and 1 for each time, by the SplitMix64 hash of its microsecond."""
    ticks = np.rint(times_s * 1e6).astype(np.int64).view(np.uint64)
    lanes = generator(seed, "lanes").integers(2**63, size=count, dtype=np.uint64)
    bits = ticks[:, None] * np.uint64(0x9E3779B97F4A7C15) + lanes
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


class Wander:
    """Smooth, bounded signals of unit variance that never repeat: sums of sines with unrelated periods."""

    def __init__(self, rng: np.random.Generator, signals: int, periods_s: tuple[float, ...]) -> None:
        shape = (signals, len(periods_s))
        self._radians_per_s = 2 * np.pi / (np.array(periods_s) * rng.uniform(0.75, 1.3, shape))
        self._phases = rng.uniform(0, 2 * np.pi, shape)
        sizes = np.sqrt(periods_s)  # slow movements are the large ones
        self._sizes = sizes / np.sqrt(sizes @ sizes / 2)

    def at(self, times_s: np.ndarray) -> np.ndarray:
        return (np.sin(times_s[:, None, None] * self._radians_per_s + self._phases) * self._sizes).sum(axis=-1)
