"""The tracker's fixations, gathered from a recording's samples."""

from statistics import fmean

from msgspec import Struct

from gazeedge.host.recording.entries import StoredSample
from gazeedge.records import Sample

MAX_SAMPLES = 4096  # a longer stare is cut into pieces
MAX_BREAK_S = 0.25  # between the samples of one fixation


class Fixation(Struct, frozen=True):
    start_s: float
    duration_s: float
    x_px: float
    y_px: float
    samples: list[Sample]

    @property
    def visitor(self) -> bool:
        return any(sample.visitor for sample in self.samples)

    @property
    def second_face(self) -> bool:
        return any(sample.second_face for sample in self.samples)


class FixationCollector:
    """Joins consecutive samples that have gaze and the same fixation number."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._members: list[StoredSample] = []

    def add(self, stored: StoredSample) -> Fixation | None:
        """Returns the fixation that this sample shows to be over, if any."""
        ended = None if self._continues(stored) else self.finish()
        if stored.sample.fixation is not None and stored.sample.gaze:
            self._members.append(stored)
        return ended

    def finish(self) -> Fixation | None:
        members, self._members = self._members, []
        if not members:
            return None
        samples = [member.sample for member in members]
        points = [sample.gaze for sample in samples if sample.gaze]
        duration_s = members[-1].t_s - members[0].t_s + self._period_s
        x_px, y_px = fmean([point.x_px for point in points]), fmean([point.y_px for point in points])
        return Fixation(members[0].t_s, duration_s, x_px, y_px, samples)

    def _continues(self, stored: StoredSample) -> bool:
        if not 0 < len(self._members) < MAX_SAMPLES:
            return False
        last = self._members[-1]
        return stored.sample.fixation == last.sample.fixation and stored.t_s - last.t_s <= self._period_s + MAX_BREAK_S
