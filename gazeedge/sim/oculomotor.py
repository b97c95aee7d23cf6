"""What eyes do by themselves: they drift, disagree, squint or beat, and their pupils change size."""

import numpy as np

from gazeedge.sim.people import SIDES
from gazeedge.sim.rng import Wander, generator
from gazeedge.sim.settings import Settings

DRIFT_DEG = 0.09  # SD on each axis
DISPARITY_DEG = 0.06  # SD of each eye about the point of gaze, opposite in the two
SQUINT_SWING = 0.15  # SD of a squint's angle, as a share of it
SQUINT_PERIOD_S = 40.0  # the mean time in which a squint comes and goes, or changes eye and back
SQUINT_ONSET_S = 0.7
QUICK_PHASE = 0.12  # of a beat of nystagmus
HIPPUS = 0.07  # SD of the pupil's quick changes, as a share of its diameter
PUPIL_RESPONSE_S = 0.7
PUPIL_RANGE_MM = (1.4, 8.4)


class Oculomotor:
    """Angles are in degrees, to the right and up. Every answer has a row for each time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._drift = Wander(generator(settings.seed, "drift"), 2, (0.23, 0.9, 2.3))
        self._disparity = Wander(generator(settings.seed, "disparity"), 2, (1.1, 7.0))
        self._squint = Wander(generator(settings.seed, "squint"), 2, (5.0, 61.0))
        self._hippus = Wander(generator(settings.seed, "pupil"), 1, (2.7, 9.0, 41.0))
        self._light = Wander(generator(settings.seed, "light"), 1, (83.0, 270.0))

    def gaze_offset_deg(self, times_s: np.ndarray) -> np.ndarray:
        """How far both eyes are from where the person means to look."""
        offset_deg = DRIFT_DEG * self._drift.at(times_s)
        beat = np.interp(times_s * self._settings.nystagmus_hz % 1, (0, 1 - QUICK_PHASE, 1), (-0.5, 0.5, -0.5))
        offset_deg[:, 0] += self._settings.nystagmus_deg * beat
        return offset_deg

    def eye_offsets_deg(self, times_s: np.ndarray, enrolled: np.ndarray) -> np.ndarray:
        """How far each eye is from the point of gaze, shaped (times, eyes, 2). Only the first person squints."""
        settings = self._settings
        disparity_deg = 0.0 if settings.eyes == "schematic" else DISPARITY_DEG
        offsets_deg = disparity_deg * self._disparity.at(times_s)[:, None] * SIDES[:, None]
        if not any(settings.squint_deg):
            return offsets_deg
        swing, unrest = self._squint.at(times_s).T
        cycle = times_s / SQUINT_PERIOD_S + 0.15 * unrest
        if settings.squint_eye == "alternating":
            right = _part_of_cycle(cycle / 2, 0.5)
        else:
            right = np.full(len(times_s), float(settings.squint_eye == "right"))
        size = enrolled * (1 + SQUINT_SWING * swing) * _part_of_cycle(cycle, settings.squint_share)
        outward_deg, up_deg = settings.squint_deg
        angles_deg = np.column_stack([SIDES * outward_deg, (up_deg, up_deg)])
        return offsets_deg + (size[:, None] * np.column_stack([right, 1 - right]))[..., None] * angles_deg

    def pupil_mm(self, times_s: np.ndarray, mean_mm: np.ndarray) -> np.ndarray:
        for start_s, diameter_mm in sorted(self._settings.pupil_changes):
            mean_mm = diameter_mm + (mean_mm - diameter_mm) * np.exp(
                -np.maximum(times_s - start_s, 0) / PUPIL_RESPONSE_S
            )
        swing = HIPPUS * self._hippus.at(times_s) + self._settings.pupil_swing * self._light.at(times_s)
        return np.clip(mean_mm * np.exp(swing[:, 0]), *PUPIL_RANGE_MM)


def _part_of_cycle(cycles: np.ndarray, share: float) -> np.ndarray:
    """1 for `share` of each cycle and 0 for the rest, with a short ramp between."""
    if share == 1:
        return np.ones_like(cycles)
    from_middle = np.abs(cycles % 1 - 0.5)
    return np.clip(0.5 + (share / 2 - from_middle) * SQUINT_PERIOD_S / SQUINT_ONSET_S, 0, 1)
