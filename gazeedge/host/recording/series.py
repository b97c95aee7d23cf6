"""A series of recordings: `a.sqlite` is followed by `a-2.sqlite`, then `a-3.sqlite`."""

import re
from collections.abc import Container
from glob import escape
from itertools import count
from pathlib import Path

_ENDS_IN_A_DAY = re.compile(r".*\d{4}-\d\d-\d\d")


def last_and_following(path: Path, used: Container[Path] = ()) -> tuple[Path | None, Path]:
    """The last file of the series that begins with `path`, and the name for the next.

    The resolved paths in `used` are never given out again. Their files were moved away, and would be overwritten when
    a new one of that name is moved to the same place.
    """
    numbers = [number for number in range(1, _last_number(path) + 1) if _member(path, number).exists()]
    after = numbers[-1] if numbers else 0
    following = next(number for number in count(after + 1) if _member(path, number).resolve() not in used)
    return (_member(path, after) if numbers else None), _member(path, following)


def _last_number(path: Path) -> int:
    """A day's series may have lost members. Any other ends at the first missing one: `run-9` may be the user's own."""
    if _ENDS_IN_A_DAY.fullmatch(path.stem):
        endings = (file.stem.rsplit("-", 1)[1] for file in path.parent.glob(f"{escape(path.stem)}-*{path.suffix}"))
        return max((int(ending) for ending in endings if re.fullmatch("[0-9]{1,3}", ending)), default=1)
    return next(number for number in count(2) if not _member(path, number).exists()) - 1


def _member(path: Path, number: int) -> Path:
    return path if number == 1 else path.with_stem(f"{path.stem}-{number}")
