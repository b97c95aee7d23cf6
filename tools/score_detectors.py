"""Score `gazeedge events` against true labels, beside I2MC and REMoDNaV on the same unsmoothed gaze.

usage: python -m tools.score_detectors [CAPTURE...]

Each capture needs a `state` for each frame in its `truth.csv`. One at 60 Hz or more is also scored on every other
frame. Three simulated people are always scored, at 30, 60 and 120 Hz. The peers need `pip install I2MC remodnav`, and
keep their default settings but for those that these rates forbid.
"""

import csv
import logging
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gazeedge.cli import main as gazeedge
from gazeedge.rig import Screen, read_rig

KINDS = ("fixation", "saccade", "pursuit")
SIMULATED_S, SIMULATED_SEEDS = 40, (11, 12, 13)

Event = tuple[str, float, float]  # kind, start and end
Detector = Callable[[Path, pd.DataFrame, Screen, int], list[Event]]


def run(*arguments: object) -> None:
    gazeedge(list(map(str, arguments)), standalone_mode=False)


def ours(recording: Path, *_: object) -> list[Event]:
    run("events", recording, "-o", output := recording.with_suffix(".events"))
    with output.open(encoding="utf-8") as file:
        return [(row["kind"], float(row["start_s"]), float(row["end_s"])) for row in csv.DictReader(file)]


def i2mc(_: Path, gaze: pd.DataFrame, screen: Screen, rate_hz: int) -> list[Event]:
    """Hessels et al. 2017. It finds only fixations, so a short time between two of them is taken for a saccade."""
    import I2MC

    data = {
        "time": gaze.t_s.to_numpy() * 1000,
        "average_X": gaze.raw_x_px.to_numpy(),
        "average_Y": gaze.raw_y_px.to_numpy(),
    }
    options = {
        "xres": screen.size_px[0],
        "yres": screen.size_px[1],
        "freq": rate_hz,
        "missingx": -1e6,
        "missingy": -1e6,
    }
    levels = {"downsampFilter": False, "downsamples": [2, 3] if rate_hz >= 60 else [2]}
    found, *_rest = I2MC.I2MC(data, options | levels, logging=False)
    starts_s, ends_s = np.array(found["startT"]) / 1000, np.array(found["endT"]) / 1000
    events = [("fixation", *span) for span in zip(starts_s, ends_s, strict=True)]
    return events + [("saccade", *span) for span in zip(ends_s, starts_s[1:], strict=False) if span[1] - span[0] < 0.2]


def remodnav(_: Path, gaze: pd.DataFrame, screen: Screen, rate_hz: int) -> list[Event]:
    """Dar, Wagner & Hanke 2021. Its smoothing spans under three frames, so it is off. Oscillations count as saccade."""
    from remodnav import EyegazeClassifier

    deg_per_px = np.degrees(1 / screen.px_per_mm / gaze.eye_z_mm.median())
    classifier = EyegazeClassifier(deg_per_px, rate_hz, min_saccade_duration=1.01 / rate_hz)
    data = gaze.rename(columns={"raw_x_px": "x", "raw_y_px": "y"})[["x", "y"]].to_records(index=False)
    found = classifier(classifier.preproc(data, savgol_length=0, median_filter_length=max(0.05, 1.01 / rate_hz)))
    times_s, kinds = np.r_[gaze.t_s, np.inf], {"FIXA": "fixation", "PURS": "pursuit"}
    spans_s = ([times_s[round(one[edge] * rate_hz)] for edge in ("start_time", "end_time")] for one in found)
    return [(kinds.get(one["label"], "saccade"), start, end) for one, (start, end) in zip(found, spans_s, strict=True)]


DETECTORS: dict[str, Detector] = {"gazeedge": ours, "I2MC": i2mc, "REMoDNaV": remodnav}


