"""The table of areas that users type or draw, and the geometry of its shapes."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from gazeedge.analysis.text import as_text, as_typed, refuse_near_misses
from gazeedge.analysis.trials import stimulus_key
from gazeedge.captures.tables import CsvTable
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.rig import Point

EVERY_STIMULUS = "*"
MAX_AREAS, MAX_CORNERS = 100_000, 1000
MIN_SIDE_PX = 2.0
MAX_REACH_PX = 1e6

_BOX = ("x_px", "y_px", "width_px", "height_px")
_OPTIONAL = ("points_px", "start_s", "end_s")
_THOUSANDS = re.compile(r"-?[1-9][.,]\d{3}")


class Area(Struct, frozen=True):
    """One row. Rows that share a stimulus and a name are one area, which may so move or have several parts."""

    stimulus: str
    name: str
    corners_px: tuple[Point, ...]
    start_s: float | None = None  # from the trial's start
    end_s: float | None = None
    notes: dict[str, str] = {}  # the user's other columns, kept when the table is saved
    origin: str = ""

    def is_for(self, stimulus: str) -> bool:
        return stimulus_key(self.stimulus) in (EVERY_STIMULUS, stimulus_key(stimulus))

    def box_px(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        x_px, y_px = zip(*self.corners_px, strict=True)
        return min(x_px), min(y_px), max(x_px) - min(x_px), max(y_px) - min(y_px)

    def problem(self) -> str | None:
        if not self.name.strip():
            return "the area has no name"
        if not 3 <= len(self.corners_px) <= MAX_CORNERS:
            return f"{self.name} has {len(self.corners_px)} corners; a polygon has 3 to {MAX_CORNERS}"
        if not (np.abs(self.corners_px) < MAX_REACH_PX).all():
            return f"{self.name} reaches far beyond any screen"
        if min(self.box_px()[2:]) < MIN_SIDE_PX:
            return f"{self.name} is under {MIN_SIDE_PX:g} px wide or high; give screen pixels, not shares of the screen"
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            return f"{self.name} ends at {self.end_s:g} s, which is not after its start"
        return None


def by_stimulus(areas: Sequence[Area], stimuli: Iterable[str]) -> dict[str, list[Area]]:
    """The areas that are for each stimulus, in the table's order."""
    rows = defaultdict(list)
    for index, area in enumerate(areas):
        rows[stimulus_key(area.stimulus)].append(index)
    return {
        name: [areas[index] for index in sorted({*rows[EVERY_STIMULUS], *rows[stimulus_key(name)]})]
        for name in set(stimuli)
    }


def rectangle(left_px: float, top_px: float, width_px: float, height_px: float) -> tuple[Point, ...]:
    right_px, bottom_px = left_px + width_px, top_px + height_px
    return (left_px, top_px), (right_px, top_px), (right_px, bottom_px), (left_px, bottom_px)


