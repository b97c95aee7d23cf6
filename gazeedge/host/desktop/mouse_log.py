"""The mouse's events between two polls."""

import math
import threading
from collections import deque
from collections.abc import Callable

MAX_WAITING = 32  # of each kind; a poll normally finds a few
MOVE_INTERVAL_S = 0.05

MouseEvent = tuple[float, float, float]  # the host's time, and x and y on the desktop


class MouseLog:
    """Stamps events on the listener's thread, thins moves to about 20 a second, and drops injected events."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._presses: deque[MouseEvent] = deque(maxlen=MAX_WAITING)
        self._moves: deque[MouseEvent] = deque(maxlen=MAX_WAITING)
        self._skipped: MouseEvent | None = None  # kept only if the pointer comes to rest there
        self._place: tuple[float, float] | None = None
        self._kept_s = -math.inf

    def press(self, x: float, y: float, injected: bool) -> None:
        if not injected:
            with self._lock:
                self._presses.append((self._clock(), x, y))

    def move(self, x: float, y: float, injected: bool) -> None:
        if injected or (x, y) == self._place:
            return
        with self._lock:
            t_s, self._place = self._clock(), (x, y)
            self._keep_resting_place(t_s)
            if t_s - self._kept_s >= MOVE_INTERVAL_S:
                self._moves.append((t_s, x, y))
                self._kept_s, self._skipped = t_s, None
            else:
                self._skipped = t_s, x, y

    def take(self) -> tuple[list[MouseEvent], list[MouseEvent]]:
        """The presses and the moves since the last call."""
        with self._lock:
            self._keep_resting_place(self._clock())
            taken = list(self._presses), list(self._moves)
            self._presses.clear()
            self._moves.clear()
        return taken

    def _keep_resting_place(self, now_s: float) -> None:
        if self._skipped and now_s - self._skipped[0] >= MOVE_INTERVAL_S:
            self._moves.append(self._skipped)
            self._skipped = None
