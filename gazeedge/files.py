"""Reading checked TOML, opening SQLite by path, and writing files that are either whole or absent.

What is written is private to the user unless the caller says otherwise, because most outputs hold someone's gaze.
"""

import glob
import os
import re
import secrets
import shutil
import sqlite3
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import msgspec

from gazeedge.errors import UserError

T = TypeVar("T")

MAX_TOML_BYTES = 1024 * 1024  # the longest real file is a few kilobytes

_PATH_KEY = re.compile("folder|path|file")
_ESCAPED_CONTROL = re.compile("[\b\t\n\f\r]")
_BACKSLASHES = (
    "between double quotes a backslash starts an escape, so a Windows path needs single quotes, as in "
    r"'C:\Users\me\data', or forward slashes"
)


def read_toml(path: Path, kind: type[T]) -> T:
    """Read `path` as a `kind`, naming the file and the key in any error. At most `MAX_TOML_BYTES` are read."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
        if len(content) > MAX_TOML_BYTES:
            raise UserError(
                f"{path}: is over {MAX_TOML_BYTES // 1024} KiB, far more than settings take; check the name"
            )
        table = _parse_toml(content.decode("utf-8-sig"))
        # These are the arguments of `msgspec.toml.decode`: TOML has dates of its own, and only text for keys.
        return msgspec.convert(table, kind, builtin_types=(datetime, date, time), str_keys=True)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise UserError(f"{path}: its brackets are nested too deeply") from error
    except (ValueError, msgspec.DecodeError) as error:
        raise UserError(f"{path}: {error}".replace("`$.", "`")) from error


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        if re.search(r'^[^#\']*"[^"]*\\', line):
            raise ValueError(f"{error}: {_BACKSLASHES}") from error
        raise
    _refuse_escaped_paths(table)
    return table


def _refuse_escaped_paths(table: dict[str, Any]) -> None:
    r"""A path such as "D:\temp\new" is valid TOML, but holds a tab and a line break."""
    for key, value in table.items():
        if isinstance(value, dict):
            _refuse_escaped_paths(value)
        elif isinstance(value, str) and _PATH_KEY.search(key.lower()) and _ESCAPED_CONTROL.search(value):
            raise ValueError(f"`{key}` holds a tab, line break or the like: {_BACKSLASHES}")


def connect_sqlite(
    path: Path, mode: Literal["ro", "rw", "rwc"], *, immutable: bool = False, **options: Any
) -> sqlite3.Connection:
    """Open the database read-only, for writing, or creating it if need be. `options` are `sqlite3.connect`'s.

    The whole path is percent-encoded, slashes too. `Path.as_uri` would give `file://server/share/…` for a Windows
    share or mapped drive, and SQLite refuses a URI that names a host.
    """
    name = quote(os.fsencode(path.resolve()), safe="")
    return sqlite3.connect(f"file:{name}?mode={mode}&immutable={immutable:d}", uri=True, **options)


@contextmanager
def atomic_file(path: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, flushed to disk, only if the block ends without an error.

    A private file is for this user alone. Any other gets the usual access of a new file in that folder, or keeps the
    mode of the file that it replaces.
    """
    if path.is_dir():
        raise UserError(f"{path}: is a folder; give a file name")
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which a rename would destroy
        yield path
        return
    with scratch_beside(path, private) as scratch:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if private:
            _make_private(scratch)
        elif path.exists():
            with suppress(PermissionError):  # as in `_make_private`
                shutil.copymode(path, scratch)
        try:
            scratch.replace(path.resolve())
        except PermissionError as error:  # Windows replaces no file that is open, as a CSV is in Excel
            raise PermissionError(
                error.errno, "cannot be replaced; close any program that has it open", path
            ) from error
    flush_folder(path.resolve().parent)


@contextmanager
def atomic_folder(path: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield a scratch folder whose contents appear at `path` only if the block ends without an error."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path}: already exists; give a new or empty folder")
    with scratch_beside(path, private) as scratch:
        scratch.mkdir()
        yield scratch
        for entry in (scratch, *scratch.rglob("*")) if private else ():
            _make_private(entry)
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


def _make_private(path: Path) -> None:
    with suppress(PermissionError):  # a memory stick's FAT and some shares keep no modes, and refuse to set one
        path.chmod(0o700 if path.is_dir() else 0o600)


@contextmanager
def scratch_beside(path: Path, private: bool) -> Iterator[Path]:
    """On Windows a file takes its access list from the folder in which it is made, and keeps it when it is moved.

    There, mode 0o700 makes a folder for its owner alone, and any other mode inherits the parent's list.
    """
    target = path.resolve()
    holder = target.with_name(f".{target.name}.partial-{secrets.token_hex(4)}")
    try:
        holder.mkdir(0o700 if private else 0o777)
    except OSError as error:
        raise UserError(f"{path}: cannot write there: {error.strerror}") from error
    try:
        yield holder / target.name
    finally:
        shutil.rmtree(holder, ignore_errors=True)
