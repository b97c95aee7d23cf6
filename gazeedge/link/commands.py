"""What a host may tell the device. Their times are host time until the link converts them to the device's clock."""

import math
import re
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from gazeedge.errors import UserError
from gazeedge.records import Click, Pointer, Saliency, Target
from gazeedge.rig import Rig

_CODE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\Z"
ParticipantCode = Annotated[str, Meta(pattern=_CODE_PATTERN)]
OrderId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
WITHDRAWN = "withdrawn"


def check_participant_code(code: str) -> str:
    """Return a code that is safe as a folder's name, or raise `UserError`."""
    if not re.match(_CODE_PATTERN, code):
        raise UserError(
            f"{code[:80]!r} cannot be a participant code: use up to 64 of A-Z, a-z, 0-9, '_', '.' and '-', "
            "starting with a letter or digit"
        )
    return code


def _check_finite(*numbers: float) -> None:
    if not all(map(math.isfinite, numbers)):
        raise ValueError("times and positions must be finite")


class _Command(Struct, frozen=True, array_like=True, tag=True):
    pass


class AddClick(_Command, frozen=True):
    click: Click

    def __post_init__(self) -> None:
        _check_finite(*astuple(self.click))


class AddPointer(_Command, frozen=True):
    pointer: Pointer

    def __post_init__(self) -> None:
        _check_finite(*astuple(self.pointer))


class AddTarget(_Command, frozen=True):
    target: Target

    def __post_init__(self) -> None:
        _check_finite(*astuple(self.target))


class SetSaliency(_Command, frozen=True):
    saliency: Saliency

    def __post_init__(self) -> None:
        _check_finite(self.saliency.t_s)


class WantGaze(_Command, frozen=True):
    on: bool


class Pause(_Command, frozen=True):
    on: bool


class Freeze(_Command, frozen=True):
    """Learning is frozen while either the standing freeze or the leased one is on. Only the standing one is saved."""

    on: bool
    leased: bool = False


class FollowFace(_Command, frozen=True):
    """Track the face nearest this point of the camera's image."""

    x_px: float
    y_px: float

    def __post_init__(self) -> None:
        _check_finite(self.x_px, self.y_px)


class Reset(_Command, frozen=True):
    """Start this host's participant again from nothing learnt."""


class Erase(_Command, frozen=True):
    """Remove a participant's profile and backlog, and stop tracking them."""

    participant: ParticipantCode

    def __post_init__(self) -> None:
        check_participant_code(self.participant)


class Forget(_Command, frozen=True):
    """Remove a span of time from the backlog, and take every profile that learnt from it back to before it."""

    start_s: float
    end_s: float

    def __post_init__(self) -> None:
        _check_finite(self.start_s, self.end_s)


class SetRig(_Command, frozen=True):
    rig: Rig


class Withdraw(_Command, frozen=True):
    """Settle an order whose answer was lost. It is sent in that order's place, under its ID.

    The answer's text is `WITHDRAWN` if the order was not carried out, and it then never will be.
    """


class CheckLights(_Command, frozen=True):
    """Run the LED self-test. The answer's text is its verdict."""


class TakeSnapshot(_Command, frozen=True):
    """The answer's payload is the learner's state, as `gazeedge.snapshots` encodes it."""


class TakeEyeView(_Command, frozen=True):
    """The answer's payload is one JPEG from the camera. No picture leaves the device in any other way."""

    full: bool = False  # the whole frame at full size with nothing drawn on it, for calibrating the lens


class SelectParticipant(Struct, frozen=True):
    """The link's own order to the device, ahead of a host's gaze or teaching. None is a guest, who has no profile."""

    participant: str | None


Teaching = AddClick | AddPointer | AddTarget | SetSaliency
Personal = Teaching | Freeze | FollowFace | Reset | TakeSnapshot  # these concern only the sending host's participant
Command = Personal | WantGaze | Pause | Erase | Forget | SetRig | Withdraw | CheckLights | TakeEyeView


class Answer(Struct, frozen=True):
    """How a command ended. If it was refused, `text` says why."""

    text: str = ""
    payload: bytes = b""
    refused: bool = False


def retimed(command: Command, convert: Callable[[float], float]) -> Command:
    """The same command with each of its times on another clock."""
    match command:
        case AddClick(click):
            return AddClick(replace(click, t_s=convert(click.t_s)))
        case AddPointer(pointer):
            return AddPointer(replace(pointer, t_s=convert(pointer.t_s)))
        case SetSaliency(saliency):
            return SetSaliency(replace(saliency, t_s=convert(saliency.t_s)))
        case AddTarget(target):
            return AddTarget(replace(target, start_s=convert(target.start_s), end_s=convert(target.end_s)))
        case Forget(start_s, end_s):
            return Forget(convert(start_s), convert(end_s))
    return command
