"""Noticing that every label has moved the same way, as after a bump to the camera or a new κ.

Taken one at a time, such labels look unwatched and would be ignored for ever.
"""

from collections import deque

import numpy as np

from gazeedge.appearance.estimator import Prediction
from gazeedge.appearance.residuals import inlier_probability
from gazeedge.rig import Point, Screen

# All of these are guesses.
WINDOW = 12  # labels
DOUBTED, EXPLAINED = 0.4, 0.6  # mean chances of having been watched, without and with the shift
MIN_SPREAD_MM = 20.0  # blind clicks on one button, with the eyes at rest elsewhere, are no shift


class ShiftDetector:
    """Returns the shift in millimetres that the last few labels share, if they do."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._recent: deque[tuple[float, ...]] = deque(maxlen=WINDOW)
        self._trust: deque[float] = deque(maxlen=WINDOW)

    def add(self, label_mm: Point, prediction: Prediction, trust: float) -> np.ndarray | None:
        """The shift from predictions to labels, once it explains the last `WINDOW` of them and nothing else does."""
        self._recent.append((*label_mm, *prediction.gaze_mm, prediction.sd_mm))
        self._trust.append(trust)
        if len(self._recent) < WINDOW or sum(self._trust) > DOUBTED * WINDOW:
            return None
        labels_mm, predictions_mm, sd_mm = np.hsplit(np.array(self._recent), [2, 4])
        shift_mm = np.median(labels_mm - predictions_mm, axis=0)
        miss_mm2 = np.square(labels_mm - predictions_mm - shift_mm).sum(axis=1)
        spread_mm = np.median(np.linalg.norm(labels_mm - np.median(labels_mm, axis=0), axis=1))
        if spread_mm < MIN_SPREAD_MM or inlier_probability(miss_mm2, sd_mm[:, 0] ** 2, self._screen).mean() < EXPLAINED:
            return None
        self._recent.clear()
        return shift_mm
