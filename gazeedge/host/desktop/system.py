"""The operating system's screen and mouse, through mss and pynput. Both are imported only when they are used."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any

import numpy as np

from gazeedge.errors import UserError
from gazeedge.host.desktop.monitors import Monitor

OnPress = Callable[[float, float, bool], None]  # desktop x, y, and whether a program injected the click

_ANYTHING = "see the screen or place clicks"
_WAYLAND = "Wayland lets no program {}. Choose an X11 (Xorg) session at the login screen."
_MACOS = (
    "macOS does not let gazeedge {}. In System Settings > Privacy & Security > {}, add the terminal or the Python that "
    "runs it. Then start it again."
)
_DEAF = (
    "The system would not let gazeedge listen for clicks. X11 needs its RECORD extension, and macOS Input Monitoring."
)
_EXTRA = "gazeedge cannot {} without {}. In gazeedge's folder, run: pip install '.[host]'"
_UNREADABLE = "The screen cannot be read; it may be locked. Sampling resumes when it can."
_NO_DISPLAY = "gazeedge cannot {}, as it cannot reach the desktop. Start it from the participant's desktop session."


def _require_permission(action: str, macos_check: str, macos_pane: str) -> None:
    """Both systems fail silently: Wayland shows only X11 programs, and macOS only the wallpaper."""
    if sys.platform == "darwin":
        graphics = ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
        allowed = getattr(graphics, macos_check)
        allowed.restype = ctypes.c_bool
        if not allowed():
            raise UserError(_MACOS.format(action, macos_pane))
    _refuse_wayland(action)


def _refuse_wayland(action: str) -> None:
    if os.environ.get("XDG_SESSION_TYPE") == "wayland" or os.environ.get("WAYLAND_DISPLAY"):
        raise UserError(_WAYLAND.format(action))


class SystemScreen:
    """Use it from one thread. On Windows, mss makes the process aware of each monitor's scaling when first opened."""

    def __init__(self) -> None:
        self._grabber: Any = None
        self._grabbed: Monitor | None = None

    def monitors(self) -> list[Monitor]:
        _refuse_wayland(_ANYTHING)
        with _using_mss(_NO_DISPLAY.format(_ANYTHING)) as mss, mss.MSS() as fresh:  # each keeps its first list
            return [_monitor(described) for described in fresh.monitors[1:]]

    def grab(self, monitor: Monitor) -> np.ndarray:
        """Blue, green, red and a fourth, unused channel."""
        _require_permission("see the screen", "CGPreflightScreenCaptureAccess", "Screen Recording")
        box = (monitor.left, monitor.top, monitor.left + monitor.width, monitor.top + monitor.height)
        with _using_mss(_UNREADABLE) as mss:
            if monitor != self._grabbed:
                self.close()
                self._grabber = mss.MSS()
            self._grabbed = None  # so that a failure opens a new one
            image = np.asarray(self._grabber.grab(box))
        self._grabbed = monitor
        return image

    def close(self) -> None:
        grabber, self._grabber, self._grabbed = self._grabber, None, None
        if grabber:
            with suppress(UserError), _using_mss(_UNREADABLE):  # the display may be gone already
                grabber.close()


def _monitor(described: dict[str, Any]) -> Monitor:
    name = described.get("output") or described.get("unique_id") or described.get("name", "")
    left, top, width, height = (described[key] for key in ("left", "top", "width", "height"))
    return Monitor(left, top, width, height, name)


@contextmanager
def _using_mss(failure: str) -> Iterator[Any]:
    try:
        import mss
    except ImportError as error:
        raise UserError(_EXTRA.format(_ANYTHING, "mss")) from error
    if sys.platform == "win32":
        from mss.windows import gdi

        gdi.CAPTUREBLT = 0  # with it, the participant's pointer blinks at every screenshot
    try:
        yield mss
    except (mss.ScreenShotError, AssertionError) as error:  # mss asserts if the X server goes in mid-request
        raise UserError(failure) from error


class SystemMouse:
    """Hears presses of the left and right buttons, and nothing of the keyboard.

    On X11 a pynput listener cannot end until its next event. So ours ends itself then, or is used again if there has
    been none; stopping one at every pause or lost link would use up the X server's connections overnight.
    """

    def __init__(self) -> None:
        self._listener: Any = None
        self._on_press: OnPress | None = None
        self._dismissed = False  # whether a listener that has ended was meant to

    def listen(self, on_press: OnPress) -> None:
        """Start listening, unless already doing so. `on_press` must return at once: on Windows the pointer waits."""
        self._on_press = on_press
        if self._listener and self._listener.is_alive():
            return
        if self._listener and not self._dismissed:
            raise UserError(_DEAF)
        _require_permission("hear clicks", "CGPreflightListenEventAccess", "Input Monitoring")
        try:
            from pynput import mouse
        except ModuleNotFoundError as error:
            raise UserError(_EXTRA.format("hear clicks", "pynput")) from error
        except ImportError as error:
            raise UserError(_NO_DISPLAY.format("hear clicks")) from error
        self._listener = mouse.Listener(on_move=self._goes_on, on_click=self._on_click)
        self._dismissed = False
        self._listener.start()

    def close(self) -> None:
        """A listener that failed is tried again after this."""
        self._on_press, self._dismissed = None, True

    def _goes_on(self, *_: object) -> bool:
        return self._on_press is not None

    def _on_click(self, x: float, y: float, button: Enum, pressed: bool, injected: bool) -> bool:
        if (on_press := self._on_press) and pressed and button.name in ("left", "right"):
            on_press(x, y, bool(injected))
        return self._goes_on()
