"""What a recording holds besides the tracker's own records."""

from datetime import date
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from gazeedge import __version__
from gazeedge.records import Sample
from gazeedge.rig import Rig

Debriefing = Literal["keep", "erase"]
Storable = Literal["clicks", "screen_maps", "pupil_size", "eye_features"]


class StudyTerms(Struct, frozen=True):
    """The terms under which a participant was recorded."""

    participant: str
    protocol: str = ""
    purpose_withheld: bool = False
    agreed_by: str = ""
    agreed_until: date | None = None
    retain_until: date | None = None
    not_stored: tuple[Storable, ...] = ()


class Header(Struct, frozen=True):
    """What holds for a whole recording."""

    rig: Rig
    settings: dict[str, Any] = {}  # the tracker's, as `msgspec.to_builtins` gives them
    simulated: bool = False
    capture_time: bool = False  # the frames came from a capture, whose own time is the one to export
    study: StudyTerms | None = None
    recomputed: str | None = None  # how, if this recording was computed from another
    software: str = __version__


class Anchor(Struct, frozen=True):
    """One moment on a steady clock and as Unix time."""

    t_s: float
    utc_s: float


class StoredSample(Struct, frozen=True):
    """A sample at `t_s` on the recording's clock. `sample.t_s` is the device's time."""

    t_s: float
    boot: str
    sequence: int
    sample: Sample


class Marker(Struct, frozen=True):
    t_s: float
    text: str


class GapReason(StrEnum):
    """Why there are no samples. Where several apply, the first one here is the explanation."""

    FORGOTTEN = "forgotten"
    PAUSED = "paused"
    OFF_HOURS = "off_hours"
    HOST_ASLEEP = "host_asleep"
    HOST_OFF = "host_off"
    DISK_FULL = "disk_full"
    WRITE_FAILED = "write_failed"
    CAMERA_FAILED = "camera_failed"
    DEVICE_RESTARTED = "device_restarted"
    COMPANION_STOPPED = "companion_stopped"
    LINK_LOST = "link_lost"
    NO_FRAMES = "no_frames"  # nothing more is known

    @property
    def is_loss(self) -> bool:
        """False for time that was never meant to be recorded."""
        return self not in _NOT_MEANT


_NOT_MEANT = (GapReason.FORGOTTEN, GapReason.PAUSED, GapReason.OFF_HOURS, GapReason.HOST_ASLEEP, GapReason.HOST_OFF)


class Gap(Struct, frozen=True):
    start_s: float
    end_s: float
    reason: GapReason


class LearningChange(Struct, frozen=True):
    t_s: float
    change: Literal["freeze", "unfreeze", "reset"]


class ValidationPoint(Struct, frozen=True):
    """One eye's data quality on one target, as `gazeedge.host.recording.quality` measures it."""

    start_s: float
    end_s: float
    x_px: float
    y_px: float
    eye: Literal["both", "right", "left"]
    accuracy_deg: float | None
    rms_s2s_deg: float | None
    std_deg: float | None
    loss_percent: float
