"""The one door through which recorded data leaves: exports, reports and recomputing all open recordings here."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import pairwise
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.reader import Recording


class Withheld(UserError):
    """The study's terms do not allow the data to be used now."""


@contextmanager
def open_released(path: Path) -> Iterator[Recording]:
    """Open a recording for analysis, if its study's terms allow that."""
    with Recording(path) as recording:
        study = recording.header.study
        if recording.debriefing == "erase":
            raise Withheld(f"{path}: at debriefing the participant asked for this recording to be erased")
        if study and study.purpose_withheld and recording.debriefing != "keep":
            raise Withheld(
                f'{path}: the study\'s purpose was withheld, so this waits until debriefing records "keep" '
                f"(`gazeedge debrief`)"
            )
        if study and study.retain_until and study.retain_until < date.today():
            raise Withheld(
                f"{path}: was to be kept only until {study.retain_until}; erase it with `gazeedge erase`, "
                "or record an approved extension with `gazeedge study retain`"
            )
        yield recording


def unfinished_note(recording: Recording) -> str | None:
    """What to tell whoever uses a recording that was not closed."""
    if not recording.unfinished:
        return None
    return (
        f"{recording.path}: is unfinished: it is still being recorded, was copied meanwhile, or its companion was "
        f"killed. It ends at {recording.local_time(recording.stored_end()[0]):%Y-%m-%d %H:%M:%S %Z}."
    )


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


def by_participant(paths: list[Path]) -> dict[str | None, list[Path]]:
    """Each participant's recordings, oldest first. Those made without a study come under None."""
    starts = defaultdict(list)
    protocols: dict[str, str] = {}
    for path in paths:
        with open_released(path) as recording:
            study = recording.header.study
            starts[study.participant if study else None].append((recording.created_utc_s, path))
        if study and study.protocol and protocols.setdefault(study.participant, study.protocol) != study.protocol:
            raise UserError(
                f"{path}: {study.participant} of protocol {study.protocol} may not be the same person as "
                f"{study.participant} of {protocols[study.participant]}; give each protocol a folder of its own"
            )
    for found in starts.values():
        found.sort()
        for (start_s, path), (next_start_s, next_path) in pairwise(found):
            if start_s == next_start_s:
                raise UserError(f"{path} and {next_path} are versions of one recording; move one out of the folder")
    return {code: [path for _, path in starts[code]] for code in sorted(starts, key=lambda code: code or "")}
