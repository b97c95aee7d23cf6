"""Faces or pupils in a set of pictures, as a table and as drawings."""

import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from gazeedge.captures.capture import read_image
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.vision.mesh import IRISES, MESH_POINTS
from gazeedge.vision.ocular.detector import detect_eye
from gazeedge.vision.ocular.drawing import draw_eye
from gazeedge.vision.still import find_face, pose_towards_camera

_DRAWING_SIDE_PX = 640  # smaller pictures are enlarged, so that sub-pixel results can be judged
_MESH_BGR, _IRIS_BGR, _CENTRE_BGR = (80, 220, 80), (255, 140, 0), (60, 60, 255)

Numbers = Sequence[float | None]
Painter = Callable[[np.ndarray, float], None]  # draws on a colour copy that is enlarged by the given zoom


@dataclass(frozen=True)
class Subject:
    columns: tuple[str, ...]
    measure: Callable[[np.ndarray], tuple[Numbers, Painter] | None]


def survey(subject: Subject, names: Sequence[str], table: Path, drawings: Path | None) -> int:
    """Write a row for each picture, and return in how many the subject was found."""
    if table.resolve() in {Path(name).resolve() for name in names}:
        raise UserError(f"{table}: is one of the pictures; give another file for the table")
    found = 0
    with (
        atomic_file(table) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(("file", *subject.columns))
        for number, name in enumerate(tqdm(names, unit="picture", leave=False, disable=None), start=1):
            image = read_image(Path(name))
            numbers, paint = subject.measure(image) or ([None] * len(subject.columns), None)
            rows.writerow((name, *("" if value is None else f"{value:.3f}" for value in numbers)))
            found += paint is not None
            if drawings:
                _save_drawing(image, paint, drawings / f"{number:04d}-{Path(name).stem}.png")
    return found


def _save_drawing(image: np.ndarray, paint: Painter | None, path: Path) -> None:
    zoom = math.ceil(_DRAWING_SIDE_PX / max(image.shape))
    canvas = cv2.cvtColor(cv2.resize(image, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    if paint:
        paint(canvas, zoom)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", canvas)[1].tobytes())


def _measure_pupil(image: np.ndarray) -> tuple[Numbers, Painter] | None:
    eye = detect_eye(image)
    if eye.pupil is None:
        return None
    glints = [value for glint_px in eye.glints_px for value in glint_px or (None, None)]
    numbers = [*eye.pupil.centre_px, *eye.pupil.axes_px, eye.pupil.angle_deg, eye.pupil.confidence, *glints]
    return numbers, lambda canvas, zoom: draw_eye(canvas, eye, zoom)


def _measure_face(image: np.ndarray) -> tuple[Numbers, Painter] | None:
    mesh = find_face(image)
    if mesh is None:
        return None
    centres_px, head = mesh.eye_centres_px()[:, :2], pose_towards_camera(mesh)

    def paint(canvas: np.ndarray, zoom: float) -> None:
        for points_px, radius_px, colour in (
            (mesh.points_px[:MESH_POINTS, :2], 1, _MESH_BGR),
            (mesh.points_px[IRISES[:, 1:].ravel(), :2], 2, _IRIS_BGR),
            (centres_px, 3, _CENTRE_BGR),
        ):
            for x, y in np.rint((points_px + 0.5) * zoom - 0.5).astype(int).tolist():
                cv2.circle(canvas, (x, y), radius_px, colour, cv2.FILLED)
        angles = f"yaw {head.yaw_deg:.0f}  pitch {head.pitch_deg:.0f}  roll {head.roll_deg:.0f}"
        cv2.putText(canvas, angles, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.6, _CENTRE_BGR, 1, cv2.LINE_AA)

    return [*centres_px[1], *centres_px[0], head.yaw_deg, head.pitch_deg, head.roll_deg], paint


FACES = Subject(("left_x", "left_y", "right_x", "right_y", "yaw_deg", "pitch_deg", "roll_deg"), _measure_face)
PUPILS = Subject(
    (
        *("pupil_x", "pupil_y", "major_px", "minor_px", "angle_deg", "confidence"),
        *("glint0_x", "glint0_y", "glint1_x", "glint1_y"),
    ),
    _measure_pupil,
)
