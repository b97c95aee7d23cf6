"""Recordings as a BIDS eye-tracking dataset: a subject for each participant, and a session for each recording."""

import re
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from gazeedge import __version__
from gazeedge.analysis.batch.folder import BeforePlacing, OutputFolder
from gazeedge.analysis.batch.outputs import Task
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.export.bids_session import MAX_PADDED_S, SessionWriter, text_cell, write_json, write_tsv
from gazeedge.analysis.export.gaze import ExportOptions
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import by_participant, open_released

BIDS_VERSION = "1.11.0"
SHIFTED_FIRST_DAY = date(1920, 1, 1)  # BIDS marks shifted dates by a year before 1926

Subjects = dict[str, list[Source]]  # by BIDS name, each with its sessions in order

_README = f"""\
Eye tracking recorded with gazeedge, a remote infrared tracker that calibrates itself during use.

Each session is one recording. A gap of over {MAX_PADDED_S:.0f} s starts a new run; shorter ones are rows of n/a, and
the events file gives their reasons. eye1 is the gaze of both eyes combined, with its fixations, saccades, pursuit and
blinks; eye2 and eye3, where present, are the right and left eyes, unsmoothed.

Samples flagged `visitor` are of someone other than the participant, and their measurements are {{visitors}}.
`second_face` marks gaze with another face in view. The sessions files say which recordings are simulated.
{{dates}}
These data are pseudonymous, not anonymous: gaze can identify a person.
"""
_SHIFTED = f"Each subject's dates are shifted by whole days, so that their first session is on {SHIFTED_FIRST_DAY}."


def export_bids(
    selection: Selection,
    output: Path,
    task: str,
    options: ExportOptions,
    real_dates: bool,
    processes: int | None,
    before_placing: BeforePlacing,
) -> None:
    if not task or _label(task) != task:
        raise UserError(f"the task's name is {task!r}; BIDS allows only the letters A to Z and digits")
    first = selection.sources[0]
    selection.everyone = [source for source in selection.everyone if source.frames]
    selection.sources = [source for source in selection.sources if source.frames]
    if not selection.sources:
        raise UserError(f"{first.path}: holds no samples, so there is nothing to export")
    subjects = _subjects(selection)
    sessions = {
        source.name: (subject, f"ses-{index:02}")
        for subject, sources in subjects.items()
        for index, source in enumerate(sources, 1)
    }
    work = partial(_write_session, output.resolve().name, sessions, task, options)
    folder = OutputFolder(selection, Task(work, ("bids", task, options, real_dates), processes), output)
    for name, paths in folder.held().items():
        if paths[0].relative_to(folder.path).parts[:2] != sessions.get(name):
            raise UserError(f"{output}: holds {name} as a session that it no longer is; give a new folder")

    def finish(done: list[Source]) -> None:
        for subject, sources in subjects.items():
            if rows := _session_rows(sources, done, real_dates):
                with atomic_file(folder.path / subject / f"{subject}_sessions.tsv") as scratch:
                    write_tsv(scratch, ["session_id", "acq_time", "simulated"], rows)
        _describe(folder.path, subjects, options.visitors, real_dates)

    folder.fill(before_placing, finish)


def _label(text: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", text)


def _subjects(selection: Selection) -> Subjects:
    """Names must differ on a disk that ignores case, too.

    Live recordings with no code are taken for one computer's user. A replayed capture with none may be of anyone.
    """
    sources = {source.path: source for source in selection.everyone}
    groups = {code: [sources[path] for path in paths] for code, paths in by_participant(list(sources)).items()}
    taken: dict[str, str] = {}
    subjects = {}
    for code in filter(None, groups):
        if not (label := _label(code)):
            raise UserError(f"the participant code {code!r} has no letter from A to Z or digit to name a BIDS subject")
        if taken.setdefault(label.lower(), code) != code:
            raise UserError(f"{code} and {taken[label.lower()]} would both be BIDS subject {label}; export them apart")
        subjects[f"sub-{label}"] = groups[code]
    people = defaultdict(list)
    for source in groups.get(None, ()):
        people[source.name if source.capture_time else ""].append(source)
    free = (f"sub-{number:02}" for number in count(1) if f"{number:02}" not in taken)
    uncoded = dict(zip(free, people.values(), strict=False))
    for subject, found in uncoded.items() if len(groups.get(None, ())) > 1 else ():
        selection.say(f"With no participant code, taken as {subject}: {', '.join(source.name for source in found)}")
    return uncoded | subjects


def _write_session(
    name: str, sessions: dict[str, tuple[str, str]], task: str, options: ExportOptions, source: Source, parent: Path
) -> None:
    subject, session = sessions[source.name]
    with open_released(source.path) as recording:
        writer = SessionWriter(
            recording, parent / name / subject / session / "beh", f"{subject}_{session}", task, options
        )
        writer.write(options.trials.trials(source, recording))


def _session_rows(sources: list[Source], done: list[Source], real_dates: bool) -> list[list[str]]:
    rows: list[list[str]] = []
    shift = timedelta()
    for index, source in enumerate(sources, 1):
        if source in done:
            with open_released(source.path) as recording:
                started = datetime.fromtimestamp(recording.utc_s(next(recording.frame_times())[0]), UTC)
                simulated = recording.header.simulated
            if not (rows or real_dates):
                shift = SHIFTED_FIRST_DAY - started.date()
            rows.append([f"ses-{index:02}", f"{started + shift:%Y-%m-%dT%H:%M:%S.%fZ}", f"{simulated:d}"])
    return rows


def _describe(root: Path, subjects: Subjects, visitors: bool, real_dates: bool) -> None:
    """A description that the user may have edited since an earlier run is left as it is."""
    rows = ([name, text_cell(found[0].code or "")] for name, found in subjects.items() if (root / name).is_dir())
    with atomic_file(root / "participants.tsv") as scratch:
        write_tsv(scratch, ["participant_id", "code"], rows)
    descriptions = {
        "participants.json": {"code": {"Description": "The participant's code in the study"}},
        "sessions.json": {"simulated": {"Description": "1 if a simulator stood in for person and camera"}},
        "dataset_description.json": {
            "Name": root.name,
            "BIDSVersion": BIDS_VERSION,
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "gazeedge", "Version": __version__}],
        },
    }
    for name, content in descriptions.items():
        if not (root / name).exists():
            with atomic_file(root / name) as scratch:
                write_json(scratch, content)  # type: ignore[arg-type]
    if not (root / "README").exists():
        dates = "The dates are real." if real_dates else _SHIFTED
        with atomic_file(root / "README") as scratch:
            scratch.write_text(_README.format(visitors="kept" if visitors else "left out", dates=dates), "utf-8")
