"""Writing tables that are safe to open in a spreadsheet, and folders that are either whole or absent."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazeedge.errors import UserError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def milliseconds(t_s: float) -> str:
    """For tools that need whole milliseconds, which seconds times 1000 are not in floating point."""
    return f"{t_s * 1000:.3f}"


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents appear at `path` only if the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path}: already exists; give a new or empty folder")
    target = path.resolve()
    try:
        holder = tempfile.TemporaryDirectory(prefix=f".{target.name}.partial-", dir=target.parent)
    except OSError as error:
        raise UserError(f"{path}: cannot write there: {error.strerror}") from error
    with holder:
        scratch = Path(holder.name, target.name)
        scratch.mkdir()
        yield scratch
        if target.exists():  # it may be someone's working folder, so it is filled and not replaced
            for entry in list(scratch.iterdir()):
                entry.rename(target / entry.name)
        else:
            scratch.rename(target)
