"""Which picture or page of text fills the screen when. Slides are numbered from 0 at time 0."""

import math

import numpy as np

from gazeedge.sim import pictures, text
from gazeedge.sim.settings import Settings

# How many pictures, and then how many pages, make one round of each content that has slides.
ROUNDS = {"mixed": (13, 1), "pictures": (1, 0), "reading": (0, 1)}


class Slides:
    def __init__(self, settings: Settings) -> None:
        self._seed = settings.seed
        self._pictures, pages = ROUNDS[settings.content]
        self._ends_s = np.cumsum([settings.picture_s] * self._pictures + [settings.page_s] * pages)

    def shown(self, times_s: np.ndarray) -> np.ndarray:
        rounds = np.floor(times_s / self._ends_s[-1])
        within = np.searchsorted(self._ends_s[:-1], times_s - rounds * self._ends_s[-1], side="right")
        return rounds.astype(int) * len(self._ends_s) + within

    def start_s(self, index: int) -> float:
        rounds, within = divmod(index, len(self._ends_s))
        return float(rounds * self._ends_s[-1] + (self._ends_s[within - 1] if within else 0.0))

    def changes(self, from_s: float, to_s: float) -> list[tuple[float, int]]:
        first, last = self.shown(np.array([from_s, math.nextafter(to_s, -math.inf)])).tolist()
        return [(max(from_s, self.start_s(index)), index) for index in range(first, last + 1)]

    def is_text(self, index: int) -> bool:
        return index % len(self._ends_s) >= self._pictures

    def paint(self, index: int, size_px: tuple[int, int]) -> np.ndarray:
        return (text.paint if self.is_text(index) else pictures.paint)(self._seed, index, size_px)
