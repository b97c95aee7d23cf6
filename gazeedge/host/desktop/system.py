"""The operating system's screen and mouse, through mss and pynput. Both are imported only when they are used."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any

import numpy as np
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.desktop.monitors import Monitor

OnPress = Callable[[float, float, bool], None]  # desktop x, y, and whether a program injected the click
OnMove = OnPress

MISSING_EXTRA = "gazeedge cannot {} without {}. In gazeedge's folder, run: pip install '.[host]'"
NO_DISPLAY = "gazeedge cannot {}, as it cannot reach the desktop. Start it from the participant's desktop session."
_ANYTHING = "see the screen or place clicks"
_DEAF = (
    "The system would not let gazeedge listen for clicks. X11 needs its RECORD extension, and macOS Input Monitoring."
)
_UNREADABLE = "The screen cannot be read; it may be locked. Sampling resumes when it can."
_X11_BUTTON_PRESS = 4


class MacPermission(Struct, frozen=True):
    """Without it macOS fails silently: a screenshot shows only the wallpaper, and no click is heard."""

    action: str
    access: str  # as in the names of Core Graphics' functions
    pane: str

    def require(self) -> None:
        """Never asks. It does nothing on other systems."""
        if sys.platform == "darwin" and not self._call("CGPreflight"):
            raise UserError(self.remedy())

    def request(self) -> bool:
        """Whether it is granted. If not, macOS asks the user, but only the first time, and does not wait."""
        return self._call("CGRequest")

    def remedy(self) -> str:
        return (
            f"macOS does not let gazeedge {self.action}. In System Settings > Privacy & Security > {self.pane}, allow "
            "gazeedge, or the terminal that runs it; `gazeedge permit` puts that on the list. Then start it again."
        )

    def _call(self, verb: str) -> bool:
        graphics = ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
        function = getattr(graphics, verb + self.access)
        function.restype = ctypes.c_bool
        return function()


MACOS_SCREEN = MacPermission("see the screen", "ScreenCaptureAccess", "Screen Recording")
MACOS_CLICKS = MacPermission("hear clicks", "ListenEventAccess", "Input Monitoring")


def is_wayland() -> bool:
    """If so, mss and pynput would see only the X11 programs, and would not say so."""
    return os.environ.get("XDG_SESSION_TYPE") == "wayland" or bool(os.environ.get("WAYLAND_DISPLAY"))


class SystemScreen:
    """Use it from one thread. On Windows, mss makes the process aware of each monitor's scaling when first opened."""

    def __init__(self) -> None:
        self._grabber: Any = None
        self._grabbed: Monitor | None = None

    def monitors(self) -> list[Monitor]:
        with _using_mss(NO_DISPLAY.format(_ANYTHING)) as mss, mss.MSS() as fresh:  # each keeps its first list
            return [_monitor(described) for described in fresh.monitors[1:]]

    def grab(self, monitor: Monitor) -> np.ndarray:
        """Blue, green, red and a fourth, unused channel."""
        MACOS_SCREEN.require()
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
        raise UserError(MISSING_EXTRA.format(_ANYTHING, "mss")) from error
    if sys.platform == "win32":
        from mss.windows import gdi

        gdi.CAPTUREBLT = 0  # with it, the participant's pointer blinks at every screenshot
    try:
        yield mss
    except (mss.ScreenShotError, AssertionError) as error:  # mss asserts if the X server goes in mid-request
        raise UserError(failure) from error


class SystemMouse:
    """Hears presses of the left and right buttons and the pointer's moves, and nothing of the keyboard.

    On X11 the listener hears only presses, and the pointer is polled. A pynput listener there cannot end until its next
    event. So ours ends itself then, or is used again if there has been none; stopping one at every pause or lost link
    would use up the X server's connections overnight.
    """

    def __init__(self) -> None:
        self._listener: Any = None
        self._on_press: OnPress | None = None
        self._on_move: OnMove | None = None
        self._dismissed = False  # whether a listener that has ended was meant to
        self._stop_polling: threading.Event | None = None

    def listen(self, on_press: OnPress, on_move: OnMove | None = None) -> None:
        """Start listening, unless already doing so. Both must return at once: on Windows the pointer waits."""
        self._on_press, self._on_move = on_press, on_move
        if not (self._listener and self._listener.is_alive()):
            self._start_listener()
        self._poll_pointer(sys.platform == "linux" and on_move is not None)

    def close(self) -> None:
        """A listener that failed is tried again after this."""
        self._on_press, self._on_move, self._dismissed = None, None, True
        self._poll_pointer(False)

    def _start_listener(self) -> None:
        if self._listener and not self._dismissed:
            raise UserError(_DEAF)
        MACOS_CLICKS.require()
        try:
            from pynput import mouse
        except ModuleNotFoundError as error:
            raise UserError(MISSING_EXTRA.format("hear clicks", "pynput")) from error
        except ImportError as error:
            raise UserError(NO_DISPLAY.format("hear clicks")) from error
        self._listener = mouse.Listener(on_move=self._on_motion, on_click=self._on_click)
        if sys.platform == "linux":
            self._listener._EVENTS = (_X11_BUTTON_PRESS, _X11_BUTTON_PRESS)  # the first and last kind to record
        self._dismissed = False
        self._listener.start()

    def _poll_pointer(self, wanted: bool) -> None:
        if wanted and not self._stop_polling:
            from gazeedge.host.desktop.x11_pointer import poll_pointer

            self._stop_polling = stop = threading.Event()
            threading.Thread(target=poll_pointer, args=(self._on_motion, stop), name="pointer", daemon=True).start()
        elif self._stop_polling and not wanted:
            self._stop_polling.set()
            self._stop_polling = None

    def _on_motion(self, x: float, y: float, injected: bool = False) -> bool:
        """Returning False ends the listener."""
        if on_move := self._on_move:
            on_move(x, y, bool(injected))
        return self._on_press is not None

    def _on_click(self, x: float, y: float, button: Enum, pressed: bool, injected: bool) -> bool:
        if (on_press := self._on_press) and pressed and button.name in ("left", "right"):
            on_press(x, y, bool(injected))
        return self._on_press is not None
