"""Everything but the samples, as one stream of rows."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import Trial
from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording

CLICK_REACH_S = 0.5  # a click this near to a visitor's frame may be theirs
COMPANY_REACH_S = 10.0  # a guess: a second face that was seen this lately may still be there

KINDS = {
    "trial": "A trial; the text is its stimulus",
    "marker": "A marker from the researcher or an experiment script",
    "gap": "No samples; the text is the reason",
    "learning": "Learning was frozen, unfrozen or reset",
    "click": "A mouse click on the tracked screen; the text is visitor or second_face if it may be someone else's",
    "target": "A point that the participant was asked to look at",
}


class Annotation(Struct):
    t_s: float
    duration_s: float
    kind: str
    text: str = ""
    x_px: float | None = None
    y_px: float | None = None
    trial: Trial | None = None  # the one during which it began

    def trial_cells(self) -> tuple[str, str, str]:
        """Its trial's number and stimulus and, for the trial's own row, the conditions as JSON."""
        if self.trial is None:
            return "", "", ""
        conditions = self.trial.conditions if self.kind == "trial" else None
        return str(self.trial.number), self.trial.stimulus, msgspec.json.encode(conditions).decode() * bool(conditions)


def annotations(
    recording: Recording, timeline: Timeline, trials: Sequence[Trial], visitors: bool
) -> Iterator[Annotation]:
    """In order of time. Markers of one instant keep the order in which they came."""
    clicks = (
        Annotation(click.t_s, 0.0, "click", _other_clicker(timeline, click.t_s), click.x_px, click.y_px)
        for click in recording.events(schema.CLICKS)
    )
    targets = recording.events(schema.TARGETS)
    starts_s = [trial.start_s for trial in trials]
    for row in heapq.merge(
        (Annotation(one.start_s, one.end_s - one.start_s, "trial", one.stimulus, trial=one) for one in trials),
        (Annotation(marker.t_s, 0.0, "marker", marker.text) for marker in recording.events(schema.MARKERS)),
        (Annotation(gap.start_s, gap.end_s - gap.start_s, "gap", gap.reason.value) for gap in timeline.gaps()),
        (Annotation(one.t_s, 0.0, "learning", one.change) for one in recording.events(schema.LEARNING_CHANGES)),
        (click for click in clicks if visitors or click.text != "visitor"),
        (Annotation(one.start_s, one.end_s - one.start_s, "target", "", one.x_px, one.y_px) for one in targets),
        key=lambda row: row.t_s,
    ):
        if row.trial is None and (started := bisect_right(starts_s, row.t_s)) and row.t_s < trials[started - 1].end_s:
            row.trial = trials[started - 1]
        yield row


def _other_clicker(timeline: Timeline, t_s: float) -> str:
    if timeline.visited(t_s - CLICK_REACH_S, t_s + CLICK_REACH_S):
        return "visitor"
    return "second_face" if timeline.had_second_face(t_s - COMPANY_REACH_S, t_s + CLICK_REACH_S) else ""
