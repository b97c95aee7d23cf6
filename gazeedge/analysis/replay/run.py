"""Running the tracker over a capture."""

import sys
import time
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

from gazeedge.captures.capture import Capture, read_image
from gazeedge.errors import UserError
from gazeedge.kappa.saliency import SaliencyMethod
from gazeedge.kappa.screen_maps import ScreenMapper
from gazeedge.records import Click, Features, Pointer, Saliency, Sample, Target
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

READ_AHEAD = 8  # frames. Decoding empties the processor's caches, so each of the two jobs is quicker in a run

Item = TypeVar("Item")
Evidence = Click | Pointer | Target | Saliency


class ReplayStep(NamedTuple):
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


def replay(capture: Capture, tracker: Tracker, saliency: SaliencyMethod = "objects") -> Iterator[ReplayStep]:
    """Each frame is given only the evidence from up to its own time."""
    evidence = timed_evidence(capture, saliency)
    upcoming = next(evidence, None)
    inputs = _read_ahead(capture.frames()) if capture.has_frames else ((seen.t_s, seen) for seen in capture.features())
    for t_s, seen in inputs:
        due = []
        while upcoming is not None and upcoming[0] <= t_s:
            due.append(upcoming[1])
            upcoming = next(evidence, None)
        start_ns = time.process_time_ns()
        for item in due:
            _give(tracker, item)
        sample = tracker.process_features(seen) if isinstance(seen, Features) else tracker.process_frame(t_s, seen)
        yield ReplayStep(sample, due, time.process_time_ns() - start_ns)


def timed_evidence(capture: Capture, saliency: SaliencyMethod = "objects") -> Iterator[tuple[float, Evidence]]:
    """Each piece with the time at which it becomes known, in that order."""
    streams: list[Iterable[tuple[float, Evidence]]] = [
        ((move.t_s, move) for move in capture.pointer()),
        ((click.t_s, click) for click in capture.clicks()),
        sorted(((target.end_s, target) for target in capture.targets()), key=itemgetter(0)),  # they may overlap
        _maps(capture, ScreenMapper(saliency)),
    ]
    return merge(*streams, key=itemgetter(0))


def _maps(capture: Capture, mapper: ScreenMapper) -> Iterator[tuple[float, Saliency]]:
    for (t_s, path), (until_s, _) in pairwise(chain(capture.stimuli(), [(sys.float_info.max, Path())])):
        image = read_image(path, colour=True)
        if saliency := mapper.see(image, t_s):
            yield t_s, saliency
        if (rest_s := mapper.rest_s) < until_s and (saliency := mapper.see(image, rest_s)):
            yield rest_s, saliency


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
