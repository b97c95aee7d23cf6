"""A sample as one table row.

Times and the smoothed gaze are stored exactly. Every other measurement is stored in thousandths of its unit, as an
integer that SQLite packs into about three bytes instead of eight. The `samples` view undoes that.
"""

import math
from collections.abc import Sequence
from typing import Any

from gazeedge.records import Estimate, EyeFeatures, EyeGaze, Features, GazeSource, HeadPose, Sample, Status

TABLE = "packed_samples"

# A value's position is its stored code.
STATUSES = tuple(
    map(
        Status,
        (
            *("learning", "tracking", "no_face", "no_pupil", "no_glints", "untaught", "off_screen"),
            *("bad_geometry", "rig_fault"),
        ),
    ),
)
SOURCES = (None, *map(GazeSource, ("kappa", "appearance", "fused")))
_CODES: dict[str, tuple[str | None, ...]] = {"status": STATUSES, "source": SOURCES}

EXACT = ("t_s", "device_s", "x_px", "y_px", "radius95_px")
WHOLE = ("status", "source", "fixation", "faces", "visitor", "frozen")
_EYE_FEATURES = (
    *("pupil_x_px", "pupil_y_px", "glint0_x_px", "glint0_y_px", "glint1_x_px", "glint1_y_px"),
    *("pupil_diameter_px", "centre_x_px", "centre_y_px", "doubt_px"),
)
_EYE_GAZE = ("x_px", "y_px", "x_mm", "y_mm", "z_mm", "pupil_mm")
THOUSANDTHS = (
    *(f"{side}_{name}" for side in ("right", "left") for name in _EYE_FEATURES),
    *(f"{side}_{name}" for side in ("right", "left") for name in _EYE_GAZE),
    *("head_x_mm", "head_y_mm", "head_z_mm", "yaw_deg", "pitch_deg", "roll_deg"),
    *("raw_x_px", "raw_y_px", "eye_x_mm", "eye_y_mm", "eye_z_mm"),
)
DIRECTION = ("direction_right_deg", "direction_up_deg")  # in thousandths too
_LARGEST = 1e15  # its thousandths fit SQLite's integers
_NO_POINT = (None, None)


def _decoded(column: str) -> str:
    if column not in _CODES:
        return column
    cases = " ".join(f"WHEN {code} THEN '{value}'" for code, value in enumerate(_CODES[column]) if value)
    return f"CASE {column} {cases} END AS {column}"


# The columns that format 1 lacks, each with its value in such a file's rows.
SINCE_FORMAT_2 = {**{f"{name}_e3": "NULL" for name in DIRECTION}, "other_person": "0"}

_COLUMNS = (
    *(f"{name} REAL" for name in EXACT),
    *(f"{name} INTEGER" for name in WHOLE),
    *(f"{name}_e3 INTEGER" for name in THOUSANDTHS),
    *(f"{name} INTEGER DEFAULT {value}" for name, value in SINCE_FORMAT_2.items()),
)
_SCALED = ", ".join(f"{name}_e3 / 1000.0 AS {name}" for name in (*THOUSANDTHS, *DIRECTION)) + ", other_person"

CREATE_TABLE = (
    f"CREATE TABLE {TABLE} (boot INTEGER, sequence INTEGER, {', '.join(_COLUMNS)}, PRIMARY KEY (boot, sequence))"
    " WITHOUT ROWID"
)
ADD_COLUMNS = [f"ALTER TABLE {TABLE} ADD COLUMN {column}" for column in _COLUMNS[-len(SINCE_FORMAT_2) :]]
VIEW = f"VIEW samples AS SELECT boot, sequence, {', '.join(map(_decoded, EXACT + WHOLE))}, {_SCALED} FROM {TABLE}"
INSERT = f"INSERT OR IGNORE INTO {TABLE} VALUES ((SELECT number FROM boots WHERE id = ?), ?{', ?' * len(_COLUMNS)})"
SELECTED = f"{', '.join(EXACT[1:] + WHOLE)}, {_SCALED}"  # what `from_row` takes


