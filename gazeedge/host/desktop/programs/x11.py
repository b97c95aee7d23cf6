"""Windows on X11, from the window manager's hints (EWMH)."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from Xlib import X, error
from Xlib.display import Display

from gazeedge.errors import UserError
from gazeedge.host.desktop.programs.layout import DesktopWindow
from gazeedge.host.desktop.system import NO_DISPLAY

REREAD_S = 2.0  # a program may rename its class after its window has appeared, and the root hears nothing of that
NO_MANAGER = "This desktop's window manager does not say which programs are on the screen, or none is running."

_GONE = (error.DisplayError, error.ConnectionClosedError, OSError)


class Reader:
    """Asking about a window takes six round trips, so the answer is kept until the root window reports a change."""

    def __init__(self) -> None:
        try:
            self._display = Display()
        except _GONE as cause:
            raise UserError(NO_DISPLAY.format("tell which programs are on the screen")) from cause
        self._root = self._display.screen().root
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.PropertyChangeMask)
        self._windows: list[DesktopWindow] = []
        self._read_s = -math.inf

    def read(self) -> list[DesktopWindow]:
        try:
            changes = [self._display.next_event() for _ in range(self._display.pending_events())]
            if changes or time.monotonic() - self._read_s > REREAD_S:
                self._read_s, self._windows = time.monotonic(), self._ask()
        except _GONE as cause:
            raise UserError(NO_DISPLAY.format("tell which programs are on the screen")) from cause
        return self._windows

    def close(self) -> None:
        with suppress(*_GONE):
            self._display.close()

    def _ask(self) -> list[DesktopWindow]:
        stacking = self._numbers(self._root, "_NET_CLIENT_LIST_STACKING")
        if stacking is None or not self._manager_runs():
            raise UserError(NO_MANAGER)
        active, windows = self._numbers(self._root, "_NET_ACTIVE_WINDOW") or (), []
        for number in reversed(stacking):
            with suppress(error.BadWindow, error.BadDrawable):  # it has just closed
                window = self._display.create_resource_object("window", number)
                if window.get_attributes().map_state == X.IsViewable:  # not minimised, nor on another workspace
                    windows.append(self._describe(window, number in active))
        return windows

    def _manager_runs(self) -> bool:
        """One that crashed leaves its last list behind, but its own window is gone."""
        with suppress(error.BadWindow):
            for number in self._numbers(self._root, "_NET_SUPPORTING_WM_CHECK") or ():
                return bool(self._display.create_resource_object("window", number).get_attributes())
        return False

    def _describe(self, window: Any, focused: bool) -> DesktopWindow:
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        # The manager draws a frame outside the window, and GTK draws a shadow inside it.
        frame, shadow = (self._margins(window, name) for name in ("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS"))
        left, right, top, bottom = (outside - inside for outside, inside in zip(frame, shadow, strict=True))
        # Only the class is stored. A browser puts a web app's address in the instance name.
        instance, program = window.get_wm_class() or ("", "")
        process = self._process_name(window)
        kinds = self._numbers(window, "_NET_WM_WINDOW_TYPE") or ()
        return DesktopWindow(
            program or process,
            corner.x - left,
            corner.y - top,
            size.width + left + right,
            size.height + top + bottom,
            focused,
            floating=self._display.get_atom("_NET_WM_WINDOW_TYPE_DOCK") in kinds,
            aliases=(instance, process),
        )

    def _process_name(self, window: Any) -> str:
        with suppress(OSError):
            for pid in self._numbers(window, "_NET_WM_PID") or ():
                return Path(f"/proc/{pid}/exe").readlink().name
        return ""

    def _margins(self, window: Any, name: str) -> Sequence[int]:
        margins = self._numbers(window, name)
        return margins if margins and len(margins) == 4 else (0, 0, 0, 0)

    def _numbers(self, window: Any, name: str) -> Sequence[int] | None:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType, sizehint=256)
        return found.value if found else None
