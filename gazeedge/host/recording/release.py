"""The one door through which recorded data leaves: exports, reports and recomputing all open recordings here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.reader import Recording


class Withheld(UserError):
    """The participant has not agreed, knowing the study's purpose, that the data be used."""


@contextmanager
def open_released(path: Path) -> Iterator[Recording]:
    """Open a recording for analysis, if its study's terms allow that."""
    with Recording(path) as recording:
        study = recording.header.study
        if recording.debriefing == "erase":
            raise Withheld(f"{path}: at debriefing the participant asked for this recording to be erased")
        if study and study.purpose_withheld and recording.debriefing != "keep":
            raise Withheld(f'{path}: the study\'s purpose was withheld, so this waits until debriefing records "keep"')
        yield recording


def find_recordings(path: Path) -> list[Path]:
    """`path` itself, or the recordings in that folder and below it."""
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() == SUFFIX and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not found:
        raise UserError(f"{path}: holds no recordings (*{SUFFIX})")
    return found
