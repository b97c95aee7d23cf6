"""Whether a study is being recorded, in numbers, booleans and fixed words. `docs/use/studies.md` lists them."""

from msgspec import Struct, field

from gazeedge.host.companion import alerts
from gazeedge.host.companion.recording_file import NOT_RECORDING, WARNING_WORDS
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.state import OrderKind, State
from gazeedge.link.versions import Versions
from gazeedge.study.file import Study

HEARTBEAT_FAILED = "The heartbeat is not getting through"
COLLECTING_FAILED = "The daily collection failed"
STUDY_INVALID = "Nothing is recorded until the study file is valid again"

# The states in which all is as it should be. Any other is a failure to record.
SOUND_STATES = ("recording", "paused", "off_hours", "excluded", "not_started", "ended", "no_file", "no_study")

# A part of each warning that has a word of its own. The rest are "other".
_WARNING_WORDS = {
    alerts.NO_GAZE: "no_gaze",
    alerts.NO_GLINTS: "no_glints",
    alerts.OTHER_EYES: "other_eyes",
    alerts.CAMERA_MOVED: "camera_moved",
    alerts.LOW_DISK: "low_disk",
    **{warning: word for word, warning in alerts.POOR_PICTURE.items()},
    **WARNING_WORDS,
    "No link to the device": "link_lost",
    STUDY_INVALID: "study_invalid",
    HEARTBEAT_FAILED: "heartbeat_failed",
    COLLECTING_FAILED: "collecting_failed",
}


class Health(Struct, kw_only=True):
    """What `gazeedge status --json` prints. None means not known."""

    version: int = 2
    ok: bool  # false if it should be recording and is not
    state: str
    running: bool = False  # a companion is, and answers
    participant: str | None = None
    last_gaze_age_s: float | None = None
    device_connected: bool = False
    frame_rate_hz: float | None = None
    dropped_frames: int | None = None
    temperature_c: float | None = None
    throttled: bool = False
    picture: str = "unknown"
    second_face: bool = False
    rig_fault: bool = False
    frozen: bool = False
    fixations_learnt: int | None = None
    clicks_learnt: int | None = None
    click_error_deg: float | None = None
    pupils_seen: int = 0
    rejections: dict[str, int] = {}  # out of `pupils_seen`, by reason
    pending_orders: list[OrderKind] = []
    versions: Versions = field(default_factory=Versions)
    free_bytes: int | None = None
    warnings: list[str] = []


def health_of(state: State, study: Study | None, now_utc_s: float) -> Health:
    """Of a running companion."""
    word, device = _state_word(state, study, now_utc_s), state.device
    health = Health(
        ok=word in SOUND_STATES,
        state=word,
        running=True,
        participant=state.participant,
        device_connected=state.connected,
        frozen=state.frozen,
        pending_orders=[order.kind for order in state.orders if order.state == "pending"],
        versions=state.versions,
        warnings=list(dict.fromkeys(map(warning_word, state.notices))),
    )
    if state.last_gaze_host_s is not None:
        health.last_gaze_age_s = round(max(0.0, state.host_s - state.last_gaze_host_s), 1)
    if device:
        health.frame_rate_hz, health.dropped_frames = round(device.frame_rate_hz, 1), device.dropped_frames
        health.temperature_c, health.throttled = device.temperature_c, bool(device.throttling)
        health.picture = device.picture
    if device and (learnt := device.diagnostics):
        health.second_face, health.rig_fault = len(learnt.faces) > 1, learnt.rig_fault is not None
        health.fixations_learnt, health.clicks_learnt = learnt.fixations_learnt, learnt.clicks_learnt
        health.click_error_deg = learnt.click_error_deg
        health.pupils_seen, health.rejections = learnt.pupils_seen, learnt.rejections
    return health


def warning_word(warning: str) -> str:
    return next((word for part, word in _WARNING_WORDS.items() if part in warning), "other")


def why_not_due(study: Study, now_utc_s: float) -> str | None:
    """The state of a study that is not to be recorded now, or None if it is."""
    if now_utc_s < study.start_utc_s:
        return "not_started"
    if now_utc_s >= study.end_utc_s:
        return "ended"
    return None if study.records_at(now_utc_s) else "off_hours"


def _state_word(state: State, study: Study | None, now_utc_s: float) -> str:
    if any(notice.startswith(STUDY_INVALID) for notice in state.notices):  # it will outlast a pause or the night
        return "study_invalid"
    if state.paused:
        return "paused"
    if state.off_hours:
        return (study and why_not_due(study, now_utc_s)) or "off_hours"
    if state.outage and state.outage.is_loss and state.outage is not GapReason.LINK_LOST:
        return state.outage.value
    if not state.connected:
        return "version_mismatch" if state.versions.upgrade else "link_lost"
    if state.hello and not state.hello.rig:
        return "no_rig"
    if any(notice.startswith(NOT_RECORDING) for notice in state.notices) or (study and not state.recording):
        return "write_failed"
    if state.excluded:
        return "excluded"
    if not (state.device and state.device.frame_rate_hz):
        return "no_frames"
    return "recording" if state.recording else "no_file"
