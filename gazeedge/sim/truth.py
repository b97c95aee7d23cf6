"""What really happens in a scenario, and what a feature detector would report. One row per time asked for.

Eyes are ordered right then left, the person's own; glints as the rig's lights.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class State(IntEnum):
    FIXATION = 0
    SACCADE = 1
    BLINK = 2
    AWAY = 3  # a fixation off the screen
    ABSENT = 4
    PURSUIT = 5


@dataclass(frozen=True, slots=True)
class Truth:
    t_s: np.ndarray
    state: np.ndarray
    person: np.ndarray  # 0 for the first person, 1 for the visitor
    gaze_px: np.ndarray  # (N, 2)
    eye_mm: np.ndarray  # (N, 3), midway between the eyes' centres of rotation
    head_deg: np.ndarray  # (N, 3): yaw, pitch, roll
    cornea_mm: np.ndarray  # (N, 2, 3), centres of curvature
    eye_frames: np.ndarray  # (N, 2, 3, 3): rows of the flat meridian, the steep one and the optical axis
    pupil_mm: np.ndarray  # the diameter
    lids_shut: np.ndarray  # 0 to 1
    lenses: np.ndarray  # (N, 2, 7): each spectacle lens's centre, normal and power per millimetre

    @property
    def optical_axis(self) -> np.ndarray:
        return self.eye_frames[:, :, 2]


@dataclass(frozen=True, slots=True)
class Observed:
    """Image pixels, NaN where nothing is found."""

    t_s: np.ndarray
    pupil_px: np.ndarray  # (N, 2, 2)
    glint_px: np.ndarray  # (N, 2, 2, 2): eye, light, then x and y
    pupil_diameter_px: np.ndarray  # (N, 2), the long axis
    centre_px: np.ndarray  # (N, 2, 2), midway between the eye's corners
    head: np.ndarray  # (N, 6): position in millimetres; yaw, pitch and roll in degrees
    faces: np.ndarray

    def points_px(self) -> np.ndarray:
        """A new array shaped (N, 2, 3, 2): each eye's pupil and two glints."""
        return np.concatenate([self.pupil_px[:, :, None], self.glint_px], axis=2)
