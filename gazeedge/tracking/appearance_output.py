"""The appearance model's gaze, in the same form as the glints'."""

from collections.abc import Iterator

from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.fixations import FixationDetector
from gazeedge.eye.screen import mm_per_deg
from gazeedge.records import Estimate
from gazeedge.rig import Rig, Vector
from gazeedge.tracking.pccr import OFF_SCREEN_DEG, EstimatorOutput

LEARNT_RADIUS_DEG = 6.0  # a guess


class AppearanceOutput:
    """Takes the model's estimate for each frame, and returns it smoothed, with its fixation."""

    def __init__(self, rig: Rig, fixation_numbers: Iterator[int]) -> None:
        self._screen, self._gain_basis, self._fixations = rig.screen, GainBasis(rig), FixationDetector(fixation_numbers)

    def smooth(self, t_s: float, raw: Estimate, eye_mm: Vector) -> EstimatorOutput:
        screen = self._screen
        raw_mm = screen.to_mm(raw.x_px, raw.y_px)
        scale = mm_per_deg(eye_mm, raw_mm)
        point_mm = self._fixations.add(t_s, self._gain_basis.look(eye_mm, raw_mm, 0.0), raw_mm, scale, eyes=1)
        radius_deg, fixation = raw.radius95_px / screen.px_per_mm / scale, self._fixations.current
        return EstimatorOutput(
            gaze=Estimate(*screen.to_px(*point_mm), raw.radius95_px),
            raw_px=(raw.x_px, raw.y_px),
            eye_mm=eye_mm,
            fixation=fixation.number if fixation else None,
            learnt=radius_deg < LEARNT_RADIUS_DEG,
            off_screen=screen.outside_mm(point_mm) > (radius_deg + OFF_SCREEN_DEG) * scale,
        )
