"""Where a recording has no samples, and why.

A stored gap says that something happened, such as a lost link; the device's backlog may have filled it since. So the
gaps that users see are the holes between samples, each explained by the stored gaps that overlap it.
"""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from gazeedge.analysis.histogram import LogHistogram
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.host.recording.reader import Recording

ASSUMED_PERIOD_S = 1 / 60  # of a recording with under two samples
MAX_FRAME_STEP_S = 1.0  # consecutive frames may be this far apart, as when the device drops some, and leave no gap
SLACK_S = 2.0  # a stored gap's ends are only as exact as the companion's notice of them

_PRECEDENCE = list(GapReason)


class Timeline:
    """A recording's extent, frame period and gaps."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.period_s = _usual_step_s(recording)
        self.start_s, self.end_s = self._extent()

    def gaps(self) -> Iterator[Gap]:
        """All time without samples, in order and without overlap."""
        stored = self._recording.events(schema.GAPS)
        upcoming = next(stored, None)
        overlapping: list[Gap] = []
        for start_s, end_s in self._holes():
            while upcoming and upcoming.start_s <= end_s:
                overlapping.append(upcoming)
                upcoming = next(stored, None)
            overlapping = [gap for gap in overlapping if gap.end_s >= start_s - self.period_s / 2]
            yield from _explain(start_s, end_s, overlapping)

    def _extent(self) -> tuple[float, float]:
        """From the first sample or gap to the last. A forgotten span counts only where it joins on to those."""
        start_s, end_s = math.inf, -math.inf
        if span := self._recording.sample_span():
            start_s, end_s = span[0], span[1] + self.period_s
        forgotten = []
        for gap in self._recording.events(schema.GAPS):
            if gap.reason is GapReason.FORGOTTEN:
                forgotten.append(gap)
            else:
                start_s, end_s = min(start_s, gap.start_s), max(end_s, gap.end_s)
        if start_s > end_s:
            start_s = end_s = 0.0
        for gap in forgotten:
            if gap.start_s <= end_s + SLACK_S and gap.end_s >= start_s - SLACK_S:
                start_s, end_s = min(start_s, max(gap.start_s, 0.0)), max(end_s, gap.end_s)
        return start_s, end_s

    def _holes(self) -> Iterator[tuple[float, float]]:
        covered_until_s = self.start_s
        for t_s, follows_on in self._recording.frame_times():
            allowed_s = max(MAX_FRAME_STEP_S, self.period_s) if follows_on else self.period_s / 2
            if t_s - covered_until_s > allowed_s:
                yield covered_until_s, t_s
            covered_until_s = t_s + self.period_s
        if self.end_s - covered_until_s > self.period_s / 2:
            yield covered_until_s, self.end_s


def _usual_step_s(recording: Recording) -> float:
    """The mean of the steps near the median one, which dropped frames and rounded times leave alone."""
    steps_s = LogHistogram(later_s - earlier_s for (earlier_s, _), (later_s, _) in pairwise(recording.frame_times()))
    return steps_s.mean_near_median() or ASSUMED_PERIOD_S


def _explain(start_s: float, end_s: float, stored: list[Gap]) -> list[Gap]:
    """Divide a hole among the stored gaps, sorted by start. A sliver that none covers goes to its neighbour."""
    inner_s = {edge_s for gap in stored for edge_s in (gap.start_s, gap.end_s) if start_s < edge_s < end_s}
    parts: list[Gap] = []
    upcoming = deque(stored)
    near: list[Gap] = []
    for from_s, until_s in pairwise([start_s, *sorted(inner_s), end_s]):
        while upcoming and upcoming[0].start_s <= until_s:
            near.append(upcoming.popleft())
        near = [gap for gap in near if from_s - SLACK_S <= gap.end_s]
        reasons = [gap.reason for gap in near if gap.start_s < until_s and from_s < gap.end_s]
        if not reasons and until_s - from_s <= SLACK_S:
            reasons = [gap.reason for gap in near]
        reason = min(reasons, key=_PRECEDENCE.index, default=GapReason.NO_FRAMES)
        if parts and parts[-1].reason is reason:
            from_s = parts.pop().start_s
        parts.append(Gap(from_s, until_s, reason))
    return parts
