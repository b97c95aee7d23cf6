"""Markers and trials: what an experiment says about its own course. Each is kept, or else refused."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.companion.feed import Feed
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Marker, Trial
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.writer import RecordingWriter

RECENT_MARKERS = 200
MAX_BACKDATING_S = 600.0
_SAME_TIME_S = 0.01


class Annotations:
    """`obstacle` says why nothing can be stored now, or gives None. Times are host time."""

    def __init__(self, clock: Callable[[], float], recorder: Recorder, obstacle: Callable[[], str | None]) -> None:
        self.markers: deque[Marker] = deque(maxlen=RECENT_MARKERS)  # only those that were kept
        self.marker_feed = Feed[Marker]()  # every one, for programs that keep their own log
        self.trial: Trial | None = None  # the open one
        self._clock, self._recorder, self._obstacle = clock, recorder, obstacle
        self._next_number = 1
        self._listed: RecordingWriter | None = None

    def mark(self, text: str, t_s: float | None = None) -> Marker:
        now_s = self._clock()
        if t_s is not None and not now_s - MAX_BACKDATING_S <= t_s < math.inf:
            raise UserError(f"the marker was not stored: its time must be within the last {MAX_BACKDATING_S:.0f} s")
        marker = Marker(now_s if t_s is None else min(t_s, now_s), text)
        self.marker_feed.publish(marker)
        self._check("marker")
        self.markers.append(marker)
        self._recorder.write(lambda writer: writer.add_marker(marker))
        return marker

    def start_trial(self, stimulus: str, conditions: Mapping[str, str] | None = None) -> Trial:
        """An open trial ends as this one starts."""
        self.end_trial()
        self._check("trial")
        writer = self._recorder.destination.writer
        number = max(self._next_number, writer.next_trial_number if writer else 1)
        trial = self.trial = Trial(number, self._clock(), None, stimulus, dict(conditions or {}))
        self._next_number = number + 1
        self._recorder.write(lambda writer: writer.add_trial(trial))
        return trial

    def end_trial(self) -> Trial | None:
        """None if there is no open trial."""
        if self.trial is None:
            return None
        trial, self.trial = replace(self.trial, end_s=self._clock()), None
        self._recorder.write(lambda writer: writer.add_trial(trial))
        return trial

    def forget(self, start_s: float, end_s: float) -> None:
        kept = [marker for marker in self.markers if not start_s <= marker.t_s <= end_s]
        self.markers.clear()
        self.markers += kept
        self.marker_feed.latest = None
        if self.trial and start_s <= self.trial.start_s <= end_s:
            self.trial = None

    def clear(self) -> None:
        """For a new participant."""
        self.markers.clear()
        self.marker_feed.latest, self.trial, self._next_number = None, None, 1

    async def refill(self) -> None:
        """List the markers that the open file had before this companion took it up."""
        if (writer := self._recorder.destination.writer) is self._listed:
            return
        self._listed = writer
        with suppress(UserError, OSError):
            stored = await self._recorder.with_writer(self._stored_markers)
            if self._recorder.destination.writer is not writer:  # they may be another participant's
                return
            first_s = self.markers[0].t_s - _SAME_TIME_S if self.markers else math.inf
            both = [*(marker for marker in stored if marker.t_s < first_s), *self.markers]
            self.markers.clear()
            self.markers += both

    def _stored_markers(self, writer: RecordingWriter | None) -> list[Marker]:
        if writer is None:
            return []
        now = self._recorder.destination.now()
        with Recording(writer.path) as recording:
            latest = deque(recording.events(schema.MARKERS), maxlen=RECENT_MARKERS)
            return [Marker(recording.utc_s(each.t_s) - now.utc_s + now.t_s, each.text) for each in latest]

    def _check(self, what: str) -> None:
        if why := self._obstacle():
            raise UserError(f"the {what} was not stored: {why}")
