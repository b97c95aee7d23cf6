"""Which eye of a squint is doing the looking."""

import math

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.drift import Drift
from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Snapshot
from gazeedge.rig import Point, Screen
from gazeedge.snapshots import checked
from gazeedge.tracking.moments import likelihoods

# Guesses.
ALTERNATING_CHANCE = 0.1
ALTERNATION_S = 20.0  # the mean time for which one eye of an alternating squint looks
HABIT_S = 3000.0  # the mean time after which nothing is left of what has been learnt
SURE = 0.96
SQUINTING_SHARE = (0.08, 0.01)  # of the time: to count as squinting, and to go on counting
SHARE_MEMORY_S = (20.0, 600.0)  # at first, and at most
LEAST_WANDER_DEG_S, LEAST_WANDER_SD = 0.8, 3.0  # a change of the deviation that is under either may be noise
PURSUIT_SD = 2.5  # eyes that move faster than wandering and this much noise explain are following something
MOST_FROM_DRIFT = 1.0  # the logarithm of the odds that one fixation can give
DRIFT_WEIGHT = 0.6  # drift goes on from one fixation to the next
PICTURE_WEIGHT = 0.5  # so does a liking for one part of a picture
BEYOND_SCREEN_DEG, BEYOND_SCREEN_ODDS = 5.0, 2.0

_PRIOR = np.outer((1 - ALTERNATING_CHANCE, ALTERNATING_CHANCE), (0.5, 0.5))


class EyeDominance:
    """A hidden Markov model of four states: the habit is constant or alternating, and the eye is right or left.

    It follows the eyes while learning is frozen too, but only `keep` changes what is saved.
    """

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._chances, self._share, self._seen_s = _PRIOR.copy(), 0.0, 0.0
        self.squinting = False  # this person's eyes often point apart
        if snapshot is not None:
            self._chances = checked(snapshot, "chances", _PRIOR.shape).clip(1e-9, 1)
            self._share, self._seen_s, squinting = checked(snapshot, "share", (3,)).tolist()
            self.squinting = bool(squinting)
        self._summarise()
        self.keep()

    def count(self, seconds: float, deviating: bool) -> None:
        """Note whether the eyes pointed apart for that long."""
        self._seen_s = min(self._seen_s + seconds, SHARE_MEMORY_S[1])
        self._share += (deviating - self._share) * min(1.0, seconds / max(self._seen_s, SHARE_MEMORY_S[0]))
        self.squinting = self._share > SQUINTING_SHARE[self.squinting]
        self.pass_time(seconds)

    def pass_time(self, seconds: float) -> None:
        if self._share > 1e-4:
            right, left = self._chances[1].tolist()
            change = (left - right) / 2 * -math.expm1(-2 * seconds / ALTERNATION_S)
            self._chances[1] = right + change, left - change
            self._chances += (_PRIOR - self._chances) * -math.expm1(-seconds / HABIT_S)
            self._summarise()

    def observe(self, left_odds: float) -> None:
        """Take how much likelier something was if the left eye looks than if the right does."""
        self._chances[:, 1] *= left_odds
        self._summarise()

    def observe_drift(self, drift: Drift) -> None:
        """The eye that looks holds still, while the other wanders."""
        wander_deg_s, squared = drift.deviation_deg_s, drift.deviation_deg_s @ drift.deviation_deg_s
        mean_deg_s = drift.gaze_deg_s - drift.axis.side * drift.own_deviation_deg_s
        pursuing = math.hypot(*mean_deg_s) > math.sqrt(squared) / 2 + PURSUIT_SD * math.sqrt(drift.variance_deg2_s2)
        least = max(LEAST_WANDER_DEG_S**2, LEAST_WANDER_SD**2 * drift.deviation_variance_deg2_s2)
        if squared > least and not pursuing:
            # The eyes' mean moves by half the deviation: with it if the left eye wanders, and against it if the right.
            log_odds = -(1 - least / squared) * (mean_deg_s @ wander_deg_s) / drift.variance_deg2_s2
            self.observe(math.exp(min(max(DRIFT_WEIGHT * log_odds, -MOST_FROM_DRIFT), MOST_FROM_DRIFT)))

    def observe_place(self, axis: CyclopeanAxis, believed_deg: Point, screen: Screen) -> None:
        """An eye that points beyond the screen, while the other is on it, is probably not the one that looks."""
        right, left = (
            screen.outside_mm(axis.point_mm(correction_deg)) / math.radians(axis.z_mm)
            for correction_deg in _each_eye_deg(axis, believed_deg).tolist()
        )
        if min(right, left) < 0 and max(right, left) > BEYOND_SCREEN_DEG:
            self.observe(BEYOND_SCREEN_ODDS if left < right else 1 / BEYOND_SCREEN_ODDS)

    def observe_lesson(self, lesson: Lesson, believed_deg: Point, sd_deg: float, split_sd_deg: float) -> None:
        """`sd_deg` is the doubt in the axis's own correction; the other eye's has the doubt in the split as well."""
        sds_deg = np.hypot(sd_deg, split_sd_deg * (np.array((-0.5, 0.5)) - lesson.axis.side))
        likelihood = np.exp(lesson.log_likelihood - lesson.log_likelihood.max())
        right, left = likelihoods(likelihood, _each_eye_deg(lesson.axis, believed_deg), sds_deg)
        weight = lesson.weight * (1.0 if lesson.kind in ("clicks", "targets") else PICTURE_WEIGHT)
        self.observe(min(max(left / right, 0.01), 100) ** weight)

    def keep(self) -> None:
        self._kept = {"chances": self._chances.copy(), "share": np.array((self._share, self._seen_s, self.squinting))}

    def snapshot(self) -> Snapshot:
        return dict(self._kept)

    def _summarise(self) -> None:
        right, left = self._chances.sum(axis=0).tolist()
        self._chances /= right + left
        left /= right + left
        self.side = 0.5 if left > 0.5 else -0.5  # of the likelier eye
        self.chance = max(left, 1 - left)
        self.sure = self.chance > SURE


def _each_eye_deg(axis: CyclopeanAxis, correction_deg: Point) -> np.ndarray:
    """The corrections that put the axis where the right eye points, and where the left does."""
    deviation_deg = (axis.deviation_theta_deg, axis.deviation_phi_deg)
    return np.outer((-0.5 - axis.side, 0.5 - axis.side), deviation_deg) + correction_deg
