"""From stored columns to what the tracker takes, and from its answers back to stored rows."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

import numpy as np
from msgspec import Struct

from gazeedge.analysis.columns import Columns, length, take
from gazeedge.host.recording import sample_rows
from gazeedge.host.recording.schema import Row
from gazeedge.records import EyeFeatures, Features, HeadPose, Sample

BATCH_ROWS = 512  # made into Python's objects together: a whole page's would overflow the processor's cache

_SIDES = ("right", "left")
_POINTS = ("pupil", "glint0", "glint1")
_HEAD = ("head_x_mm", "head_y_mm", "head_z_mm", "yaw_deg", "pitch_deg", "roll_deg")
_SCALED = (*sample_rows.THOUSANDTHS, *sample_rows.DIRECTION)
_STATUS_CODES = {status: code for code, status in enumerate(sample_rows.STATUSES)}
_SOURCE_CODES = {source: code for code, source in enumerate(sample_rows.SOURCES)}

STORED = (*sample_rows.EXACT, *sample_rows.WHOLE, *_SCALED, "other_person")  # in the order of a row
ANSWERS = (
    *("x_px", "y_px", "radius95_px", "status", "source", "fixation", "visitor", "raw_x_px", "raw_y_px"),
    *(f"{side}_{name}" for side in _SIDES for name in ("x_px", "y_px", "x_mm", "y_mm", "z_mm", "pupil_mm")),
    *("eye_x_mm", "eye_y_mm", "eye_z_mm", *sample_rows.DIRECTION),
)
INPUTS = (*(name for name in STORED if name not in (*ANSWERS, "device_s")), "visitor")

_NO_2, _NO_3, _NO_6 = ((np.nan,) * count for count in (2, 3, 6))


class StoredFrame(Struct, frozen=True, gc=False):
    features: Features  # on the recording's clock
    frozen: float  # 0 or 1, as it was
    visitor: float


def frames(page: Columns) -> Iterator[StoredFrame]:
    """The page needs the columns in `INPUTS`."""
    return chain.from_iterable(_frames(take(page, batch)) for batch in _batches(page))


def _frames(page: Columns) -> Iterator[StoredFrame]:
    def cells(*names: str) -> list[Any]:
        """A number or a tuple for each row, or None if any part is missing."""
        lists = [page[name].tolist() for name in names]
        found: list[Any] = list(zip(*lists, strict=True)) if len(names) > 1 else lists[0]
        for row in np.flatnonzero(np.isnan(sum(page[name] for name in names))).tolist():
            found[row] = None
        return found

    def eye(side: str) -> Iterator[EyeFeatures]:
        *points, centres = (cells(f"{side}_{name}_x_px", f"{side}_{name}_y_px") for name in (*_POINTS, "centre"))
        doubts_px = np.nan_to_num(page[f"{side}_doubt_px"]).tolist()
        return map(EyeFeatures, *points, cells(f"{side}_pupil_diameter_px"), centres, doubts_px)

    heads = (head and HeadPose(head[:3], *head[3:]) for head in cells(*_HEAD))
    faces, others = np.nan_to_num(page["faces"]).astype(int).tolist(), (page["other_person"] == 1).tolist()
    features = map(Features, page["t_s"].tolist(), *map(eye, _SIDES), heads, faces, others)
    return map(StoredFrame, features, page["frozen"].tolist(), page["visitor"].tolist())


def answers(samples: Iterable[Sample]) -> Columns:
    cells = np.fromiter(chain.from_iterable(map(_answer, samples)), float)
    return dict(zip(ANSWERS, cells.reshape(-1, len(ANSWERS)).T, strict=True))


def rows(page: Columns, boot_id: str) -> Iterator[Row]:
    """As `sample_rows.to_row` gives them, but all floats: SQLite stores NaN as NULL, and whole ones as integers."""
    stored = [_thousandths(page[name]) if name in _SCALED else page[name] for name in STORED]
    table = np.array([page["sequence"], *stored])
    return chain.from_iterable(zip(repeat(boot_id), *table[:, batch].tolist()) for batch in _batches(page))


def _batches(page: Columns) -> Iterator[slice]:
    return (slice(first, first + BATCH_ROWS) for first in range(0, length(page), BATCH_ROWS))


def _answer(sample: Sample) -> tuple[Any, ...]:
    gaze, right, left = sample.gaze, sample.right, sample.left
    return (
        *((gaze.x_px, gaze.y_px, gaze.radius95_px) if gaze else _NO_3),
        *(_STATUS_CODES[sample.status], _SOURCE_CODES[sample.source], sample.fixation, sample.visitor),
        *(sample.raw_px or _NO_2),
        *((right.x_px, right.y_px, *right.position_mm, right.pupil_mm) if right else _NO_6),
        *((left.x_px, left.y_px, *left.position_mm, left.pupil_mm) if left else _NO_6),
        *(sample.eye_mm or _NO_3),
        *(sample.direction_deg or _NO_2),
    )


def _thousandths(values: np.ndarray) -> np.ndarray:
    return np.rint(np.where(np.abs(values) < 1e15, values, np.nan) * 1000)
