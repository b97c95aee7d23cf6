"""Causal fixation detection, and smoothing that starts afresh at every saccade."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.screen import mm_per_deg
from gazeedge.rig import Point

MIN_FIXATION_S = 0.1  # anything shorter counts as part of a saccade (Chen & Ji, section VI)
CONFIRMED_AFTER_S = 0.03
MAX_GAP_S = 0.25
SMOOTHING_S = 0.2
GATE_SD = 3.3
MIN_GATE_DEG = 0.4
NOISE_RANGE_DEG = (0.04, 0.7)


@dataclass(slots=True)
class Fixation:
    start_s: float
    end_s: float
    look: CyclopeanAxis  # the mean
    eye_frames: int
    number: int | None = None  # given once it has lasted


def _towards(mean: CyclopeanAxis, look: CyclopeanAxis, share: float) -> CyclopeanAxis:
    return CyclopeanAxis(*[old + share * (new - old) for old, new in zip(mean, look, strict=True)])


class FixationDetector:
    """Works on the screen, not on angles: while the head moves, the eyes turn to stay on their target."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.current: Fixation | None = None
        self.noise_deg = 0.3  # one eye's, in one frame, along one axis
        self._smoothed: CyclopeanAxis | None = None
        self._smoothed_eye_frames = 0.0
        self._last_point_mm: Point = (0.0, 0.0)
        self._numbers = numbers

    @property
    def smoothed_noise_deg(self) -> float:
        return self.noise_deg / math.sqrt(self._smoothed_eye_frames)

    def add(self, t_s: float, look: CyclopeanAxis, eyes: int) -> CyclopeanAxis:
        """Gives the smoothed look. `current` becomes a new object when a fixation ends."""
        point_mm, fixation, smoothed = look.point_mm(), self.current, self._smoothed
        scale = mm_per_deg(look.eye_mm, point_mm)
        step_deg, self._last_point_mm = math.dist(point_mm, self._last_point_mm) / scale, point_mm
        if fixation and smoothed and t_s - fixation.end_s <= MAX_GAP_S:
            self._learn_noise(step_deg, eyes)
            expected_deg = self.noise_deg * math.sqrt(1 / eyes + 1 / self._smoothed_eye_frames)
            if math.dist(point_mm, smoothed.point_mm()) / scale < max(MIN_GATE_DEG, GATE_SD * expected_deg):
                self._smoothed_eye_frames *= math.exp((fixation.end_s - t_s) / SMOOTHING_S)
                self._smoothed_eye_frames += eyes
                self._smoothed = _towards(smoothed, look, eyes / self._smoothed_eye_frames)
                self._extend(fixation, t_s, look, eyes)
                return self._smoothed
        self.current, self._smoothed, self._smoothed_eye_frames = Fixation(t_s, t_s, look, eyes), look, eyes
        return look

    def _extend(self, fixation: Fixation, t_s: float, look: CyclopeanAxis, eyes: int) -> None:
        fixation.end_s = t_s
        fixation.eye_frames += eyes
        fixation.look = _towards(fixation.look, look, eyes / fixation.eye_frames)
        if fixation.number is None and t_s - fixation.start_s >= CONFIRMED_AFTER_S:
            fixation.number = next(self._numbers)

    def _learn_noise(self, step_deg: float, eyes: int) -> None:
        """Seek the 40th percentile of the steps between frames, which saccades hardly move."""
        expected_deg = 1.1 * self.noise_deg * math.sqrt(2 / eyes)
        noise_deg = self.noise_deg * (1.008 if step_deg > expected_deg else 0.988)
        self.noise_deg = min(max(noise_deg, NOISE_RANGE_DEG[0]), NOISE_RANGE_DEG[1])
