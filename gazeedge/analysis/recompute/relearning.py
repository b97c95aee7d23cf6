"""Teaching a tracker again from a recording's features and evidence, and finding its sittings."""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Gap, GapReason, LearningChange, StoredSample
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Click, Saliency, Sample, Snapshot, Target
from gazeedge.tracker import Tracker

ABSENCE_S = 2.0  # after this long unseen, the eyes may be someone else's
NEW_SITTING_S = 300.0  # after this long, even the same eyes begin a new sitting
CHECK_EVERY_S = 5.0
NOTICE_S = 45.0  # new eyes, or a moved camera, noticed this soon after an absence date from that absence

# During these the screen may have changed with no map kept.
_UNWATCHED = (
    GapReason.FORGOTTEN,
    GapReason.HOST_OFF,
    GapReason.COMPANION_STOPPED,
    GapReason.DISK_FULL,
    GapReason.WRITE_FAILED,
)

RecordedEvidence = Click | Target | Saliency | LearningChange | Gap


class Sitting(Struct, frozen=True):
    """One person's time under one κ, from the end of the sitting before."""

    end_s: float
    learnt: Snapshot
    visitor: bool


class Relearner:
    """Gives a tracker each sample's features on the recording's clock, after the evidence that came before them."""

    def __init__(self, recording: Recording, tracker: Tracker, learning: bool = True) -> None:
        self.tracker = tracker
        self.before_reset: Snapshot | None = None  # what was known, if a reset came just before the last sample
        self._learning = learning
        self._evidence = _evidence(recording)
        self._upcoming = next(self._evidence, None)
        self._showing_picture = False

    def track(self, stored: StoredSample) -> Sample:
        self.before_reset = None
        self.tracker.frozen = stored.sample.frozen or not self._learning
        while self._upcoming is not None and self._upcoming[0] <= stored.t_s:
            self._give(self._upcoming[1])
            self._upcoming = next(self._evidence, None)
        return self.tracker.process_features(replace(stored.sample.features, t_s=stored.t_s))

    def _give(self, evidence: RecordedEvidence) -> None:
        match evidence:
            case Click():
                self.tracker.add_click(evidence)
            case Target():
                self.tracker.add_target(evidence)
            case Saliency():
                self.tracker.set_saliency(evidence)
                self._showing_picture = evidence.kind == "picture"
            case Gap() if evidence.reason in _UNWATCHED and self._showing_picture:
                self._give(Saliency(evidence.start_s, "blank"))
            case LearningChange(change="reset") if self._learning:
                self.before_reset = self.before_reset or self.tracker.snapshot(current=True)
                self.tracker.reset()


def sittings(relearner: Relearner, samples: Iterable[StoredSample]) -> Iterator[Sitting]:
    """Learn from every sample, and give each sitting once its end is known. The last one never ends."""
    seen_s, visitor = math.inf, False
    person = _person(relearner)
    checked = Sitting(-math.inf, relearner.tracker.snapshot(current=True), visitor)
    at_return = None
    for stored in chain(samples, [None]):
        t_s, away_s = math.inf, 0.0
        if stored is not None:
            t_s, features = stored.t_s, stored.sample.features
            was_visitor, visitor = visitor, relearner.track(stored).visitor and stored.sample.visitor
            if relearner.before_reset:
                checked = Sitting(t_s, relearner.before_reset, was_visitor)
                person, at_return = _person(relearner), None
                yield checked
            if features.right.pupil_px or features.left.pupil_px:
                away_s, seen_s = t_s - seen_s, t_s
        if away_s <= ABSENCE_S and t_s < checked.end_s + CHECK_EVERY_S:
            continue
        if (now := _person(relearner)) != person:
            yield at_return if at_return and checked.end_s - at_return.end_s < NOTICE_S else checked
            person, at_return = now, None
        checked = Sitting(t_s, relearner.tracker.snapshot(current=True), visitor)
        if away_s > ABSENCE_S:
            at_return = checked
            if away_s > NEW_SITTING_S or visitor:  # one visitor cannot be told from the next
                yield checked
    yield checked


def _person(relearner: Relearner) -> tuple[bool, int]:
    """Changes whenever what was learnt so far stops applying."""
    diagnostics = relearner.tracker.diagnostics()
    return diagnostics.visitor, diagnostics.camera_moves


def _evidence(recording: Recording) -> Iterator[tuple[float, RecordedEvidence]]:
    return heapq.merge(
        ((gap.start_s, gap) for gap in recording.events(schema.GAPS)),
        ((change.t_s, change) for change in recording.events(schema.LEARNING_CHANGES)),
        ((click.t_s, click) for click in recording.events(schema.CLICKS)),
        ((saliency.t_s, saliency) for saliency in recording.events(schema.SALIENCY)),
        ((target.end_s, target) for target in recording.events(schema.TARGETS)),
        key=lambda timed: timed[0],
    )
