"""Frames, clicks, saliency and time in; gaze out. No I/O, clock or thread: live use and replay are the same."""

import itertools
import math
from typing import Protocol

import numpy as np

from gazeedge.errors import UserError
from gazeedge.eye.axes import AxisSolver
from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.fixations import FixationDetector
from gazeedge.eye.screen import angles_to_deg, mm_per_deg
from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.records import (
    Click,
    ClickCheck,
    Diagnostics,
    Estimate,
    Features,
    GazeSource,
    Pointer,
    Saliency,
    Sample,
    Snapshot,
    Status,
    Target,
)
from gazeedge.rig import Rig
from gazeedge.tracking.fusion import fuse
from gazeedge.tracking.identity import ProfileSelector
from gazeedge.tracking.pccr import OFF_SCREEN_DEG, EstimatorOutput, PccrEstimator
from gazeedge.tracking.selfcheck import SelfCheck
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.result import VisionResult

APPEARANCE_LEARNT_DEG = 6.0


class VisionStage(Protocol):
    def process(self, t_s: float, frame: np.ndarray) -> VisionResult: ...
    def warm_up(self) -> None: ...
    def follow_face(self, x_px: float, y_px: float) -> None: ...


class Tracker:
    """Times must not go back. Clicks, targets and saliency may come a few seconds after their time."""

    def __init__(
        self,
        rig: Rig,
        settings: TrackerSettings = TrackerSettings(),  # noqa: B008 (it is frozen)
        vision: VisionStage | None = None,
        snapshot: Snapshot | None = None,
    ) -> None:
        """Raises ValueError if the snapshot is damaged or does not suit the settings."""
        if settings.method == "kappa" and not rig.lights:
            raise UserError("the method 'kappa' needs glints, but the rig has no [[light]]; use 'fused'")
        self.frozen = False
        self._rig, self._settings, self._vision = rig, settings, vision
        self._profiles = ProfileSelector(rig, settings, snapshot)
        fixation_numbers = itertools.count(1)
        uses_glints = rig.lights and settings.method != "appearance"
        self._glints = PccrEstimator(rig, settings, fixation_numbers) if uses_glints else None
        self._appearance_fixations, self._gain_basis = FixationDetector(fixation_numbers), GainBasis(rig)
        self._check = SelfCheck(rig.screen)
        self._alone = True
        self._glints_s = self._face_s = -math.inf  # when each was last seen

    def warm_up(self) -> None:
        """Load the networks and compiled kernels, so that the first frame is as quick as any other."""
        if self._vision:
            self._vision.warm_up()
        if self._glints:
            AxisSolver(self._rig).warm_up()

    def process_frame(self, t_s: float, frame: np.ndarray) -> Sample:
        if self._vision is None:
            raise ValueError("a tracker needs vision to take frames")
        sight = self._vision.process(t_s, frame)
        glint = self._read_glints(sight.features)
        return self._sample(sight.features, glint, self._read_appearance(frame, sight, glint), sight)

    def process_features(self, features: Features) -> Sample:
        return self._sample(features, self._read_glints(features), None, None)

    def add_click(self, click: Click) -> None:
        if not self._rig.screen.contains(click.x_px, click.y_px):
            return
        self._check.score(click, self._profiles.visiting)
        if self._learning and "clicks" in self._settings.evidence:
            self._profiles.active.appearance.add_click(click)
            if self._glints:
                self._glints.matcher.add(click)

    def add_pointer(self, pointer: Pointer) -> None:
        if self._glints and self._learning and "pointer" in self._settings.evidence:
            self._glints.matcher.add(pointer)

    def follow_face(self, x_px: float, y_px: float) -> None:
        """Give the seat to the face nearest this point of the camera's image."""
        if self._vision:
            self._vision.follow_face(x_px, y_px)

    def add_target(self, target: Target) -> None:
        if not (self._learning and "targets" in self._settings.evidence):
            return
        if not self._rig.screen.contains(target.x_px, target.y_px):
            return
        self._profiles.active.appearance.add_click(Click(target.end_s, target.x_px, target.y_px))
        if self._glints:
            self._glints.matcher.add(target)

    def set_saliency(self, saliency: Saliency) -> None:
        if self._glints:
            self._glints.matcher.stimuli.show(saliency)

    def take_click_checks(self) -> list[ClickCheck]:
        return self._check.take()

    def reset(self) -> None:
        """Forget everyone. The next eyes in view are enrolled."""
        self._profiles, self._check = ProfileSelector(self._rig, self._settings, None), SelfCheck(self._rig.screen)
        if self._glints:
            self._glints.matcher.forget()

    def snapshot(self, current: bool = False) -> Snapshot:
        """What has been learnt of the enrolled person, or with `current` of whoever was last in view."""
        return (self._profiles.active if current else self._profiles.enrolled).snapshot()

    def diagnostics(self) -> Diagnostics:
        profile = self._profiles.active
        return Diagnostics(
            kappa=profile.kappa.view() if self._glints else None,
            clusters=profile.appearance.clusters(),
            fixations_learnt=profile.kappa.fixations_learnt,
            clicks_learnt=max(profile.kappa.clicks_learnt, profile.appearance.clicks_learnt),
            click_error_deg=self._check.error_deg,
            camera_moves=self._profiles.camera_moves,
            visitor=self._profiles.visiting,
            frozen=self.frozen,
        )

    @property
    def _learning(self) -> bool:
        return self._alone and not self.frozen

    def _read_glints(self, features: Features) -> EstimatorOutput | None:
        self._alone = features.faces <= 1 and not features.other_person
        reading = self._glints.read(features, self._profiles, self._learning) if self._glints else None
        if reading:
            self._glints_s = features.t_s
        return reading

    def _read_appearance(
        self, frame: np.ndarray, sight: VisionResult, glint: EstimatorOutput | None
    ) -> EstimatorOutput | None:
        t_s, head, screen = sight.features.t_s, sight.features.head, self._rig.screen
        if self._settings.method == "kappa" or not (sight.face and head):
            return None
        raw = self._profiles.active.appearance.observe(
            frame,
            sight,
            teacher=glint.gaze if glint else None,
            fixation=glint.fixation if glint else None,
            learn=self._learning and (glint is None or (glint.verified and not glint.off_screen)),
        )
        if raw is None or (glint is None and t_s - self._glints_s < LONGEST_BLINK_S):
            return None
        look = self._gain_basis.look(head.position_mm, screen.to_mm(raw.x_px, raw.y_px), 0.0)
        point_mm = self._appearance_fixations.add(t_s, look, eyes=1).point_mm()
        scale = mm_per_deg(look.eye_mm, point_mm)
        radius_deg = raw.radius95_px / screen.px_per_mm / scale
        fixation = self._appearance_fixations.current
        return EstimatorOutput(
            gaze=Estimate(*screen.to_px(*point_mm), raw.radius95_px),
            raw_px=(raw.x_px, raw.y_px),
            eye_mm=head.position_mm,
            fixation=fixation.number if fixation else None,
            learnt=radius_deg < APPEARANCE_LEARNT_DEG,
            off_screen=screen.outside_mm(point_mm) > (radius_deg + OFF_SCREEN_DEG) * scale,
        )

    def _sample(
        self,
        features: Features,
        glint: EstimatorOutput | None,
        appearance: EstimatorOutput | None,
        sight: VisionResult | None,
    ) -> Sample:
        visitor = self._profiles.visiting or features.other_person
        if features.faces:
            self._face_s = features.t_s
        fused = fuse(glint.gaze if glint else None, appearance.gaze if appearance else None)
        reading = appearance if fused and fused[1] is GazeSource.APPEARANCE else glint
        direction_deg = None
        if fused and reading:
            direction_deg = angles_to_deg(reading.eye_mm, self._rig.screen.to_mm(fused[0].x_px, fused[0].y_px))
        if fused is None or reading is None or reading.off_screen:
            status = Status.OFF_SCREEN if reading else self._why_not(features, sight)
            eye_mm = reading.eye_mm if reading else features.head.position_mm if features.head else None
            return Sample(
                features, status, eye_mm=eye_mm, visitor=visitor, frozen=self.frozen, direction_deg=direction_deg
            )
        sample = Sample(
            features,
            Status.TRACKING if reading.learnt else Status.LEARNING,
            gaze=fused[0],
            raw_px=reading.raw_px,
            source=fused[1],
            right=reading.right,
            left=reading.left,
            eye_mm=reading.eye_mm,
            fixation=reading.fixation,
            visitor=visitor,
            frozen=self.frozen,
            direction_deg=direction_deg,
        )
        self._check.remember(sample)
        return sample

    def _why_not(self, features: Features, sight: VisionResult | None) -> Status:
        if not features.faces:  # features alone cannot tell a blink from an empty chair, except by its length
            return (
                Status.NO_PUPIL if sight is None and features.t_s - self._face_s < LONGEST_BLINK_S else Status.NO_FACE
            )
        if self._glints:
            return Status.NO_GLINTS if features.right.pupil_px or features.left.pupil_px else Status.NO_PUPIL
        return Status.UNTAUGHT if sight and sight.face and any(sight.face.eyes_open) else Status.NO_PUPIL
