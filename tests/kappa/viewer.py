"""A person with known κ and gain, whose fixations go straight to a matcher and a learner."""

import itertools
import math

import numpy as np
from msgspec.structs import replace

from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.fixations import Fixation
from gazeedge.eye.screen import angles_to_deg, screen_point_mm
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.matching import EvidenceMatcher
from gazeedge.kappa.screen_maps import ScreenMapper
from gazeedge.kappa.settings import KappaSettings
from gazeedge.rig import Screen
from gazeedge.tracking.settings import TrackerSettings
from tools.harness.simulated import Simulated

RIG, EYE_MM = replace(Simulated().rig, screen=Screen((1920, 1080), (531.0, 299.0))), (0.0, 40.0, 600.0)
PX_PER_DEG = math.radians(EYE_MM[2]) * RIG.screen.px_per_mm


class Viewer:
    def __init__(self, kappa_deg=(0.8, -2.4), gain=0.0, seed=0):
        self.kappa_deg, self.gain, self.t_s, self.rng = kappa_deg, gain, 0.0, np.random.default_rng(seed)
        self.matcher = EvidenceMatcher(RIG.screen, KappaSettings(), TrackerSettings().evidence)
        self.learner, self.mapper = KappaLearner(KappaSettings()), ScreenMapper()
        self.changes = 0
        self._numbers, self._basis = itertools.count(1), GainBasis(RIG)

    @property
    def error_deg(self):
        return math.dist(self.learner.belief.kappa_deg, self.kappa_deg)

    @property
    def radius_deg(self):
        return max(self.learner.belief.radius95_deg, self.learner.change_radius_deg)

    def show(self, image):
        if saliency := self.mapper.see(image, self.t_s):
            self.matcher.stimuli.show(saliency)

    def fixate(self, point_px, scatter_deg=0.2, seconds=0.25):
        axis = self._axis(self.rng.normal(point_px, np.multiply(scatter_deg, PX_PER_DEG)))
        fixation = Fixation(self.t_s, axis)
        fixation.end_s, fixation.number = self.t_s + seconds - 0.04, next(self._numbers)
        for _ in range(5):
            self._frame(fixation, axis, seconds / 5)
        return fixation

    def pursue(self, point_px, seconds):
        self._frame(None, self._axis(self.rng.normal(point_px, 0.15 * PX_PER_DEG)), seconds)

    def read(self, spans):
        """Yields after each line."""
        for first, last, y in spans:
            step = math.copysign(2 * PX_PER_DEG, last - first)
            for x in np.arange(first + step * self.rng.uniform(0.2, 0.8), last - step / 4, step):
                self.fixate((x, y), (0.3, 0.17))
            yield

    def _axis(self, point_px):
        point_mm = RIG.screen.to_mm(*point_px)
        axis = self._basis.axis(EYE_MM, point_mm, 0.0)
        for _ in range(2):
            axis_deg = np.subtract(angles_to_deg(EYE_MM, point_mm), axis.correction_deg(self.kappa_deg, self.gain))
            axis = self._basis.axis(EYE_MM, screen_point_mm(EYE_MM, *axis_deg), 0.0)
        return axis

    def _frame(self, fixation, axis, seconds):
        self.matcher.watch(self.t_s, fixation, axis)
        self.matcher.teach(self.t_s, self.learner)
        if self.learner.changed:
            self.learner, self.changes = self.learner.split_off_recent(), self.changes + 1
        self.t_s += seconds
