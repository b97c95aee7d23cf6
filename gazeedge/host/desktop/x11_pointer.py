"""The pointer's place on X11, asked for at intervals.

Hearing each move costs 0.3 ms in python-xlib: 4% of a core for an ordinary mouse, and 30% for a gaming one. Asking
through it costs as much, so the asking goes through libxcb, which mss needs too, for a third of that.
"""

import ctypes
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from Xlib import error
from Xlib.display import Display

from gazeedge.host.desktop.mouse_log import MOVE_INTERVAL_S

_ROOT_XY = struct.Struct("16xhh")  # in the reply to QueryPointer


def poll_pointer(on_move: Callable[[float, float], object], stop: threading.Event) -> None:
    """Report each new place, until `stop` is set or the display goes."""
    with suppress(error.DisplayError, error.ConnectionClosedError, OSError):
        with closing(Display()) as display:
            root = display.screen().root.id
        last = None
        for place in _places(root, stop):
            if last not in (None, place):
                on_move(*place)
            last = place


def _places(root: int, stop: threading.Event) -> Iterator[tuple[int, int]]:
    xcb, free = ctypes.CDLL("libxcb.so.1"), ctypes.CDLL(None).free
    xcb.xcb_connect.restype = xcb.xcb_query_pointer_reply.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))  # one that has failed gives no replies
    try:
        while not stop.is_set():
            reply = xcb.xcb_query_pointer_reply(connection, xcb.xcb_query_pointer(connection, root), None)
            if not reply:
                return
            x, y = _ROOT_XY.unpack(ctypes.string_at(reply, _ROOT_XY.size))
            free(ctypes.c_void_p(reply))
            yield x, y
            stop.wait(MOVE_INTERVAL_S)
    finally:
        xcb.xcb_disconnect(connection)
