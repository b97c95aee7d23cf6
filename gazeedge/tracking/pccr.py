"""Gaze from pupils and glints, with κ learnt along the way."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gazeedge.eye.axes import Axis, AxisSolver
from gazeedge.eye.binocular import BinocularCombiner, BinocularSample
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.fixations import FixationDetector
from gazeedge.eye.screen import mm_per_deg, screen_point_mm
from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.kappa.grid import RADIUS95_SD
from gazeedge.kappa.matching import EvidenceMatcher
from gazeedge.kappa.posterior_gaze import likeliest_correction_deg
from gazeedge.records import Estimate, EyeGaze, Features
from gazeedge.rig import Point, Rig, Vector
from gazeedge.tracking.identity import ProfileSelector
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import GeometryWindow

JUMP_MM, HEAD_SPEED_MM_S = 12.0, 250.0
LEFT_THE_CHAIR_S = 2.0
VERIFY_S = 1.5  # how long to wait for both eyes after a break
STRANGER_RADIUS_DEG = 5.0  # two people's κ differ by less, 95% of the time
ONE_EYED_AFTER_S = 3.0
MODEL_SD_DEG = 0.17  # what κ and a gain leave of a real eye
CAMERA_ANGLE_DEG = 18.0  # typical, between the gaze and the camera
OFF_SCREEN_DEG = 4.0  # beyond the radius
LEARNT_RADIUS_DEG = 2.0
TORSION_SHARE = 0.9  # the eyes undo a tenth of the head's roll


class EstimatorOutput(NamedTuple):
    """One estimator's answer for a frame."""

    gaze: Estimate
    raw_px: Point
    eye_mm: Vector
    fixation: int | None
    learnt: bool
    off_screen: bool
    right: EyeGaze | None = None
    left: EyeGaze | None = None
    verified: bool = True  # False just after a break, until it is known whose eyes these are


