"""Frames, clicks, saliency and time in; gaze out. No I/O, clock or thread: live use and replay are the same."""

import itertools
import math
from typing import Protocol

import numpy as np

from gazeedge.errors import UserError
from gazeedge.eye.gaze_filter import GazeFilter
from gazeedge.eye.screen import angles_to_deg
from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.records import (
    Click,
    ClickCheck,
    Diagnostics,
    FaceBox,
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
from gazeedge.tracking.appearance_output import AppearanceOutput
from gazeedge.tracking.fusion import fuse
from gazeedge.tracking.identity import ProfileSelector
from gazeedge.tracking.pccr import EstimatorOutput, PccrEstimator
from gazeedge.tracking.selfcheck import SelfCheck
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.result import VisionResult

# Guesses.
# A click or a pointer move this soon after a second face was seen may be that person's. Someone who has stayed a while
# is more likely hidden or missed than gone, so the time that they stayed is added, up to the longer limit.
COMPANY_S, LONG_COMPANY_S = 1.0, 10.0
SITTING_GAP_S = 60.0  # with no face for this long, a sitting is over


class VisionStage(Protocol):
    def process(self, t_s: float, frame: np.ndarray) -> VisionResult: ...
    def warm_up(self) -> None: ...
    def follow_face(self, x_px: float, y_px: float) -> None: ...
    def release_seat(self) -> None: ...


class Tracker:
    """Returns one `Sample` for each frame or set of features, and learns the person's eyes as it goes.

    Times must not go back. Clicks, pointer moves, targets and saliency may come a few seconds after their time.
    """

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
        self._appearance = AppearanceOutput(rig, fixation_numbers)
        self._check = SelfCheck(rig.screen)
        self._faces: tuple[FaceBox, ...] = ()
        self._other_person, self._first_sitting = False, snapshot is None
        self._seat_handovers: int | None = None
        self._glints_s = self._face_s = self._company_s = -math.inf  # when each was last seen
        self._company_began_s = 0.0

    def warm_up(self) -> None:
        """Load the networks and compiled kernels, so that the first frame is as quick as any other."""
        if self._vision:
            self._vision.warm_up()
            self._profiles.active.appearance.warm_up()
        GazeFilter(self._rig.screen).add(0.0, self._rig.camera.looks_at_mm, (0.0, 0.0), eyes=1)
        if self._glints:
            self._glints.warm_up(self._profiles.active)

    def process_frame(self, t_s: float, frame: np.ndarray) -> Sample:
        if self._vision is None:
            raise ValueError("a tracker needs vision to take frames")
        result = self._vision.process(t_s, frame)
        self._follow_seat(result)
        glint = self._read_glints(result.features)
        return self._sample(result.features, glint, self._read_appearance(frame, result, glint), result)

    def process_features(self, features: Features) -> Sample:
        return self._sample(features, self._read_glints(features), None, None)

    def add_click(self, click: Click) -> None:
        if not self._rig.screen.contains(click.x_px, click.y_px):
            return
        if self._in_company(click.t_s):
            self._check.skip(click, self._visitor)
            return
        self._check.score(click, self._visitor)
        learn = not self.frozen and "clicks" in self._settings.evidence
        if learn:
            self._profiles.active.appearance.add_click(click)
        if self._glints:
            self._glints.add_label(click, learn)

    def add_pointer(self, pointer: Pointer) -> None:
        if self._glints and "pointer" in self._settings.evidence and not (self.frozen or self._in_company(pointer.t_s)):
            self._glints.matcher.add(pointer)

    def add_target(self, target: Target) -> None:
        if self._other_person or not self._rig.screen.contains(target.x_px, target.y_px):
            return
        learn = not self.frozen and "targets" in self._settings.evidence
        if learn:
            self._profiles.active.appearance.add_target(target)
        if self._glints:
            self._glints.add_label(target, learn)

    def set_saliency(self, saliency: Saliency) -> None:
        if self._glints:
            self._glints.matcher.stimuli.show(saliency)

    def follow_face(self, x_px: float, y_px: float) -> None:
        """Give the seat to the face nearest this point of the camera's image, and take it for the participant's."""
        if self._vision:
            self._vision.follow_face(x_px, y_px)
            self._profiles.claim_seat()

    def take_click_checks(self) -> list[ClickCheck]:
        return self._check.take()

    def reset(self) -> None:
        """Forget everyone. The next eyes in view are enrolled."""
        self._profiles, self._check = ProfileSelector(self._rig, self._settings, None), SelfCheck(self._rig.screen)
        self._first_sitting, self._face_s = True, -math.inf
        if self._vision:
            self._vision.release_seat()
        if self._glints:
            self._glints.forget()

    def snapshot(self, current: bool = False) -> Snapshot:
        """What has been learnt of the enrolled person, for storing.

        With `current` it is of whoever last had the seat, for another tracker, and is not made compact.
        """
        return (self._profiles.active if current else self._profiles.enrolled).snapshot(compact=not current)

    def diagnostics(self) -> Diagnostics:
        profile, glints = self._profiles.active, self._glints
        return Diagnostics(
            kappa=profile.kappa.view() if glints else None,
            clusters=profile.appearance.clusters(),
            fixations_learnt=profile.kappa.fixations_learnt,
            clicks_learnt=max(profile.kappa.clicks_learnt, profile.appearance.clicks_learnt),
            click_error_deg=self._check.error_deg,
            camera_moves=self._profiles.camera_moves,
            visitor=self._visitor,
            frozen=self.frozen,
            rejections=glints.solver.rejections() if glints else {},
            pupils_seen=glints.solver.pupils_seen if glints else 0,
            rig_fault=glints.rig_check.cause if glints else None,
            faces=self._faces,
            eye=glints.chooser.following if glints else "both",
        )

    @property
    def _visitor(self) -> bool:
        return self._other_person or self._profiles.visiting

    def _in_company(self, t_s: float) -> bool:
        stayed_s = max(0.0, self._company_s - self._company_began_s)
        return t_s - self._company_s < min(COMPANY_S + stayed_s, LONG_COMPANY_S)

    def _follow_seat(self, result: VisionResult) -> None:
        """If the seat is taken from the first person ever seen, that was the parent or the researcher."""
        self._faces, handed_over = result.faces, self._seat_handovers not in (None, result.seat_handovers)
        self._seat_handovers = result.seat_handovers
        if result.features.faces and SITTING_GAP_S < result.features.t_s - self._face_s < math.inf:
            self._first_sitting = False
        if handed_over and self._first_sitting and not self._profiles.visiting:
            self._profiles.enrol_anew()

    def _read_glints(self, features: Features) -> EstimatorOutput | None:
        self._other_person = features.other_person
        if features.faces > 1 or features.other_person:
            if not self._in_company(features.t_s):
                self._company_began_s = features.t_s
            self._company_s = features.t_s
        output = self._glints.read(features, self._profiles, not self.frozen) if self._glints else None
        if output:
            self._glints_s = features.t_s
        return output

    def _read_appearance(
        self, frame: np.ndarray, result: VisionResult, glint: EstimatorOutput | None
    ) -> EstimatorOutput | None:
        t_s, head = result.features.t_s, result.features.head
        if self._settings.method == "kappa" or not (result.face and head):
            return None
        profile = self._profiles.bystander if self._other_person else self._profiles.active
        raw = profile.appearance.observe(
            frame,
            result,
            teacher=glint.gaze if glint else None,
            fixation=glint.fixation if glint else None,
            learn=not (self.frozen or self._other_person or (glint and (glint.off_screen or not glint.verified))),
        )
        if raw is None or (glint is None and t_s - self._glints_s < LONGEST_BLINK_S):
            return None
        return self._appearance.smooth(t_s, raw, head.position_mm)

    def _sample(
        self,
        features: Features,
        glint: EstimatorOutput | None,
        appearance: EstimatorOutput | None,
        result: VisionResult | None,
    ) -> Sample:
        if features.faces:
            self._face_s = features.t_s
        fused = fuse(glint.gaze if glint else None, appearance.gaze if appearance else None)
        output = appearance if appearance and fused and fused[1] is GazeSource.APPEARANCE else glint
        if fused is None or output is None or (self._glints and self._glints.rig_check.fault):
            eye_mm = features.head.position_mm if features.head else None
            status = self._why_not(features, result)
            return Sample(features, status, eye_mm=eye_mm, visitor=self._visitor, frozen=self.frozen)
        (gaze, source), on_screen = fused, not output.off_screen
        sample = Sample(
            features,
            (Status.TRACKING if output.learnt else Status.LEARNING) if on_screen else Status.OFF_SCREEN,
            gaze if on_screen else None,
            output.raw_px if on_screen else None,
            source if on_screen else None,
            output.right,
            output.left,
            output.eye_mm,
            output.fixation if on_screen else None,
            self._visitor,
            self.frozen,
            output.direction_deg
            if gaze is output.gaze
            else angles_to_deg(output.eye_mm, self._rig.screen.to_mm(gaze.x_px, gaze.y_px)),
        )
        self._check.remember(sample)
        return sample

    def _why_not(self, features: Features, result: VisionResult | None) -> Status:
        if not features.faces:  # features alone cannot tell a blink from an empty chair, except by its length
            blink = result is None and features.t_s - self._face_s < LONGEST_BLINK_S
            return Status.NO_PUPIL if blink else Status.NO_FACE
        if not self._glints:
            return Status.UNTAUGHT if result and result.face and any(result.face.eyes_open) else Status.NO_PUPIL
        if self._glints.rig_check.fault:
            return Status.RIG_FAULT
        if self._glints.solver.bad_geometry:
            return Status.BAD_GEOMETRY
        eyes = {"right": [features.right], "left": [features.left]}.get(
            self._settings.eye, [features.right, features.left]
        )
        return Status.NO_GLINTS if any(eye.pupil_px for eye in eyes) else Status.NO_PUPIL