def labelled(truth: pd.DataFrame, events: list[Event]) -> pd.DataFrame:
    """The truth, with the kind `found` at each frame, and whether a fixation was found to start there."""
    found, starts = np.full(len(truth), "", object), np.zeros(len(truth) + 1, bool)
    for kind, *span_s in events:
        first, stop = np.searchsorted(truth.t_s, np.subtract(span_s, 0.002))
        found[first:stop] = kind
        starts[first] |= kind == "fixation"
    still = truth.stimulus == "img" if "stimulus" in truth else True
    return truth.assign(found=found, starts=starts[:-1], still=still)


def kappa(frames: pd.DataFrame, kind: str) -> str:
    """Cohen's, of one kind against the other two."""
    coded, found = frames.state == kind, frames.found == kind
    chance = coded.mean() * found.mean() + (1 - coded.mean()) * (1 - found.mean())
    return f"{((coded == found).mean() - chance) / (1 - chance):.2f}" if coded.any() else "–"


def scores(frames: pd.DataFrame) -> list[str]:
    def count(rows: pd.Series) -> int:
        return int((rows & ~rows.shift(fill_value=False)).sum())

    coded, blinks = frames[frames.state.isin(KINDS)], count(frames.state == "blink")
    fixations = (frames.starts & frames.still).sum() / count((frames.state == "fixation") & frames.still)
    kappas = [*(kappa(coded, kind) for kind in KINDS), kappa(coded[coded.still], "fixation")]
    return [*kappas, f"{fixations:.2f}", f"{count(frames.found == 'blink')} of {blinks}"]


def halved(capture: Path, folder: Path) -> Path:
    folder.mkdir()
    shutil.copy(capture / "rig.toml", folder)
    for name in ("features.csv", "truth.csv"):
        header, *rows = (capture / name).read_text(encoding="utf-8").splitlines()
        (folder / name).write_text("\n".join([header, *rows[::2]]), encoding="utf-8")
    return folder


def groups(folder: Path, captures: list[Path]) -> Iterator[tuple[str, list[Path]]]:
    for capture in captures:
        yield capture.name, [capture]
        if rate_hz(pd.read_csv(capture / "truth.csv")) >= 60:
            yield capture.name, [halved(capture, folder / capture.name)]
    for rate in (30, 60, 120):
        people = [folder / f"simulated-{rate}-{seed}" for seed in SIMULATED_SEEDS]
        for seed, capture in zip(SIMULATED_SEEDS, people, strict=True):
            run("simulate", capture, "--seconds", SIMULATED_S, "--rate", rate, "--seed", seed, "--content", "desktop")
        yield "simulated", people


def rate_hz(truth: pd.DataFrame) -> int:
    return round((len(truth) - 1) / (truth.t_s.iloc[-1] - truth.t_s.iloc[0]))


def main(*captures: str) -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    lines = ["| Capture | Hz | Detector | Fixation | Saccade | Pursuit | Fixation, still | Count, still | Blinks |"]
    with tempfile.TemporaryDirectory() as name:
        for index, (title, members) in enumerate(groups(Path(name), list(map(Path, captures)))):
            parts: dict[str, list[pd.DataFrame]] = {detector: [] for detector in DETECTORS}
            for capture in members:
                recording = Path(name, f"{index}-{capture.name}.sqlite")
                run("replay", capture, "-o", Path(name, "gaze.csv"), "--record", recording)
                gaze, truth = pd.read_csv(Path(name, "gaze.csv")), pd.read_csv(capture / "truth.csv")
                for detector, detect in DETECTORS.items():
                    events = detect(recording, gaze, read_rig(capture / "rig.toml").screen, rate_hz(truth))
                    parts[detector].append(labelled(truth, events))
            for detector, frames in parts.items():
                cells = scores(pd.concat(frames, ignore_index=True))
                lines.append(f"| {title} | {rate_hz(frames[0])} | {detector} | {' | '.join(cells)} |")
    print("\n".join([lines[0], "|---" * 9 + "|", *lines[1:]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
