"""From a recording's steady time to the date and the time of day."""

import time
from datetime import UTC, datetime, timedelta, timezone

import numpy as np

from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording

HOUR_S, DAY_S = 3600, 86_400


class Clock:
    """Local time is the recording computer's. A recording that does not say, as in format 1, takes this computer's."""

    def __init__(self, recording: Recording) -> None:
        self.zone_known = bool(recording.time_zones)
        self._anchors = np.array([(anchor.t_s, anchor.utc_s) for anchor in recording.events(schema.ANCHORS)]).T
        self._zones = np.array([(zone.t_s, zone.utc_offset_s) for zone in recording.time_zones]).T

    def utc_s(self, t_s: np.ndarray) -> np.ndarray:
        anchor_s, utc_s = _in_force(self._anchors, t_s)
        return utc_s + t_s - anchor_s

    def local_s(self, t_s: np.ndarray) -> np.ndarray:
        """Seconds since 1970 began on the local clock."""
        utc_s = self.utc_s(t_s)
        if self.zone_known:
            return utc_s + _in_force(self._zones, t_s)[1]
        quarters, which = np.unique(utc_s // 900, return_inverse=True)  # clocks change only on a quarter hour
        return utc_s + np.array([time.localtime(max(0, quarter * 900)).tm_gmtoff for quarter in quarters])[which]

    def local_time(self, t_s: float) -> datetime:
        utc_s, local_s = self.utc_s(np.array([t_s]))[0], self.local_s(np.array([t_s]))[0]
        return datetime.fromtimestamp(utc_s, UTC).astimezone(timezone(timedelta(seconds=round(local_s - utc_s))))


def _in_force(changes: np.ndarray, t_s: np.ndarray) -> np.ndarray:
    """The last change at or before each time, or else the first. Its times are the first row."""
    return changes[:, np.maximum(np.searchsorted(changes[0], t_s, "right") - 1, 0)]
