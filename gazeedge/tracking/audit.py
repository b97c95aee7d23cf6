"""Clicks and targets audit the radius: errors beyond it and their usual scatter show a doubt that nothing else has."""

import numpy as np

from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Snapshot
from gazeedge.rig import Point
from gazeedge.snapshots import checked
from gazeedge.tracking.moments import likelihoods

# Guesses.
EXTRA_SD_DEG, EXTRA_CHANCE = np.array([(0.0, 0.3, 0.55, 0.9, 1.5, 2.5), (0.55, 0.17, 0.11, 0.09, 0.06, 0.02)])
STYLE_CHANCE = np.array([0.5, 0.3, 0.2])  # of each of `kappa.likelihoods.CLICK_STYLES`
CHANGE_CHANCE = 0.01  # at each click, that the style or the extra error is no longer what it was
COUNTED_CHANCE = 0.2  # the radius takes in the largest error that has become this likely
DOUBT_KEPT_BY_POINT, DOUBT_KEPT_BY_FIXATION = 0.8, 0.985

_PRIOR = np.outer(STYLE_CHANCE, EXTRA_CHANCE)
_PRIOR_TAILS = EXTRA_CHANCE[::-1].cumsum()[:-1]  # of each size or more, from the largest down


class RadiusAudit:
    """A posterior over how loosely the person clicks, and over a few sizes of unexplained error along one axis.

    Loose clicks and an unexplained error look much alike. The radius takes in the share that may be error.
    """

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._chances, self._doubt_deg = _PRIOR.copy(), 0.0
        if snapshot is not None:
            self._chances = checked(snapshot, "chances", _PRIOR.shape).clip(1e-12, 1)
            self._doubt_deg = float(checked(snapshot, "doubt_deg", ()))
        self._summarise()

    def doubt(self, sd_deg: float) -> None:
        """Gaze may have moved by this much. The doubt fades as evidence comes."""
        self._doubt_deg = max(self._doubt_deg, sd_deg)
        self._summarise()

    def check(self, lesson: Lesson, believed_deg: Point, sd_deg: float) -> Lesson:
        """Take a lesson before it has taught, with the correction believed for its axis and the SD claimed for that.

        Gives it back, with a click's likelihood mixed over the styles that this person shows.
        """
        if lesson.kind not in ("clicks", "targets"):
            if self._doubt_deg:
                self._doubt_deg *= DOUBT_KEPT_BY_FIXATION * (self._doubt_deg > 0.02)
                self._summarise()
            return lesson
        maps = lesson.log_likelihood[None] if lesson.by_style is None else lesson.by_style
        maps = np.exp(maps - maps.max())
        fits = np.array([likelihoods(each, np.array([believed_deg]), np.hypot(sd_deg, EXTRA_SD_DEG)) for each in maps])
        if lesson.by_style is not None:
            mixed = np.tensordot(self._chances.sum(axis=1).astype(maps.dtype), maps, 1)
            lesson = lesson._replace(log_likelihood=np.log(mixed + 1e-30))
        chances = self._chances * fits**lesson.weight
        self._chances = (1 - CHANGE_CHANCE) * chances / chances.sum() + CHANGE_CHANCE * _PRIOR
        self._doubt_deg *= DOUBT_KEPT_BY_POINT**lesson.weight
        self._summarise()
        return lesson

    def snapshot(self) -> Snapshot:
        return {"chances": self._chances.copy(), "doubt_deg": np.array(self._doubt_deg)}

    def _summarise(self) -> None:
        # Only what clicks have added to the chance of so large an error counts: the radius holds without the prior's.
        gained = (self._chances.sum(axis=0)[::-1].cumsum()[:-1] - _PRIOR_TAILS) / (1 - _PRIOR_TAILS)
        self.sd_deg = float(np.interp(COUNTED_CHANCE, np.maximum.accumulate([*gained, 1]), EXTRA_SD_DEG[::-1]))
        self.sd_deg *= min(1.0, max(0.0, float(gained.max()) / COUNTED_CHANCE))
        self.variance_deg2 = self.sd_deg**2 + self._doubt_deg**2
