"""Gaze from the pupil's centre and corneal reflections (PCCR), with the person's eyes learnt along the way."""

import math
from collections.abc import Iterator

from msgspec import Struct

from gazeedge.eye.axes import AxisSolver
from gazeedge.eye.binocular import BinocularCombiner, EyePair
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.drift import DriftMeter
from gazeedge.eye.fixations import FixationCounter
from gazeedge.eye.gaze_filter import FilteredGaze, GazeFilter
from gazeedge.eye.timing import LEFT_THE_CHAIR_S, LONGEST_BLINK_S
from gazeedge.kappa.grid import RADIUS95_SD
from gazeedge.kappa.matching import EvidenceMatcher
from gazeedge.kappa.posterior_gaze import likeliest_correction_deg
from gazeedge.records import Click, Estimate, EyeFeatures, EyeGaze, Features, Target
from gazeedge.rig import Point, Rig, Vector
from gazeedge.tracking.eye_choice import Choice, EyeChooser
from gazeedge.tracking.identity import ProfileSelector
from gazeedge.tracking.profile import LEARNT_RADIUS_DEG, SLIGHT_DEVIATION_DEG, Profile
from gazeedge.tracking.rig_check import RigCheck
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import WindowMaker

# Guesses.
JUMP_MM, HEAD_SPEED_MM_S = 12.0, 250.0  # eyes that move further between frames may be another's
VERIFY_S = 1.5  # how long to wait for both eyes after a break
STRANGER_RADIUS_DEG = 5.0  # two people's κ differ by less, 95% of the time
ONE_EYED_AFTER_S = 3.0
OFF_SCREEN_DEG = 4.0  # beyond the radius


