"""Clicks and targets audit the radius: errors beyond it and their usual scatter show a doubt that nothing else has."""

import numpy as np

from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Snapshot
from gazeedge.rig import Point
from gazeedge.snapshots import checked
from gazeedge.tracking.moments import likelihoods

# Guesses.
EXTRA_SD_DEG, CHANCE = np.array([(0.0, 0.3, 0.55, 0.9, 1.5, 2.5), (0.8, 0.13, 0.045, 0.017, 0.006, 0.002)])
CHANGE_CHANCE = 0.02  # at each click, that the extra error is no longer what it was
DOUBT_KEPT_BY_POINT, DOUBT_KEPT_BY_FIXATION = 0.8, 0.985


class RadiusAudit:
    """`sd_deg` is the unexplained error along one axis, from a posterior over a few sizes of it."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._chances, self._doubt_deg = CHANCE.copy(), 0.0
        if snapshot is not None:
            self._chances = checked(snapshot, "chances", CHANCE.shape).clip(1e-12, 1)
            self._doubt_deg = float(checked(snapshot, "doubt_deg", ()))
        self._summarise()

    def doubt(self, sd_deg: float) -> None:
        """Gaze may have moved by this much. The doubt fades as evidence comes."""
        self._doubt_deg = max(self._doubt_deg, sd_deg)
        self._summarise()

    def check(self, lesson: Lesson, believed_deg: Point, sd_deg: float) -> None:
        """Take a lesson before it has taught, with the correction believed for its look and the SD claimed for that."""
        if lesson.kind in ("clicks", "targets"):
            fits = likelihoods(lesson.log_likelihood, np.array([believed_deg]), np.hypot(sd_deg, EXTRA_SD_DEG))
            chances = self._chances * fits**lesson.weight
            self._chances = (1 - CHANGE_CHANCE) * chances / chances.sum() + CHANGE_CHANCE * CHANCE
            self._doubt_deg *= DOUBT_KEPT_BY_POINT**lesson.weight
            self._summarise()
        elif self._doubt_deg:
            self._doubt_deg *= DOUBT_KEPT_BY_FIXATION * (self._doubt_deg > 0.02)
            self._summarise()

    def snapshot(self) -> Snapshot:
        return {"chances": self._chances.copy(), "doubt_deg": np.array(self._doubt_deg)}

    def _summarise(self) -> None:
        # The prior's own mean is left out, because the other parts of the radius were set to hold without it.
        self.sd_deg = max(0.0, float((self._chances - CHANCE) @ EXTRA_SD_DEG**2)) ** 0.5
        self.variance_deg2 = self.sd_deg**2 + self._doubt_deg**2
