"""The numbers in a report, which add up across stretches of time and across recordings."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum

from gazeedge.analysis.histogram import LogHistogram
from gazeedge.records import Sample, Status


class Use(Enum):
    """What became of a stretch of time."""

    GAZE = "Gaze"
    OFF_SCREEN = "Looking off the screen"
    LOST = "Lost: in view, but no gaze"
    OUTAGE = "Lost: no frames"
    ABSENT = "Nobody in view"
    VISITOR = "A visitor"
    SECOND_FACE = "A second face in view"
    NOT_RECORDING = "Not recording"

    @classmethod
    def of(cls, sample: Sample) -> "Use":
        if sample.status is Status.NO_FACE:
            return cls.ABSENT
        if sample.second_face:
            return cls.SECOND_FACE
        if sample.visitor:
            return cls.VISITOR
        if sample.status is Status.OFF_SCREEN:
            return cls.OFF_SCREEN
        return cls.GAZE if sample.gaze else cls.LOST


@dataclass
class Figures:
    """Every tally is of the participant alone."""

    seconds: defaultdict[Use, float] = field(default_factory=lambda: defaultdict(float))
    click_error_deg: LogHistogram = field(default_factory=LogHistogram)
    rms_s2s_deg: LogHistogram = field(default_factory=LogHistogram)  # one value a fixation, from unsmoothed gaze
    std_deg: LogHistogram = field(default_factory=LogHistogram)
    fixation_s: LogHistogram = field(default_factory=LogHistogram)
    distance_mm: LogHistogram = field(default_factory=LogHistogram)

    def merge(self, other: "Figures") -> None:
        for use, seconds in other.seconds.items():
            self.seconds[use] += seconds
        self.click_error_deg.merge(other.click_error_deg)
        self.rms_s2s_deg.merge(other.rms_s2s_deg)
        self.std_deg.merge(other.std_deg)
        self.fixation_s.merge(other.fixation_s)
        self.distance_mm.merge(other.distance_mm)

    @property
    def total_s(self) -> float:
        return sum(self.seconds.values())

    @property
    def loss_percent(self) -> float | None:
        """Of the time when the participant was in view, or may have been because no frames came."""
        lost_s = self.seconds[Use.LOST] + self.seconds[Use.OUTAGE]
        due_s = lost_s + self.seconds[Use.GAZE] + self.seconds[Use.OFF_SCREEN]
        return 100 * lost_s / due_s if due_s else None
