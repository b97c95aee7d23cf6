"""Replay a folder of captures with default settings, and score each group against its limits.

usage: python tools/score_captures.py DATA_FOLDER [GROUP ...]

DATA_FOLDER holds `captures/`, and has the scorer, `score.py`, beside it.
"""

import functools
import runpy
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazeedge.analysis.replay.outputs import gaze_file
from gazeedge.analysis.replay.run import replay, tracker_for
from gazeedge.captures.capture import open_capture
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracking.settings import TrackerSettings


class Limit(NamedTuple):
    figure: str
    bound: float  # the least for `covered`, otherwise the most
    from_s: float = 0.0
    to_s: float = 1e9
    each: bool = False  # it holds for every capture, and not only for the group's mean

    def value(self, values: list[float]) -> float:
        if self.each:
            return min(values) if self.figure == "covered" else max(values)
        return statistics.mean(values)

    def holds(self, values: list[float]) -> bool:
        return self.value(values) >= self.bound if self.figure == "covered" else self.value(values) <= self.bound


def field(error_deg: float, radius_deg: float) -> list[Limit]:
    settled = {"error_deg": error_deg, "radius_deg": radius_deg, "lost": 0.05, "flagged": 0.01}
    from_the_start = [Limit("covered", 0.9), Limit("covered", 0.8, each=True)]
    return [*(Limit(figure, bound, 60) for figure, bound in settled.items()), *from_the_start]


HONEST = [Limit("lost", 0.05), Limit("covered", 0.88)]
VIDEO = [Limit("covered", 0.88), Limit("head_deg", 2.0)]
GROUPS = {
    "eyeinfo-*": field(0.8, 2.5),
    "laptop-*": [Limit(*limit, 60, each=True) for limit in (("median_deg", 3.0), ("lost", 0.1), ("covered", 0.85))],
    "reading-*": field(0.6, 1.8),
    "web-*": field(1.2, 4.0),
    "desk-*": field(0.55, 1.4),
    "light-*": field(0.5, 1.4),
    "landscape-*": field(0.75, 2.0),
    "squint-*": field(0.8, 2.2),
    "face-*": field(2.5, 5.5),
    "lap-*": field(0.6, 1.6),
    "pictures-*": [Limit("error_deg", 0.9, 10, 30), Limit("error_deg", 0.6, 60), Limit("radius_deg", 1.6, 60), *HONEST],
    "desktop-*": [Limit("error_deg", 0.5, 60), Limit("radius_deg", 1.6, 60), *HONEST],
    "movie-*": [Limit("error_deg", 2.0, 120), Limit("radius_deg", 5.0, 120), *HONEST],
    "swap-*": [Limit("error_deg", 1.0, 103), Limit("phantom", 0.0), *HONEST],
    "video-pictures": [Limit("error_deg", 0.7, 30), Limit("lost", 0.03), *VIDEO],
    "video-desktop-glasses": [Limit("error_deg", 0.9, 30), Limit("lost", 0.10), *VIDEO],
    "webcam-clicks": [Limit("median_deg", 2.0, 800), Limit("lost", 0.05, 800), Limit("covered", 0.85, 800)],
}


def score_head(folder: Path, gaze: Path, *_: float) -> dict[str, float]:
    """The mean error of the worst of the three head angles, after a constant offset."""
    found, true = (np.genfromtxt(path, delimiter=",", names=True) for path in (gaze, folder / "truth.csv"))
    errors_deg = (found[angle] - true[angle] for angle in ("yaw_deg", "pitch_deg", "roll_deg"))
    return {"head_deg": max(round(float(np.nanmean(abs(error - np.nanmean(error)))), 3) for error in errors_deg)}


def measure(data: Path, group: str) -> Iterator[tuple[Limit, list[float]]]:
    """Each of the group's limits, with every capture's figure."""
    score = functools.cache(runpy.run_path(str(data.parent / "score.py"))["score"])
    folders = sorted((data / "captures").glob(group))
    if not folders:
        sys.exit(f"{data / 'captures'} has no {group}")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in folders:
            capture = open_capture(folder)
            tracker = tracker_for(capture, TrackerSettings())
            use_one_thread()
            with gaze_file(Path(scratch, folder.name)) as write:
                for step in replay(capture, tracker):
                    write(step)
        for limit in GROUPS[group]:
            scorer = score_head if limit.figure == "head_deg" else score
            scores = (scorer(folder, Path(scratch, folder.name), limit.from_s, limit.to_s) for folder in folders)
            yield limit, [figures[limit.figure] for figures in scores]


def main(data: str, *groups: str) -> None:
    for group in groups or GROUPS:
        for limit, values in measure(Path(data).resolve(), group):
            span = f"{limit.from_s:g}–{limit.to_s:g} s" if limit.to_s < 1e9 else f"from {limit.from_s:g} s"
            verdict = "ok" if limit.holds(values) else "MISSED"
            name, value = ("worst " if limit.each else "") + limit.figure, limit.value(values)
            print(f"{group:22} {name:13} {span:11} {value:6.3f}  limit {limit.bound:<5} {verdict:7} {values}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
