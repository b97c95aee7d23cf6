"""Rerun the figures in docs/design/vision.md: `python tools/score_vision.py DATA [SET...]`."""

import csv
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np

from gazeedge.captures.capture import open_capture
from gazeedge.cli._detect import FACES, PUPILS, Subject, survey
from gazeedge.records import EyeFeatures
from gazeedge.vision.pipeline import open_vision

Rows = list[dict[str, str]]
Figures = dict[str, float]

ANGLES = ("yaw_deg", "pitch_deg", "roll_deg")


def read_rows(path: Path) -> Rows:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(rows: Rows, *columns: str) -> np.ndarray:
    return np.array([[float(row[column] or "nan") for column in columns] for row in rows])


def detect(subject: Subject, pictures: Sequence[Path]) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "found.csv"
        survey(subject, [str(picture) for picture in pictures], table, None)
        return read_rows(table)


def misses_px(found: Rows, labels: Rows, point: str) -> np.ndarray:
    columns = (f"{point}_x", f"{point}_y")
    return np.linalg.norm(numbers(found, *columns) - numbers(labels, *columns), axis=1)


def score_eye_centres(folder: Path) -> Figures:
    labels = read_rows(folder / "labels.csv")
    found = detect(FACES, [folder / label["file"] for label in labels])
    apart_px = np.linalg.norm(numbers(labels, "left_x", "left_y") - numbers(labels, "right_x", "right_y"), axis=1)
    worse = np.maximum(misses_px(found, labels, "left"), misses_px(found, labels, "right")) / apart_px
    return {"within_a_tenth": np.mean(worse <= 0.1), "median_eye_distances": np.nanmedian(worse)}


def score_faces_found(folder: Path) -> Figures:
    found = detect(FACES, sorted(folder.glob("*.jpg")))
    return {"pictures": len(found), "found": sum(bool(row["left_x"]) for row in found)}


def score_pupils(folder: Path) -> Figures:
    labels = read_rows(folder / "labels.csv")
    misses = misses_px(detect(PUPILS, [folder / label["file"] for label in labels]), labels, "pupil")
    return {"within_3_px": np.mean(misses <= 3), "median_px": np.nanmedian(misses)}


def is_whole(eye: EyeFeatures) -> bool:
    return bool(eye.pupil_px and eye.glint0_px and eye.glint1_px)


def score_video(folder: Path) -> Figures:
    capture, truth = open_capture(folder), read_rows(folder / "truth.csv")
    vision = open_vision(capture.rig)
    seen = [vision.process(t_s, frame).features for t_s, frame in capture.frames()]

    angles = np.array([[getattr(features.head, angle, np.nan) for angle in ANGLES] for features in seen])
    errors = angles - numbers(truth, *ANGLES)
    offsets = np.nanmean(errors, axis=0)
    fixating = [features for features, row in zip(seen, truth, strict=True) if row["state"] == "fixation"]
    return {
        **dict(zip(ANGLES, np.nanmean(np.abs(errors - offsets), axis=0), strict=True)),
        **{f"offset_{angle}": offset for angle, offset in zip(ANGLES, offsets, strict=True)},
        "an_eye_whole": np.mean([is_whole(features.right) or is_whole(features.left) for features in fixating]),
        "both_eyes_whole": np.mean([is_whole(features.right) and is_whole(features.left) for features in fixating]),
        "one_face": np.mean([features.faces == 1 for features in seen]),
    }


SETS: dict[str, Callable[[Path], Figures]] = {
    "faces-bioid": score_eye_centres,
    "nir-faces-neepu": score_faces_found,
    "pupils-itmo": score_pupils,
    "captures/video-pictures": score_video,
    "captures/video-desktop-glasses": score_video,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sets", nargs=-1, type=click.Choice(list(SETS)))
def main(data: Path, sets: tuple[str, ...]) -> None:
    """Score vision on the labelled sets in the folder DATA: all of them, or those named."""
    for name in sets or SETS:
        figures = SETS[name](data / name)
        click.echo(f"{name}: " + ", ".join(f"{figure} {value:.3g}" for figure, value in figures.items()))


if __name__ == "__main__":
    main()
