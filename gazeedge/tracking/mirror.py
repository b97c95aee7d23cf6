"""Signs of a mirrored picture on pages and films, which are too loose to show any other fault of the rig."""

import math

import cv2
import numpy as np

from gazeedge.eye.fixations import Fixation
from gazeedge.kappa.pages import SAME_LINE_DEG, SWEEP_DEG, ReadingDetector
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.rig import Point, Rig

# Guesses. Weights are of the logarithm of the odds.
READING_WEIGHT = 0.6  # of a saccade along a line, on a page whose lines plainly start on one side
PLACE_WEIGHT = 0.4  # fixations follow one another
KAPPA_SD_DEG = 2.0
UNEXPLAINED_SHARE = 0.2
# A person may read against a page's alignment, or watch a blank part of it. So these odds can make a mirror suspected,
# but never certain.
MOST_ODDS = 500.0
CLEARED_ODDS = 1e-5
SETTLED_FIXATIONS = 300  # screens that have shown nothing by then are not asked again


class MirrorEvidence:
    """`odds` is how much likelier the fixations so far are if the camera's picture is mirrored.

    Mirrored gaze reads against the direction of the script, and falls where the screen is empty.
    """

    def __init__(self, rig: Rig, stimuli: StimulusHistory) -> None:
        self.odds = 1.0
        self._screen, self._stimuli, self._camera_x_mm = rig.screen, stimuli, rig.camera.position_mm[0]
        self._reader, self._last_mm = ReadingDetector(), (math.nan, math.nan)
        self._density: np.ndarray | None = None
        self._blurred, self._fixations = np.ones((1, 1)), 0

    def observe(self, fixation: Fixation) -> bool:
        """False if it says nothing."""
        if self.odds < CLEARED_ODDS or (self._fixations > SETTLED_FIXATIONS and self.odds < 2):
            return False
        axis = fixation.axis
        point_mm, mm_per_deg = axis.point_mm(), math.radians(axis.z_mm)
        right_deg, up_deg = (point_mm[0] - self._last_mm[0]) / mm_per_deg, (point_mm[1] - self._last_mm[1]) / mm_per_deg
        if not math.isnan(right_deg):
            self._reader.leave((right_deg, up_deg))
        self._last_mm = point_mm
        prior = self._stimuli.showing(fixation.start_s)
        if (
            not prior
            or prior.kind != "saliency"
            or prior.channel == "saliency"
            or self._screen.outside_mm(point_mm) > 0
        ):
            return False
        self._fixations += 1
        page = self._stimuli.page(fixation.start_s)
        if page and self._reader.reading:
            along_line = abs(up_deg) < SAME_LINE_DEG < abs(right_deg) < SWEEP_DEG
            log_odds = along_line * math.copysign(READING_WEIGHT, right_deg) * (1 - 2 * page.left_share) ** 3
        else:
            if prior.density is not self._density:
                self._density, self._blurred = prior.density, self._blur(prior.density, KAPPA_SD_DEG * mm_per_deg)
            mirrored_mm = (2 * self._camera_x_mm - point_mm[0], point_mm[1])
            log_odds = PLACE_WEIGHT * math.log(self._at(mirrored_mm) / self._at(point_mm))
        self.odds = min(self.odds * math.exp(log_odds), MOST_ODDS)
        return True

    def _blur(self, density: np.ndarray, sd_mm: float) -> np.ndarray:
        small, (width_mm, height_mm) = cv2.resize(density, (32, 18), interpolation=cv2.INTER_AREA), self._screen.size_mm
        return cv2.GaussianBlur(small, (0, 0), sd_mm * 32 / width_mm, sigmaY=sd_mm * 18 / height_mm)

    def _at(self, point_mm: Point) -> float:
        (rows, columns), (width_mm, height_mm) = self._blurred.shape, self._screen.size_mm
        row, column = (0.5 - point_mm[1] / height_mm) * rows, (0.5 + point_mm[0] / width_mm) * columns
        on_screen = 0 <= row < rows and 0 <= column < columns
        return UNEXPLAINED_SHARE + (float(self._blurred[int(row), int(column)]) if on_screen else 0.0)
