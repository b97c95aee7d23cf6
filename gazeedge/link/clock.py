"""Host time, and its relation to the device's clock."""

import sys
import time
from collections import deque
from collections.abc import Callable

import numpy as np

PROBE_CAPACITY = 256
QUICK_ROUND_TRIP_S = 0.004
QUICK_PROBES = 4  # enough if one of them was quick
SLOW_PROBES = 48  # enough on any link
DRIFT_PENALTY_S = 5.0  # probes closer together than this say more about jitter than about drift
CONTRADICTION_S = 0.001
_DRIFTS = np.linspace(-200e-6, 200e-6, 41)


class HostClock:
    """Unix seconds when it is made, and steady from then on: it counts sleep and ignores steps of the wall clock."""

    def __init__(self, not_before_s: float = 0.0, utc: Callable[[], float] = time.time) -> None:
        self._origin_s = max(utc(), not_before_s) - steady_s()

    def __call__(self) -> float:
        return self._origin_s + steady_s()


def steady_s() -> float:
    """Each system's clock that runs on through sleep."""
    if sys.platform == "win32":
        return time.perf_counter()
    return time.clock_gettime(time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC)


class ClockMap:
    """The offset and drift of one boot's device clock, from probes.

    The device stamped each probe after it was sent and before it came back, which bounds the offset on both sides.
    The estimate is the line that passes between all recent bounds with the most room, so it rests on the quickest
    trip in each direction and slow ones cost nothing. If no line fits, a clock has jumped, and old probes are dropped.
    """

    def __init__(self) -> None:
        self._probes: deque[tuple[float, float, float]] = deque(maxlen=PROBE_CAPACITY)  # host time, low, high
        self._fresh = 0
        self._quick = False
        self._at_host_s = self._offset_s = self._drift = 0.0
        self.error_s = float("inf")

    @property
    def ready(self) -> bool:
        return self._fresh >= (QUICK_PROBES if self._quick else SLOW_PROBES)

    @property
    def settled(self) -> bool:
        """Whether probes may slow down."""
        return self._fresh >= SLOW_PROBES

    def distrust(self) -> None:
        """Wait for fresh probes: anything may have happened while the link was down."""
        self._fresh, self._quick = 0, False

    def add(self, sent_host_s: float, device_s: float, received_host_s: float) -> None:
        if received_host_s < sent_host_s:
            return
        self._probes.append((received_host_s, device_s - received_host_s, device_s - sent_host_s))
        while not self._fit():
            for _ in range(len(self._probes) // 2):
                self._probes.popleft()
            if len(self._probes) < SLOW_PROBES:
                self.distrust()
        self._fresh += 1
        self._quick |= received_host_s - sent_host_s <= QUICK_ROUND_TRIP_S

    def to_device_s(self, host_s: float) -> float:
        return host_s + self._offset_s + self._drift * (host_s - self._at_host_s)

    def to_host_s(self, device_s: float) -> float:
        return self._at_host_s + (device_s - self._offset_s - self._at_host_s) / (1 + self._drift)

    def _fit(self) -> bool:
        host_s, low_s, high_s = np.array(self._probes).T
        tilt_s = np.outer(_DRIFTS, host_s - host_s[-1])
        floor_s, ceiling_s = (low_s - tilt_s).max(axis=1), (high_s - tilt_s).min(axis=1)
        best = np.argmax(ceiling_s - floor_s - DRIFT_PENALTY_S * np.abs(_DRIFTS))
        room_s = float(ceiling_s[best] - floor_s[best])
        self._at_host_s, self._drift = float(host_s[-1]), float(_DRIFTS[best])
        self._offset_s, self.error_s = float(floor_s[best]) + room_s / 2, abs(room_s) / 2
        return room_s >= -CONTRADICTION_S
