"""Whether anything may be sensed and recorded now, and if not, why."""

import math
from collections.abc import Callable

from gazeedge.host.companion.device_view import DeviceView
from gazeedge.host.companion.gate import Gate
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.outages import Outages, gaps_by_reason
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.link import events

STALL_S = 2.5  # a guess: with no update for this long, the process has been stopped or asleep


class Availability:
    """Gives one reason from the pause, the study's hours, the gate and the device, and keeps the recording's gaps true.

    Times are host time, in seconds.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        hours: Callable[[float], bool],
        recorder: Recorder,
        orders: OrderSender,
        gate: Gate,
        device: DeviceView,
    ) -> None:
        self._hours = hours
        self.off_hours = False  # at the last update
        self.switching = False  # the participant is being changed
        self._clock, self._recorder, self._orders, self._gate, self._device = clock, recorder, orders, gate, device
        self._outages = Outages(recorder.add_gap, clock())
        self._started_s = self._updated_s = clock()

    def update(self) -> GapReason | None:
        """Call it about once a second, and on every change. Gives the `outage`."""
        self.notice_stall()
        self._updated_s = self._clock()
        self.off_hours = not self._hours(self._updated_s)
        outage = self.outage()
        self._gate.release()
        self._outages.update(outage, self._updated_s, self._gate.barred_since_s)
        return outage

    def outage(self) -> GapReason | None:
        """Why no samples come now, if none do."""
        device = self._device
        if self._orders.paused:
            return GapReason.PAUSED
        if self.off_hours:
            return GapReason.OFF_HOURS
        if self._gate.suspension:
            return self._gate.suspension.reason
        if device.status and device.status.camera_lost:
            return self._gate.reason or GapReason.CAMERA_FAILED
        lost = device.link_problem and (device.hello or self._recorder.destination.writer)
        return self._gate.reason or (GapReason.LINK_LOST if lost else None)

    def wants_gaze(self, connected: bool) -> bool:
        """A login that asked for gaze would start the camera before a pending pause arrived."""
        barred = self.off_hours or self._gate.suspension or self._gate.exclusion
        return not (barred or (self._orders.pausing and not connected))

    def why_not_stored(self) -> str | None:
        """What would keep a marker or a trial out of the recording now."""
        destination = self._recorder.destination
        if destination.problem:
            return destination.problem
        if self.switching:
            return "the participant is being changed"
        if not destination.wanted:
            return "nothing is being recorded"
        if self.off_hours or self._gate.suspension:
            return "the study allows no recording now"
        if not self._recorder.will_keep:
            return "the recording begins when the device first connects"
        return "a program that the study excludes may be in front" if self._gate.exclusion else None

    def notice_stall(self) -> None:
        """After a stop or a sleep, catch up on other programs' orders. Call it before any sample is taken in."""
        since_s, now_s = self._updated_s, self._clock()
        if now_s - since_s > STALL_S:
            self._updated_s = now_s
            if self._gate.excluding:  # an excluded program may have come and gone
                self._gate.bar(("stalled", since_s), since_s, now_s)
                self._recorder.add_gap(Gap(since_s, now_s, GapReason.PROGRAM_UNKNOWN))
            self._orders.poll()
            self._outages.note_stall(now_s, self._orders.paused_spans_s())
            self._mark_off_hours(since_s, now_s)

    def note_first_connection(self) -> None:
        """Mark the wait for it, if there was one."""
        if self._device.link_problem or self._clock() - self._started_s > STALL_S:
            self._recorder.add_gap(Gap(self._started_s, self._clock(), GapReason.LINK_LOST))

    def note_devices_gap(self, gap: events.Gap) -> None:
        self._outages.add_reported(gap)

    def end_outage(self) -> None:
        """The recording is about to be closed."""
        self._outages.update(None, self._clock())

    def _mark_off_hours(self, start_s: float, end_s: float) -> None:
        """The study's hours went on during a stall. They change on the minute, and a day's file starts on one."""
        first_s, last_s = self._recorder.span_s
        if math.isinf(last_s):  # there is no study
            return

        def why(part: tuple[float, float]) -> GapReason | None:
            return None if self._hours(sum(part) / 2) else GapReason.OFF_HOURS

        minutes_s = (first_s + offset_s for offset_s in range(0, math.ceil(last_s - first_s), 60))
        for gap in gaps_by_reason(max(start_s, first_s), min(end_s, last_s), minutes_s, why):
            self._recorder.add_gap(gap)
