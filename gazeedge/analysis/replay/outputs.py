"""The files that a replay writes. Each is a context that takes steps, and appears only when it is whole."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.replay.run import ReplayStep
from gazeedge.captures import gazefile
from gazeedge.captures.capture import CLICKS, FEATURES, FRAMES, POINTER, STIMULI, TARGETS, Capture
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Header, StudyTerms, Trial
from gazeedge.host.recording.writer import whole_recording
from gazeedge.records import Click, Pointer, Saliency, Target
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

Writer = Callable[[ReplayStep], None]

CAPTURE_FILES = ("rig.toml", FRAMES, FEATURES, CLICKS, POINTER, TARGETS, STIMULI, "truth.csv")

_TABLES: dict[type, schema.Table[Any]] = {
    Click: schema.CLICKS,
    Pointer: schema.POINTER,
    Target: schema.TARGETS,
    Saliency: schema.SALIENCY,
}


def check_paths(capture: Capture, paths: list[Path]) -> None:
    resolved = [path.resolve() for path in paths]
    for path, whole in zip(paths, resolved, strict=True):
        reserved = whole.name.lower() in CAPTURE_FILES or whole.stem.lower() == "video"
        if reserved and whole.parent == capture.folder.resolve():
            raise UserError(f"{path}: that name belongs to the capture; choose another")
        if resolved.count(whole) > 1:
            raise UserError(f"{path}: is named for two outputs")


@contextmanager
def gaze_file(path: Path) -> Iterator[Writer]:
    with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        print(*gazefile.COLUMNS, sep=",", file=file)
        yield lambda step: print(",".join(gazefile.cells(step.sample, step.sample.t_s)), file=file)


@contextmanager
def timing_file(path: Path) -> Iterator[Writer]:
    """The percentile comes from a histogram, so that memory is fixed."""
    frame_ms = LogHistogram()
    with atomic_file(path) as scratch:
        yield lambda step: frame_ms.add(step.cpu_ns / 1e6)
        mean_ms, p99_ms = round(frame_ms.mean or 0.0, 4), round(frame_ms.quantile(0.99) or 0.0, 4)
        scratch.write_text(json.dumps({"frames": frame_ms.count, "mean_ms": mean_ms, "p99_ms": p99_ms}))


@contextmanager
def recording(
    path: Path, capture: Capture, settings: TrackerSettings, tracker: Tracker, participant: str | None = None
) -> Iterator[Writer]:
    """Each row of stimuli.csv becomes a trial, which lasts until the next or to the end."""
    terms = None if participant is None else StudyTerms(participant)
    header = Header(capture.rig, msgspec.to_builtins(settings), capture_time=True, study=terms)
    sequence = itertools.count()
    trials = (Trial(number, t_s, stimulus=file.name) for number, (t_s, file) in enumerate(capture.stimuli(), 1))
    current: Trial | None = None
    upcoming = next(trials, None)

    def write(step: ReplayStep) -> None:
        nonlocal current, upcoming
        while upcoming and upcoming.start_s <= step.sample.t_s:
            if current:
                writer.add_trial(replace(current, end_s=upcoming.start_s))
            writer.add_trial(upcoming)
            current, upcoming = upcoming, next(trials, None)
        for item in step.evidence:
            writer.add(_TABLES[type(item)], item)
        for check in tracker.take_click_checks():
            writer.add_click_check(check)
        writer.add_sample(step.sample.t_s, "replay", next(sequence), step.sample)

    with whole_recording(path, header, time.time()) as writer:
        yield write
