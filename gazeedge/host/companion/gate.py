"""Keeping out of the recording what was observed at a time that must not be recorded, however late it arrives."""

import math
from collections import deque
from collections.abc import Callable

from gazeedge.host.evidence import Exclusion
from gazeedge.host.recording.entries import Gap, GapReason

EXCLUSION_DELAY_S = 1.5  # an exclusion may be backdated by up to a second
MAX_SPANS = 1024


class Gate:
    """Spans of host time whose observations are dropped, each under a name of its own.

    If the study excludes programs, a time passes only if the desktop was watched and found clear. Each write then waits
    `EXCLUSION_DELAY_S`, since the news that it was not clear comes late.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.exclusion: Exclusion | None = None  # the one in force
        self.suspension: Gap | None = None  # likewise
        self._clock = clock
        self._spans: dict[object, tuple[float, float]] = {}
        self._last_end_s = -math.inf
        self.excluding = self._watched = False
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque()

    @property
    def reason(self) -> GapReason | None:
        """Why nothing passes now, if that is for an excluded program."""
        if self.exclusion is None:
            return None
        return GapReason.PROGRAM_UNKNOWN if self.exclusion.problem is not None else GapReason.EXCLUDED

    @property
    def barred_since_s(self) -> float:
        """The start of the earliest span that has not ended, or infinity."""
        return min((start_s for start_s, end_s in self._spans.values() if end_s == math.inf), default=math.inf)

    def bars(self, t_s: float) -> bool:
        return t_s <= self._last_end_s and any(start_s <= t_s < end_s for start_s, end_s in self._spans.values())

    def bar(self, name: object, start_s: float, end_s: float) -> None:
        """Add a span, or move the ends of the one with that name."""
        self._spans[name] = start_s, end_s
        if len(self._spans) > MAX_SPANS:  # the two oldest become one, which errs towards recording less
            (first, older), (second, newer) = sorted(self._spans.items(), key=lambda item: item[1][1])[:2]
            del self._spans[first]
            self._spans[second] = min(older[0], newer[0]), newer[1]
        self._last_end_s = max(end_s for _, end_s in self._spans.values())

    def suspend(self, reason: GapReason | None) -> None:
        """Bar all time from now on, for that reason. None ends it."""
        old, now_s = self.suspension, self._clock()
        if old and old.reason is not reason:
            self.bar(old, old.start_s, now_s)
            self.suspension = None
        if reason and not self.suspension:
            self.suspension = Gap(now_s, math.inf, reason)
            self.bar(self.suspension, now_s, math.inf)

    def require_clear_desktop(self, required: bool) -> None:
        """If this is required from the start, nothing passes from before the first news that the desktop is clear."""
        self.excluding = required
        if required and not self._watched:
            self.exclude(Exclusion(-math.inf, True, ""))

    def exclude(self, news: Exclusion) -> None:
        self._watched = True
        if old := self.exclusion:
            self.bar(("excluded", old.t_s), old.t_s, max(old.t_s, news.t_s))
        self.exclusion = news if news.active else None
        if news.active:
            self.bar(("excluded", news.t_s), news.t_s, math.inf)

    def admit(self, t_s: float, write: Callable[[], None]) -> None:
        """Call `write`, now or later and in order, unless `t_s` is barred."""
        if self.excluding or self._waiting:
            self._waiting.append((t_s, write))
            self.release()
        elif not self.bars(t_s):
            write()

    def release(self) -> None:
        """Make the writes that have waited for long enough. Call it about once a second."""
        until_s = math.inf if not self.excluding else self._clock() - EXCLUSION_DELAY_S
        while self._waiting and self._waiting[0][0] <= until_s:
            t_s, write = self._waiting.popleft()
            if not self.bars(t_s):
                write()

    def close(self) -> None:
        """Make the writes that are known to be clear, and drop those for which that can no longer be known."""
        self.release()
        self._waiting.clear()
