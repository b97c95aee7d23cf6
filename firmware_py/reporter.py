"""The status that the host receives twice a second, and at once after a change."""

import math
from collections.abc import Iterable

from firmware_py.hardware.health import HealthMonitor
from firmware_py.notices import Notices
from firmware_py.session import TrackerSession
from gazeedge.link.messages import DeviceStatus, Picture

REPORT_EVERY_S = 0.5
_RATE_OVER_S = 1.0
PAUSED_BY_HOST, PAUSED_BY_BUTTON = "paused from a host", "paused by the button on the device"
PAUSED_EARLIER = "paused before the device last started"


class Reporter:
    """Counts frames, says when a report is `due`, and returns it as a `DeviceStatus`."""

    def __init__(self, learner: TrackerSession, notices: Notices, health: HealthMonitor) -> None:
        self._session, self._notices, self._health = learner, notices, health
        self.picture: Picture = "unknown"
        self._due_s = -math.inf
        self._frames, self._counted_from_s, self._frame_rate_hz = 0, -math.inf, 0.0

    def count_frame(self) -> None:
        self._frames += 1

    def hurry(self) -> None:
        """Something has changed that the host should hear of at once."""
        self._due_s = -math.inf

    @property
    def hurried(self) -> bool:
        return self._due_s == -math.inf

    def due(self, now_s: float) -> bool:
        return now_s >= self._due_s

    def status(self, now_s: float, dropped_frames: int, paused: str | None, warnings: Iterable[str]) -> DeviceStatus:
        self._due_s = now_s + REPORT_EVERY_S
        if (counted_s := now_s - self._counted_from_s) >= _RATE_OVER_S:
            self._frames, self._counted_from_s, self._frame_rate_hz = 0, now_s, self._frames / counted_s
        health = self._health.latest
        return DeviceStatus(
            diagnostics=self._session.diagnostics(),
            frame_rate_hz=0.0 if paused else self._frame_rate_hz,
            dropped_frames=dropped_frames,
            temperature_c=health.temperature_c,
            throttling=health.throttling or (),
            paused=paused,
            participant=self._session.participant,
            notices=(*self._notices.current(), *warnings, *([] if self._session.rig else [self._session.why_no_rig])),
            picture="unknown" if paused else self.picture,
            freeze_standing=self._session.freeze_standing,
            freeze_leased=self._session.freeze_leased,
        )
