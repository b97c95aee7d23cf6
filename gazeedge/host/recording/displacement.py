"""Noticing what other programs do to an open recording. SQLite itself would go on writing to a file with no name."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from gazeedge.host.recording.database import journals, size_bytes, write_about

# "removed" includes renamed, "replaced" is by another file, and "overwritten" is in place, by a shorter one.
Displacement = Literal["removed", "replaced", "overwritten", "journal"]


class FileWatch:
    """Remembers which files a connection in WAL mode has open, to compare with those that now have their names."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._path, self._connection = path, connection
        self._file = path.stat()
        self._journals = {journal: journal.stat() for journal in journals(path) if journal.exists()}

    def displacement(self) -> Displacement | None:
        if not self._path.exists():
            return "removed"
        if not _is_at(self._file, self._path):
            return "replaced"
        if not all(_is_at(file, journal) for journal, file in self._journals.items()):
            return "journal"
        with suppress(sqlite3.OperationalError):  # a full disk, which the next flush reports
            if self._is_short():  # the rest may still be in the journal
                busy, frames, folded = self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                if not busy and frames == folded and self._is_short():
                    return "overwritten"
        return None

    def abandon(self) -> None:
        """Close the connection, and leave no journal that SQLite could apply to another file of this name."""
        with closing(self._connection), suppress(sqlite3.DatabaseError):
            if not self._path.exists():  # if it was renamed, it ends here
                write_about(self._connection, "unfinished", False)
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if not _is_at(self._file, self._path):
            for journal in journals(self._path):
                journal.unlink(missing_ok=True)

    def _is_short(self) -> bool:
        return self._path.stat().st_size < size_bytes(self._connection)


def _is_at(file: os.stat_result, path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(file, path.stat())
    return False
