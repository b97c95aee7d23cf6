"""The operating system's screen and mouse, through mss and pynput. Both are imported only when they are used."""

import ctypes
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from gazeedge.errors import UserError
from gazeedge.host.desktop.monitors import Monitor

OnPress = Callable[[float, float, bool], None]  # desktop x, y, and whether a program injected the click

_ANYTHING = "see the screen or place clicks"
_WAYLAND = "Wayland lets no program {}. Choose an X11 (Xorg) session at the login screen."
_MACOS = "macOS does not let gazeedge {}. Allow it in System Settings > Privacy & Security > {}, then start it again."
_EXTRA = "gazeedge cannot {} without {}. Install it with: pip install 'gazeedge[host]'"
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
        with _open_mss() as fresh:  # an instance never refreshes its list
            return [
                Monitor(
                    each["left"],
                    each["top"],
                    each["width"],
                    each["height"],
                    name=each.get("output") or each.get("unique_id", ""),
                    primary=each.get("is_primary", False),
                )
                for each in fresh.monitors[1:]
            ]

    def grab(self, monitor: Monitor) -> np.ndarray:
        """Blue, green, red and a fourth, unused channel."""
        _require_permission("see the screen", "CGPreflightScreenCaptureAccess", "Screen Recording")
        from mss import ScreenShotError

        if monitor != self._grabbed:
            self.close()
            self._grabber, self._grabbed = _open_mss(), monitor
        box = (monitor.left, monitor.top, monitor.left + monitor.width, monitor.top + monitor.height)
        try:
            return np.asarray(self._grabber.grab(box))
        except ScreenShotError as error:
            self.close()
            raise UserError("The screen cannot be read; it may be locked. Sampling resumes when it can.") from error

    def close(self) -> None:
        grabber, self._grabber, self._grabbed = self._grabber, None, None
        if grabber:
            grabber.close()


def _open_mss() -> Any:
    try:
        import mss
    except ImportError as error:
        raise UserError(_EXTRA.format(_ANYTHING, "mss")) from error
    try:
        return mss.MSS()
    except mss.ScreenShotError as error:
        raise UserError(_NO_DISPLAY.format(_ANYTHING)) from error


class SystemMouse:
    """Hears presses of the left and right buttons, and nothing of the keyboard."""

    def __init__(self) -> None:
        self._listener: Any = None

    def listen(self, on_press: OnPress) -> None:
        """Start listening, unless already doing so. `on_press` must return at once: on Windows the pointer waits."""
        if self._listener and self._listener.is_alive():
            return
        _require_permission("hear clicks", "CGPreflightListenEventAccess", "Input Monitoring")
        try:
            from pynput import mouse
        except ModuleNotFoundError as error:
            raise UserError(_EXTRA.format("hear clicks", "pynput")) from error
        except ImportError as error:
            raise UserError(_NO_DISPLAY.format("hear clicks")) from error

        def on_click(x: float, y: float, button: mouse.Button, pressed: bool, injected: bool) -> None:
            if pressed and button in (mouse.Button.left, mouse.Button.right):
                on_press(x, y, bool(injected))

        self._listener = mouse.Listener(on_click=on_click)
        self._listener.start()

    def close(self) -> None:
        listener, self._listener = self._listener, None
        if listener and listener.is_alive():
            listener.stop()
