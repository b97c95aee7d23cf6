"""Which file a recording goes to. An existing one is continued.

A file holds one rig, one set of settings and one participant: when they change, `a.sqlite` is followed by `a-2.sqlite`.
So it is when the file is removed or renamed while it is being written.
"""

import logging
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.companion.bookmark import Bookmark, write_bookmark
from gazeedge.host.companion.uptime import HostMoment
from gazeedge.host.recording import schema
from gazeedge.host.recording.database import Unreadable
from gazeedge.host.recording.displacement import Displacement
from gazeedge.host.recording.entries import Anchor, GapReason, Header, StudyTerms, Uptime
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.series import last_and_following
from gazeedge.host.recording.writer import CannotResume, RecordingWriter
from gazeedge.link.events import StreamPosition
from gazeedge.link.messages import Hello

# All four limits are guesses.
MAX_EARLY_WRITES = 10_000
MAX_CLOCK_SLIP_S = 1.0
IN_USE_EVERY_S = 60.0
WARNING_SHOWN_S = 86_400.0

NOT_RECORDING = "Not recording"
WARNING_WORDS = {  # a part of each warning, with its word in `gazeedge status --json`
    NOT_RECORDING: "write_failed",
    "was moved or removed": "file_moved",
    "was replaced by another file": "file_moved",
    "was overwritten": "file_overwritten",
}

Write = Callable[[RecordingWriter], object]

log = logging.getLogger(__name__)


