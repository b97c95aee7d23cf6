"""The pointer's place on X11, asked for at intervals.

Hearing each move costs 0.3 ms in python-xlib: 4% of a core for an ordinary mouse, and 30% for a gaming one.
"""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from Xlib import error
from Xlib.display import Display

from gazeedge.host.desktop.mouse_log import MOVE_INTERVAL_S


def poll_pointer(on_move: Callable[[float, float], object], stop: threading.Event) -> None:
    """Report each new place, until `stop` is set or the display goes."""
    with suppress(error.DisplayError, error.ConnectionClosedError, OSError), closing(Display()) as display:
        root, last = display.screen().root, None
        while not stop.is_set():
            answer = root.query_pointer()
            place = answer.root_x, answer.root_y
            if last not in (None, place):
                on_move(*place)
            last = place
            stop.wait(MOVE_INTERVAL_S)
