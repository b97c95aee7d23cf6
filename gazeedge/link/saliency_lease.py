"""Keeping the tracker from learning from a picture that may no longer be on the screen."""

import math
from typing import Literal

from msgspec.structs import replace

from gazeedge.link.commands import SetSaliency
from gazeedge.records import Saliency


class SaliencyLease:
    """A host sends a map only when its screen changes, so the latest one holds only while that host is heard."""

    def __init__(self) -> None:
        self._latest: Saliency | None = None
        self._host: str | None = None
        self._overruled_s = -math.inf

    def told(self, host: str, command: SetSaliency) -> SetSaliency:
        """A map from before the device's own stand-in counts from then, since the tracker ignores older news."""
        self._host = host
        self._latest = replace(command.saliency, t_s=max(command.saliency.t_s, self._overruled_s))
        return SetSaliency(self._latest)

    def unwatched(self, since_s: float) -> SetSaliency | None:
        return self._overrule(since_s, "blank") if self._latest and self._latest.kind == "picture" else None

    def watched_by(self, host: str | None, since_s: float) -> SetSaliency | None:
        """Another host may never send a map, so it starts where a new tracker does."""
        return self._overrule(since_s, "unknown") if self._latest and host != self._host else None

    def _overrule(self, since_s: float, kind: Literal["blank", "unknown"]) -> SetSaliency:
        assert self._latest
        self._overruled_s = max(since_s, self._latest.t_s)
        stand_in = Saliency(self._overruled_s, kind, changed=False)
        self._latest = stand_in if kind == "blank" else None
        return SetSaliency(stand_in)
