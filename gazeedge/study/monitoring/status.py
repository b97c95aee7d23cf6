"""How a study is going, for the researcher. It works whether or not a companion is running."""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from urllib.parse import urlsplit

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.alerts import LOW_DISK, LOW_DISK_BYTES
from gazeedge.host.presence import NotRunning
from gazeedge.host.recording.reader import Recording
from gazeedge.host.state import OrderReport, State
from gazeedge.study import autostart
from gazeedge.study.autostart.starts import last_failure
from gazeedge.study.devices import WEBCAM_NAME, Device, device_in_use, own_orders
from gazeedge.study.file import Study, read_study
from gazeedge.study.monitoring.health import SOUND_STATES, Health, health_of, warning_word, why_not_due
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.running import NOT_ANSWERING, running_companion
from gazeedge.study.scheduler import bytes_to_come
from gazeedge.study.visit import ANSWER_S, known_devices

LOG_LINES = 10
FILES_SEARCHED_FOR_GAZE = 30

SECOND_FACE = (
    "A second face is in view. The gaze is that of the face that is followed, which the live page shows; "
    "clicks may be the other person's."
)
_DOING = {
    "paused": "paused",
    "off_hours": "outside the recording hours",
    "not_started": "waiting for the study to start",
    "ended": "the study has ended",
    "excluded": "not recording while an excluded program is in front",
    "no_file": "not recording",
    "link_lost": "waiting for the device",
    "camera_failed": "NOT RECORDING, while the camera is busy or missing",
}


