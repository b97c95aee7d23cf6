"""Keeping each recording's result as it is finished, so that a run that was stopped goes on from there."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from gazeedge import __version__
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.batch.workers import Job, Work, run_jobs
from gazeedge.errors import UserError
from gazeedge.files import atomic_file


@dataclass(frozen=True)
class Task:
    work: Work
    options: object  # all that changes the result, besides the recording
    processes: int | None = None  # None for one on each core

    def stamp(self, source: Source) -> str:
        return _digest((__version__, self.options, source.name, source.created_utc_s, source.version()))


class _Record(Struct, frozen=True):
    """What a folder holds of one recording."""

    name: str
    stamp: str
    sizes: dict[str, int]  # by each file's path from the folder's parent
    version: int = 1


@contextmanager
def in_parts(selection: Selection, task: Task, output: Path, required: bool = True) -> Iterator[list[Job]]:
    """For one file made from many recordings. Gives each usable one with the folder of its part, in order.

    The parts lie hidden beside `output` until the block has ended well. Unless `required`, there may be none.
    """
    with _work_folder(output, "parts") as folder:
        jobs = [(source, folder / task.stamp(source)) for source in selection.sources]
        _remove_all_but(folder, {part for _, part in jobs})
        missing = [job for job in jobs if not job[1].exists()]
        _say_done(selection, len(jobs) - len(missing))
        with closing(run_jobs(task.work, missing, task.processes)) as ended:  # type: ignore[type-var]
            for _, error in ended:
                if error:
                    selection.leave_out(error)
        if not (jobs := [job for job in jobs if job[1].exists()]) and required:
            raise selection.none_left()
        yield jobs


class OutputFolder:
    """A folder that gets files of its own for each recording. Several runs may fill it at once, for other participants.

    The work writes below a folder that stands for the output's parent. What has been placed is listed in the hidden
    `.NAME.progress` beside the output, and not in it, so that the output can be published or read as it is.
    """

    def __init__(self, selection: Selection, task: Task, path: Path) -> None:
        self.path = path.resolve()
        self._selection, self._task = selection, task
        self._progress = self.path.with_name(f".{self.path.name}.progress")
        self._options = self._progress / f"options-{_digest(task.options)}"
        if path.exists() and (not path.is_dir() or any(path.iterdir())) and not self._options.exists():
            other = " from other options" if any(self._progress.glob("options-*")) else ""
            raise UserError(f"{path}: already exists{other}; give a new or empty folder")

    def held(self) -> dict[str, list[Path]]:
        """The files that earlier runs left, by their recording's name."""
        records = (self._read(path) for path in self._progress.glob("*.json"))
        files = {record.name: [self.path.parent / name for name in record.sizes] for record in records if record}
        return {name: paths for name, paths in files.items() if any(path.exists() for path in paths)}

    def fill(
        self,
        before_placing: Callable[[Source, Path], None] = lambda *_: None,
        finish: Callable[[list[Source]], None] = lambda _: None,
    ) -> None:
        """`finish` gets the recordings that it then holds. Until that returns, `_unfinished…` is in the folder."""
        selection, sources = self._selection, self._selection.sources
        share = f"-{_digest(selection.chosen)}" if selection.chosen else ""
        for name in sorted(self.held().keys() - {source.name for source in selection.everyone}):
            selection.say(f"{self.path} still holds what an earlier run made from {name}")
        with _work_folder(self.path, f"work{share}") as folder:
            _remove_all_but(folder, set())
            stamps = {source: self._task.stamp(source) for source in sources}
            done = {source for source in sources if self._is_current(source, stamps[source])}
            _say_done(selection, len(done))
            jobs = [(source, folder / stamps[source]) for source in sources if source not in done]
            with closing(run_jobs(self._task.work, jobs, self._task.processes)) as ended:  # type: ignore[type-var]
                for (source, part), error in ended:
                    if error:
                        selection.leave_out(error)
                        continue
                    self._open(f"_unfinished{share}")
                    self._place(source, stamps[source], part, before_placing)
                    done.add(source)
            if not done:
                raise selection.none_left()
            finish([source for source in sources if source in done])
        for marker in self.path.glob(f"_unfinished{share or '*'}"):
            marker.unlink(missing_ok=True)
        if selection.single:
            shutil.rmtree(self._progress, ignore_errors=True)

    def _open(self, marker: str) -> None:
        self._progress.mkdir(0o700, exist_ok=True)
        self._options.touch()
        for other in set(self._progress.glob("options-*")) - {self._options}:
            other.unlink(missing_ok=True)
        self.path.mkdir(0o700, exist_ok=True)
        (self.path / marker).touch(0o600)

    def _place(self, source: Source, stamp: str, part: Path, before: Callable[[Source, Path], None]) -> None:
        """The record names the files before they are moved, so that a kill leaves none that is not known as ours."""
        root, earlier = self.path.parent, self._read(self._record_path(source))
        sizes = {path.relative_to(part).as_posix(): path.stat().st_size for path in part.rglob("*") if path.is_file()}
        ours = earlier.sizes if earlier else {}
        for name in sizes.keys() - ours.keys():
            if (root / name).exists():
                raise UserError(f"{root / name}: was not made from {source.path}, and would be lost; give a new folder")
        self._write(source, _Record(source.name, "", ours | sizes))
        for name in ours.keys() - sizes.keys():
            (root / name).unlink(missing_ok=True)
        for name in sizes:
            before(source, root / name)
            for folder in reversed(Path(name).parents):
                (root / folder).mkdir(0o700, exist_ok=True)
            (part / name).replace(root / name)
        self._write(source, _Record(source.name, stamp, sizes))

    def _is_current(self, source: Source, stamp: str) -> bool:
        if (record := self._read(self._record_path(source))) is None or record.stamp != stamp:
            return False
        files = {self.path.parent / name: size for name, size in record.sizes.items()}
        return all(path.is_file() and path.stat().st_size == size for path, size in files.items())

    def _record_path(self, source: Source) -> Path:
        return self._progress / f"{_digest((source.name, source.created_utc_s))}.json"

    def _write(self, source: Source, record: _Record) -> None:
        with atomic_file(self._record_path(source)) as scratch:
            scratch.write_bytes(msgspec.json.encode(record))

    def _read(self, path: Path) -> _Record | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            record = msgspec.json.decode(path.read_bytes(), type=_Record)
            if all(name.startswith(self.path.name) and ".." not in Path(name).parts for name in record.sizes):
                return record
        return None