class EstimatorOutput(Struct, frozen=True, gc=False):
    """One estimator's answer for a frame."""

    gaze: Estimate
    raw_px: Point
    direction_deg: Point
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
        self._rig, self._screen, self._settings = rig, rig.screen, settings
        self._combiner, self._fixations = BinocularCombiner(rig), FixationCounter(fixation_numbers)
        self._filter, self._gaze = GazeFilter(rig.screen), FilteredGaze()  # and its last answer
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
        choice = self.chooser.choose(t_s, pair, (right[7], left[7]), profile, self._gaze.noise_deg)
        if choice is None:
            return None
        axis = _cyclopean_axis(pair, choice, profile)
        output = self._output(t_s, rows, pair, choice, axis, profile)
        if features.other_person:
            return None if rig_check.fault else output
        if self._gaze.begins and axis.trust and self._fixations.current:
            rig_check.watch(self._fixations.current, profile.kappa.belief.radius95_deg < LEARNT_RADIUS_DEG)
        if learn or profile.dominance.squinting or self.chooser.deviating:
            self._observe_drift(t_s, pair, axis, profile)
        watching = learn or profiles.verifying or profiles.visiting or profile.dominance.squinting
        if watching and pair.interocular_mm > 0 and not output.off_screen and (window := self._windows.add(t_s, pair)):
            profiles.see(window, self._gaze.noise_deg, learn)
            self._verify_until_s = -math.inf
        if learn:
            self._learn(t_s, pair, axis, profiles)
        if personal.urgent or (learn and t_s > self._refreshed_s + personal.refresh_s):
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

    def _observe_drift(self, t_s: float, pair: EyePair, axis: CyclopeanAxis, profile: Profile) -> None:
        gaze = self._gaze
        if t_s < self._verify_until_s or gaze.swing_deg:
            return
        if not (stretch := self._drift.add(t_s, axis, pair.measured_pupil_mm, gaze.begins)):
            return
        first, last, personal = stretch[0][2], stretch[-1][2], profile.personal
        apart = math.hypot(last.deviation_theta_deg, last.deviation_phi_deg) > SLIGHT_DEVIATION_DEG
        teaches = self._learning and self._settings.personal_model and last.trust > 0
        teaches &= abs(last.pupil_mm - first.pupil_mm) > personal.telling_change_mm
        if apart or teaches:
            drift, belief = self._drift.fit(stretch, gaze.noise_deg), profile.kappa.belief
            if apart:
                profile.dominance.observe_drift(drift)
                profile.dominance.observe_place(last, last.correction_deg(belief.kappa_deg, belief.gain), self._screen)
            if teaches:
                personal.learn_drift(drift)

    def _learn(self, t_s: float, pair: EyePair, axis: CyclopeanAxis, profiles: ProfileSelector) -> None:
        profile = profiles.active
        self.matcher.watch(t_s, self._fixations.current, axis)
        if abs(axis.side) == 0.5 and not profile.signature.windows and t_s - self._break_s > ONE_EYED_AFTER_S:
            profile.assume_one_eye()
        if t_s < self._verify_until_s:
            return
        if pair.measured_pupil_mm > 0 and self._settings.personal_model:
            profile.personal.note_pupil(pair.pupil_mm)
        belief = profile.kappa.belief
        if lesson := self.matcher.teach(t_s, profile.kappa):
            profile.learn(lesson, belief)
        if profile.kappa.changed:
            profiles.follow_change()

    def _output(
        self, t_s: float, axes: list[list[float]], pair: EyePair, choice: Choice, axis: CyclopeanAxis, profile: Profile
    ) -> EstimatorOutput:
        belief, settings, eye_mm = profile.kappa.belief, self._settings.kappa, pair[:3]
        theta_deg, phi_deg = axis.correction_deg(belief.kappa_deg, belief.gain)
        if settings.gaze == "posterior" and (prior := self.matcher.stimuli.showing(t_s)):
            theta_deg, phi_deg = likeliest_correction_deg(belief, prior.density, axis, self._screen, settings)
        each_deg = (pair[3] + theta_deg, pair[4] + phi_deg, pair[5] + theta_deg, pair[6] + phi_deg)
        gaze = self._gaze = self._filter.add(
            t_s, eye_mm, (axis[0] + theta_deg, axis[1] + phi_deg), choice.eyes, each_deg
        )

        right, left = axes
        unlearnt_deg = self._unlearnt_radius_deg(t_s, pair, axis, profile)
        variance_deg2 = profile.personal.residual_variance_deg2(axis.side) + gaze.variance_deg2 + choice.variance_deg2
        variance_deg2 += max(right[6], left[6]) ** 2
        # κ is learnt for the middle of a beat of nystagmus, and the person may look with either end of it.
        radius_deg = math.hypot(unlearnt_deg, RADIUS95_SD * math.sqrt(variance_deg2), gaze.swing_deg / 2)
        radius_deg += choice.doubt_deg
        in_doubt = self.chooser.following == "undecided" or self.rig_check.suspected
        return EstimatorOutput(
            Estimate(*gaze.point_px, radius_deg * gaze.px_per_deg),
            gaze.raw_px,
            gaze.direction_deg,
            eye_mm,
            self._fixations.add(t_s, axis, gaze.begins),
            unlearnt_deg < LEARNT_RADIUS_DEG and not in_doubt,
            gaze.outside_mm > math.radians(radius_deg + OFF_SCREEN_DEG) * pair.z_mm,
            _eye_gaze(right, gaze.right_px),
            _eye_gaze(left, gaze.left_px),
            t_s >= self._verify_until_s and not in_doubt,
        )

    def _unlearnt_radius_deg(self, t_s: float, pair: EyePair, axis: CyclopeanAxis, profile: Profile) -> float:
        """The part of the radius that more evidence could remove."""
        radius_deg = max(profile.kappa.belief.radius95_at_deg(axis), profile.kappa.change_radius_deg)
        if self._bystander or (self._maybe_a_stranger and t_s < self._verify_until_s):
            radius_deg = max(radius_deg, STRANGER_RADIUS_DEG)
        radius_deg = math.hypot(
            radius_deg, RADIUS95_SD * math.sqrt(pair.model_variance_deg2 + profile.audit.variance_deg2)
        )
        if self.rig_check.suspected:
            radius_deg += math.degrees(self.rig_check.hypotheses.displacement_mm(axis) / axis.z_mm)
        return radius_deg


def _eye_gaze(axis: list[float], point_px: Point) -> EyeGaze | None:
    x_mm, y_mm, z_mm, _, _, pupil_mm, _, _ = axis
    return None if math.isnan(x_mm) else EyeGaze(*point_px, (x_mm, y_mm, z_mm), pupil_mm if pupil_mm > 0 else None)


def _cyclopean_axis(pair: EyePair, choice: Choice, profile: Profile) -> CyclopeanAxis:
    angles, deviation, side = choice.angles, choice.deviation, choice.side
    fields = (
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
        profile.personal.trust(pair.pupil_mm) if choice.teaches else 0.0,
    )
    return tuple.__new__(CyclopeanAxis, fields)
