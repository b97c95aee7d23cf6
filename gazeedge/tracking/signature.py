"""Telling whether the eyes in view are a profile's, by how the two sit. No face is recognised."""

import math

import numpy as np

from gazeedge.eye.binocular import BinocularGeometry
from gazeedge.records import Snapshot
from gazeedge.snapshots import checked

TOLERANCE = np.array(BinocularGeometry(split_alpha_deg=1.0, split_beta_deg=1.0, interocular_mm=3.5))
SPREAD_SD = 3.5  # the tolerance widens with a person's own variation
WINDOW_S = 0.7
MIN_WINDOW_FRAMES, MAX_WINDOW_FRAMES = 8, 256
RECENT_WINDOWS = 120
MEMORY_WINDOWS = 5000


class GeometryWindow:
    """The median geometry over each short stretch of frames."""

    def __init__(self) -> None:
        self._pairings: list[BinocularGeometry] = []
        self._start_s = 0.0

    def add(self, t_s: float, geometry: BinocularGeometry) -> np.ndarray | None:
        if not self._pairings:
            self._start_s = t_s
        self._pairings.append(geometry)
        count = len(self._pairings)
        if count < MAX_WINDOW_FRAMES and (count < MIN_WINDOW_FRAMES or t_s - self._start_s < WINDOW_S):
            return None
        geometrys, self._pairings = self._pairings, []
        return np.median(geometrys, axis=0)


class Signature:
    """Sums of windows (rows: count, values, squares). Recent ones are held apart in case they prove another's."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._settled = np.zeros((3, 3)) if snapshot is None else checked(snapshot, "sums", (3, 3)).astype(float)
        self._recent = np.zeros((3, 3))

    @property
    def windows(self) -> float:
        return float(self._settled[0, 0] + self._recent[0, 0])

    @property
    def mean(self) -> np.ndarray:
        return (self._settled[1] + self._recent[1]) / self.windows

    def add(self, geometry: np.ndarray) -> None:
        self._recent += (np.ones(3), geometry, geometry**2)
        if self._recent[0, 0] >= RECENT_WINDOWS:
            self.settle()

    def settle(self) -> None:
        self._settled += self._recent
        self._settled *= MEMORY_WINDOWS / max(MEMORY_WINDOWS, self._settled[0, 0])
        self._recent[:] = 0

    def misfit(self, geometry: np.ndarray) -> float:
        """Above one, these are other eyes."""
        if not self.windows:
            return 0.0
        variance = np.maximum((self._settled[2] + self._recent[2]) / self.windows - self.mean**2, 0)
        return math.sqrt(np.sum((geometry - self.mean) ** 2 / (TOLERANCE**2 + SPREAD_SD**2 * variance)))

    def split_off_recent(self) -> "Signature":
        other = Signature({"sums": self._recent})
        self._recent[:] = 0
        return other

    def absorb(self, other: "Signature") -> None:
        self._recent += other._settled + other._recent

    def snapshot(self) -> Snapshot:
        return {"sums": self._settled + self._recent}
