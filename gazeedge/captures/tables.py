"""Streaming CSV tables, as people and spreadsheets save them."""

import csv
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from gazeedge.errors import UserError

MAX_TITLE_LINES = 20
MAX_LINE_CHARACTERS = 65_536
MAX_MAGNITUDE = 1e11  # above any Unix time in seconds


class CsvTable:
    """The named columns of a CSV file whose time never goes back. Iterating moves to each row and gives its time.

    A table with no `time` is walked with `rows`. It is typed by hand, so a row may stop after the last column that is
    required, and every column can be read. `alternative` is another set of columns that will do.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        optional: Sequence[str] = (),
        time: str | None = "t_s",
        alternative: Sequence[str] = (),
    ) -> None:
        self._path, self._time = path, time
        self._columns, self._optional = (time, *columns) if time else tuple(columns), optional
        self._alternative = alternative
        self.names: list[str] = []  # the header's, in lower case
        self.delimiter = ","
        self._places: dict[str, int] = {}
        self._cells: list[str] = []
        self.line = 0
        self._decimal_mark = ""

    def __iter__(self) -> Iterator[float]:
        assert self._time
        last_s = -math.inf
        for _ in self.rows():
            t_s = self.number(self._time)
            if t_s < last_s:
                raise self.error(f"times are out of order: {self._time} {t_s} follows {last_s}")
            yield t_s
            last_s = t_s

    def rows(self) -> Iterator[None]:
        """Moves to each row."""
        try:
            with self._path.open(encoding="utf-8-sig", newline="") as file:
                yield from self._rows(self._lines(file))
        except OSError as error:
            raise UserError(f"{self._path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise UserError(f"{self._path}: not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            raise self.error(str(error)) from error

    def error(self, cause: str) -> UserError:
        return UserError(f"{self._path}, line {self.line}: {cause}")

    def cell(self, column: str) -> str:
        """Empty if the file has no such column."""
        return self._cells[self._places[column]].strip() if column in self._places else ""

    def text(self, column: str) -> str:
        if cell := self._cells[self._places[column]].strip():
            return cell
        raise self.error(f"{column} is empty")

    def number(self, column: str) -> float:
        cell = self.text(column)
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) < MAX_MAGNITUDE:
            raise self.error(f"{column} is {cell[:40]!r}, not a usable number")
        mark = "," if "," in cell else "." if "." in cell else self._decimal_mark
        if self._decimal_mark not in ("", mark):
            raise self.error(f"{column} is {cell!r}, but earlier numbers have {self._decimal_mark!r} as decimal mark")
        self._decimal_mark = mark
        return value

    def optional_number(self, column: str) -> float | None:
        """None if the file has no such column, or the cell is empty."""
        return self.number(column) if column in self._places and self._cells[self._places[column]].strip() else None

    def point(self, name: str) -> tuple[float, float] | None:
        """The columns `name_x` and `name_y`, or None if both are empty."""
        x, y = f"{name}_x", f"{name}_y"
        if self._cells[self._places[x]].strip() or self._cells[self._places[y]].strip():
            return self.number(x), self.number(y)
        return None

    def _lines(self, file: TextIO) -> Iterator[str]:
        self.line = 0
        while line := file.readline(MAX_LINE_CHARACTERS):
            self.line += 1
            if len(line) == MAX_LINE_CHARACTERS:
                raise self.error(f"longer than {MAX_LINE_CHARACTERS} characters")
            if line.strip(' \t\r\n,;"'):
                yield line

    def _rows(self, lines: Iterator[str]) -> Iterator[None]:
        required, width = self._read_header(lines), len(self.names)
        least = 1 + max(self._places[column] for column in (self._places if self._time else required))
        for cells in csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True):
            if len(cells) < least or any(map(str.strip, cells[width:])):
                raise self.error(f"{len(cells)} cells under a header of {width}")
            self._cells = cells + [""] * (width - len(cells))
            yield

    def _read_header(self, lines: Iterator[str]) -> Sequence[str]:
        """Gives the required columns that it has."""
        missing = list(self._columns)
        for line in itertools.islice(lines, MAX_TITLE_LINES):
            try:
                delimiter = csv.Sniffer().sniff(line, ",;\t").delimiter
            except csv.Error:
                continue  # a title
            names = [
                name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            required = self._alternative if self._alternative and {*self._alternative} <= {*names} else self._columns
            missing = min(missing, [column for column in required if column not in names], key=len)
            if not missing:
                wanted = (*required, *self._optional) if self._time else filter(None, names)
                present = [column for column in wanted if column in names]
                if twice := [column for column in present if names.count(column) > 1]:
                    raise self.error(f"two columns are named {twice[0]}")
                self._places = {column: names.index(column) for column in present}
                self.names, self.delimiter = names, delimiter
                return required
        raise UserError(f"{self._path}: the header lacks {', '.join(missing)}")
