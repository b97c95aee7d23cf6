"""What the benchmark makes from a capture: short captures with the same rig, and crops of the eyes."""

import csv
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from gazeedge.captures.capture import Capture, read_image
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.render import Renderer
from gazeedge.vision.ocular.follower import expected_glint_gap_px
from gazeedge.vision.pipeline import open_vision

RATE_HZ = 30
EMPTY_ROOM_FRAMES = 900
CROPPED_FRAMES = 600
CROP_MM = (42.0, 28.0)  # an eye, with its corners and lids


class Crops(NamedTuple):
    images: list[np.ndarray]
    hints: Sequence[tuple[float, ...]]  # see pupil_worker.py
    truth_px: np.ndarray  # NaN where the pupil's centre is not known


def first_frame(capture: Capture, folder: Path) -> Path:
    return _write_capture(capture, folder, [next(capture.frames())[1]], 1)


def empty_room(capture: Capture, folder: Path) -> Path:
    renderer = Renderer(Scenario(Settings(empty_chair=((0.0, 60.0),))))
    frames = [cv2.resize(renderer.frame(1 + number / RATE_HZ), capture.rig.camera.size_px) for number in range(7)]
    return _write_capture(capture, folder, frames, EMPTY_ROOM_FRAMES)


def _write_capture(capture: Capture, folder: Path, frames: Sequence[np.ndarray], count: int) -> Path:
    folder.mkdir()
    (folder / "rig.toml").write_bytes(msgspec.toml.encode(capture.rig))
    for number, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"{number}.jpg"), frame)
    rows = (f"{number / RATE_HZ:.6f},{number % len(frames)}.jpg\n" for number in range(count))
    (folder / "frames.csv").write_text("t_s,file\n" + "".join(rows))
    return folder


def eye_crops(capture: Capture) -> Crops:
    """Both eyes, cut out where the tracker looks for them, in the capture's first frames."""
    vision, camera = open_vision(capture.rig), capture.rig.camera
    truth = _rows(capture.folder / "truth.csv") if (capture.folder / "truth.csv").exists() else []
    images, hints, truth_px = [], [], []
    for number, (t_s, frame) in enumerate(itertools.islice(capture.frames(), CROPPED_FRAMES)):
        features, row = vision.process(t_s, frame).features, truth[number] if truth else {}
        for eye, (side, seen) in enumerate((("right", features.right), ("left", features.left))):
            if not (features.head and seen.centre_px):
                continue
            px_per_mm = camera.focal_px / math.dist(features.head.position_mm, camera.position_mm)
            width, height = (2 * round(side_mm * px_per_mm / 2) + 1 for side_mm in CROP_MM)
            x, y = (round(value) for value in seen.centre_px)
            images.append(cv2.getRectSubPix(frame, (width, height), (x, y)))
            gap_px = expected_glint_gap_px(capture.rig, features.head.position_mm) or (0.0, 0.0)
            hints.append((eye, t_s, px_per_mm, *gap_px))
            true_x, true_y = _point(row if row.get("state") == "fixation" else {}, f"{side}_pupil")
            truth_px.append((true_x - x + width // 2, true_y - y + height // 2))
    return Crops(images, hints, np.array(truth_px))


def labelled_crops(folder: Path) -> Crops:
    """Unrelated pictures of eyes, listed in `labels.csv` as `file,pupil_x,pupil_y`."""
    rows = _rows(folder / "labels.csv")
    hints = [(number, 0.0, 0.0, 0.0, 0.0) for number in range(len(rows))]
    truth_px = np.array([_point(row, "pupil") for row in rows])
    return Crops([read_image(folder / row["file"]) for row in rows], hints, truth_px)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _point(row: dict[str, str], name: str) -> tuple[float, float]:
    return float(row.get(f"{name}_x") or "nan"), float(row.get(f"{name}_y") or "nan")
