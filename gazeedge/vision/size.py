"""How large a face really is. One camera cannot tell a child from a distant adult, but the gap between glints can."""

import math
from collections.abc import Sequence

from gazeedge.records import EyeFeatures
from gazeedge.rig import Point

ADULT_EYE_DISTANCE_MM = 63.0

# All of these are guesses.
_GUESSES_MM = (ADULT_EYE_DISTANCE_MM, 49.0)  # the glint finder's tolerance spans the sizes between
_LIMITS_MM = (38.0, 78.0)
_SURE_AFTER, _MAX_WEIGHT = 4, 30  # measurements
_EYES_AGREE = 0.15


class FaceSize:
    """A running estimate of `eye_distance_mm`, between the followed face's eyes."""

    def __init__(self) -> None:
        self.eye_distance_mm = self._trial_mm = ADULT_EYE_DISTANCE_MM
        self._measurements = 0

    @property
    def is_sure(self) -> bool:
        return self._measurements >= _SURE_AFTER

    def doubt(self) -> None:
        """The next face may be someone else's."""
        self._measurements, self._trial_mm = 0, self.eye_distance_mm

    def gap_to_seek_px(self, expected_px: Point) -> Point:
        """The gap between glints to look for, given the one expected of a face with `eye_distance_mm`."""
        factor = (self.eye_distance_mm / self._trial_mm) ** 2
        return factor * expected_px[0], factor * expected_px[1]

    def learn(self, eyes: Sequence[EyeFeatures], expected_px: Point) -> bool:
        """Measure the face if both eyes show both glints, and say so. If none shows, try another size until sure."""
        gaps_px = [math.dist(eye.glint0_px, eye.glint1_px) for eye in eyes if eye.glint0_px and eye.glint1_px]
        if len(gaps_px) == 2 and math.isclose(*gaps_px, rel_tol=_EYES_AGREE):
            nearer = math.sqrt(sum(gaps_px) / 2 / math.hypot(*expected_px))  # the gap falls with distance squared
            measured_mm = min(max(self.eye_distance_mm / nearer, _LIMITS_MM[0]), _LIMITS_MM[1])
            self._measurements = min(self._measurements + 1, _MAX_WEIGHT)
            self.eye_distance_mm += (measured_mm - self.eye_distance_mm) / self._measurements
            self._trial_mm = self.eye_distance_mm
            return True
        if not gaps_px and not self.is_sure and any(eye.pupil_px for eye in eyes):
            self._trial_mm = max(_GUESSES_MM, key=lambda guess_mm: abs(guess_mm - self._trial_mm))
        return False