class RecordingFile:
    """Only the recorder's thread calls the methods that touch the disk. Any thread may read its attributes.

    A disk's failure becomes `problem`, and is tried again at each flush. `on_open` is called with a file when it is
    opened, and once a minute while it stays so. `used_paths` are resolved paths that no new file may take.
    At any `bookmark_path` it keeps a `Bookmark`.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        utc: Callable[[], float],
        path: Path | None,
        study: StudyTerms | None,
        on_open: Callable[[Path], None] | None,
        uptime: Callable[[], HostMoment] | None = None,
    ) -> None:
        self.writer: RecordingWriter | None = None
        self.problem: str | None = None
        self.free_bytes: int | None = None
        self.used_paths: set[Path] = set()
        self.bookmark_path: Path | None = None
        self._on_open, self._uptime = on_open, uptime
        self._clock, self._utc, self._wanted, self._study = clock, utc, path, study
        self._hello: Hello | None = None
        self._header: Header | None = None
        self._early: deque[Write] = deque(maxlen=MAX_EARLY_WRITES)  # a file cannot be made until the rig is known
        self._start = self._anchor = self._flushed = self.now()  # the next file's beginning; the last anchor stored
        self._absence: GapReason | None = GapReason.COMPANION_STOPPED  # why a continued file lacks time before `_start`
        self._in_use_s = 0.0
        self._warning, self._warned_s = "", 0.0

    @property
    def path(self) -> Path | None:
        """The file being written."""
        writer = self.writer
        return writer.path if writer else None

    @property
    def wanted(self) -> bool:
        return self._wanted is not None

    @property
    def warning(self) -> str | None:
        """For a day after the file was taken from under the companion."""
        return self._warning if self._warning and self._clock() - self._warned_s < WARNING_SHOWN_S else None

    def now(self) -> Anchor:
        return Anchor(self._clock(), self._utc())

    def describe(self, hello: Hello, since: Anchor) -> None:
        self._hello, header = hello, _header(hello, self._study)
        with self._noting_failure():  # a webcam's picture size is known only once it has been opened
            if self.writer and header and _new_camera(self._header, header) and self.writer.correct_header(header):
                self._header = header
        if self.writer and header != self._header:
            self._start = since
        with self._noting_failure():
            self._open()

    def switch(
        self, path: Path | None, study: StudyTerms | None, since: Anchor, between: Callable[[Anchor], None] | None
    ) -> None:
        same_terms = study == self._study
        self._wanted, self._study, self._start, self.problem, self.free_bytes = path, study, since, None, None
        self._early.clear()
        if path and same_terms:
            self._carry_over()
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

    def check_in_place(self) -> None:
        """Notice that the file has been removed, renamed or replaced. Call it before each batch of writes."""
        with self._noting_failure():
            if self.writer and (change := self.writer.displacement()):
                self._recover(self.writer, change)

    def flush(self) -> None:
        with self._noting_failure():
            if self.writer is None:
                self._open()
            if self.writer:
                now = self.now()
                if abs((now.utc_s - self._anchor.utc_s) - (now.t_s - self._anchor.t_s)) > MAX_CLOCK_SLIP_S:
                    self._anchor = now
                    self.writer.add_anchor(now)
                self.writer.note_time_zone(now)
                self.writer.flush()
                self._flushed = now
                self._leave_bookmark(self.writer)
                self.free_bytes = shutil.disk_usage(self.writer.path.parent).free
                if self.writer.displacement():  # and it could not be mended, so the problem stands
                    return
                if now.t_s - self._in_use_s >= IN_USE_EVERY_S:
                    self._say_in_use(self.writer.path)
            self.problem = None

    def _recover(self, writer: RecordingWriter, change: Displacement) -> None:
        """The open file is still whole, whatever has become of its name."""
        path, when = writer.path, f"{datetime.fromtimestamp(self._utc()):%Y-%m-%d %H:%M:%S}"
        assert self._wanted
        self.used_paths.add(path.resolve())
        rescued = last_and_following(self._wanted, self.used_paths)[1]
        if change == "replaced":
            writer.copy_to(rescued)
        self._carry_over()
        self.writer, self._start = None, self._flushed
        self._absence = None if change == "replaced" else GapReason.WRITE_FAILED  # the rescued copy lacks nothing
        writer.abandon()
        if change == "removed":
            self._warn(
                f"{path} was moved or removed at {when}, so recording goes on in {rescued.name}. A copy made before "
                "then lacks the end. To copy recordings during a study, use `gazeedge collect`."
            )
            with suppress(OSError):  # its parent is left to be missing, since that may be a drive that was unplugged
                path.parent.mkdir(mode=0o700, exist_ok=True)
        elif change == "overwritten":
            self._warn(f"{path} was overwritten by an older copy at {when}. What was recorded since that copy is lost.")
        elif change == "replaced" and _same_recording(path, rescued):
            rescued.replace(path)
            log.info("%s was replaced by a copy of itself. Nothing was lost.", path)
        elif change == "replaced":
            self._warn(f"{path} was replaced by another file at {when}. All that it held is now in {rescued.name}.")
        self._open(afresh=change == "removed")

    def _warn(self, warning: str) -> None:
        self._warning, self._warned_s = warning, self._clock()

    def _carry_over(self) -> None:
        """The screen's map and windows are stored only when they change, so the next file starts with the last."""
        if self.writer:
            lasting = list(self.writer.lasting.values())
            self._early.append(lambda writer: writer.add_lasting(lasting, self._start.t_s))

    def _open(self, afresh: bool = False) -> None:
        if self._wanted is None:
            return
        last, following = last_and_following(self._wanted, self.used_paths)
        header = _header(self._hello, self._study)
        if self._hello is None and afresh:
            header = self._header
        elif self._hello is None and last:  # so that the time until the device answers is explained
            with suppress(Unreadable), Recording(last) as recording:
                header = recording.header if recording.header.study == self._study else None
        if header is None or (self.writer and header == self._header):
            return
        self._close()
        self._anchor, self._header = self._start, header
        try:
            if last and not afresh:
                self.writer = RecordingWriter.resume(last, header, self._anchor, self._absence)
        except CannotResume:
            log.info("%s was recorded with another rig, settings or participant.", last)
        except Unreadable as error:
            log.warning("%s", error)
        self.writer = self.writer or RecordingWriter.create(following, header, self._anchor)
        self._absence, self._flushed = GapReason.COMPANION_STOPPED, self._start
        log.info("Recording to %s", self.writer.path)
        if self._uptime and (moment := self._uptime()).host_boot:
            uptime_s = moment.uptime_s - (self._clock() - self._start.t_s)
            self.writer.add(schema.UPTIMES, Uptime(self._start.t_s, moment.host_boot, uptime_s))
        while self._early:
            self.write(self._early.popleft())
        self._say_in_use(self.writer.path)

    def _say_in_use(self, path: Path) -> None:
        self._in_use_s = self._clock()
        if self._on_open:
            try:
                self._on_open(path)
            except (UserError, OSError) as error:  # it is tried again in a minute
                log.warning("`gazeedge forget` and `gazeedge erase` may not know of %s: %s", path, error)

    def _close(self) -> None:
        writer, self.writer = self.writer, None
        if writer:
            writer.close()
            self._leave_bookmark(writer)

    def _leave_bookmark(self, writer: RecordingWriter) -> None:
        if self.bookmark_path and self._header:
            ahead_s, last = self._anchor.utc_s - self._anchor.t_s, writer.last_sample
            place = StreamPosition(last[0], last[1], last[2] + ahead_s) if last else None
            bookmark = Bookmark(str(writer.path.resolve()), self._header, writer.end_s + ahead_s, place)
            write_bookmark(self.bookmark_path, bookmark)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            self.problem = f"{NOT_RECORDING}: {error}"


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


def _same_recording(path: Path, other: Path) -> bool:
    with suppress(UserError), Recording(path) as first, Recording(other) as second:
        return first.identity == second.identity
    return False


def _new_camera(old: Header | None, new: Header) -> bool:
    """Whether they differ in the camera, and in nothing else."""
    return old is not None and old != new and replace(old, rig=replace(old.rig, camera=new.rig.camera)) == new


def _header(hello: Hello | None, study: StudyTerms | None) -> Header | None:
    if hello is None or hello.rig is None:
        return None
    settings = msgspec.json.decode(hello.settings_json)
    return Header(hello.rig, settings, hello.source == "simulator", hello.source == "capture", study)
