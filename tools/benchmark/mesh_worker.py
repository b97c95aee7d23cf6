"""Runs in MediaPipe's environment: `mesh_worker.py VIDEO_OR_FRAMES_CSV TIMING_JSON READ_AHEAD`."""

import csv
import json
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import mediapipe
import numpy as np


def frames(source: Path) -> Iterator[Any]:
    if source.suffix.lower() == ".csv":
        with source.open(encoding="utf-8-sig", newline="") as file:
            yield from (cv2.imread(str(source.parent / row["file"])) for row in csv.DictReader(file))
    else:
        video = cv2.VideoCapture(str(source), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (read := video.read())[0]:
            yield read[1]


def rgb_frames(source: Path, read_ahead: int) -> Iterator[Any]:
    """Decoded in runs, as our replay does."""
    decoded = (cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames(source))
    while run := list(islice(decoded, read_ahead)):
        yield from run


def main(source: Path, timing: Path, read_ahead: int) -> None:
    cv2.setNumThreads(1)
    costs_ms, found = [], 0
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True) as mesh:
        for rgb in rgb_frames(source, read_ahead):
            rgb.flags.writeable = False  # spares it a copy
            before_s = time.process_time()
            found += bool(mesh.process(rgb).multi_face_landmarks)
            costs_ms.append(1000 * (time.process_time() - before_s))
    running_ms = costs_ms[1:] or costs_ms  # the first frame opens its networks
    figures = {"mean_ms": np.mean(running_ms), "p99_ms": np.percentile(running_ms, 99), "found": found / len(costs_ms)}
    timing.write_text(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
