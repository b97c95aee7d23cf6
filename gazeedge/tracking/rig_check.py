"""Recognising a rig that cannot be right, and naming the likely cause."""

import math
import statistics
from collections import deque

import numpy as np

from gazeedge.eye.binocular import EyePair
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.fixations import MIN_FIXATION_S, Fixation
from gazeedge.eye.timing import click_look_probability
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.records import Click, Features, Rejection, Target
from gazeedge.rig import Rig
from gazeedge.tracking.mirror import MirrorEvidence
from gazeedge.tracking.rig_hypotheses import MIRRORED, RigHypotheses

_SCALE = "Check camera.focal_px and the lights' position_mm in rig.toml, and that they are in pixels and millimetres."
CAUSES = {
    Rejection.GLINTS_REVERSED: "The glints lie in the opposite order to the lights: the lights are probably swapped. "
    "Exchange the two [[light]] tables in rig.toml. If they are right, the camera's picture is mirrored.",
    Rejection.GLINTS_SKEWED: "The glints are tilted against the lights. "
    "Check camera.roll_deg and the lights' position_mm in rig.toml.",
    Rejection.DISTANCE_RANGE: f"The glints put the eyes nearer or further than anyone sits. {_SCALE}",
    Rejection.PUPIL_OUTSIDE: f"The pupils are too far from the glints to be in the same eye. {_SCALE}",
    Rejection.ANGLE_RANGE: "The eyes seem to be turned far from the screen. "
    "Check camera.position_mm and camera.looks_at_mm in rig.toml.",
    Rejection.EYE_SPACING: f"The eyes seem too far apart or too close together for one head. {_SCALE}",
}
EYES_REVERSED = (
    "The right eye is on the wrong side of the left: the camera's picture is probably mirrored or upside down. "
    "Check its flip settings, and camera.roll_deg in rig.toml."
)
NEVER_ON_SCREEN = (
    "Gaze is hardly ever on the screen. If the person is looking at it, check the signs of camera.position_mm and the "
    "lights' position_mm in rig.toml, and that the camera's picture is not flipped."
)

# Guesses.
CHECK_S = 0.5
KEPT_PER_CHECK = 0.8
LEAST_EYES = 20
FAULTY_SHARE = (0.75, 0.4)  # of the recent eyes that had both glints: to find a fault, and to keep it
PROVEN_S = 10.0  # after the geometry has been sound for so long, rejections are the person's doing, such as spectacles
INTEROCULAR_RANGE_MM = (35.0, 82.0)
# Chances of a fault. It is suspected when it is likely, and a mirrored picture sooner. A wrong scale is not, since
# people who look narrowly over pictures often reach that chance on a sound rig.
MIRROR_SUSPECTED, LIKELY, CERTAIN, CLEARED = 0.05, 0.25, 0.98, 1e-6
NAMED_AFTER_S = 10.0  # of being likely
SETTLED_FIXATIONS = 300  # pictures that have shown no fault by then are not asked again
# Fixations off the screen count up, and those on it down by more. At either limit the question is answered.
OFF_SCREEN_FIXATIONS, ON_SCREEN_WORTH, FAR_OFF_DEG = 40, 3, 6.0
HISTORY = 64  # fixations

_COUNTED = [*(list(Rejection).index(reason) for reason in CAUSES), len(Rejection)]  # and the accepted


