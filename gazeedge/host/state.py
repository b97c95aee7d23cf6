"""What the companion tells its page, its clients and other commands. Times are host time, in seconds."""

from statistics import fmean
from typing import Literal, Self

from msgspec import Struct

from gazeedge.host.evidence import EvidenceState
from gazeedge.host.recording.entries import GapReason, Trial
from gazeedge.link.events import Live
from gazeedge.link.messages import DeviceStatus, Hello
from gazeedge.link.versions import Versions
from gazeedge.records import Status
from gazeedge.rig import Point, Vector

OrderKind = Literal["pause", "resume", "freeze", "unfreeze", "reset", "forget", "forget_recordings", "erase", "rig"]
OrderState = Literal["pending", "confirmed", "cancelled"]

_ORDERS: dict[OrderKind, str] = {
    "pause": "pause the device",
    "resume": "resume",
    "freeze": "freeze learning",
    "unfreeze": "let learning go on",
    "reset": "reset what was learnt",
    "forget": "make the device forget a span of time",
    "forget_recordings": "remove a span of time from the recordings",
    "erase": "erase {} from the device",
    "rig": "change the rig",
}


class OrderReport(Struct, frozen=True):
    """`confirmed` means that the order was carried out, and `cancelled` that it was not and will not be."""

    id: str
    kind: OrderKind
    state: OrderState
    given_utc_s: float
    problem: str | None = None  # why it was cancelled, or why the last attempt failed
    text: str = ""  # all of it as a sentence

    @classmethod
    def of(
        cls, order_id: str, kind: OrderKind, state: OrderState, given_utc_s: float, problem: str | None, who: str | None
    ) -> Self:
        what = _ORDERS[kind].format(who or "a participant")
        outcome = {"pending": "is pending", "confirmed": "was confirmed", "cancelled": "was cancelled"}[state]
        if state == "pending" and problem:
            outcome += ", and will be tried again"
        why = f": {problem.rstrip('.')}" if problem else ""
        return cls(order_id, kind, state, given_utc_s, problem, f"The order to {what} {outcome}{why}.")

    def __str__(self) -> str:
        return self.text


class State(Struct, frozen=True):
    """What is true now. What has only been asked for is in `orders`."""

    host_s: float
    participant: str | None
    connected: bool
    hello: Hello | None  # the last one heard
    device: DeviceStatus | None  # None while the link is down
    paused: bool  # nothing is sensed or recorded here; the camera is off only once `device.paused` says so
    frozen: bool  # as the device last said
    off_hours: bool
    evidence: EvidenceState
    recording: str | None  # the path of the file being written
    last_gaze_host_s: float | None
    notices: tuple[str, ...]  # all that the researcher should know now, each with its remedy
    orders: tuple[OrderReport, ...] = ()  # every pending one and the latest settled ones, oldest first
    versions: Versions = Versions()
    freeze_standing: bool = False  # frozen until someone lifts it, whatever the leases
    freeze_leases: int = 0  # how many scripts hold learning frozen
    trial: Trial | None = None  # the open one
    excluded: bool = False  # a program that the study excludes is in front
    outage: GapReason | None = None  # why no samples are being recorded, if that is known
    can_switch_to_code: bool = False  # whether the participant can be changed by giving a code,
    can_switch_to_study: bool = False  # or by giving their study file


class GazeError(Struct, frozen=True):
    host_s: float
    error_deg: float


class Gaze(Struct, frozen=True):
    """One sample, in the rig's screen pixels. With no gaze the position is None, and `status` says why."""

    t_s: float  # when the frame was exposed
    x_px: float | None
    y_px: float | None
    radius95_px: float | None
    status: Status
    fixation: int | None
    pupil_mm: float | None
    eye_mm: Vector | None
    visitor: bool
    second_face: bool
    frozen: bool
    skipped: int = 0  # how many samples before this one were dropped because the reader was slow
    direction_deg: Point | None = None  # to the right and up, from `eye_mm`; it is kept beyond the screen

    @classmethod
    def of(cls, live: Live, skipped: int = 0) -> Self:
        sample, gaze = live.sample, live.sample.gaze
        pupils_mm = [eye.pupil_mm for eye in (sample.right, sample.left) if eye and eye.pupil_mm]
        return cls(
            t_s=live.host_s,
            x_px=gaze.x_px if gaze else None,
            y_px=gaze.y_px if gaze else None,
            radius95_px=gaze.radius95_px if gaze else None,
            status=sample.status,
            fixation=sample.fixation,
            pupil_mm=fmean(pupils_mm) if pupils_mm else None,
            eye_mm=sample.eye_mm,
            visitor=sample.visitor,
            second_face=sample.second_face,
            frozen=sample.frozen,
            skipped=skipped,
            direction_deg=sample.direction_deg,
        )
