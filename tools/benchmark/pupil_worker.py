"""Runs one pupil detector over crops, in its own environment: `pupil_worker.py DETECTOR CROPS_NPZ RESULT_JSON`."""

import json
import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

# Takes a crop and its row of hints: eye, t_s, px_per_mm and the step between glints. Gives the pupil's centre.
Detector = Callable[[np.ndarray, list[float]], Any]

PASSES = 5  # the first is not timed
PUPIL_LABS_SETTINGS = {"intensity_range": 11}  # both quicker and more accurate here than its default of 23


def pupil_labs() -> Detector:
    from pupil_detectors import Detector2D

    detectors: dict[float, Any] = defaultdict(lambda: Detector2D(PUPIL_LABS_SETTINGS))  # each remembers its eye
    return lambda crop, hints: detectors[hints[0]].detect(crop)["location"]


def following() -> Detector:
    from gazeedge.vision.ocular.follower import PupilTracker

    followers: dict[float, PupilTracker] = defaultdict(PupilTracker)

    def detect(crop: np.ndarray, hints: list[float]) -> Any:
        eye, t_s, px_per_mm, gap_x, gap_y = hints
        middle_px = crop.shape[1] / 2, crop.shape[0] / 2
        return (
            followers[eye].follow(crop, t_s, middle_px, px_per_mm, (gap_x, gap_y) if gap_x or gap_y else None).pupil_px
        )

    return detect


def afresh() -> Detector:
    from gazeedge.vision.ocular.detector import detect_eye

    return lambda crop, _: (pupil := detect_eye(crop).pupil) and pupil.centre_px


def main(name: str, crops_path: str, result_path: str) -> None:
    cv2.setNumThreads(1)
    with np.load(crops_path) as stored:
        hints = stored["hints"].tolist()
        crops = [stored[f"arr_{number}"] for number in range(len(hints))]
    if name == "pupil_labs":  # its thresholds are in grey levels; it is not charged for this
        crops = [cv2.normalize(crop, crop.copy(), 0, 255, cv2.NORM_MINMAX) for crop in crops]
    costs_ms = []
    for _ in range(PASSES):
        detect = {"pupil_labs": pupil_labs, "following": following, "afresh": afresh}[name]()
        before_s = time.process_time()
        centres_px = list(map(detect, crops, hints))
        costs_ms.append(1000 * (time.process_time() - before_s) / len(crops))
    found_px = [centre or (math.nan, math.nan) for centre in centres_px]
    Path(result_path).write_text(json.dumps({"mean_ms": np.mean(costs_ms[1:]), "centres_px": found_px}))


if __name__ == "__main__":
    main(*sys.argv[1:])
