"""Reading checked TOML, and writing files that are either whole or absent."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from gazeedge.errors import UserError

T = TypeVar("T")


def read_toml(path: Path, kind: type[T]) -> T:
    """Read `path` as a `kind`, naming the file and the key in any error."""
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: {error}".replace("`$.", "`")) from error


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, flushed to disk, only if the block ends without an error."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder; give a file name")
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which a rename would destroy
        yield path
        return
    target = path.resolve()
    try:
        folder = Path(tempfile.mkdtemp(prefix=f".{target.name}.partial-", dir=target.parent))
    except OSError as error:
        raise UserError(f"{path}: cannot write there: {error.strerror}") from error
    try:
        scratch = folder / target.name
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        shutil.rmtree(folder)
