"""Scoring each click before it teaches: a study's accuracy figure with no validation screen."""

import statistics
from collections import deque

from gazeedge.eye.timing import CLICK_LAG_S
from gazeedge.records import Click, ClickCheck, Estimate, Sample
from gazeedge.rig import Screen, Vector

HISTORY = 1200  # samples: ten seconds at 120 Hz
RUNNING_CLICKS = 50  # a guess
UNCOLLECTED_CHECKS = 256


class SelfCheck:
    """Compares a click with the gaze a fixed time before it. Choosing the nearest gaze would flatter the tracker."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        # Time, gaze, the eyes' place and the visitor flag. Whole samples are slow to free once they are old.
        self._samples: deque[tuple[float, Estimate, Vector, bool]] = deque(maxlen=HISTORY)
        self._errors_deg: deque[float] = deque(maxlen=RUNNING_CLICKS)
        self._checks: deque[ClickCheck] = deque(maxlen=UNCOLLECTED_CHECKS)

    @property
    def error_deg(self) -> float | None:
        """The median, because some clicks are not looked at. Visitors' clicks are left out."""
        return statistics.median(self._errors_deg) if self._errors_deg else None

    def remember(self, sample: Sample) -> None:
        if sample.gaze and sample.eye_mm:
            self._samples.append((sample.features.t_s, sample.gaze, sample.eye_mm, sample.visitor))

    def skip(self, click: Click, visitor: bool) -> None:
        """The click may be someone else's."""
        self._checks.append(ClickCheck(click, None, visitor))

    def score(self, click: Click, visitor: bool) -> None:
        looked_s, sample, apart_s = click.t_s - CLICK_LAG_S, None, CLICK_LAG_S
        for earlier in reversed(self._samples):
            if earlier[0] < looked_s - apart_s:
                break
            if abs(earlier[0] - looked_s) <= apart_s:
                sample, apart_s = earlier, abs(earlier[0] - looked_s)
        error_deg = None
        if sample:
            _, gaze, eye_mm, visitor = sample
            error_deg = self._screen.angle_deg(eye_mm, (gaze.x_px, gaze.y_px), (click.x_px, click.y_px))
            if not visitor:
                self._errors_deg.append(error_deg)
        self._checks.append(ClickCheck(click, error_deg, visitor))

    def take(self) -> list[ClickCheck]:
        checks = list(self._checks)
        self._checks.clear()
        return checks
