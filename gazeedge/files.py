"""Reading checked TOML, and writing files that are either whole or absent."""

import glob
import os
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
    except RecursionError as error:
        raise UserError(f"{path}: its brackets are nested too deeply") from error
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: {error}".replace("`$.", "`")) from error


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, flushed to disk, only if the block ends without an error."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder; give a file name")
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which a rename would destroy
        yield path
        return
    with _scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path.resolve())
    flush_folder(path.resolve().parent)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents appear at `path` only if the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path}: already exists; give a new or empty folder")
    with _scratch_beside(path) as scratch:
        scratch.mkdir()
        yield scratch
        if path.exists():  # it may be someone's working folder, so it is filled and not replaced
            for entry in list(scratch.iterdir()):
                entry.rename(path / entry.name)
        else:
            scratch.rename(path.resolve())
    flush_folder(path)
    flush_folder(path.resolve().parent)


def abandoned_scratch(path: Path) -> list[Path]:
    """The folders left by processes that were killed while they wrote `path`."""
    return sorted(path.parent.glob(f".{glob.escape(path.name)}.partial-*"))


def flush_folder(folder: Path) -> None:
    """Make its new, renamed and removed entries outlast a power cut."""
    if os.name != "posix":  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    target = path.resolve()
    try:
        holder = tempfile.TemporaryDirectory(prefix=f".{target.name}.partial-", dir=target.parent)
    except OSError as error:
        raise UserError(f"{path}: cannot write there: {error.strerror}") from error
    with holder:
        yield Path(holder.name, target.name)
