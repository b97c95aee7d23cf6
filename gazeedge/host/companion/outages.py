"""Marking in the recording why there are no samples, while it lasts, so that even a killed companion explains it."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise

from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.link import events, messages

REFRESH_S = 1.0
ASLEEP_S = 30.0  # a guess: a running companion never goes this long between ticks

_LINK_REASONS = {
    messages.LinkGapReason.OVERFLOW: GapReason.LINK_LOST,
    messages.LinkGapReason.DEVICE_RESTARTED: GapReason.DEVICE_RESTARTED,
    messages.LinkGapReason.NOT_WANTED: GapReason.LINK_LOST,  # if the companion was stopped, its own gap comes first
    # The device's gap runs on to its next sample. What was really forgotten has an exact gap of its own.
    messages.LinkGapReason.FORGOTTEN: GapReason.LINK_LOST,
    messages.LinkGapReason.ERASED: GapReason.LINK_LOST,
    messages.LinkGapReason.PAUSED: GapReason.PAUSED,
    messages.LinkGapReason.CAMERA: GapReason.CAMERA_FAILED,
}


class Outages:
    """Writes the present outage as a gap, and moves that gap's end on each second. Times are host time."""

    def __init__(self, add_gap: Callable[[Gap], None], now_s: float) -> None:
        self._add_gap = add_gap
        self._updated_s = self._since_s = self._written_s = now_s
        self._reason: GapReason | None = None

    def update(self, reason: GapReason | None, now_s: float, barred_since_s: float = math.inf) -> None:
        """Say what keeps samples away now, if anything. Call it about once a second, and on every change.

        If samples were dropped from before the news of the outage, its gap starts at `barred_since_s`.
        """
        if now_s - self._updated_s > ASLEEP_S:
            self._add_gap(Gap(self._updated_s, now_s, GapReason.HOST_ASLEEP))
            self._since_s = now_s  # the outage is not known to have lasted
        if self._reason and (reason != self._reason or now_s - self._written_s >= REFRESH_S):
            self._add_gap(Gap(self._since_s, now_s, self._reason))
            self._written_s = now_s
        if reason != self._reason:
            unexplained_s = now_s if self._reason else self._since_s
            self._reason, self._since_s = reason, min(now_s, max(unexplained_s, barred_since_s))
        self._updated_s = now_s

    def note_stall(self, now_s: float, paused_spans_s: Iterable[tuple[float, float]]) -> None:
        """The companion was stopped or asleep until now. Other programs may have paused or resumed meanwhile."""
        if self._reason is GapReason.PAUSED:
            self._add_gap(Gap(self._since_s, self._updated_s, GapReason.PAUSED))
            self._since_s = now_s
        for start_s, end_s in paused_spans_s:
            if start_s < now_s and end_s > self._updated_s:
                self._add_gap(Gap(max(start_s, self._updated_s), min(end_s, now_s), GapReason.PAUSED))

    def add_reported(self, gap: events.Gap) -> None:
        self._add_gap(Gap(gap.start_host_s, gap.end_host_s, _LINK_REASONS.get(gap.reason, GapReason.NO_FRAMES)))


def gaps_by_reason(
    start_s: float, end_s: float, edges_s: Iterable[float], why: Callable[[tuple[float, float]], GapReason | None]
) -> Iterator[Gap]:
    """Divide a span at those edges, and join the neighbours that `why` gives one reason. A part with none is no gap."""
    inner_s = sorted({edge_s for edge_s in edges_s if start_s < edge_s < end_s})
    for reason, run in groupby(pairwise([start_s, *inner_s, end_s]) if start_s < end_s else (), why):
        if reason:
            parts = list(run)
            yield Gap(parts[0][0], parts[-1][1], reason)