@contextmanager
def _work_folder(output: Path, purpose: str) -> Iterator[Path]:
    """A stopped run leaves it. It is named as a scratch folder of `output`, so erasing a participant removes it."""
    if output.exists() and not (output.is_file() or output.is_dir()):  # nothing can lie beside a pipe
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)
        return
    holder = output.resolve().with_name(f".{output.resolve().name}.partial-{purpose}")
    try:
        holder.mkdir(0o700, exist_ok=True)
    except OSError as error:
        raise UserError(f"{output}: cannot write there: {error.strerror}") from error
    try:
        with FileLock(holder / "lock", timeout=0):
            (holder / "jobs").mkdir(exist_ok=True)
            yield holder / "jobs"
    except Timeout as error:
        raise UserError(f"{output}: another gazeedge command is writing it") from error
    except UserError:
        if not any(path.suffix != ".new" for path in (holder / "jobs").iterdir()):
            shutil.rmtree(holder, ignore_errors=True)
        raise
    shutil.rmtree(holder, ignore_errors=True)


def _remove_all_but(folder: Path, kept: set[Path]) -> None:
    for path in set(folder.iterdir()) - kept:
        shutil.rmtree(path)


def _say_done(selection: Selection, count: int) -> None:
    if count:
        selection.say(f"{count} of {len(selection.sources)} recordings were done by an earlier run.")


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:24]
