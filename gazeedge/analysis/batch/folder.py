"""An output folder that later runs add to and keep up to date."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from gazeedge.analysis.batch.outputs import Task, digest, remove_all_but, say_done, work_folder
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.batch.workers import run_jobs
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording.output_records import OutputRecord, progress_folder, read_record, read_records
from gazeedge.host.recording.release import open_released

BeforePlacing = Callable[[Source, Path], None]  # is told of each file before it appears


class OutputFolder:
    """A folder that gets files of its own for each recording. Several runs may fill it at once, for other participants.

    The work writes below a folder that stands for the output's parent. What has been placed is listed in its records.
    """

    def __init__(self, selection: Selection, task: Task, path: Path) -> None:
        self.path = path.resolve()
        self._selection, self._task = selection, task
        self._progress = progress_folder(self.path)
        self._options = self._progress / f"options-{digest(task.options)}"
        if path.exists() and (not path.is_dir() or any(path.iterdir())) and not self._options.exists():
            other = " from other options" if any(self._progress.glob("options-*")) else ""
            raise UserError(f"{path}: already exists{other}; give a new or empty folder")

    def held(self) -> dict[str, list[Path]]:
        """The files that earlier runs left, by their recording's name."""
        return {record.name: record.files(self.path) for record in self._records()}

    def fill(self, before_placing: BeforePlacing, finish: Callable[[list[Source]], None] = lambda _: None) -> None:
        """`finish` gets the recordings that it then holds. Until that returns, `_unfinished…` is in the folder."""
        selection, sources = self._selection, self._selection.sources
        share = f"-{digest(selection.chosen)}" if selection.chosen else ""
        with work_folder(self.path, f"work{share}") as folder:
            remove_all_but(folder, set())
            stamps = {source: self._task.stamp(source) for source in sources}
            done = {source for source in sources if self._is_current(source, stamps[source])}
            say_done(selection, len(done))
            jobs = [(source, folder / stamps[source]) for source in sources if source not in done]
            others = self._of_others(selection.everyone)
            with closing(run_jobs(self._task.work, jobs, self._task.processes)) as ended:  # type: ignore[type-var]
                for (source, part), error in ended:
                    if error:
                        selection.leave_out(error)
                        continue
                    self._open(f"_unfinished{share}")
                    for record in (one for one in others if _is_of(one, source)):
                        self._remove(record)
                    self._place(source, stamps[source], part, before_placing)
                    done.add(source)
            if not done:
                raise selection.none_left()
            finish([source for source in sources if source in done])
        for marker in self.path.glob(f"_unfinished{share or '*'}"):
            marker.unlink(missing_ok=True)
        self._refuse_outdated(done)
        if selection.single and len(self._records()) == 1:
            shutil.rmtree(self._progress, ignore_errors=True)

    def _refuse_outdated(self, done: set[Source]) -> None:
        """The recording may have been erased, or only archived. So what came of it is neither deleted nor passed."""
        chosen, failed = self._selection.chosen, {str(one.path.resolve()) for one in {*self._selection.sources} - done}
        outdated = [
            record
            for record in self._of_others(done)
            if (not chosen or (record.code or "").casefold() in chosen)
            and (record.path in failed or not _is_usable(Path(record.path)))
        ]
        if files := sorted(str(path) for record in outdated for path in record.files(self.path)):
            raise UserError(
                f"{self.path}: is written, but also holds what an earlier run made from recordings that are now gone, "
                "withheld or damaged. Delete or move these files, or give a new folder:\n  " + "\n  ".join(files)
            )

    def _records(self) -> list[OutputRecord]:
        """Those that still have files."""
        return [record for record in read_records(self.path).values() if record.files(self.path)]

    def _of_others(self, sources: Iterable[Source]) -> list[OutputRecord]:
        known = {(source.name, source.created_utc_s) for source in sources}
        return [record for record in self._records() if (record.name, record.created_utc_s) not in known]

    def _remove(self, record: OutputRecord) -> None:
        for path in record.files(self.path):
            path.unlink()
        self._record_path(record).unlink(missing_ok=True)

    def _open(self, marker: str) -> None:
        self._progress.mkdir(0o700, exist_ok=True)
        self._options.touch()
        for other in set(self._progress.glob("options-*")) - {self._options}:
            other.unlink(missing_ok=True)
        self.path.mkdir(0o700, exist_ok=True)
        (self.path / marker).touch(0o600)

    def _place(self, source: Source, stamp: str, part: Path, before: BeforePlacing) -> None:
        """The record names the files before they are moved, so that a kill leaves none that is not known as ours."""
        root, earlier = self.path.parent, read_record(self._record_path(source), self.path)
        sizes = {path.relative_to(part).as_posix(): path.stat().st_size for path in part.rglob("*") if path.is_file()}
        ours = earlier.sizes if earlier else {}
        for name in sizes.keys() - ours.keys():
            if (root / name).exists():
                raise UserError(f"{root / name}: was not made from {source.path}, and would be lost; give a new folder")
        self._write(source, "", ours | sizes)
        for name in ours.keys() - sizes.keys():
            (root / name).unlink(missing_ok=True)
        for name in sizes:
            before(source, root / name)
            for folder in reversed(Path(name).parents):
                (root / folder).mkdir(0o700, exist_ok=True)
            (part / name).replace(root / name)
        self._write(source, stamp, sizes)

    def _is_current(self, source: Source, stamp: str) -> bool:
        if (record := read_record(self._record_path(source), self.path)) is None or record.stamp != stamp:
            return False
        files = {self.path.parent / name: size for name, size in record.sizes.items()}
        return all(path.is_file() and path.stat().st_size == size for path, size in files.items())

    def _record_path(self, source: Source | OutputRecord) -> Path:
        return self._progress / f"{digest((source.name, source.created_utc_s))}.json"

    def _write(self, source: Source, stamp: str, sizes: dict[str, int]) -> None:
        record = OutputRecord(source.name, stamp, sizes, str(source.path.resolve()), source.code, source.created_utc_s)
        with atomic_file(self._record_path(source)) as scratch:
            scratch.write_bytes(msgspec.json.encode(record))


def _is_of(record: OutputRecord, source: Source) -> bool:
    """Whether the source is the record's recording under another name, or has replaced that file."""
    same = (record.code, record.created_utc_s) == (source.code, source.created_utc_s)
    return same or record.path == str(source.path.resolve())


def _is_usable(path: Path) -> bool:
    with suppress(UserError), open_released(path):
        return True
    return False
