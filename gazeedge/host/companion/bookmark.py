"""Where a study's recording has got to. It is kept outside the recordings, since people move those away."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from gazeedge.host.recording.entries import Header
from gazeedge.link.events import StreamPosition

VERSION = 1


class Bookmark(Struct, frozen=True):
    recording: str  # its resolved path
    header: Header
    end_utc_s: float  # the last moment that it accounts for
    place: StreamPosition | None  # of its last sample, with Unix time for host time
    version: int = VERSION


def write_bookmark(path: Path, bookmark: Bookmark) -> None:
    """It is written at every flush, so it is not synced, and a failure is ignored: the recording says the same."""
    scratch = path.with_suffix(".new")
    with suppress(OSError):
        scratch.write_bytes(msgspec.json.encode(bookmark))
        scratch.replace(path)


def read_bookmark(path: Path) -> Bookmark | None:
    with suppress(OSError, msgspec.DecodeError):
        bookmark = msgspec.json.decode(path.read_bytes(), type=Bookmark)
        return bookmark if bookmark.version == VERSION else None
    return None
