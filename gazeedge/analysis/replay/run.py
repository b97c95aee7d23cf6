"""Running the tracker over a capture."""

import time
from collections.abc import Iterator
from heapq import merge
from itertools import islice
from typing import NamedTuple, TypeVar

from gazeedge.captures.capture import Capture, read_image
from gazeedge.errors import UserError
from gazeedge.kappa.saliency import SaliencyMethod, saliency_of
from gazeedge.records import Click, Features, Pointer, Saliency, Sample, Target
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

READ_AHEAD = 8  # frames. Decoding empties the processor's caches, so each of the two jobs is quicker in a run

Item = TypeVar("Item")
Evidence = Click | Pointer | Target | Saliency


class Step(NamedTuple):
    sample: Sample
    evidence: list[Evidence]  # what the tracker was given just before the frame
    cpu_ns: int  # the whole process's, from having the frame to having gaze


def tracker_for(capture: Capture, settings: TrackerSettings) -> Tracker:
    vision = None
    if capture.has_frames:
        from gazeedge.vision.pipeline import open_vision  # slow to import, and features need no networks

        vision = open_vision(capture.rig)
    elif settings.method == "appearance":
        raise UserError(f"{capture.source}: the method 'appearance' needs frames, and this capture has only features")
    tracker = Tracker(capture.rig, settings, vision)
    tracker.warm_up()
    return tracker


def replay(capture: Capture, tracker: Tracker, saliency: SaliencyMethod = "objects") -> Iterator[Step]:
    """Each frame is given only the evidence from up to its own time."""
    maps = (saliency_of(read_image(path, colour=True), t_s, saliency) for t_s, path in capture.stimuli())
    targets = sorted(capture.targets(), key=_known_s)  # they may overlap, and are few
    evidence: Iterator[Evidence] = merge(capture.pointer(), capture.clicks(), targets, maps, key=_known_s)
    upcoming = next(evidence, None)
    inputs = _read_ahead(capture.frames()) if capture.has_frames else ((seen.t_s, seen) for seen in capture.features())
    for t_s, seen in inputs:
        due = []
        while upcoming is not None and _known_s(upcoming) <= t_s:
            due.append(upcoming)
            upcoming = next(evidence, None)
        start_ns = time.process_time_ns()
        for item in due:
            _give(tracker, item)
        sample = tracker.process_features(seen) if isinstance(seen, Features) else tracker.process_frame(t_s, seen)
        yield Step(sample, due, time.process_time_ns() - start_ns)


def _known_s(evidence: Evidence) -> float:
    return evidence.end_s if isinstance(evidence, Target) else evidence.t_s


def _give(tracker: Tracker, evidence: Evidence) -> None:
    match evidence:
        case Click():
            tracker.add_click(evidence)
        case Pointer():
            tracker.add_pointer(evidence)
        case Target():
            tracker.add_target(evidence)
        case Saliency():
            tracker.set_saliency(evidence)


def _read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    while run := list(islice(items, READ_AHEAD)):
        yield from run
