"""Gaze from appearance, frame by frame, taught by clicks and by the glints."""

import math

import numpy as np

from gazeedge.appearance.dwells import Dwells
from gazeedge.appearance.learner import Learner
from gazeedge.appearance.look import Look, LookReader
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import Label
from gazeedge.records import Click, ClusterView, Estimate, Snapshot
from gazeedge.rig import Point, Rig
from gazeedge.vision.sight import Sight

SETTLE_S = 0.06  # into a fixation, before its look is taken
LESSON_GAP_S = 0.4  # the least time between two labels from the glints
RELAXED_S = 0.4  # glints missing for less than this, as in a blink, do not hurry learning


class AppearanceGaze:
    """One person's appearance model. Raises ValueError if the snapshot is damaged or of other settings."""

    def __init__(self, rig: Rig, settings: AppearanceSettings, snapshot: Snapshot | None = None) -> None:
        self._screen = rig.screen
        self._max_teacher_slope = math.tan(math.radians(settings.max_teacher_radius_deg))
        self._learner = Learner(rig, settings, snapshot)
        self._reader = LookReader(rig.camera, self._learner.store.subspace)
        self._dwells = Dwells()
        self._fixation: int | None = None
        self._fixation_s = self._lesson_s = self._teacher_s = -math.inf

    @property
    def clicks_learnt(self) -> int:
        return self._learner.clicks_learnt

    def clusters(self) -> tuple[ClusterView, ...]:
        return self._learner.store.clusters.views()

    def snapshot(self) -> Snapshot:
        return self._learner.snapshot()

    def observe(
        self, frame: np.ndarray, sight: Sight, *, teacher: Estimate | None, fixation: int | None, learn: bool
    ) -> Estimate | None:
        """This frame's gaze. None if untaught, blinking or far from anything learnt, and while the glints are sure.

        `teacher` is the glints' own gaze, never a fused one, and `fixation` numbers their fixations. With `learn`
        false nothing changes, and no later click is matched to this frame.
        """
        t_s, head = sight.features.t_s, sight.features.head
        if head is None:
            return None
        if teacher and teacher.radius95_px / self._screen.px_per_mm <= self._max_teacher_slope * head.position_mm[2]:
            self._teacher_s = t_s
            if learn and not self._follow_teacher(frame, sight, teacher, fixation):
                self._learner.work(urgent=False)
            return None
        look = self._reader.read(frame, sight)
        if learn:
            if look:
                self._dwells.add(t_s, look, None)
            self._learner.work(urgent=t_s - self._teacher_s > RELAXED_S)
        return look and self._learner.estimate(look)

    def add_click(self, click: Click) -> None:
        """Labels the recent look that best explains the click, by its timing and by where it seemed aimed."""
        candidates = self._dwells.before(click.t_s)
        if candidates and self._screen.contains(click.x_px, click.y_px):
            click_mm = self._screen.to_mm(click.x_px, click.y_px)
            timeliest = sorted(candidates, key=lambda candidate: candidate[1])[-3:]
            look, _ = max(timeliest, key=lambda candidate: candidate[1] * self._fit(candidate[0], click_mm))
            self._learner.teach(Label(look, click_mm))

    def _fit(self, look: Look, click_mm: Point) -> float:
        guess = self._learner.guess(look)
        return 0.1 + (
            self._learner.misses.watched_chance(math.dist(guess.gaze_mm, click_mm), guess.sd_mm) if guess else 0
        )

    def _follow_teacher(self, frame: np.ndarray, sight: Sight, teacher: Estimate, fixation: int | None) -> bool:
        """Takes about one look a fixation, and labels it with the glints' gaze. True if this frame gave one."""
        t_s = sight.features.t_s
        if fixation != self._fixation:
            self._fixation, self._fixation_s = fixation, t_s
        if fixation is None or t_s - self._fixation_s < SETTLE_S or self._dwells.extend(t_s, fixation):
            return False
        look = self._reader.read(frame, sight)
        if look is None:
            return False
        self._dwells.add(t_s, look, fixation)
        if t_s - self._lesson_s >= LESSON_GAP_S:
            self._lesson_s = t_s
            gaze_mm = self._screen.to_mm(teacher.x_px, teacher.y_px)
            self._learner.teach(Label(look, gaze_mm, teacher.radius95_px / self._screen.px_per_mm))
        return True
