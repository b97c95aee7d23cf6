"""Recordings as a BIDS eye-tracking dataset: a subject for each participant, and a session for each recording."""

import re
from datetime import UTC, datetime
from pathlib import Path

from gazeedge import __version__
from gazeedge.analysis.export.bids_session import MAX_PADDED_S, SessionWriter, text_cell, write_json, write_tsv
from gazeedge.errors import UserError
from gazeedge.files import atomic_folder
from gazeedge.host.recording.release import by_participant, open_released

BIDS_VERSION = "1.11.0"
UNENROLLED_LABEL = "01"

_README = f"""\
Eye tracking recorded with gazeedge, a remote infrared tracker that calibrates itself during use.

Each session is one recording. A gap of over {MAX_PADDED_S:.0f} s starts a new run; shorter ones are rows of n/a, and
the events file gives their reasons. eye1 is the gaze of both eyes combined, with its fixations; eye2 and eye3, where
present, are the right and left eyes, unsmoothed.

Samples flagged `visitor` or `second_face` may be of someone other than the participant. The sessions files say which
recordings are simulated. These data are pseudonymous, not anonymous: gaze and dates can identify a person.
"""


def export_bids(sources: list[Path], output: Path, task: str, rate_hz: float | None = None) -> None:
    if not task or _label(task) != task:
        raise UserError(f"the task's name is {task!r}; BIDS allows only the letters A to Z and digits")
    recordings = by_participant([source for source in sources if _has_samples(source)])
    if not recordings:
        raise UserError(f"{sources[0]}: holds no samples, so there is nothing to export")
    subjects = _subjects(list(recordings))
    with atomic_folder(output) as root:
        for subject, code in subjects.items():
            _write_subject(root / subject, recordings[code], task, rate_hz)
        rows = ([subject, text_cell(code or "")] for subject, code in subjects.items())
        write_tsv(root / "participants.tsv", ["participant_id", "code"], rows)
        write_json(root / "participants.json", {"code": {"Description": "The participant's code in the study"}})
        write_json(
            root / "sessions.json", {"simulated": {"Description": "1 if a simulator stood in for person and camera"}}
        )
        write_json(
            root / "dataset_description.json",
            {
                "Name": output.resolve().name,
                "BIDSVersion": BIDS_VERSION,
                "DatasetType": "raw",
                "GeneratedBy": [{"Name": "gazeedge", "Version": __version__}],
            },
        )
        (root / "README").write_text(_README, encoding="utf-8")


def _has_samples(source: Path) -> bool:
    with open_released(source) as recording:
        return bool(recording.boots)


def _label(text: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", text)


def _subjects(codes: list[str | None]) -> dict[str, str | None]:
    """Each participant's code by their BIDS name. Names must differ on a disk that ignores case, too."""
    taken: dict[str, str | None] = {}
    subjects = {}
    for code in codes:
        label = UNENROLLED_LABEL if code is None else _label(code)
        if not label:
            raise UserError(f"the participant code {code!r} has no letter from A to Z or digit to name a BIDS subject")
        if taken.setdefault(label.lower(), code) != code:
            other = taken[label.lower()] or "recordings without a study"
            raise UserError(f"{code} and {other} would both be BIDS subject {label}; export them apart")
        subjects[f"sub-{label}"] = code
    return subjects


def _write_subject(folder: Path, sources: list[Path], task: str, rate_hz: float | None) -> None:
    rows = []
    for index, source in enumerate(sources, 1):
        session = f"ses-{index:02}"
        with open_released(source) as recording:
            SessionWriter(recording, folder / session / "beh", f"{folder.name}_{session}", task, rate_hz).write()
            started = datetime.fromtimestamp(recording.utc_s(next(recording.frame_times())[0]), UTC)
            rows.append([session, f"{started:%Y-%m-%dT%H:%M:%S.%fZ}", f"{recording.header.simulated:d}"])
    write_tsv(folder / f"{folder.name}_sessions.tsv", ["session_id", "acq_time", "simulated"], rows)
