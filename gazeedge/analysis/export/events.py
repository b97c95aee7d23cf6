"""Everything but the samples, as one stream of rows."""

import heapq
from collections.abc import Iterator

from msgspec import Struct

from gazeedge.analysis.timeline import Timeline
from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording


class Event(Struct, frozen=True):
    t_s: float
    duration_s: float
    kind: str
    text: str = ""
    x_px: float | None = None
    y_px: float | None = None


KINDS = {
    "marker": "A marker from the researcher or an experiment script",
    "gap": "No samples; the text is the reason",
    "learning": "Learning was frozen, unfrozen or reset",
    "click": "A mouse click on the tracked screen",
    "target": "A point that the participant was asked to look at",
}


def events(recording: Recording, timeline: Timeline) -> Iterator[Event]:
    """In order of time. Markers of one instant keep the order in which they came."""
    return heapq.merge(
        (Event(marker.t_s, 0.0, "marker", marker.text) for marker in recording.events(schema.MARKERS)),
        (Event(gap.start_s, gap.end_s - gap.start_s, "gap", gap.reason.value) for gap in timeline.gaps()),
        (Event(change.t_s, 0.0, "learning", change.change) for change in recording.events(schema.LEARNING_CHANGES)),
        (Event(click.t_s, 0.0, "click", "", click.x_px, click.y_px) for click in recording.events(schema.CLICKS)),
        (
            Event(target.start_s, target.end_s - target.start_s, "target", "", target.x_px, target.y_px)
            for target in recording.events(schema.TARGETS)
        ),
        key=lambda event: event.t_s,
    )