class FixationNumbers:
    """Makes fixation numbers rise throughout a file. The tracker counts from 0 again whenever it is restarted."""

    def __init__(self, last: int | None = None) -> None:
        """`last` is the greatest number that the file holds already."""
        self._last = last
        self._offset = 0
        self._previous: tuple[str, int, int] | None = None  # boot, sequence and the tracker's own number

    def renumber(self, boot: str, sequence: int, number: int) -> int:
        if self._previous and boot == self._previous[0] and sequence <= self._previous[1]:  # a late sample
            return number + self._offset
        counting_on = self._previous and boot == self._previous[0] and number >= self._previous[2]
        if not counting_on and self._last is not None:
            self._offset = max(0, self._last + 1 - number)
        self._previous, self._last = (boot, sequence, number), number + self._offset
        return self._last


def to_row(t_s: float, boot: str, sequence: int, sample: Sample) -> tuple[Any, ...]:
    """The parameters of `INSERT`."""
    features, gaze, head = sample.features, sample.gaze, sample.features.head
    measurements = (
        *_features_cells(features.right),
        *_features_cells(features.left),
        *_gaze_cells(sample.right),
        *_gaze_cells(sample.left),
        *((*head.position_mm, head.yaw_deg, head.pitch_deg, head.roll_deg) if head else (None,) * 6),
        *(sample.raw_px or _NO_POINT),
        *(sample.eye_mm or (None,) * 3),
        *(sample.direction_deg or _NO_POINT),
    )
    return (
        *(boot, sequence, t_s, features.t_s),
        *((gaze.x_px, gaze.y_px, gaze.radius95_px) if gaze else (None,) * 3),
        *(STATUSES.index(sample.status), SOURCES.index(sample.source), sample.fixation, features.faces),
        *(int(sample.visitor), int(sample.frozen)),
        *map(_thousandths, measurements),
        int(features.other_person),
    )


def from_row(row: Sequence[Any]) -> Sample:
    device_s, x_px, y_px, radius95_px, status, source, fixation, faces, visitor, frozen = row[:10]
    right, left, right_gaze, left_gaze = row[10:20], row[20:30], row[30:36], row[36:42]
    head, raw_px, eye_mm, direction_deg, other_person = row[42:48], row[48:50], row[50:53], row[53:55], row[55]
    pose = HeadPose(head[:3], *head[3:]) if _whole(head) else None  # type: ignore[arg-type]
    return Sample(
        Features(device_s, _eye_features(right), _eye_features(left), pose, faces, bool(other_person)),
        STATUSES[status],
        Estimate(x_px, y_px, radius95_px) if _whole(row[1:4]) else None,
        _whole(raw_px),
        SOURCES[source],
        _eye_gaze(right_gaze),
        _eye_gaze(left_gaze),
        _whole(eye_mm),
        fixation,
        bool(visitor),
        bool(frozen),
        _whole(direction_deg),
    )


def _thousandths(value: float | None) -> int | None:
    if value is None or not -_LARGEST < value < _LARGEST:
        return None
    count = round(value * 1000)
    if (count % 10 == 5 or not count) and count / 1000 != value:
        # Keep to the value's side of a half or of zero, so that a gaze file's two decimals come out the same.
        count += 1 if value > count / 1000 else -1
    return count


def _features_cells(eye: EyeFeatures) -> tuple[float | None, ...]:
    return (
        *(eye.pupil_px or _NO_POINT),
        *(eye.glint0_px or _NO_POINT),
        *(eye.glint1_px or _NO_POINT),
        eye.pupil_diameter_px,
        *(eye.centre_px or _NO_POINT),
        eye.doubt_px,
    )


def _gaze_cells(eye: EyeGaze | None) -> tuple[float | None, ...]:
    return (eye.x_px, eye.y_px, *eye.position_mm, eye.pupil_mm) if eye else (None,) * len(_EYE_GAZE)


def _eye_features(cells: Sequence[Any]) -> EyeFeatures:
    return EyeFeatures(
        _whole(cells[0:2]), _whole(cells[2:4]), _whole(cells[4:6]), cells[6], _whole(cells[7:9]), cells[9] or 0.0
    )


def _eye_gaze(cells: Sequence[Any]) -> EyeGaze | None:
    """An eye whose point of gaze was not stored keeps its position and pupil, with NaN for that point."""
    position_mm = _whole(cells[2:5])
    x_px, y_px = _whole(cells[:2]) or (math.nan, math.nan)
    return EyeGaze(x_px, y_px, position_mm, cells[5]) if position_mm else None


def _whole(cells: Sequence[Any]) -> Any:
    """The cells, or None if any is missing."""
    return None if None in cells else cells
