"""What the companion tells its page, its clients and other commands. Times are host time, in seconds."""

from statistics import fmean
from typing import Self

from msgspec import Struct

from gazeedge.host.evidence import EvidenceState
from gazeedge.link.events import Live
from gazeedge.link.messages import DeviceStatus, Hello
from gazeedge.records import Status
from gazeedge.rig import Vector


class State(Struct, frozen=True):
    host_s: float
    participant: str | None
    connected: bool
    hello: Hello | None  # the last one heard
    device: DeviceStatus | None  # None while the link is down
    paused: bool
    frozen: bool
    off_hours: bool
    evidence: EvidenceState
    recording: str | None  # the path of the file being written
    last_gaze_host_s: float | None
    notices: tuple[str, ...]  # all that the researcher should know now, each with its remedy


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
        )
