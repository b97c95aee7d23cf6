"""Gaze from the pupil's centre and corneal reflections (PCCR), with the person's eyes learnt along the way."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gazeedge.eye.axes import AxisSolver
from gazeedge.eye.binocular import BinocularCombiner, EyePair
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.drift import DriftMeter
from gazeedge.eye.fixations import FixationDetector
from gazeedge.eye.screen import mm_per_deg, screen_point_mm
from gazeedge.eye.timing import LEFT_THE_CHAIR_S, LONGEST_BLINK_S
from gazeedge.kappa.grid import RADIUS95_SD
from gazeedge.kappa.matching import EvidenceMatcher
from gazeedge.kappa.posterior_gaze import likeliest_correction_deg
from gazeedge.records import Click, Estimate, EyeFeatures, EyeGaze, Features, Target
from gazeedge.rig import Point, Rig, Vector
from gazeedge.tracking.eye_choice import Choice, EyeChooser
from gazeedge.tracking.identity import ProfileSelector
from gazeedge.tracking.profile import SLIGHT_DEVIATION_DEG, Profile
from gazeedge.tracking.rig_check import RigCheck
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import WindowMaker

# Guesses.
JUMP_MM, HEAD_SPEED_MM_S = 12.0, 250.0  # eyes that move further between frames may be another's
VERIFY_S = 1.5  # how long to wait for both eyes after a break
STRANGER_RADIUS_DEG = 5.0  # two people's κ differ by less, 95% of the time
ONE_EYED_AFTER_S = 3.0
REFRESH_S = 2.0  # of the personal model
OFF_SCREEN_DEG = 4.0  # beyond the radius
LEARNT_RADIUS_DEG = 2.0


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
    verified: bool = True  # False while it is in doubt whose eyes these are, which of them looks, or the rig


class PccrEstimator:
    """Takes each frame's features, and returns gaze in screen pixels with its 95% radius, or None."""

    def __init__(self, rig: Rig, settings: TrackerSettings, fixation_numbers: Iterator[int]) -> None:
        self.matcher = EvidenceMatcher(rig.screen, settings.kappa, settings.evidence)
        self.solver, self.chooser = AxisSolver(rig, settings.eye_dimensions), EyeChooser(settings.eye)
        self.rig_check = RigCheck(rig, self.matcher.stimuli)
        self._rig, self._screen, self._px_per_mm, self._settings = rig, rig.screen, rig.screen.px_per_mm, settings
        self._combiner, self._fixations = BinocularCombiner(rig), FixationDetector(fixation_numbers)
        self._windows, self._drift = WindowMaker(), DriftMeter()
        self._seen_s, self._seen_mm = -math.inf, (0.0, 0.0)
        self._break_s = self._verify_until_s = self._refreshed_s = -math.inf
        self._maybe_a_stranger = self._learning = self._bystander = False

    def warm_up(self, profile: Profile) -> None:
        """Load the compiled kernels."""
        solver = AxisSolver(self._rig, self._settings.eye_dimensions)
        solver.solve(Features(0.0, EyeFeatures()), profile.asphericity, False)
        personal = profile.personal
        BinocularCombiner(self._rig).join(0.0, solver.axes, 0.0, 0.0, personal.weights, personal.covariance)

    def forget(self) -> None:
        """The next eyes are a new person's."""
        self._seen_s = -math.inf
        self.matcher.forget()
        self.solver.counts[:] = 0

    def add_label(self, label: Click | Target, learn: bool) -> None:
        self.rig_check.add(label)
        if learn:
            self.matcher.add(label)

    def read(self, features: Features, profiles: ProfileSelector, learn: bool) -> EstimatorOutput | None:
        t_s, rig_check = features.t_s, self.rig_check
        learn = learn and not (features.other_person or rig_check.fault)
        if self._learning and not learn:
            self.matcher.forget()
        self._learning = learn
        if not features.faces:
            return None
        profile = profiles.bystander if features.other_person else profiles.active
        roll_deg = features.head.roll_deg if features.head else math.nan
        personal, pair = profile.personal, None
        axes = self.solver.solve(features, profile.asphericity, learn and t_s >= self._verify_until_s)
        if axes is not None:
            pair = self._combiner.join(t_s, axes, roll_deg, self.chooser.side, personal.weights, personal.covariance)
        if t_s >= rig_check.due_s:
            rig_check.check_geometry(features, self.solver.counts, pair)
        if axes is None or pair is None:
            return None
        self._notice_break(features, pair, profiles, learn)
        right, left = rows = axes.tolist()
        noise_deg = self._fixations.smoother.noise_deg
        if (choice := self.chooser.choose(t_s, pair, (right[7], left[7]), profile, noise_deg)) is None:
            return None
        look, before = _look(pair, choice, profile), self._fixations.current
        output = self._output(t_s, rows, pair, choice, look, profile)
        if not features.other_person:
            self._observe(t_s, pair, look, self._fixations.current is not before, profile)
            if pair.interocular_mm > 0 and not output.off_screen and (window := self._windows.add(t_s, pair)):
                profiles.see(window, noise_deg, learn)
                self._verify_until_s = -math.inf
            if learn:
                self._learn(t_s, pair, look, profiles)
            if profile.personal.urgent or (learn and t_s > self._refreshed_s + REFRESH_S):
                profile.refresh()
                self._refreshed_s = t_s
        return None if rig_check.fault else output

    def _notice_break(self, features: Features, pair: EyePair, profiles: ProfileSelector, learn: bool) -> None:
        t_s, eye_mm = features.t_s, pair[:2]
        away_s = t_s - self._seen_s
        jumped = math.dist(eye_mm, self._seen_mm) > JUMP_MM + HEAD_SPEED_MM_S * away_s
        jumped |= features.other_person != self._bystander
        self._seen_s, self._seen_mm, self._bystander = t_s, eye_mm, features.other_person
        if jumped or away_s > LONGEST_BLINK_S:
            self.matcher.forget()
            self.chooser.forget()
            self._windows, self._drift = WindowMaker(), DriftMeter()
            self._maybe_a_stranger = jumped or away_s > LEFT_THE_CHAIR_S or t_s < self._verify_until_s
            profiles.note_break(learn, self._maybe_a_stranger)
            self._break_s, self._verify_until_s = t_s, t_s + VERIFY_S

    def _observe(self, t_s: float, pair: EyePair, look: CyclopeanAxis, begins: bool, profile: Profile) -> None:
        """Use what the eyes' own movements show."""
        fixations, learn = self._fixations, self._learning and self._settings.personal_model
        if begins and fixations.current and look.trust:
            self.rig_check.watch(fixations.current)
        apart = math.hypot(look.deviation_theta_deg, look.deviation_phi_deg) > SLIGHT_DEVIATION_DEG
        if t_s < self._verify_until_s or fixations.nystagmus.swing_deg or not (learn or apart or begins):
            return
        if not (drift := self._drift.add(t_s, look, pair.measured_pupil_mm, begins, fixations.smoother.noise_deg)):
            return
        if math.hypot(drift.look.deviation_theta_deg, drift.look.deviation_phi_deg) > SLIGHT_DEVIATION_DEG:
            belief = profile.kappa.belief
            profile.dominance.observe_drift(drift)
            profile.dominance.observe_place(
                drift.look, drift.look.correction_deg(belief.kappa_deg, belief.gain), self._screen
            )
        if learn and drift.look.trust:
            profile.personal.learn_drift(drift)

    def _learn(self, t_s: float, pair: EyePair, look: CyclopeanAxis, profiles: ProfileSelector) -> None:
        profile = profiles.active
        self.matcher.watch(t_s, self._fixations.current, look)
        if abs(look.side) == 0.5 and not profile.signature.windows and t_s - self._break_s > ONE_EYED_AFTER_S:
            profile.assume_one_eye()
        if t_s < self._verify_until_s:
            return
        if pair.measured_pupil_mm > 0:
            profile.personal.note_pupil(pair.pupil_mm)
        belief = profile.kappa.belief
        if lesson := self.matcher.teach(t_s, profile.kappa):
            profile.learn(lesson, belief)
        if profile.kappa.changed:
            profiles.follow_change()

    def _output(
        self, t_s: float, axes: list[list[float]], pair: EyePair, choice: Choice, look: CyclopeanAxis, profile: Profile
    ) -> EstimatorOutput:
        learner, screen, fixations, eye_mm = profile.kappa, self._screen, self._fixations, pair[:3]
        belief, settings = learner.belief, self._settings.kappa
        correction_deg = look.correction_deg(belief.kappa_deg, belief.gain)
        if settings.gaze == "posterior" and (prior := self.matcher.stimuli.showing(t_s)):
            correction_deg = likeliest_correction_deg(belief, prior.density, look, screen, settings)
        raw_mm = look.point_mm(correction_deg)
        scale = mm_per_deg(eye_mm, raw_mm)
        point_mm = fixations.add(t_s, look, raw_mm, scale, choice.eyes)

        verified = t_s >= self._verify_until_s
        unlearnt_deg = max(belief.radius95_at_deg(look), learner.change_radius_deg)
        if self._bystander or (self._maybe_a_stranger and not verified):
            unlearnt_deg = max(unlearnt_deg, STRANGER_RADIUS_DEG)
        model_deg2 = pair.model_variance_deg2 + profile.audit.variance_deg2
        unlearnt_deg = math.sqrt(unlearnt_deg**2 + RADIUS95_SD**2 * model_deg2)
        if self.rig_check.suspected:
            unlearnt_deg += self.rig_check.hypotheses.displacement_mm(look) / scale
        right, left = axes
        distance_sd_deg = (
            left[6] if math.isnan(right[0]) else right[6] if math.isnan(left[0]) else max(right[6], left[6])
        )
        variance_deg2 = profile.personal.residual_variance_deg2(look.side)
        variance_deg2 += fixations.smoother.variance_deg2 + choice.variance_deg2 + distance_sd_deg**2
        # κ is learnt for the middle of a beat of nystagmus, and the person may look with either end of it.
        radius_deg = math.sqrt(unlearnt_deg**2 + RADIUS95_SD**2 * variance_deg2 + fixations.nystagmus.swing_deg**2 / 4)
        radius_deg += choice.doubt_deg
        undecided = self.chooser.following == "undecided"
        return EstimatorOutput(
            Estimate(*screen.to_px(*point_mm), radius_deg * scale * self._px_per_mm),
            screen.to_px(*raw_mm),
            eye_mm,
            fixations.current.number if fixations.current else None,
            learnt=unlearnt_deg < LEARNT_RADIUS_DEG and not undecided,
            off_screen=screen.outside_mm(point_mm) > (radius_deg + OFF_SCREEN_DEG) * math.radians(pair.z_mm),
            right=self._eye_gaze(right, eye_mm, pair[3] + correction_deg[0], pair[4] + correction_deg[1]),
            left=self._eye_gaze(left, eye_mm, pair[5] + correction_deg[0], pair[6] + correction_deg[1]),
            verified=verified and not (undecided or self.rig_check.suspected),
        )

    def _eye_gaze(self, axis: list[float], eye_mm: Vector, theta_deg: float, phi_deg: float) -> EyeGaze | None:
        x_mm, y_mm, z_mm, _, _, pupil_mm, _, _ = axis
        if math.isnan(x_mm):
            return None
        x_px, y_px = self._screen.to_px(*screen_point_mm(eye_mm, theta_deg, phi_deg))
        return EyeGaze(x_px, y_px, (x_mm, y_mm, z_mm), pupil_mm if pupil_mm > 0 else None)


def _look(pair: EyePair, choice: Choice, profile: Profile) -> CyclopeanAxis:
    angles, deviation, side = choice[:3]
    return CyclopeanAxis(
        angles.real,
        angles.imag,
        pair.x_mm,
        pair.y_mm,
        pair.z_mm,
        pair.gain_basis_theta_deg,
        pair.gain_basis_phi_deg,
        pair.roll_deg,
        pair.pupil_mm,
        pair.common_theta_deg + side * pair.split_theta_deg,
        pair.common_phi_deg + side * pair.split_phi_deg,
        side,
        deviation.real,
        deviation.imag,
        0.0 if choice.doubt_deg > SLIGHT_DEVIATION_DEG / 2 else profile.personal.trust(pair.pupil_mm),
    )
