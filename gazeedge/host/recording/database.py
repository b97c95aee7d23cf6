"""Opening a recording's SQLite file, with its failures put into plain words."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.files import connect_sqlite
from gazeedge.host.recording.entries import Header
from gazeedge.host.recording.schema import APPLICATION_ID, VERSION, overlay_statements, upgrade_statements

SUFFIX = ".sqlite"
BUSY_TIMEOUT_S = 10.0

_SQLITE_MAGIC = b"SQLite format 3\0"
_FILE_FORMAT_BYTES, _WAL_FORMAT = slice(18, 20), b"\2\2"  # SQLite's file format, section 1.3
_APPLICATION_ID_BYTES = slice(68, 72)
_JOURNAL_ENDINGS = ("-wal", "-shm", "-journal")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR)


class DiskFull(UserError):
    """Nothing more fits. What was written before is intact."""


class Unreadable(UserError):
    """The file is damaged, or no recording at all."""


def journals(path: Path) -> list[Path]:
    """The files that SQLite keeps beside a recording that is open, or was never closed."""
    return [path.with_name(path.name + ending) for ending in _JOURNAL_ENDINGS]


def is_recording(path: Path) -> bool:
    """By its first bytes, whatever its name. Never ask this of a file that this process is writing: on POSIX, closing
    a file drops all the locks that the process holds on it. For that reason no journal is opened."""
    if path.name.endswith(_JOURNAL_ENDINGS):
        return False
    start = _first_bytes(path)
    return start.startswith(_SQLITE_MAGIC) and start[_APPLICATION_ID_BYTES] == APPLICATION_ID.to_bytes(4)


def lacks_its_journal(path: Path) -> bool:
    """Whether it was copied or moved, without its `-wal`, while it was being written."""
    return not journals(path)[0].exists() and _first_bytes(path)[_FILE_FORMAT_BYTES] == _WAL_FORMAT


def _first_bytes(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:  # SQLite reports a file that cannot be read
        return file.read(100)
    return b""


def refuse_as_output(path: Path) -> None:
    """Keep an export or report from replacing a recording, its journal, or a study's or rig's file."""
    if path.is_file():
        if path.suffix.lower() == ".toml":
            raise UserError(f"{path}: may be a study file, and is never replaced; choose another name")
        with path.open("rb") as file:
            if file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC or path.name.endswith(_JOURNAL_ENDINGS):
                raise UserError(
                    f"{path}: is a recording or another database, and is never replaced; choose another name"
                )


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_OK) & 0xFF  # absent if Python raised it
        if code == sqlite3.SQLITE_FULL:
            raise DiskFull(f"{path}: the disk is full; what was recorded so far is safe. Free some space") from error
        if code == sqlite3.SQLITE_NOTADB:
            raise Unreadable(f"{path}: not a gazeedge recording") from error
        if code in _DAMAGE:
            raise _damaged(path, error) from error
        raise UserError(f"{path}: {error}") from error


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """For code that turns rows into records. SQLite has no checksums, so a spoilt cell shows only here."""
    try:
        yield
    except (msgspec.DecodeError, zlib.error, ValueError, TypeError, IndexError) as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, cause: Exception) -> UserError:
    return Unreadable(f"{path}: the recording is damaged ({cause}); restore it from a copy")


def connect(path: Path, *, writable: bool) -> sqlite3.Connection:
    """Open an existing recording of a known version. Any other file is refused, untouched.

    Every connection sees the present format: an older file is upgraded for writing, and overlaid for reading.
    """
    if not path.is_file():
        raise UserError(f"{path}: {'is not a file' if path.exists() else 'no such recording'}")
    with plain_errors(path), ExitStack() as on_failure:
        if not writable and journals(path)[2].exists() and is_recording(path):
            _undo_unfinished_write(path)
        # Nobody is writing a file that lacks its journal. SQLite would make one, or fail on a read-only share.
        immutable = not writable and lacks_its_journal(path)
        connection = connect_sqlite(
            path, "rw" if writable else "ro", immutable=immutable, timeout=BUSY_TIMEOUT_S, check_same_thread=False
        )
        on_failure.callback(connection.close)
        if scalar(connection, "PRAGMA application_id") != APPLICATION_ID:
            raise Unreadable(f"{path}: not a gazeedge recording")
        if (version := scalar(connection, "PRAGMA user_version")) > VERSION:
            raise UserError(f"{path}: is in format {version}, and this gazeedge reads up to {VERSION}; upgrade it")
        if writable:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # macOS's ordinary fsync stops at the drive's cache
            connection.execute("PRAGMA secure_delete = ON")
            if version < VERSION:
                _upgrade(connection, path)
        elif version < VERSION:
            connection.executescript(";".join(overlay_statements()))
        on_failure.pop_all()
    return connection


def _undo_unfinished_write(path: Path) -> None:
    """A kill as a recording is opened or closed leaves a `-journal` that only a connection for writing can apply."""
    with suppress(sqlite3.OperationalError), closing(connect_sqlite(path, "rw", timeout=BUSY_TIMEOUT_S)) as connection:
        scalar(connection, "PRAGMA application_id")


def _upgrade(connection: sqlite3.Connection, path: Path) -> None:
    """In one transaction, so that a kill or a full disk leaves the older format whole."""
    with connection, decoding(path):
        connection.execute("BEGIN IMMEDIATE")
        if scalar(connection, "PRAGMA user_version") < VERSION:  # another process may have come first
            header = read_header(connection)
            for statement in upgrade_statements():
                connection.execute(statement)
            write_about(connection, "header", header)


def read_header(connection: sqlite3.Connection) -> Header:
    """A study recorded in format 1 had not asked for what was added since. One with no protocol had no study file."""
    header = read_about(connection, "header", Header)
    if header.study and header.study.protocol and scalar(connection, "PRAGMA user_version") == 1:
        return replace(header, study=replace(header.study, pointer=False, fine_maps=False, off_screen=False))
    return header


def snapshot(connection: sqlite3.Connection, target: Path) -> None:
    """Write the database as it is at one moment, journal and all, as a single new file."""
    with plain_errors(target), closing(connect_sqlite(target, "rwc")) as copy:
        connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def size_bytes(connection: sqlite3.Connection) -> int:
    """The size that the database says it has."""
    return scalar(connection, "PRAGMA page_count") * scalar(connection, "PRAGMA page_size")


def scalar(connection: sqlite3.Connection, query: str, *parameters: object) -> Any:
    """The query's first value, or None if it gives no row."""
    rows = connection.execute(query, parameters).fetchall()
    return rows[0][0] if rows else None


def read_about(connection: sqlite3.Connection, name: str, kind: Any) -> Any:
    return msgspec.json.decode(scalar(connection, "SELECT json FROM about WHERE name = ?", name) or "null", type=kind)


def write_about(connection: sqlite3.Connection, name: str, value: object) -> None:
    with connection:
        connection.execute("INSERT OR REPLACE INTO about VALUES (?, ?)", (name, msgspec.json.encode(value).decode()))