class PccrEstimator:
    def __init__(self, rig: Rig, settings: TrackerSettings, fixation_numbers: Iterator[int]) -> None:
        self.matcher = EvidenceMatcher(rig.screen, settings.kappa, settings.evidence)
        self._screen, self._settings = rig.screen, settings.kappa
        self._solver, self._combiner = AxisSolver(rig), BinocularCombiner(rig)
        self._fixations = FixationDetector(fixation_numbers)
        self._window = GeometryWindow()
        self._seen_s, self._seen_mm = -math.inf, (0.0, 0.0, 0.0)
        self._break_s = self._verify_until_s = -math.inf
        self._maybe_a_stranger = False

    def read(self, features: Features, profiles: ProfileSelector, learn: bool) -> EstimatorOutput | None:
        if not learn:
            self.matcher.forget()
        if not features.faces:
            return None
        t_s, axes = features.t_s, self._solver.solve(features)
        roll_deg = TORSION_SHARE * features.head.roll_deg if features.head else 0.0
        noise_deg = self._fixations.noise_deg
        joined = self._combiner.join(
            axes, roll_deg, profiles.kappa_difference_deg, profiles.active.right_share, noise_deg
        )
        if joined is None:
            return None
        self._notice_break(t_s, joined.look.eye_mm, profiles, learn)
        smoothed = self._fixations.add(t_s, joined.look, joined.eyes)
        reading = self._reading(t_s, axes, joined, smoothed, profiles)
        if (
            joined.geometry
            and not reading.off_screen
            and (geometry := self._window.add(t_s, joined.geometry)) is not None
        ):
            profiles.see(geometry, learn)
            self._verify_until_s = -math.inf
        if learn:
            self._learn(t_s, axes, joined.look, profiles)
        return reading

    def _notice_break(self, t_s: float, eye_mm: Vector, profiles: ProfileSelector, learn: bool) -> None:
        away_s = t_s - self._seen_s
        jumped = math.dist(eye_mm[:2], self._seen_mm[:2]) > JUMP_MM + HEAD_SPEED_MM_S * away_s
        self._seen_s, self._seen_mm = t_s, eye_mm
        if jumped or away_s > LONGEST_BLINK_S:
            self.matcher.forget()
            self._window = GeometryWindow()
            self._maybe_a_stranger = jumped or away_s > LEFT_THE_CHAIR_S or t_s < self._verify_until_s
            profiles.note_break(learn, self._maybe_a_stranger)
            self._break_s, self._verify_until_s = t_s, t_s + VERIFY_S

    def _learn(
        self, t_s: float, axes: tuple[Axis | None, Axis | None], look: CyclopeanAxis, profiles: ProfileSelector
    ) -> None:
        assert self._fixations.current is not None
        self.matcher.watch(t_s, self._fixations.current, look)
        if profiles.kappa_difference_deg is None and not all(axes) and t_s - self._break_s > ONE_EYED_AFTER_S:
            profiles.note_one_eye(right=axes[0] is not None)
        if t_s >= self._verify_until_s:
            self.matcher.teach(t_s, profiles.active.kappa)
            if profiles.active.kappa.changed:
                profiles.follow_change()

    def _reading(
        self,
        t_s: float,
        axes: tuple[Axis | None, Axis | None],
        joined: BinocularSample,
        smoothed: CyclopeanAxis,
        profiles: ProfileSelector,
    ) -> EstimatorOutput:
        learner, screen, fixation = profiles.active.kappa, self._screen, self._fixations.current
        correction_deg = smoothed.correction_deg(learner.belief.kappa_deg, learner.belief.gain)
        if self._settings.gaze == "posterior" and (prior := self.matcher.stimuli.showing(t_s)):
            correction_deg = likeliest_correction_deg(learner.belief, prior.density, smoothed, screen, self._settings)
        point_mm = smoothed.point_mm(correction_deg)
        unlearnt_deg = max(learner.belief.radius95_at_deg(smoothed), learner.change_radius_deg)
        if t_s < self._verify_until_s and self._maybe_a_stranger:
            unlearnt_deg = max(unlearnt_deg, STRANGER_RADIUS_DEG)
        if profiles.kappa_difference_deg is None and joined.eyes == 1 and profiles.active.right_share == 0.5:
            unlearnt_deg = math.hypot(unlearnt_deg, STRANGER_RADIUS_DEG / 2)
        noise_deg = math.hypot(
            self._fixations.smoothed_noise_deg,
            MODEL_SD_DEG,
            CAMERA_ANGLE_DEG * joined.distance_relative_sd,
            joined.bias_sd_deg,
        )
        radius_deg = math.hypot(unlearnt_deg, RADIUS95_SD * noise_deg) + joined.disparity_deg
        scale = mm_per_deg(smoothed.eye_mm, point_mm)
        right, left = (
            self._eye_gaze(axis, offset_deg, correction_deg) if axis else None
            for axis, offset_deg in zip(axes, joined.offsets_deg, strict=True)
        )
        return EstimatorOutput(
            gaze=Estimate(*screen.to_px(*point_mm), radius_deg * scale * screen.px_per_mm),
            raw_px=screen.to_px(*joined.look.point_mm(correction_deg)),
            eye_mm=joined.look.eye_mm,
            fixation=fixation.number if fixation else None,
            learnt=unlearnt_deg < LEARNT_RADIUS_DEG,
            off_screen=screen.outside_mm(point_mm) > (radius_deg + OFF_SCREEN_DEG) * math.radians(smoothed.z_mm),
            right=right,
            left=left,
            verified=t_s >= self._verify_until_s,
        )

    def _eye_gaze(self, axis: Axis, offset_deg: Point, correction_deg: Point) -> EyeGaze:
        theta_deg = axis.theta_deg + offset_deg[0] + correction_deg[0]
        phi_deg = axis.phi_deg + offset_deg[1] + correction_deg[1]
        point_px = self._screen.to_px(*screen_point_mm(axis.cornea_mm, theta_deg, phi_deg))
        return EyeGaze(*point_px, axis.cornea_mm, axis.pupil_mm)
