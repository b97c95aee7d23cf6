"""The layout of a folder that `gazeedge collect` fills.

Each box, which is one participant on one computer, writes only in a folder of its own, so that a sync tool never has
two versions of a file to choose between. That folder holds copies of the recordings under their own names, with `.age`
added if they are encrypted, and `box.json`. This holds no gaze and is never encrypted, so that the lab can see which
boxes have gone quiet without its private key.
"""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import msgspec
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file

VERSION = 1
MANIFEST = "box.json"
ENCRYPTED = ".age"
MAX_MANIFEST_BYTES = 16 * 1024 * 1024  # a file a day for a century is less
QUIET_HOURS = 16.0  # of recording time without gaze: a guess, at two working days


class Copy(Struct, frozen=True):
    """One collected recording. `size_bytes` and `sha256` are of the file in the folder, encrypted or not."""

    size_bytes: int
    sha256: str
    source_state: str  # differs whenever the original has been written to
    created_utc_s: float
    end_utc_s: float
    last_sample_utc_s: float | None
    last_gaze_utc_s: float | None
    fault: str | None  # the gap reason for the loss that follows its last sample, if any


class Box(Struct, frozen=True, kw_only=True):
    """What one box said of itself when it was last collected."""

    version: int = VERSION
    participant: str
    protocol: str
    collected_utc_s: float
    utc_offset_s: int
    overdue_utc_s: float | None = None  # when the next collection counts as missing; None if none is expected
    ended: bool = False  # the study was over
    fault: str | None = None  # a gap reason or a state of `gazeedge status`, if it was failing to record
    hours_without_gaze: float = 0.0  # only the study's recording hours count
    public_keys: tuple[str, ...] = ()
    copies: dict[str, Copy] = {}  # by file name

    @property
    def last_gaze_utc_s(self) -> float | None:
        return max((copy.last_gaze_utc_s for copy in self.copies.values() if copy.last_gaze_utc_s), default=None)

    def local_time(self, utc_s: float) -> datetime:
        return datetime.fromtimestamp(utc_s, timezone(timedelta(seconds=self.utc_offset_s)))

    def why_quiet(self, now_utc_s: float) -> str | None:
        """A sentence, or None if all is well. Nights, days off and the time after the study are not quiet."""
        if self.overdue_utc_s is not None and now_utc_s > self.overdue_utc_s:
            return f"Nothing has been collected since {self.local_time(self.collected_utc_s):%Y-%m-%d %H:%M}."
        last_s = self.last_gaze_utc_s
        gaze = f"Its last gaze was at {self.local_time(last_s):%Y-%m-%d %H:%M}." if last_s else "It has sent no gaze."
        if self.fault:
            return f"It had stopped recording ({self.fault.replace('_', ' ')}). {gaze}"
        if self.hours_without_gaze >= QUIET_HOURS:
            return f"It has seen nobody in {self.hours_without_gaze:.0f} recording hours. {gaze}"
        return None


def read_box(folder: Path) -> Box:
    path = folder / MANIFEST
    try:
        with path.open("rb") as file:
            content = file.read(MAX_MANIFEST_BYTES)
        if (version := msgspec.json.decode(content, type=_Versioned).version) > VERSION:
            raise UserError(f"{path}: is in format {version}, and this gazeedge reads up to {VERSION}; upgrade it")
        box = msgspec.json.decode(content, type=Box)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: is damaged ({error}); the next `gazeedge collect` writes it again") from error
    if any(Path(name).name != name for name in box.copies):
        raise UserError(f"{path}: is damaged (it lists a file outside its folder)")
    return box


def write_box(folder: Path, box: Box) -> None:
    with atomic_file(folder / MANIFEST) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(box)))


def find_boxes(folder: Path) -> list[Path]:
    """The boxes' folders in `folder`, or itself, for `read_box`. Hidden ones hold a sync tool's old versions."""
    found = (path.parent for path in folder.rglob(MANIFEST))
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def missing_copies(folder: Path, box: Box) -> list[str]:
    """The names of those that have not arrived, or not whole."""
    return [
        name
        for name, copy in box.copies.items()
        if not (folder / name).is_file() or (folder / name).stat().st_size < copy.size_bytes
    ]


class _Versioned(Struct):
    version: int
