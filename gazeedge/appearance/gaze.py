"""Gaze from appearance, frame by frame, taught by clicks and by the glints."""

import math

import numpy as np

from gazeedge.appearance.dwells import Dwells
from gazeedge.appearance.learner import AppearanceLearner
from gazeedge.appearance.observation import Observation, ObservationExtractor
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import Label
from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.records import Click, ClusterView, Estimate, Snapshot
from gazeedge.rig import Rig
from gazeedge.vision.result import VisionResult

SETTLE_S = 0.06  # into a fixation, before its look is taken
LESSON_GAP_S, STARE_GAP_S = 0.5, 2.0  # the least time between two labels from the glints, and within one fixation
LONGEST_GAP_S = 4.0


class AppearanceGaze:
    """One person's appearance model. Raises ValueError if the snapshot is damaged or of other settings."""

    def __init__(self, rig: Rig, settings: AppearanceSettings, snapshot: Snapshot | None = None) -> None:
        self._screen = rig.screen
        self._max_teacher_px_per_mm = math.tan(math.radians(settings.max_teacher_radius_deg)) * rig.screen.px_per_mm
        self._learner = AppearanceLearner(rig, settings, snapshot)
        self._reader = ObservationExtractor(rig, self._learner.store.subspace)
        self._dwells = Dwells()
        self._fixation: int | None = None
        self._frame_s = self._fixation_s = self._lesson_s = self._teacher_s = -math.inf

    @property
    def clicks_learnt(self) -> int:
        return self._learner.clicks_learnt

    def clusters(self) -> tuple[ClusterView, ...]:
        return self._learner.store.clusters.views()

    def snapshot(self) -> Snapshot:
        return self._learner.snapshot()

    def observe(
        self, frame: np.ndarray, sight: VisionResult, *, teacher: Estimate | None, fixation: int | None, learn: bool
    ) -> Estimate | None:
        """This frame's gaze. None if untaught, blinking or far from anything learnt, and while the glints are sure.

        `teacher` is the glints' own gaze, never a fused one, and `fixation` numbers their fixations. With `learn`
        false nothing changes, and no later click is matched to this frame.
        """
        t_s, head = sight.features.t_s, sight.features.head
        previous_s, self._frame_s = self._frame_s, t_s
        if teacher and head and teacher.radius95_px <= self._max_teacher_px_per_mm * head.position_mm[2]:
            self._teacher_s = t_s
            if learn and self._lesson_is_due(t_s, fixation):
                self._take_lesson(self._reader.read(frame, sight), teacher, t_s)
            elif learn:
                self._learner.work(urgent=False)
            return None
        look = self._reader.read(frame, sight)
        if learn:
            if look:
                self._dwells.add(t_s, previous_s, look)
            self._learner.work(urgent=t_s - self._teacher_s > LONGEST_BLINK_S)
        return self._learner.estimate(look) if look else None

    def add_click(self, click: Click) -> None:
        """Labels the recent look that best explains the click, by its timing and by where it seemed aimed.

        A click made while the glints were sure has no look here. It teaches κ, and the glints pass that on.
        """
        candidates = self._dwells.before(click.t_s)
        if candidates and self._screen.contains(click.x_px, click.y_px):
            click_mm = self._screen.to_mm(click.x_px, click.y_px)
            labels = [(Label(look, click_mm), timeliness) for look, timeliness in candidates]
            label, _ = max(labels, key=lambda pair: pair[1] * self._learner.plausibility(pair[0]))
            self._learner.teach(label)

    def _lesson_is_due(self, t_s: float, fixation: int | None) -> bool:
        """About once a fixation, when the eyes have settled, and less often while lessons bring nothing new."""
        if fixation != self._fixation:
            self._fixation, self._fixation_s = fixation, t_s
        gap_s = LESSON_GAP_S if self._lesson_s < self._fixation_s else STARE_GAP_S
        gap_s = min(gap_s * (1 + self._learner.hit_streak), LONGEST_GAP_S)
        return fixation is not None and t_s - self._fixation_s >= SETTLE_S and t_s - self._lesson_s >= gap_s

    def _take_lesson(self, look: Observation | None, teacher: Estimate, t_s: float) -> None:
        if look:
            self._lesson_s = t_s
            gaze_mm = self._screen.to_mm(teacher.x_px, teacher.y_px)
            self._learner.teach(Label(look, gaze_mm, teacher.radius95_px / self._screen.px_per_mm))