def depth_px(corners_px: Sequence[Point], x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
    """The distance to the polygon's edge: above zero inside, and below it outside.

    A point on the edge between two polygons is inside just one: that to its right, or below it.
    """
    inside, nearest = np.zeros(x_px.shape, bool), np.full(x_px.shape, np.inf)
    for (x0, y0), (x1, y1) in zip(corners_px, [*corners_px[1:], corners_px[0]], strict=True):
        right, down, wide, high = x_px - x0, y_px - y0, x1 - x0, y1 - y0
        if high:
            inside ^= ((y0 > y_px) != (y1 > y_px)) & (right < wide * down / high)
        along = np.clip((right * wide + down * high) / (wide**2 + high**2 or 1), 0, 1)
        nearest = np.minimum(nearest, (right - along * wide) ** 2 + (down - along * high) ** 2)
    return np.where(inside, 1, -1) * np.maximum(np.sqrt(nearest), 1e-9)


@lru_cache(1024)
def inner_radius_px(corners_px: tuple[Point, ...]) -> float:
    """The radius of the largest circle that fits inside the polygon, to about 2% of its size."""
    x_px, y_px = np.linspace(np.min(corners_px, axis=0), np.max(corners_px, axis=0), 41).T
    return float(depth_px(corners_px, *np.meshgrid(x_px, y_px)).max())


def read_areas(path: Path) -> list[Area]:
    table, areas = CsvTable(path, ("stimulus", "name"), time=None), []
    for count, _ in enumerate(table.rows()):
        if not count:
            refuse_near_misses(path, table.names, _OPTIONAL)
        if count == MAX_AREAS:
            raise table.error(f"more than {MAX_AREAS:,} areas")
        if (missing := [name for name in _BOX if name not in table.names]) and "points_px" not in table.names:
            raise UserError(f"{path}: the header lacks {', '.join(missing)}")
        if not table.cell("stimulus"):
            raise table.error(f"stimulus is empty; name it on every row, or write {EVERY_STIMULUS} for all stimuli")
        known = ("", "stimulus", "name", *_BOX, *_OPTIONAL)
        area = Area(
            as_typed(table.text("stimulus")),
            as_typed(table.text("name")),
            _polygon(table) if missing or table.cell("points_px") else _rectangle(table),
            table.optional_number("start_s"),
            table.optional_number("end_s"),
            {name: as_typed(table.cell(name)) for name in table.names if name not in known},
            f"{path}, line {table.line}",
        )
        if problem := area.problem():
            raise table.error(problem)
        areas.append(area)
    return areas


def write_areas(path: Path, areas: Iterable[Area]) -> None:
    """A polygon's row also has the rectangle around it."""
    rows = [_row(area) for area in areas]
    columns = dict.fromkeys(("stimulus", "name", *_BOX, *_OPTIONAL, *(name for row in rows for name in row)))
    # The mark tells Excel that the names are UTF-8.
    with atomic_file(path, private=False) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.DictWriter(file, columns)
        table.writeheader()
        table.writerows(rows)


def _row(area: Area) -> dict[str, str]:
    def pixels(value: float) -> str:
        return f"{round(value, 2):.10g}"

    texts = {**area.notes, "stimulus": area.stimulus, "name": area.name}
    row = {name: as_text(text) for name, text in texts.items()} | dict(
        zip(_BOX, map(pixels, area.box_px()), strict=True)
    )
    if not np.array_equal(np.round(area.corners_px, 2), np.round(rectangle(*area.box_px()), 2)):
        row["points_px"] = as_text(" ".join(pixels(value) for corner in area.corners_px for value in corner))
    times_s = {"start_s": area.start_s, "end_s": area.end_s}
    return row | {name: f"{time_s:.10g}" for name, time_s in times_s.items() if time_s is not None}


def _rectangle(table: CsvTable) -> tuple[Point, ...]:
    for name in _BOX:
        if _THOUSANDS.fullmatch(cell := table.cell(name)):
            raise table.error(f"{name} is {cell!r}, which may be in thousands; write it with no separator")
    left_px, top_px, width_px, height_px = map(table.number, _BOX)
    if min(width_px, height_px) <= 0:
        raise table.error("width_px and height_px must be above zero")
    return rectangle(left_px, top_px, width_px, height_px)


def _polygon(table: CsvTable) -> tuple[Point, ...]:
    """Commas may part the numbers, unless the file's own separator shows that they may be decimal commas."""
    cell = as_typed(table.text("points_px"))
    parts = re.findall(r"[^\s;()\[\],]+" if table.delimiter == "," else r"[^\s;()\[\]]+", cell)
    try:
        values = list(map(float, parts))
    except ValueError:
        values = []
    if not values or len(values) % 2:
        raise table.error(
            f"points_px is {cell[:40]!r}; give each corner's x and y with spaces, as in 0 0 300 0 150 200"
        )
    return tuple(zip(values[::2], values[1::2], strict=True))
