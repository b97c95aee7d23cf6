"""The files that a replay writes. Each is a context that takes steps, and appears only when it is whole."""

import itertools
import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from gazeedge import gazefile
from gazeedge.capture import Capture
from gazeedge.errors import UserError
from gazeedge.files import whole_file
from gazeedge.host.recording.entries import Header
from gazeedge.host.recording.writer import whole_recording
from gazeedge.records import Click
from gazeedge.replay import Step
from gazeedge.settings import TrackerSettings
from gazeedge.tracker import Tracker

Writer = Callable[[Step], None]

CAPTURE_FILES = ("rig.toml", "video.mp4", "frames.csv", "features.csv", "clicks.csv", "stimuli.csv", "truth.csv")
TIMING_BIN = math.log(1.01)


def check_paths(capture: Capture, paths: list[Path]) -> None:
    resolved = [path.resolve() for path in paths]
    for path, whole in zip(paths, resolved, strict=True):
        if whole.name.lower() in CAPTURE_FILES and whole.parent == capture.folder.resolve():
            raise UserError(f"{path}: that name belongs to the capture; choose another")
        if resolved.count(whole) > 1:
            raise UserError(f"{path}: is named for two outputs")


@contextmanager
def gaze_file(path: Path) -> Iterator[Writer]:
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        print(*gazefile.COLUMNS, sep=",", file=file)
        yield lambda step: print(",".join(gazefile.cells(step.sample, step.sample.t_s)), file=file)


@contextmanager
def timing_file(path: Path) -> Iterator[Writer]:
    """The percentile comes from a histogram with bins 1% wide, so that memory is fixed."""
    counts: Counter[int] = Counter()
    total_ns = 0

    def write(step: Step) -> None:
        nonlocal total_ns
        counts[math.ceil(math.log(max(step.cpu_ns, 1)) / TIMING_BIN)] += 1
        total_ns += step.cpu_ns

    with whole_file(path) as scratch:
        yield write
        frames, bins = counts.total(), sorted(counts)
        bin99 = bins[np.searchsorted(np.cumsum([counts[index] for index in bins]), 0.99 * frames)]
        mean_ms, p99_ms = total_ns / frames / 1e6, math.exp(bin99 * TIMING_BIN) / 1e6
        scratch.write_text(json.dumps({"frames": frames, "mean_ms": round(mean_ms, 4), "p99_ms": round(p99_ms, 4)}))


@contextmanager
def recording(path: Path, capture: Capture, settings: TrackerSettings, tracker: Tracker) -> Iterator[Writer]:
    header = Header(capture.rig, msgspec.to_builtins(settings), capture_time=True)
    sequence = itertools.count()

    def write(step: Step) -> None:
        for item in step.evidence:
            writer.add_click(item) if isinstance(item, Click) else writer.add_saliency(item)
        for check in tracker.take_click_checks():
            writer.add_click_check(check)
        writer.add_sample(step.sample.t_s, "replay", next(sequence), step.sample)

    with whole_recording(path, header, time.time()) as writer:
        yield write
