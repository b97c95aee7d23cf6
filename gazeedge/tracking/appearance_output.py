"""The appearance model's gaze, in the same form as the glints'."""

from collections.abc import Iterator

from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.fixations import FixationCounter
from gazeedge.eye.gaze_filter import GazeFilter
from gazeedge.eye.screen import mm_per_deg
from gazeedge.records import Estimate
from gazeedge.rig import Rig, Vector
from gazeedge.tracking.pccr import OFF_SCREEN_DEG, EstimatorOutput

LEARNT_RADIUS_DEG = 6.0  # a guess


class AppearanceOutput:
    """Takes the model's estimate for each frame, and returns it smoothed, with its fixation."""

    def __init__(self, rig: Rig, fixation_numbers: Iterator[int]) -> None:
        self._screen, self._gain_basis = rig.screen, GainBasis(rig)
        self._filter, self._fixations = GazeFilter(rig.screen), FixationCounter(fixation_numbers)

    def smooth(self, t_s: float, raw: Estimate, eye_mm: Vector) -> EstimatorOutput:
        screen, raw_mm = self._screen, self._screen.to_mm(raw.x_px, raw.y_px)
        axis, scale = self._gain_basis.axis(eye_mm, raw_mm, 0.0), mm_per_deg(eye_mm, raw_mm)
        gaze = self._filter.add(t_s, eye_mm, axis[:2], eyes=1)
        radius_deg = raw.radius95_px / screen.px_per_mm / scale
        return EstimatorOutput(
            gaze=Estimate(*gaze.point_px, raw.radius95_px),
            raw_px=(raw.x_px, raw.y_px),
            direction_deg=gaze.direction_deg,
            eye_mm=eye_mm,
            fixation=self._fixations.add(t_s, axis, gaze.begins),
            learnt=radius_deg < LEARNT_RADIUS_DEG,
            off_screen=gaze.outside_mm > (radius_deg + OFF_SCREEN_DEG) * scale,
        )
