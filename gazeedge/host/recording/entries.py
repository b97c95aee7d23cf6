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
    pointer: bool = True  # its moves are sensed, teach and are stored
    fine_maps: bool = True  # screen maps are stored at full size; if not, at most 64 cells wide
    off_screen: bool = True  # looks beyond the screen are stored with their direction
    programs: bool = False  # programs' names and windows are sensed and stored
    excluded_programs: tuple[str, ...] = ()  # nothing is recorded while one of these is in front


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


class TimeZone(Struct, frozen=True):
    """The recording computer's local time from `t_s` on."""

    t_s: float
    utc_offset_s: int  # east of Greenwich, with daylight saving


class Uptime(Struct, frozen=True):
    """How long the computer had been on at `t_s`. Unlike an anchor, it stays true when the date is corrected."""

    t_s: float
    host_boot: str  # differs for each start of the computer
    uptime_s: float  # sleep included


class StoredSample(Struct, frozen=True):
    """A sample at `t_s` on the recording's clock. `sample.t_s` is the device's time."""

    t_s: float
    boot: str
    sequence: int
    sample: Sample


class Marker(Struct, frozen=True):
    t_s: float
    text: str


class Trial(Struct, frozen=True):
    number: int  # from 1, and unique within a file
    start_s: float
    end_s: float | None = None  # None while it lasts
    stimulus: str = ""
    conditions: dict[str, str] = {}


class Window(Struct, frozen=True):
    """A program's window in the rig's screen pixels, cut to the screen. It never has a title."""

    program: str  # empty if the name is unknown or withheld; such a window still hides those behind it
    left_px: float
    top_px: float
    width_px: float
    height_px: float


class Programs(Struct, frozen=True):
    """The windows on the tracked screen from `t_s` until the next `Programs`, frontmost first."""

    t_s: float
    windows: tuple[Window, ...] = ()  # empty also when they cannot be known


class GapReason(StrEnum):
    """Why there are no samples. Where several apply, the first one here is the explanation."""

    FORGOTTEN = "forgotten"
    PAUSED = "paused"
    OFF_HOURS = "off_hours"
    EXCLUDED = "excluded"  # a program that the study excludes was in front
    HOST_ASLEEP = "host_asleep"
    HOST_OFF = "host_off"
    STUDY_INVALID = "study_invalid"  # the study file was missing or had a mistake
    DATE_IN_DOUBT = "date_in_doubt"  # the computer's date had leapt, to a time outside the study or its hours
    PROGRAM_UNKNOWN = "program_unknown"  # the study excludes programs, and the one in front could not be seen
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


_NOT_MEANT = (
    GapReason.FORGOTTEN,
    GapReason.PAUSED,
    GapReason.OFF_HOURS,
    GapReason.EXCLUDED,
    GapReason.HOST_ASLEEP,
    GapReason.HOST_OFF,
)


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
