"""The recordings that a command was given."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.recording.database import SUFFIX
from gazeedge.host.recording.release import Withheld, by_participant, find_recordings, open_released, unfinished_note

MAX_WARNINGS = 8


class Source(Struct, frozen=True):
    path: Path
    name: str  # its path below the folder that was given, with forward slashes
    code: str | None  # the participant's, if it has one
    created_utc_s: float
    capture_time: bool
    screen_px: tuple[int, int]
    frames: int  # about
    span_s: tuple[float, float] | None  # the times of its first and last samples

    @property
    def stem(self) -> str:
        return self.name.removesuffix(self.path.suffix)

    @property
    def participant(self) -> str:
        """A recording with no code stands for a participant of its own, so that people are never merged unasked."""
        return self.code or self.stem

    def version(self) -> list[tuple[int, int]]:
        """Changes whenever the recording does."""
        found = (path.stat() for path in (self.path, self.path.with_name(f"{self.path.name}-wal")) if path.exists())
        return [(stat.st_size, stat.st_mtime_ns) for stat in found if stat.st_size]


@dataclass
class Selection:
    single: bool  # one file was named, so its failure is the command's
    say: Callable[[str], None]  # tells the user at once
    chosen: tuple[str, ...] = ()  # the participants that were asked for, in lower case; none means all
    sources: list[Source] = field(default_factory=list)  # those to work on
    everyone: list[Source] = field(default_factory=list)  # also those of participants who were not chosen
    withheld: list[UserError] = field(default_factory=list)
    unusable: list[UserError] = field(default_factory=list)

    def leave_out(self, error: UserError) -> None:
        if self.single:
            raise error
        (self.withheld if isinstance(error, Withheld) else self.unusable).append(error)
        self.say(f"Left out {error}")

    def warn(self, messages: Sequence[str]) -> None:
        """They are of one kind, so only the first few are told."""
        for message in messages[:MAX_WARNINGS]:
            self.say(message)
        if len(messages) > MAX_WARNINGS:
            self.say(f"There are {len(messages) - MAX_WARNINGS} more like these.")

    def none_left(self) -> UserError:
        return UserError(f"no recording could be used: {[*self.withheld, *self.unusable][0]}")

    def refuse_doubles(self) -> None:
        """For results that pool a participant's recordings: none may count twice, or be someone else's."""
        by_participant([source.path for source in self.sources if source.code])


def select(
    paths: Sequence[Path], participants: Collection[str], say: Callable[[str], None], required: bool = True
) -> Selection:
    """The usable recordings among files and folders: of the named participants or, if none is named, of all."""
    wanted = tuple(sorted({code.casefold() for code in participants}))
    selection = Selection(len(paths) == 1 and not paths[0].is_dir(), say, wanted)
    if missing := [path for path in paths if not path.exists()]:
        raise UserError(f"{missing[0]}: no such recording or folder")
    root = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in paths])  # noqa: PTH100
    files = (file for path in paths if required or any(path.rglob(f"*{SUFFIX}")) for file in find_recordings(path))
    for path in {file.resolve(): file for file in files}.values():
        try:
            source, note = _describe(path, Path(os.path.relpath(path, root)).as_posix())
        except UserError as error:
            selection.leave_out(error)
            continue
        selection.everyone.append(source)
        if not wanted or source.participant.casefold() in wanted:
            selection.sources.append(source)
            if note:
                say(note)
    if required and not selection.everyone:
        raise selection.none_left()
    known = sorted({source.participant for source in selection.everyone})
    if unknown := [code for code in participants if code.casefold() not in map(str.casefold, known)]:
        raise UserError(f"no usable recording is of {unknown[0]}; there are {', '.join(known[:30])}")
    selection.sources.sort(key=lambda source: (source.participant, source.created_utc_s))
    return selection


def _describe(path: Path, name: str) -> tuple[Source, str | None]:
    with open_released(path) as recording:
        header = recording.header
        code = header.study.participant if header.study else None
        frames = sum(boot.last_sequence - boot.first_sequence + 1 for boot in recording.boots)
        size_px, span_s = header.rig.screen.size_px, recording.sample_span()
        source = Source(path, name, code, recording.created_utc_s, header.capture_time, size_px, frames, span_s)
        return source, unfinished_note(recording)
