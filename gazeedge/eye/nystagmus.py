"""Noticing eyes that beat to and fro instead of resting."""

import math

from gazeedge.rig import Point

# Guesses. Nystagmus beats 2 to 8 times a second; pursuit moves as steadily, but seldom turns back.
MEMORY_S = 4.0
MOVING_SHARE = 0.65  # of the time
TURNS_PER_S = 2.5
LEAST_SWING_DEG = 0.5


class _Swings:
    """The turning points of gaze along one axis."""

    def __init__(self) -> None:
        self.turns_per_s = 0.0
        self.swing_deg = 2.0  # the median, from one turn to the next
        self._turn_mm = self._furthest_mm = 0.0
        self._sign = 1.0

    def add(self, position_mm: float, mm_per_deg: float, least_deg: float, share: float) -> None:
        self.turns_per_s *= 1 - share
        back_mm = self._sign * (self._furthest_mm - position_mm)
        if back_mm < 0:
            self._furthest_mm = position_mm
        elif back_mm > least_deg * mm_per_deg:
            self.turns_per_s += 1 / MEMORY_S
            self.swing_deg *= 1.06 if abs(self._furthest_mm - self._turn_mm) > self.swing_deg * mm_per_deg else 1 / 1.06
            self._turn_mm, self._furthest_mm, self._sign = self._furthest_mm, position_mm, -self._sign


class NystagmusDetector:
    def __init__(self) -> None:
        self.swing_deg = 0.0  # from end to end of a beat; zero if there is no nystagmus
        self._moving_share = 0.0
        self._axes = (_Swings(), _Swings())

    def add(self, step_s: float, point_mm: Point, mm_per_deg: float, moving: bool, noise_deg: float) -> None:
        share = 1 - math.exp(-min(step_s, 0.1) / MEMORY_S)
        self._moving_share += share * (moving - self._moving_share)
        ease = 0.8 if self.swing_deg else 1.0  # so that the answer does not flicker
        self.swing_deg = 0.0
        if self._moving_share > 0.7 * MOVING_SHARE:
            for swings, position_mm in zip(self._axes, point_mm, strict=True):
                swings.add(position_mm, mm_per_deg, max(LEAST_SWING_DEG, 4 * noise_deg), share)
            beating = max(self._axes, key=lambda swings: swings.turns_per_s)
            if self._moving_share > ease * MOVING_SHARE and beating.turns_per_s > ease * TURNS_PER_S:
                self.swing_deg = beating.swing_deg
