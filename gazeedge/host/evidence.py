"""What the companion needs from a source of clicks and pictures: the desktop, the simulator or a capture."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from gazeedge.host.recording.entries import Programs
from gazeedge.records import Click, Pointer, Saliency
from gazeedge.rig import Screen


class EvidenceState(Struct, frozen=True):
    """Where evidence comes from, and why any of it is missing."""

    source: str = ""
    problems: tuple[str, ...] = ()  # each with its remedy
    own_page: bool | None = None  # whether a page of ours is on the tracked screen; None if that cannot be seen


class Exclusion(Struct, frozen=True):
    """From `t_s` on, nothing may be recorded (`active`), or recording may go on.

    An exclusion starts at the last moment known to be clear, so its `t_s` is up to a second in the past.
    """

    t_s: float
    active: bool
    problem: str | None = None  # set if it is active only because the program in front cannot be known


Sensed = Click | Pointer | Saliency | Programs | Exclusion | EvidenceState
Emit = Callable[[Sensed], None]


class EvidenceSource(Protocol):
    async def watch(self, screen: Screen, emit: Emit) -> None:
        """Emit what happens, with `t_s` on the host's clock, until cancelled. Nothing is sensed after that."""
