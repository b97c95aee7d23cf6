"""Where a recording has no samples, and why.

A stored gap says that something happened, such as a lost link; the device's backlog may have filled it since. So the
gaps that users see are the holes between samples, each explained by the stored gaps that overlap it.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from gazeedge.analysis.columns import pages, runs
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.host.recording.reader import Recording

ASSUMED_PERIOD_S = 1 / 60  # of a recording with under two samples
MAX_FRAME_STEP_S = 1.0  # consecutive frames may be this far apart, as when the device drops some, and leave no gap
SLACK_S = 2.0  # a stored gap's ends are only as exact as the companion's notice of them

_PRECEDENCE = list(GapReason)
_PC_IDLE = (GapReason.HOST_OFF, GapReason.HOST_ASLEEP, GapReason.OFF_HOURS)


class Timeline:
    """A recording's extent, frame period and gaps, and when visitors or a second face were in view."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._visits_s: list[tuple[float, float]] = []
        self._company_s: list[tuple[float, float]] = []
        self._scan_frames()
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
            yield from _paused_throughout(_explain(start_s, end_s, overlapping), start_s == self.start_s)

    def resumptions_s(self, after_s: float) -> list[float]:
        """The times of the first sample, and of each that came over `after_s` later than the one before."""
        return [later_s for earlier_s, later_s, _ in self._breaks.tolist() if later_s - earlier_s > after_s]

    def visited(self, start_s: float, end_s: float) -> bool:
        return _meets(self._visits_s, start_s, end_s)

    def had_second_face(self, start_s: float, end_s: float) -> bool:
        return _meets(self._company_s, start_s, end_s)

    def _scan_frames(self) -> None:
        """Find the period, and the steps that may be holes: each with its two times, and whether no frame is missing.

        The period is the mean of the steps near the median one, which dropped frames and rounded times leave alone.
        """
        steps_s, breaks = LogHistogram(), [np.empty((0, 3))]
        self._last_s, boot, sequence = -math.inf, math.nan, math.nan
        for page in pages(self._recording, ["visitor", "faces"]):
            t_s = page["t_s"]
            earlier_s = np.r_[self._last_s, t_s[:-1]]
            follows_on = (np.diff(page["sequence"], prepend=sequence) == 1) & (np.diff(page["boot"], prepend=boot) == 0)
            steps_s.add_all(t_s - earlier_s)
            if (suspect := ~follows_on | (t_s - earlier_s > MAX_FRAME_STEP_S)).any():
                breaks.append(np.column_stack([earlier_s, t_s, follows_on])[suspect])
            for spans_s, flags in ((self._visits_s, page["visitor"]), (self._company_s, page["faces"] > 1)):
                spans_s += [(t_s[run][0], t_s[run][-1]) for run in runs(flags) if flags[run.start]]
            self._last_s, boot, sequence = float(t_s[-1]), page["boot"][-1], page["sequence"][-1]
        self.period_s = steps_s.mean_near_median() or ASSUMED_PERIOD_S
        self._breaks = np.concatenate(breaks)

    def _extent(self) -> tuple[float, float]:
        """From the first sample or gap to the last. A forgotten span counts only where it joins on to those.

        A gap cannot begin before the recording did, although format 1 may say so.
        """
        zero_s = next(self._recording.events(schema.ANCHORS)).t_s
        start_s, end_s = math.inf, -math.inf
        if span := self._recording.sample_span():
            start_s, end_s = span[0], span[1] + self.period_s
        forgotten = []
        for gap in self._recording.events(schema.GAPS):
            if gap.reason is GapReason.FORGOTTEN:
                forgotten.append(gap)
            elif gap.end_s > zero_s:
                start_s, end_s = min(start_s, max(gap.start_s, zero_s)), max(end_s, gap.end_s)
        if start_s > end_s:
            start_s = end_s = 0.0
        for gap in forgotten:
            if gap.start_s <= end_s + SLACK_S and gap.end_s >= start_s - SLACK_S:
                start_s, end_s = min(start_s, max(gap.start_s, 0.0)), max(end_s, gap.end_s)
        return start_s, end_s

    def _holes(self) -> Iterator[tuple[float, float]]:
        for earlier_s, later_s, follows_on in [*self._breaks.tolist(), (self._last_s, self.end_s, False)]:
            covered_until_s = max(self.start_s, earlier_s + self.period_s)
            if later_s - covered_until_s > (max(MAX_FRAME_STEP_S, self.period_s) if follows_on else self.period_s / 2):
                yield covered_until_s, later_s


def _meets(spans_s: list[tuple[float, float]], start_s: float, end_s: float) -> bool:
    begun = bisect_right(spans_s, (end_s, math.inf))
    return begun > 0 and spans_s[begun - 1][1] >= start_s


def _paused_throughout(parts: list[Gap], opens_recording: bool) -> list[Gap]:
    """A pause holds while the companion is stopped, as from boot to login, so that time is no loss.

    It held if it is in force when the companion returns, and was when it stopped or the recording has nothing earlier.
    """
    mended: list[Gap] = []
    was_paused = opens_recording
    for index, gap in enumerate(parts):
        if gap.reason is GapReason.COMPANION_STOPPED and was_paused:
            later = (part.reason for part in parts[index:] if part.reason not in (*_PC_IDLE, gap.reason))
            gap = replace(gap, reason=GapReason.PAUSED) if next(later, None) is GapReason.PAUSED else gap
        if gap.reason not in _PC_IDLE:
            was_paused = gap.reason is GapReason.PAUSED
        if mended and mended[-1].reason is gap.reason:
            gap = replace(gap, start_s=mended.pop().start_s)
        mended.append(gap)
    return mended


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
