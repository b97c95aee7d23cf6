"""Teaching a tracker again from a recording's features and evidence, and finding its sittings."""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from gazeedge.analysis.recompute.frames import StoredFrame
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Gap, GapReason, LearningChange
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Click, Pointer, Saliency, Sample, Snapshot, Target
from gazeedge.tracker import Tracker

ABSENCE_S = 2.0  # after this long unseen, the eyes may be someone else's
NEW_SITTING_S = 300.0  # after this long, even the same eyes begin a new sitting
CHECK_EVERY_S = 5.0
STALE_SHARE = 0.5  # a snapshot is slow to take, so one serves until this share of the sitting has come after it
MAX_STALE_S = 120.0
NOTICE_S = 45.0  # new eyes, or a moved camera, noticed this soon after an absence date from that absence

# During these the screen may have changed with no map kept.
_UNWATCHED = (
    GapReason.FORGOTTEN,
    GapReason.EXCLUDED,
    GapReason.HOST_OFF,
    GapReason.COMPANION_STOPPED,
    GapReason.DISK_FULL,
    GapReason.WRITE_FAILED,
)

RecordedEvidence = Click | Pointer | Target | Saliency | LearningChange | Gap


class Sitting(Struct, frozen=True):
    """One person's time under one κ, from the end of the sitting before."""

    end_s: float
    learnt: Snapshot
    visitor: bool


class Relearner:
    """Gives a tracker each sample's features on the recording's clock, after the evidence that came before them."""

    def __init__(self, recording: Recording, tracker: Tracker, learning: bool = True, maps: bool = True) -> None:
        self.tracker = tracker
        self.before_reset: Snapshot | None = None  # what was known, if a reset came just before the last sample
        self._learning = learning
        self._evidence = _evidence(recording, learning, maps)
        self._upcoming = next(self._evidence, None)
        self._showing_picture = False

    def track(self, frame: StoredFrame) -> Sample:
        self.before_reset = None
        self.tracker.frozen = bool(frame.frozen) or not self._learning
        while self._upcoming is not None and self._upcoming[0] <= frame.features.t_s:
            self._give(self._upcoming[1])
            self._upcoming = next(self._evidence, None)
        return self.tracker.process_features(frame.features)

    def _give(self, evidence: RecordedEvidence) -> None:
        match evidence:
            case Click():
                self.tracker.add_click(evidence)
            case Pointer():
                self.tracker.add_pointer(evidence)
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


def sittings(relearner: Relearner, frames: Iterable[StoredFrame], rejudge: bool = False) -> Iterator[Sitting]:
    """Learn from every frame, and give each sitting once its end is known. The last one never ends.

    A sitting is a visitor's if this tracker says so and, unless `rejudge`, the recording's did too.
    """
    seen_s, visitor = math.inf, False
    person = _person(relearner)
    checked = Sitting(-math.inf, relearner.tracker.snapshot(current=True), visitor)
    at_return = None
    began_s = taken_s = math.nan  # of the sitting, and of its snapshot
    for frame in chain(frames, [None]):
        t_s, away_s = math.inf, 0.0
        if frame is not None:
            t_s, features, sample = frame.features.t_s, frame.features, relearner.track(frame)
            was_visitor = visitor
            visitor = visitor if features.other_person else sample.visitor and (rejudge or bool(frame.visitor))
            if relearner.before_reset:
                checked = Sitting(t_s, relearner.before_reset, was_visitor)
                person, at_return, began_s = _person(relearner), None, math.nan
                yield checked
            if features.other_person:  # beside the seat, so no sitting of their own
                continue
            if features.right.pupil_px or features.left.pupil_px:
                away_s, seen_s = t_s - seen_s, t_s
        if away_s <= ABSENCE_S and t_s < checked.end_s + CHECK_EVERY_S:
            continue
        if (now := _person(relearner)) != person:
            yield at_return if at_return and checked.end_s - at_return.end_s < NOTICE_S else checked
            person, at_return, began_s = now, None, math.nan
        began_s = t_s if math.isnan(began_s) else began_s
        if away_s <= ABSENCE_S and t_s - taken_s < min(STALE_SHARE * (t_s - began_s), MAX_STALE_S):
            checked = Sitting(t_s, checked.learnt, visitor)
        else:
            checked, taken_s = Sitting(t_s, relearner.tracker.snapshot(current=True), visitor), t_s
        if away_s > ABSENCE_S:
            at_return = checked
            if away_s > NEW_SITTING_S or visitor:  # one visitor cannot be told from the next
                yield checked
    yield checked


def _person(relearner: Relearner) -> tuple[bool, int]:
    """Changes whenever what was learnt so far stops applying."""
    diagnostics = relearner.tracker.diagnostics()
    return diagnostics.visitor, diagnostics.camera_moves


def _evidence(recording: Recording, pointer: bool, maps: bool) -> Iterator[tuple[float, RecordedEvidence]]:
    return heapq.merge(
        ((gap.start_s, gap) for gap in recording.events(schema.GAPS)),
        ((change.t_s, change) for change in recording.events(schema.LEARNING_CHANGES)),
        ((click.t_s, click) for click in recording.events(schema.CLICKS)),
        ((saliency.t_s, saliency) for saliency in (recording.events(schema.SALIENCY) if maps else ())),
        ((move.t_s, move) for move in (recording.events(schema.POINTER) if pointer else ())),
        ((target.end_s, target) for target in recording.events(schema.TARGETS)),
        key=lambda timed: timed[0],
    )
