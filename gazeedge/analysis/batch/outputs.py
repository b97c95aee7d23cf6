"""Keeping each recording's result as it is finished, so that a run that was stopped goes on from there."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from gazeedge import __version__
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.batch.workers import Job, Work, run_jobs
from gazeedge.errors import UserError


@dataclass(frozen=True)
class Task:
    work: Work
    options: object  # all that changes the result, besides the recording
    processes: int | None = None  # None for one on each core

    def stamp(self, source: Source) -> str:
        return digest((__version__, self.options, source.name, source.created_utc_s, source.version()))


@contextmanager
def in_parts(selection: Selection, task: Task, output: Path, required: bool = True) -> Iterator[list[Job]]:
    """For one file made from many recordings. Gives each usable one with the folder of its part, in order.

    The parts lie hidden beside `output` until the block has ended well. Unless `required`, there may be none.
    """
    with work_folder(output, "parts") as folder:
        jobs = [(source, folder / task.stamp(source)) for source in selection.sources]
        remove_all_but(folder, {part for _, part in jobs})
        missing = [job for job in jobs if not job[1].exists()]
        say_done(selection, len(jobs) - len(missing))
        with closing(run_jobs(task.work, missing, task.processes)) as ended:  # type: ignore[type-var]
            for _, error in ended:
                if error:
                    selection.leave_out(error)
        if not (jobs := [job for job in jobs if job[1].exists()]) and required:
            raise selection.none_left()
        yield jobs


@contextmanager
def work_folder(output: Path, purpose: str) -> Iterator[Path]:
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


def remove_all_but(folder: Path, kept: set[Path]) -> None:
    for path in set(folder.iterdir()) - kept:
        shutil.rmtree(path)


def say_done(selection: Selection, count: int) -> None:
    if count:
        selection.say(f"{count} of {len(selection.sources)} recordings were done by an earlier run.")


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:24]