class RigCheck:
    """`fault` is the likely cause while the rig cannot be right. `suspected` holds while it may well be wrong."""

    def __init__(self, rig: Rig, stimuli: StimulusHistory) -> None:
        self.fault: str | None = None
        self.suspected = False
        self.due_s = self._cleared_s = self._t_s = -math.inf
        self.hypotheses, self._mirror = RigHypotheses(rig), MirrorEvidence(rig, stimuli)
        self._screen, self._camera, self._stimuli = rig.screen, rig.camera, stimuli
        self._rightwards = rig.camera.rotation()[0, :2].tolist()  # in the image
        self._counts = self._recent = np.zeros(len(_COUNTED))
        self._geometry_fault: str | None = None
        self._sound_s, self._picture_fixations, self._off_screen = 0.0, 0, 0
        self._eyes_reversed = self._wrong_size = self._certain = self._never_on_screen = False
        self._heads: deque[tuple[float, float]] = deque(maxlen=9)
        self._fixations: deque[Fixation] = deque(maxlen=HISTORY)

    @property
    def cause(self) -> str | None:
        """The fault, or one that has long been likely."""
        lasting = self.hypotheses.fault_chance > LIKELY and self._t_s - self._cleared_s > NAMED_AFTER_S
        return self.fault or (self.hypotheses.cause if lasting else None)

    def check_geometry(self, features: Features, counts: np.ndarray, pair: EyePair | None) -> None:
        """Call when `due_s` has come, with the counts of `AxisSolver`."""
        watchful = self._sound_s < PROVEN_S or self.suspected or self.fault
        self._t_s, self.due_s = features.t_s, features.t_s + (CHECK_S if watchful else PROVEN_S)
        if self.hypotheses.fault_chance <= LIKELY:
            self._cleared_s = features.t_s
        counts = counts[_COUNTED]
        new, self._counts = np.maximum(counts - self._counts, 0), counts
        if not (watchful and new.any()):
            return
        self._recent = KEPT_PER_CHECK * self._recent + new
        if features.right.pupil_px and features.left.pupil_px:
            self._eyes_reversed = np.subtract(features.right.pupil_px, features.left.pupil_px) @ self._rightwards < 0
        rejected, total = self._recent[:-1], self._recent.sum()
        if rejected.sum() < FAULTY_SHARE[bool(self._geometry_fault)] * total:
            self._geometry_fault = None
            self._sound_s += CHECK_S * (new[-1] > new.sum() / 2)
        elif total >= LEAST_EYES and self._sound_s < PROVEN_S:
            self._geometry_fault = EYES_REVERSED if self._eyes_reversed else list(CAUSES.values())[rejected.argmax()]
        if pair and pair.interocular_mm > 0:
            self._check_anatomy(pair)
        self._conclude()

    def watch(self, fixation: Fixation, proven: bool) -> None:
        """Take each fixation as it begins. The rig is `proven` if evidence has already pinned κ down on it."""
        last = self._fixations[-1] if self._fixations else None
        if last and last.number is None:
            self._fixations.pop()
        elif last and last.end_s - last.start_s >= MIN_FIXATION_S:
            if self._off_screen > -OFF_SCREEN_FIXATIONS and (self._never_on_screen or not proven):
                self._check_place(last.axis)
            in_question = self.hypotheses.fault_chance > CLEARED and self._picture_fixations < SETTLED_FIXATIONS
            prior = self._stimuli.evidence(last.start_s, last.end_s) if in_question or self.suspected else None
            if prior and prior.channel == "saliency":
                self._picture_fixations += 1
                self.hypotheses.observe_fixation(last.axis, prior.density, prior.layout)
                self._conclude()
            if self.hypotheses.fault_chance > CLEARED and self._mirror.observe(last):
                self.hypotheses.set_mirror_odds(self._mirror.odds)
                self._conclude()
        self._fixations.append(fixation)

    def add(self, label: Click | Target) -> None:
        if isinstance(label, Click):
            chances = [click_look_probability(label.t_s, each.start_s, each.end_s) for each in self._fixations]
        else:
            overlaps_s = (min(each.end_s, label.end_s) - max(each.start_s, label.start_s) for each in self._fixations)
            chances = [overlap_s / max(label.end_s - label.start_s, MIN_FIXATION_S) for overlap_s in overlaps_s]
        axes = [(chance, each.axis) for chance, each in zip(chances, self._fixations, strict=True) if chance > 0.05]
        if axes:
            self.hypotheses.observe_point(self._screen.to_mm(label.x_px, label.y_px), axes)
            self._conclude()

    def _check_place(self, axis: CyclopeanAxis) -> None:
        outside_deg = math.degrees(self._screen.outside_mm(axis.point_mm()) / axis.z_mm)
        self._off_screen += 1 if outside_deg > FAR_OFF_DEG else -ON_SCREEN_WORTH * (outside_deg < 0)
        self._off_screen = min(self._off_screen, OFF_SCREEN_FIXATIONS)
        self._never_on_screen = self._off_screen >= OFF_SCREEN_FIXATIONS * (0.7 if self._never_on_screen else 1)
        self._conclude()

    def _check_anatomy(self, pair: EyePair) -> None:
        camera = self._camera
        distance_share = math.dist(pair[:3], camera.position_mm) / math.dist(camera.looks_at_mm, camera.position_mm)
        self._heads.append((pair.interocular_mm, distance_share))
        if len(self._heads) >= 3:
            interocular_mm, distance_share = map(statistics.median, zip(*self._heads, strict=True))
            self.hypotheses.observe_anatomy(interocular_mm, distance_share)
            self._wrong_size = not INTEROCULAR_RANGE_MM[0] < interocular_mm < INTEROCULAR_RANGE_MM[1]

    def _conclude(self) -> None:
        chance = self.hypotheses.fault_chance
        self._certain = chance > (LIKELY if self._certain else CERTAIN)
        self.suspected = chance > (MIRROR_SUSPECTED if self.hypotheses.cause == MIRRORED else LIKELY)
        self.fault = (
            self._geometry_fault
            or (self._certain and self.hypotheses.cause)
            or (self._wrong_size and CAUSES[Rejection.EYE_SPACING])
            or (NEVER_ON_SCREEN if self._never_on_screen else None)
        )