@dataclass
class StudyStatus:
    """`health` is for programs. The rest says the same and more in sentences."""

    health: Health
    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)  # the last lines

    def warn(self, sentence: str, word: str | None = None) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, sentence]))
        self.health.warnings = list(dict.fromkeys([*self.health.warnings, word or warning_word(sentence)]))

    def __str__(self) -> str:
        lines = [f"{name + ':':14}{fact}" for name, fact in self.facts.items()]
        for title, entries in (("Warnings", self.warnings), ("Last in the log", self.log)):
            if entries:
                lines += ["", f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def find_status(path: Path | None) -> StudyStatus:
    """Of that study file, or else of the one that is running, that starts at login, or that ran last."""
    state, second_face, answers = _ask_companion()
    info = running_companion() if state else None
    running = Path(info.study) if info and info.study else None
    if path:
        path = path.resolve()
    else:
        path = (running or _due_at_login()) if info else (autostart.installed_study() or _last_study())
    study = problem = None
    try:
        study = read_study(path) if path else None
    except UserError as error:
        problem = f"Nothing can be recorded: {error}"
    if state and path == running:
        status = _of_companion(state, study, second_face)
        if info and info.uses(Device.WEBCAM):
            status.facts["Camera"] = WEBCAM_NAME
        for order in _pending_orders([each for each in known_devices() if info and not info.uses(each)]):
            status.warnings.append(str(order))
            status.health.pending_orders.append(order.kind)
    else:
        status = _without_companion(study, problem, answers)
        if state:
            status.facts["Companion"] = "running, but not this study"
    if path and study:
        _add_study(status, path, study, bool(state) and path == running)
    if (participant := status.health.participant) and (log_path := ParticipantIndex(participant).log_path).exists():
        status.facts["Log"] = str(log_path)
        status.log = log_path.read_text(encoding="utf-8", errors="replace").splitlines()[-LOG_LINES:]
    for each_path, each in (_studies() | ({path: study} if path and study else {})).items():
        if each.retain_until < date.today():
            overdue = f"{each.participant} was to be kept only until {each.retain_until}."
            status.warn(f"{overdue} Run `gazeedge erase {each_path}`.", "retention_passed")
    return status


def failing_state(participant: str) -> str | None:
    """The state of the running companion, if it is theirs and is failing to record."""
    state = _ask_companion()[0]
    health = health_of(state, None, time.time()) if state and state.participant == participant else None
    return health.state if health and not health.ok else None


def describe(study: Study) -> dict[str, str]:
    terms, now_s = study.terms, time.time()
    phase = (
        "has ended" if now_s >= study.end_utc_s else "has not begun" if now_s < study.start_utc_s else "is under way"
    )
    withheld = "; exports wait for debriefing" if study.purpose_withheld else ""
    left_out = [name for name in ("pointer", "fine_maps", "off_screen", "programs") if not getattr(terms, name)]
    not_stored = ", ".join(["camera frames", "screenshots", *terms.not_stored, *left_out])
    facts = {
        "Participant": f"{study.participant}, protocol {study.protocol}, agreed by {terms.agreed_by}",
        "Period": f"{datetime.fromtimestamp(study.start_utc_s):%Y-%m-%d %H:%M} to {study.agreed_until}; it {phase}",
        "Hours": f"{'; '.join(study.hours)} ({study.weekly_hours.a_week:g} a week)",
        "Kept until": f"{study.retain_until}{withheld}",
        "Not stored": not_stored.replace("off_screen", "directions off the screen").replace("_", " "),
        "Folder": f"{study.folder} (up to {bytes_to_come(study, now_s) / 1e9:.1f} GB to come)",
    }
    if study.webcam:
        untaught = "" if study.store_clicks else "; with no clicks, it learns only from a script's targets"
        facts["Camera"] = f"{WEBCAM_NAME}{untaught}"
    if study.excluded_programs:
        facts["Excluded"] = ", ".join(study.excluded_programs)
    if study.heartbeat_url:
        facts["Heartbeat"] = f"to {urlsplit(study.heartbeat_url).hostname}, every {study.heartbeat_minutes:g} min"
    if study.collect_folder:
        encrypted = "encrypted" if study.collect_public_keys else "not encrypted"
        facts["Collected"] = f"daily into {study.collect_folder}, {encrypted}"
    return facts


def _ask_companion() -> tuple[State | None, bool, bool]:
    """Its state, whether its latest sample had a second face, and False if one is running but does not answer."""
    try:
        with Client(timeout_s=ANSWER_S) as client:
            return client.state(), bool((latest := client.latest()) and latest.second_face), True
    except NotRunning:
        return None, False, True
    except UserError:
        return None, False, False


def _of_companion(state: State, study: Study | None, second_face: bool) -> StudyStatus:
    health = health_of(state, study, time.time())
    health.second_face |= second_face
    doing = _DOING.get(health.state, f"NOT RECORDING ({health.state.replace('_', ' ')})")
    facts = {
        "Companion": f"recording to {state.recording}" if health.state == "recording" else f"running, {doing}",
        "Device": f"connected, {health.frame_rate_hz:.0f} frames a second" if state.device else "not connected",
        "Versions": f"{health.versions.companion} here, {health.versions.device or 'unknown'} on the device",
        "Last gaze": "none since it started" if health.last_gaze_age_s is None else _ago(health.last_gaze_age_s),
    }
    if health.picture != "unknown":
        facts["Picture"] = health.picture.replace("_", " ")
    if health.fixations_learnt is not None:
        error = "" if health.click_error_deg is None else f"; error on recent clicks {health.click_error_deg:.1f}°"
        frozen = "; frozen" if state.frozen else ""
        facts["Learnt from"] = f"{health.fixations_learnt} fixations, {health.clicks_learnt} clicks{error}{frozen}"
    if counts := sorted(((count, why) for why, count in health.rejections.items() if count), reverse=True):
        reasons = ", ".join(f"{count} {why.replace('_', ' ')}" for count, why in counts)
        facts["Rejected"] = f"of {health.pupils_seen} pupils seen: {reasons}"
    sentences = [
        *state.notices,
        state.versions.advice,
        *(str(each) for each in state.orders if each.state == "pending"),
    ]
    sentences += [SECOND_FACE] * health.second_face
    return StudyStatus(health, facts, list(dict.fromkeys(filter(None, sentences))))


def _without_companion(study: Study | None, problem: str | None, answers: bool) -> StudyStatus:
    if problem or not answers:
        word = "study_invalid" if problem else "companion_not_answering"
    elif study:
        paused = any(own_orders(device).is_paused() for device in (study.device, device_in_use()))
        word = why_not_due(study, time.time()) or ("paused" if paused else "companion_stopped")
    else:
        word = "no_study"
    pending = _pending_orders(known_devices() or [Device.PAIRED])
    health = Health(ok=word in SOUND_STATES, state=word, pending_orders=[order.kind for order in pending])
    status = StudyStatus(health, {"Companion": "not running" if answers else "not answering"}, list(map(str, pending)))
    if not answers:
        status.warn(f"{NOT_ANSWERING[0].upper()}{NOT_ANSWERING[1:]}.", "companion_not_answering")
    if problem:
        status.warn(problem, "study_invalid")
    if failure := last_failure():
        status.warn(f"The companion's last start failed. {failure}", "start_failed")
    return status


def _pending_orders(devices: list[Device]) -> list[OrderReport]:
    return [order for device in devices for order in own_orders(device).reports() if order.state == "pending"]


def _add_study(status: StudyStatus, path: Path, study: Study, running: bool) -> None:
    health, files = status.health, study.day_files()
    health.participant = study.participant
    if health.last_gaze_age_s is None and (gaze_utc_s := _last_stored_gaze_utc_s(files)):
        health.last_gaze_age_s = round(max(0.0, time.time() - gaze_utc_s), 1)
        status.facts["Last gaze"] = _ago(health.last_gaze_age_s)
    status.facts |= {"Study file": str(path), **describe(study)}
    size_mb = sum(file.stat().st_size for file in files) / 1e6
    status.facts["Recordings"] = (
        f"{len(files)}, {size_mb:.0f} MB, the last of {max(files.values())}" if files else "none"
    )
    if collected := ParticipantIndex(study.participant).entries("collection"):
        status.facts["Last copied"] = f"{_ago(time.time() - collected[-1][1])}, to {collected[-1][0].value}"
    if autostart.installed_study() == path:
        status.facts["At login"] = f"started by {autostart.unit_path()}"
    if Path(study.folder).is_dir():
        health.free_bytes = shutil.disk_usage(study.folder).free
        status.facts["Disk"] = f"{health.free_bytes / 1e9:.1f} GB free"
        if health.free_bytes < LOW_DISK_BYTES:
            status.warn(LOW_DISK)
    if not running and health.state not in ("ended", "companion_not_answering"):
        status.warn(f"No companion is running this study. Start `gazeedge host --study {path}`.", "companion_stopped")


def _last_stored_gaze_utc_s(files: dict[Path, date]) -> float | None:
    newest_first = sorted(files, key=lambda path: (files[path], len(path.name), path.name), reverse=True)
    for path in newest_first[:FILES_SEARCHED_FOR_GAZE]:
        with suppress(UserError), Recording(path) as recording:
            if gaze_utc_s := recording.last_gaze_utc_s():
                return gaze_utc_s
    return None


def _studies() -> dict[Path, Study]:
    """All that have run here and can still be read."""
    return {path: study for index in ParticipantIndex.all() for path, study in index.studies().items()}


def _due_at_login() -> Path | None:
    """The study that starts at login, if it is to be recorded now. A companion started by hand keeps it out."""
    with suppress(UserError):
        if (path := autostart.installed_study()) and not why_not_due(read_study(path), time.time()):
            return path
    return None


def _last_study() -> Path | None:
    """Even if it has a mistake now, since that is what stops it."""
    noted = [(utc_s, Path(entry.value)) for index in ParticipantIndex.all() for entry, utc_s in index.entries("study")]
    return next((path for _, path in sorted(noted, reverse=True) if path.exists()), None)


def _ago(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 0):.0f} s ago"
    return f"{seconds / 60:.0f} min ago" if seconds < 7200 else f"{seconds / 3600:.1f} h ago"
