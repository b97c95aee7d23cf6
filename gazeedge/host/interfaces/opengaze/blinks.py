"""Open Gaze's blink fields, from the live samples."""

from collections import deque

from gazeedge.host.interfaces.opengaze.wire import Fields
from gazeedge.records import MAX_BLINK_S, MIN_BLINK_S, Sample, Status


class Blinks:
    def __init__(self) -> None:
        self._count, self._duration_s = 0, 0.0
        self._closed_s: float | None = None
        self._was_open = False
        self._ends_s: deque[float] = deque()

    def fields(self, host_s: float, sample: Sample) -> Fields:
        """`BKID` is given while the eyes are shut, before it is known whether they will open in time."""
        shut = sample.status == Status.NO_PUPIL
        is_open = not shut and sample.status != Status.NO_FACE
        if shut and self._was_open:
            self._closed_s = host_s
        blinking = self._closed_s is not None and MIN_BLINK_S <= host_s - self._closed_s <= MAX_BLINK_S
        if self._closed_s is not None and not shut:
            if blinking and is_open:
                self._count, self._duration_s = self._count + 1, host_s - self._closed_s
                self._ends_s.append(host_s)
            self._closed_s = None
        self._was_open = is_open
        while self._ends_s and host_s - self._ends_s[0] > 60:
            self._ends_s.popleft()
        number = self._count + 1 if shut and blinking else 0
        return {"BKID": number, "BKDUR": self._duration_s, "BKPMIN": len(self._ends_s)}
