"""What the companion needs from a source of clicks and pictures: the desktop, the simulator or a capture."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from gazeedge.records import Click, Saliency
from gazeedge.rig import Screen


class EvidenceState(Struct, frozen=True):
    """Where evidence comes from, and why any of it is missing."""

    source: str = ""
    problems: tuple[str, ...] = ()  # each with its remedy
    own_page: bool | None = None  # whether a page of ours is on the tracked screen; None if that cannot be seen


Emit = Callable[[Click | Saliency | EvidenceState], None]


class EvidenceSource(Protocol):
    async def watch(self, screen: Screen, emit: Emit) -> None:
        """Emit what happens, with `t_s` on the host's clock, until cancelled. Nothing is sensed after that."""
