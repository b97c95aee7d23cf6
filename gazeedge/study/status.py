"""How a study is going, for the researcher. It works whether or not a companion is running."""

import shutil
import time
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.alerts import LOW_DISK, LOW_DISK_BYTES
from gazeedge.host.presence import NotRunning
from gazeedge.host.state import State
from gazeedge.study import autostart
from gazeedge.study.controls import own_orders, running_duty
from gazeedge.study.file import Study, read_study
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.scheduler import bytes_to_come

LOG_LINES = 10


class Status(Struct):
    running: bool
    facts: dict[str, str] = {}
    warnings: list[str] = []
    log: list[str] = []  # the last lines
    version: int = 1

    def __str__(self) -> str:
        lines = [f"{name + ':':14}{fact}" for name, fact in self.facts.items()]
        for title, entries in (("Warnings", self.warnings), ("Last in the log", self.log)):
            if entries:
                lines += ["", f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def find_status(path: Path | None) -> Status:
    """Of that study file, or else of the one that is running, that starts at login, or that ran last."""
    state, duty = None, running_duty()
    with suppress(NotRunning), Client() as client:
        state = client.state()
    status = Status(state is not None, {"Companion": _doing(state)})
    if state:
        _add_companion(status, state)
    running = Path(duty.study) if duty and duty.study else None
    path = path.resolve() if path else running if duty else autostart.installed_study() or _last_study()
    participant = duty.participant if duty else None
    if path:
        try:
            study = read_study(path)
        except UserError as error:
            status.warnings += [] if path == running else [f"Nothing can be recorded: {error}"]
        else:
            participant = study.participant
            _add_study(status, path, study, path == running)
    if participant and (log_path := ParticipantIndex(participant).log_path).exists():
        status.facts["Log"] = str(log_path)
        status.log = log_path.read_text(encoding="utf-8", errors="replace").splitlines()[-LOG_LINES:]
    status.warnings += [str(order) for order in own_orders().reports() if order.state == "pending"]
    status.warnings += _overdue()
    status.warnings = list(dict.fromkeys(status.warnings))
    return status


def describe(study: Study) -> dict[str, str]:
    terms, now_s = study.terms, time.time()
    phase = (
        "has ended" if now_s >= study.end_utc_s else "has not begun" if now_s < study.start_utc_s else "is under way"
    )
    withheld = "; exports wait for debriefing" if study.purpose_withheld else ""
    return {
        "Participant": f"{study.participant}, protocol {study.protocol}, agreed by {terms.agreed_by}",
        "Period": f"{datetime.fromtimestamp(study.start_utc_s):%Y-%m-%d %H:%M} to {study.agreed_until}; it {phase}",
        "Hours": f"{'; '.join(study.hours)} ({study.weekly_hours.a_week:g} a week)",
        "Kept until": f"{study.retain_until}{withheld}",
        "Not stored": ", ".join(["camera frames", "screenshots", *terms.not_stored]).replace("_", " "),
        "Folder": f"{study.folder} (up to {bytes_to_come(study, now_s) / 1e9:.1f} GB to come)",
    }


def _doing(state: State | None) -> str:
    if state is None:
        return "not running"
    if state.paused:
        return "running, paused"
    if state.off_hours:
        return "running, outside the recording hours"
    if not state.connected:
        return "running, waiting for the device"
    return f"recording to {state.recording}" if state.recording else "running, not recording"


def _add_companion(status: Status, state: State) -> None:
    device, gaze_s = state.device, state.last_gaze_host_s
    status.facts["Device"] = f"connected, {device.frame_rate_hz:.0f} frames a second" if device else "not connected"
    status.facts["Last gaze"] = "none since it started" if gaze_s is None else f"{_span(state.host_s - gaze_s)} ago"
    if device and (learnt := device.diagnostics):
        error = "" if learnt.click_error_deg is None else f"; error on recent clicks {learnt.click_error_deg:.1f}°"
        frozen = "; frozen" if state.frozen else ""
        status.facts["Learnt from"] = (
            f"{learnt.fixations_learnt} fixations, {learnt.clicks_learnt} clicks{error}{frozen}"
        )
    status.warnings += state.notices


def _add_study(status: Status, path: Path, study: Study, running: bool) -> None:
    status.facts |= {"Study file": str(path), **describe(study)}
    files = study.day_files()
    size_mb = sum(file.stat().st_size for file in files) / 1e6
    status.facts["Recordings"] = (
        f"{len(files)}, {size_mb:.0f} MB, the last of {max(files.values())}" if files else "none"
    )
    if autostart.installed_study() == path:
        status.facts["At login"] = f"started by {autostart.unit_path()}"
    if Path(study.folder).is_dir():
        free_bytes = shutil.disk_usage(study.folder).free
        status.facts["Disk"] = f"{free_bytes / 1e9:.1f} GB free"
        status.warnings += [LOW_DISK] * (free_bytes < LOW_DISK_BYTES)
    if not running and time.time() < study.end_utc_s:
        status.warnings.append(f"No companion is running this study. Start `gazeedge host --study {path}`.")
    status.warnings += _overdue_in(path, study)


def _studies() -> dict[Path, Study]:
    """All that have run here and can still be read, the latest last."""
    studies = {}
    for dossier in sorted(ParticipantIndex.all(), key=lambda dossier: dossier.folder.stat().st_mtime):
        for path in map(Path, dossier.noted("study")):
            with suppress(UserError):
                studies[path] = read_study(path)
    return studies


def _last_study() -> Path | None:
    return next(reversed(_studies()), None)


def _overdue() -> list[str]:
    return [warning for path, study in _studies().items() for warning in _overdue_in(path, study)]


def _overdue_in(path: Path, study: Study) -> list[str]:
    overdue = study.retain_until < date.today()
    return [
        f"{study.participant} was to be kept only until {study.retain_until}. Run `gazeedge erase {path}`."
    ] * overdue


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 0):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
