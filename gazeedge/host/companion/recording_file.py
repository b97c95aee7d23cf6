"""Which file a recording goes to. An existing one is continued.

A file holds one rig, one set of settings and one participant: when they change, `a.sqlite` is followed by `a-2.sqlite`.
"""

import itertools
import logging
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from gazeedge.errors import UserError
from gazeedge.host.recording.database import Unreadable
from gazeedge.host.recording.entries import Anchor, Header, StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.writer import CannotResume, RecordingWriter
from gazeedge.link.events import StreamPosition
from gazeedge.link.messages import Hello

MAX_EARLY_WRITES = 10_000
MAX_CLOCK_SLIP_S = 1.0

Write = Callable[[RecordingWriter], object]

log = logging.getLogger(__name__)


class RecordingFile:
    """Only the recorder's thread calls the methods that touch the disk. Any thread may read its attributes.

    A disk's failure becomes `problem`, and is tried again at each flush.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        utc: Callable[[], float],
        path: Path | None,
        study: StudyTerms | None,
        on_open: Callable[[Path], None] | None,
    ) -> None:
        self.writer: RecordingWriter | None = None
        self.problem: str | None = None
        self.free_bytes: int | None = None
        self._on_open = on_open
        self._clock, self._utc, self._wanted, self._study = clock, utc, path, study
        self._hello: Hello | None = None
        self._header: Header | None = None
        self._early: deque[Write] = deque(maxlen=MAX_EARLY_WRITES)  # a file cannot be made until the rig is known
        self._start = self._anchor = self.now()  # the next file's beginning, and the last anchor stored

    @property
    def path(self) -> Path | None:
        """The file being written."""
        writer = self.writer
        return writer.path if writer else None

    def now(self) -> Anchor:
        return Anchor(self._clock(), self._utc())

    def describe(self, hello: Hello, since: Anchor) -> None:
        self._hello = hello
        if self.writer and _header(hello, self._study) != self._header:
            self._start = since
        with self._noting_failure():
            self._open()

    def switch(
        self, path: Path | None, study: StudyTerms | None, since: Anchor, between: Callable[[Anchor], None] | None
    ) -> None:
        self._wanted, self._study, self._start, self.problem, self.free_bytes = path, study, since, None, None
        self._early.clear()
        try:
            self._close()
            if between:
                between(since)
        finally:
            with self._noting_failure():
                self._open()

    def write(self, write: Write) -> None:
        if self.writer:
            with self._noting_failure():
                write(self.writer)
        elif self._wanted:
            self._early.append(write)

    def flush(self) -> None:
        with self._noting_failure():
            if self.writer is None:
                self._open()
            if self.writer:
                now = self.now()
                if abs((now.utc_s - self._anchor.utc_s) - (now.t_s - self._anchor.t_s)) > MAX_CLOCK_SLIP_S:
                    self._anchor = now
                    self.writer.add_anchor(now)
                self.writer.flush()
                self.free_bytes = shutil.disk_usage(self.writer.path.parent).free
            self.problem = None

    def _open(self) -> None:
        if self._wanted is None:
            return
        last, following = last_and_following(self._wanted)
        header = _header(self._hello, self._study)
        if self._hello is None and last:  # so that the time until the device answers is explained
            with suppress(Unreadable), Recording(last) as recording:
                header = recording.header if recording.header.study == self._study else None
        if header is None or (self.writer and header == self._header):
            return
        self._close()
        self._anchor, self._header = self._start, header
        try:
            self.writer = RecordingWriter.resume(last, header, self._anchor) if last else None
        except CannotResume:
            log.info("%s was recorded with another rig, settings or participant.", last)
        except Unreadable as error:
            log.warning("%s", error)
        self.writer = self.writer or RecordingWriter.create(following, header, self._anchor)
        log.info("Recording to %s", self.writer.path)
        while self._early:
            self.write(self._early.popleft())
        if self._on_open:
            self._on_open(self.writer.path)

    def _close(self) -> None:
        writer, self.writer = self.writer, None
        if writer:
            writer.close()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            self.problem = f"Not recording: {error}"


def check_folder(path: Path) -> None:
    """Refuse at the start a place where no recording could be made."""
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"{path}: you may not write in {path.parent}")


def last_place(path: Path, study: StudyTerms | None) -> StreamPosition | None:
    """Where this participant's recording at `path` ended, with Unix time for host time."""
    last, _ = last_and_following(path)
    if last is None:
        return None
    with Recording(last) as recording:
        if not recording.boots or recording.header.study != study:
            return None
        boot = recording.boots[-1]
        end_s, anchor = boot.end_s, recording.stored_end()[1]
        return StreamPosition(boot.id, boot.last_sequence, anchor.utc_s + end_s - anchor.t_s)


def last_and_following(path: Path) -> tuple[Path | None, Path]:
    """The last file of the series that begins with `path`, and the name of the next."""
    last, following = None, path
    for number in itertools.count(2):
        if not following.exists():
            break
        last, following = following, path.with_stem(f"{path.stem}-{number}")
    return last, following


def _header(hello: Hello | None, study: StudyTerms | None) -> Header | None:
    if hello is None or hello.rig is None:
        return None
    settings = msgspec.json.decode(hello.settings_json)
    return Header(hello.rig, settings, hello.source == "simulator", hello.source == "capture", study)
