"""Gaze from appearance, frame by frame, taught by clicks and by the glints."""

import math

import numpy as np

from gazeedge.appearance.learner import AppearanceLearner
from gazeedge.appearance.observation import Observation, ObservationExtractor
from gazeedge.appearance.patches import load_kernels
from gazeedge.appearance.segments import RecentSegments
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import Label
from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.records import Click, ClusterView, Estimate, Snapshot, Target
from gazeedge.rig import Rig
from gazeedge.vision.result import VisionResult

# All of these are guesses.
SETTLE_S = 0.06  # into a fixation, before it is labelled
LABEL_GAP_S, STARE_GAP_S = 0.75, 2.0  # the least time between two labels from the glints, and within one fixation
LONGEST_GAP_S = 4.0
STEP_S, LONGEST_CATCH_UP_S = 0.03, 0.5  # a slow camera has time for a step of learning in each STEP_S between frames


class AppearanceGaze:
    """One person's appearance model. Raises ValueError if the snapshot is damaged or of other settings."""

    def __init__(self, rig: Rig, settings: AppearanceSettings, snapshot: Snapshot | None = None) -> None:
        self._screen = rig.screen
        self._max_teacher_px_per_mm = math.tan(math.radians(settings.max_teacher_radius_deg)) * rig.screen.px_per_mm
        self._learner = AppearanceLearner(rig, settings, snapshot)
        self._extractor = ObservationExtractor(rig, self._learner.store.subspace)
        self._segments = RecentSegments()
        self._fixation: int | None = None
        self._frame_s = self._fixation_s = self._label_s = self._teacher_s = -math.inf

    @property
    def clicks_learnt(self) -> int:
        return self._learner.clicks_learnt

    def warm_up(self) -> None:
        load_kernels()

    def clusters(self) -> tuple[ClusterView, ...]:
        return self._learner.store.clusters.views()

    def snapshot(self) -> Snapshot:
        return self._learner.snapshot()

    def observe(
        self, frame: np.ndarray, found: VisionResult, *, teacher: Estimate | None, fixation: int | None, learn: bool
    ) -> Estimate | None:
        """This frame's gaze. None if untaught, blinking or far from anything learnt, and while the glints are sure.

        `teacher` is the glints' own gaze, never a fused one, and `fixation` numbers their fixations. With `learn`
        false nothing changes, and no later click is matched to this frame.
        """
        t_s, head = found.features.t_s, found.features.head
        previous_s, self._frame_s = self._frame_s, t_s
        if teacher and head and teacher.radius95_px <= self._max_teacher_px_per_mm * head.position_mm[2]:
            self._teacher_s = t_s
            if learn and self._label_is_due(t_s, fixation) and found.face and found.face.is_current:
                self._label_from_glints(self._extractor.read(frame, found), teacher, t_s)
            elif learn:
                self._learner.work(urgent=False)
            return None
        observation = self._extractor.read(frame, found)
        if learn:
            if observation:
                self._segments.add(t_s, previous_s, observation)
            for _ in range(max(1, int(min(t_s - previous_s, LONGEST_CATCH_UP_S) / STEP_S))):
                self._learner.work(urgent=t_s - self._teacher_s > LONGEST_BLINK_S)
        return self._learner.estimate(observation) if observation else None

    def add_click(self, click: Click) -> None:
        """Labels the recent observation that best explains the click, by its timing and by where it seemed aimed.

        A click made while the glints were sure has no observation here. It teaches κ, and the glints pass that on.
        """
        self._label_likeliest(self._segments.before(click.t_s), click.x_px, click.y_px)

    def add_target(self, target: Target) -> None:
        """Labels one of the longest segments while it was shown. An ignored one weighs as an unwatched click does."""
        self._label_likeliest(self._segments.during(target.start_s, target.end_s), target.x_px, target.y_px)

    def _label_likeliest(self, candidates: list[tuple[Observation, float]], x_px: float, y_px: float) -> None:
        if candidates and self._screen.contains(x_px, y_px):
            labels = [
                (Label(observation, self._screen.to_mm(x_px, y_px)), timeliness)
                for observation, timeliness in candidates
            ]
            label, _ = max(labels, key=lambda pair: pair[1] * self._learner.plausibility(pair[0]))
            self._learner.teach(label)

    def _label_is_due(self, t_s: float, fixation: int | None) -> bool:
        """About once a fixation, when the eyes have settled, and less often while labels bring nothing new."""
        if fixation != self._fixation:
            self._fixation, self._fixation_s = fixation, t_s
        gap_s = LABEL_GAP_S if self._label_s < self._fixation_s else STARE_GAP_S
        gap_s = min(gap_s * (1 + self._learner.hit_streak), LONGEST_GAP_S)
        return fixation is not None and t_s - self._fixation_s >= SETTLE_S and t_s - self._label_s >= gap_s

    def _label_from_glints(self, observation: Observation | None, teacher: Estimate, t_s: float) -> None:
        if observation:
            self._label_s = t_s
            gaze_mm = self._screen.to_mm(teacher.x_px, teacher.y_px)
            self._learner.teach(Label(observation, gaze_mm, teacher.radius95_px / self._screen.px_per_mm))
