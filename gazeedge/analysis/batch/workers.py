"""Giving recordings to as many processes as there are cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gazeedge.analysis.batch import progress
from gazeedge.analysis.batch.sources import Source
from gazeedge.errors import UserError
from gazeedge.files import atomic_folder
from gazeedge.host.recording.database import DiskFull

MIN_PARALLEL_FRAMES = 5000  # less is done before a process has started
REDRAW_S = 0.2

Work = Callable[[Source, Path], None]  # writes a recording's files into a folder; it is pickled for other processes
Job = tuple[Source, Path]  # the folder appears only when the work is whole


def usable_cores() -> int:
    """On Linux, those that a cluster's scheduler has left to this process."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def progress_bar(frames: int) -> Iterator[tqdm]:
    """It shows only on a terminal, and only once the work has taken a second."""
    shape = "{l_bar}{bar}| {elapsed}, {remaining} left"
    with tqdm(total=frames, leave=False, disable=None, delay=1, bar_format=shape) as bar:
        progress.listen(lambda done: bar.update(min(done, frames - bar.n)))
        try:
            yield bar
        finally:
            progress.listen(None)


def run_jobs(work: Work, jobs: Sequence[Job], processes: int | None) -> Iterator[tuple[Job, UserError | None]]:
    """Each job as it ends, with the reason if its recording could not be used. Any other failure stops them all."""
    frames = sum(source.frames for source, _ in jobs)
    processes = min(processes or (usable_cores() if frames >= MIN_PARALLEL_FRAMES else 1), len(jobs))
    with progress_bar(frames) as bar:
        ended = _in_parallel(work, jobs, processes) if processes > 1 else ((job, _run(work, *job)) for job in jobs)
        for job, error in ended:
            if error:
                bar.clear()
            yield job, error


def _run(work: Work, source: Source, folder: Path) -> UserError | None:
    with atomic_folder(folder.with_name(f"{folder.name}.new")) as scratch:
        try:
            work(source, scratch)
        except DiskFull:
            raise
        except UserError as error:
            return error
    folder.with_name(f"{folder.name}.new").rename(folder)
    return None


def _in_parallel(work: Work, jobs: Sequence[Job], processes: int) -> Iterator[tuple[Job, UserError | None]]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the progress bar's thread in mid-step
    frames, stop, shown = context.Value("q", 0), context.Event(), 0
    pool = ProcessPoolExecutor(min(processes, 61) if os.name == "nt" else processes, context, _start, (frames, stop))
    try:
        pending = {pool.submit(_run, work, *job): job for job in sorted(jobs, key=lambda job: -job[0].frames)}
        while pending:
            ended, _ = wait(pending, REDRAW_S, FIRST_COMPLETED)
            progress.advance((total := frames.value) - shown)
            shown = total
            yield from ((pending.pop(future), future.result()) for future in ended)
    except BrokenProcessPool as error:
        raise UserError("a worker was killed, perhaps for lack of memory; run this again with fewer --jobs") from error
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _start(frames: Any, stop: Any) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def advance(done: int) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        with frames.get_lock():
            frames.value += done

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    threading.Thread(target=follow_parent, daemon=True).start()
    progress.listen(advance)
