"""What this computer keeps of a participant besides their recordings: a log, and where their data has gone.

It is all in one folder, so that erasing them can find everything, and then remove the list too.
"""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.presence import state_folder
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.output_records import OutputRecord, read_records
from gazeedge.host.recording.reader import Recording
from gazeedge.link.commands import check_participant_code
from gazeedge.study.devices import Device
from gazeedge.study.file import Study, read_study

LOG_BYTES = 500_000  # of each of two files
LOG_FORMAT = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")

Kind = Literal["study", "recording", "begun", "export", "collection", "device", "enrolment", "webcam_enrolment"]
ENROLMENTS: dict[Device, Kind] = {Device.PAIRED: "enrolment", Device.WEBCAM: "webcam_enrolment"}

log = logging.getLogger(__name__)


class IndexEntry(Struct, frozen=True):
    value: str
    version: int = 1
    identity: str = ""  # a recording's, by which it is known after a move


class ParticipantIndex:
    """One participant's folder in the user's state folder."""

    def __init__(self, participant: str) -> None:
        self.participant = participant
        self.folder = _root() / check_participant_code(participant)
        self.log_path = self.folder / "companion.log"
        self.bookmark_path = self.folder / "bookmark.json"
        self.webcam_path = self.folder / "webcam.toml"  # the camera and screen that their webcam profile is for

    @classmethod
    def all(cls) -> list["ParticipantIndex"]:
        return [cls(path.name) for path in sorted(_root().glob("[A-Za-z0-9]*/"))]

    def note(self, kind: Kind, value: str | Path) -> None:
        """Each entry is a file of its own, so several programs may add them at once. Noting again renews its time."""
        text = str(value.resolve() if isinstance(value, Path) else value)
        content = msgspec.json.encode(IndexEntry(text, identity=_identity(Path(text)) if kind == "recording" else ""))
        path = self.folder / f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.json"
        self.make()
        if path.exists() and path.read_bytes() == content:
            path.touch()
            return
        with atomic_file(path) as scratch:
            scratch.write_bytes(content)

    def noted(self, kind: Kind) -> list[str]:
        """The latest last."""
        return [entry.value for entry, _ in self.entries(kind)]

    def entries(self, kind: Kind) -> list[tuple[IndexEntry, float]]:
        """Each with the Unix time at which it was last noted, the latest last."""
        found = []
        for path in self.folder.glob(f"{kind}-*.json"):
            with suppress(msgspec.DecodeError):
                found.append((msgspec.json.decode(path.read_bytes(), type=IndexEntry), path.stat().st_mtime))
        return sorted(found, key=lambda pair: pair[1])

    def exports(self) -> dict[Path, float]:
        """Each with the Unix time at which it was made. A folder that a killed command had begun to fill counts."""
        found = {}
        for entry, noted_utc_s in self.entries("begun"):
            output = Path(entry.value)
            files = (path for record in self.records_in(output).values() for path in record.files(output))
            if any(path.suffix != SUFFIX for path in files):  # recomputed recordings are noted one by one
                found[output] = noted_utc_s
        return found | {Path(entry.value): noted_utc_s for entry, noted_utc_s in self.entries("export")}

    def records_in(self, output: Path) -> dict[Path, OutputRecord]:
        return {path: record for path, record in read_records(output).items() if record.code == self.participant}

    def studies(self) -> dict[Path, Study]:
        """The participant's study files that have run here and can still be read, the latest last."""
        studies = {}
        for path in map(Path, self.noted("study")):
            with suppress(UserError):
                studies[path] = read_study(path)
        return {path: study for path, study in studies.items() if study.participant == self.participant}

    def enrolled_protocol(self, device: Device) -> str | None:
        """Of the last enrolment under this code, which dropped whatever that device had learnt before."""
        return next((entry.rsplit(" ", 2)[0] for entry in reversed(self.noted(ENROLMENTS[device]))), None)

    @contextmanager
    def logging(self) -> Iterator[None]:
        self.make()
        handler = RotatingFileHandler(self.log_path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
        handler.setFormatter(LOG_FORMAT)
        logger = logging.getLogger("gazeedge")
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            handler.close()

    def remove(self) -> None:
        shutil.rmtree(self.folder)

    def make(self) -> None:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _root().mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(exist_ok=True)


def enrolment(study: Study) -> str:
    """The entry that says that the device's profile was started afresh for this study."""
    return f"{study.protocol} {study.starts}"


class Outputs:
    """Remembers what is made from some recordings, for an erasure to remove or name."""

    def __init__(self, sources: Iterable[Path]) -> None:
        self._participants = {code for source in sources if (code := _participant(source))}

    def note(self, kind: Kind, output: Path) -> None:
        """An output is noted as "begun" before it is written, since a kill leaves its scratch folder behind."""
        for participant in self._participants:
            try:
                ParticipantIndex(participant).note(kind, output)
            except (OSError, UserError) as error:
                log.warning("`gazeedge erase` will not know of %s: %s", output, error)


def _identity(path: Path) -> str:
    with suppress(UserError), Recording(path) as recording:
        return recording.identity
    return ""


def _participant(source: Path) -> str | None:
    with Recording(source) as recording:
        return recording.header.study.participant if recording.header.study else None


def _root() -> Path:
    return state_folder() / "participants"
