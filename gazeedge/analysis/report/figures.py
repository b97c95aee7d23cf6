"""The numbers in a report, which add up across stretches of time and across recordings."""

from dataclasses import dataclass, field, fields
from enum import Enum

import numpy as np

from gazeedge.analysis.columns import Columns, has_status
from gazeedge.analysis.events.labels import Kind
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.records import Status

SIDES = ("left", "right", "above", "below")


class Use(Enum):
    """What became of a stretch of time."""

    GAZE = "Gaze"
    OFF_SCREEN = "Looking off the screen"
    LOST = "Lost: in view, but no gaze"
    OUTAGE = "Lost: no frames"
    ABSENT = "Nobody in view"
    VISITOR = "A visitor"
    NOT_RECORDING = "Not recording"


USES = list(Use)


def uses(samples: Columns) -> np.ndarray:
    """Each sample's, as its index in `USES`."""
    cases = {
        Use.ABSENT: has_status(samples, Status.NO_FACE),
        Use.VISITOR: samples["visitor"] == 1,
        Use.OFF_SCREEN: has_status(samples, Status.OFF_SCREEN),
        Use.GAZE: np.isfinite(samples["radius95_px"]),
    }
    return np.select(list(cases.values()), list(map(USES.index, cases)), USES.index(Use.LOST))


def is_use(samples: Columns, *wanted: Use) -> np.ndarray:
    return np.logical_or.reduce([samples["use"] == USES.index(use) for use in wanted])


@dataclass
class Figures:
    """Every tally but `seconds` is of the participant alone, whether or not a second face was in view."""

    seconds: dict[Use, float] = field(default_factory=lambda: dict.fromkeys(Use, 0.0))
    beyond_s: dict[str, float] = field(default_factory=lambda: dict.fromkeys(SIDES, 0.0))  # of the screen
    second_face_s: float = 0.0
    blinks: int = 0
    blink_s: float = 0.0
    reading_s: float = 0.0  # in fixations
    scanning_s: float = 0.0  # in the other fixations, and in pursuit
    click_error_deg: LogHistogram = field(default_factory=LogHistogram)
    rms_s2s_deg: LogHistogram = field(default_factory=LogHistogram)  # one value a fixation, from unsmoothed gaze
    std_deg: LogHistogram = field(default_factory=LogHistogram)
    fixation_s: LogHistogram = field(default_factory=LogHistogram)
    distance_mm: LogHistogram = field(default_factory=LogHistogram)
    pupil_mm: LogHistogram = field(default_factory=LogHistogram)

    def add_samples(self, samples: Columns) -> None:
        """They need `use`, `side` (an index in `SIDES`, or -1), `duration_s` and `dropped_s`."""
        duration_s = samples["duration_s"]
        for use, seconds in zip(Use, np.bincount(samples["use"], duration_s, len(Use)).tolist(), strict=True):
            self.seconds[use] += seconds
        self.seconds[Use.OUTAGE] += float(samples["dropped_s"].sum())
        for side, seconds in zip(SIDES, np.bincount(samples["side"] + 1, duration_s, 5)[1:].tolist(), strict=True):
            self.beyond_s[side] += seconds
        in_company = (samples["faces"] > 1) & is_use(samples, Use.GAZE, Use.OFF_SCREEN, Use.LOST)
        self.second_face_s += float(duration_s[in_company].sum())

    def add_events(self, events: Columns) -> None:
        duration_s, kind, reading = events["duration_s"], events["kind"], events["reading"] == 1
        fixation, blink = kind == Kind.FIXATION, kind == Kind.BLINK
        self.blinks += int(blink.sum())
        self.blink_s += float(duration_s[blink].sum())
        self.reading_s += float(duration_s[reading].sum())
        self.scanning_s += float(duration_s[(fixation & ~reading) | (kind == Kind.PURSUIT)].sum())
        self.fixation_s.add_all(duration_s[fixation])
        for name in ("rms_s2s_deg", "std_deg", "distance_mm", "pupil_mm"):
            getattr(self, name).add_all(events[name][fixation])

    def merge(self, other: "Figures") -> None:
        for name in (one.name for one in fields(self)):
            ours, theirs = getattr(self, name), getattr(other, name)
            if isinstance(ours, LogHistogram):
                ours.merge(theirs)
            elif isinstance(ours, dict):
                ours.update({key: ours[key] + theirs[key] for key in ours})
            else:
                setattr(self, name, ours + theirs)

    @property
    def total_s(self) -> float:
        return sum(self.seconds.values())

    @property
    def loss_percent(self) -> float | None:
        """Of the time when the participant was in view, or may have been because no frames came."""
        lost_s = self.seconds[Use.LOST] + self.seconds[Use.OUTAGE]
        due_s = lost_s + self.seconds[Use.GAZE] + self.seconds[Use.OFF_SCREEN]
        return 100 * lost_s / due_s if due_s else None

    @property
    def blinks_per_min(self) -> float | None:
        """Of the time when a blink would have been noticed."""
        watched_s = self.seconds[Use.GAZE] + self.seconds[Use.OFF_SCREEN] + self.blink_s
        return 60 * self.blinks / watched_s if watched_s else None

    @property
    def reading_percent(self) -> float | None:
        return 100 * self.reading_s / (self.reading_s + self.scanning_s) if self.reading_s + self.scanning_s else None
