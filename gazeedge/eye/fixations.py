"""Causal fixation detection."""

import math
from collections.abc import Iterator
from operator import add

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.nystagmus import NystagmusDetector
from gazeedge.eye.smoothing import MAX_GAP_S, GazeSmoother
from gazeedge.rig import Point

MIN_FIXATION_S = 0.1  # anything shorter counts as part of a saccade (Chen & Ji, section VI)
# Guesses.
CONFIRMED_AFTER_S = 0.03
REACH_DEG, REACH_SD = 0.7, 3.5  # how far smoothed gaze may stray from its fixation's mean: the greater of the two


class Fixation:
    __slots__ = ("_frames", "_sums", "end_s", "number", "start_s")

    def __init__(self, start_s: float, look: CyclopeanAxis) -> None:
        self.start_s = self.end_s = start_s
        self.number: int | None = None  # given once it has lasted
        self._sums: tuple[float, ...] = look
        self._frames = 1

    @property
    def look(self) -> CyclopeanAxis:
        """The mean."""
        return CyclopeanAxis._make([total / self._frames for total in self._sums])

    def extend(self, t_s: float, look: CyclopeanAxis) -> float:
        """Gives the new look's share in the mean."""
        self.end_s, self._sums = t_s, tuple(map(add, self._sums, look))
        self._frames += 1
        return 1 / self._frames


class FixationDetector:
    """A fixation ends at a saccade, at a gap, or when gaze has strayed from it. In nystagmus it spans the beats."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.current: Fixation | None = None
        self.smoother = GazeSmoother()
        self.nystagmus = NystagmusDetector()
        self._mean_mm: Point = (0.0, 0.0)
        self._numbers = numbers

    def add(self, t_s: float, look: CyclopeanAxis, point_mm: Point, mm_per_deg: float, eyes: int) -> Point:
        """Takes a look and its gaze point, and gives the smoothed point. `current` is a new object when one ends."""
        fixation, smoother, mean_mm = self.current, self.smoother, self._mean_mm
        x_mm, y_mm = smoothed_mm = smoother.add(t_s, point_mm, mm_per_deg, eyes)
        if fixation and t_s - fixation.end_s <= MAX_GAP_S:
            moving = smoother.restarted or smoother.pursuit > 0.5
            self.nystagmus.add(t_s - fixation.end_s, smoothed_mm, mm_per_deg, moving, smoother.noise_deg)
            swing_deg = self.nystagmus.swing_deg
            reach_deg = max(REACH_DEG, REACH_SD * math.sqrt(smoother.variance_deg2)) + swing_deg
            if (swing_deg or not smoother.restarted) and math.dist(smoothed_mm, mean_mm) < reach_deg * mm_per_deg:
                share = fixation.extend(t_s, look)
                self._mean_mm = mean_mm[0] + share * (x_mm - mean_mm[0]), mean_mm[1] + share * (y_mm - mean_mm[1])
                if fixation.number is None and t_s - fixation.start_s >= CONFIRMED_AFTER_S:
                    fixation.number = next(self._numbers)
                return smoothed_mm
        self.current, self._mean_mm = Fixation(t_s, look), smoothed_mm
        return smoothed_mm
