"""Which programs have windows on the desktop, and which is in front.

Each system has a reader that returns `DesktopWindow`s, frontmost first. A reader asks for the program's name and the
window's rectangle. It never asks for a title, which may hold an address or a document's name.
"""

import sys
from typing import Protocol

from gazeedge.errors import UserError
from gazeedge.host.desktop.programs.layout import DesktopWindow
from gazeedge.host.desktop.system import MISSING_EXTRA, is_wayland

WAYLAND = "Wayland does not say which programs are on the screen. Choose an X11 (Xorg) session at the login screen."


class _Reader(Protocol):
    def read(self) -> list[DesktopWindow]: ...

    def close(self) -> None: ...


class SystemWindows:
    """The desktop's visible windows. Use it from one thread. After a failure, the next call starts afresh."""

    def __init__(self) -> None:
        self._reader: _Reader | None = None

    def windows(self) -> list[DesktopWindow]:
        """Frontmost first. Raises `UserError`, with the reason, if they cannot be known."""
        try:
            self._reader = self._reader or _open_reader()
            return self._reader.read()
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.close()


def _open_reader() -> _Reader:
    if is_wayland():  # its X11 server would show only the X11 programs
        raise UserError(WAYLAND)
    try:
        if sys.platform == "win32":
            from gazeedge.host.desktop.programs.win32 import Reader
        elif sys.platform == "darwin":
            from gazeedge.host.desktop.programs.macos import Reader
        else:
            from gazeedge.host.desktop.programs.x11 import Reader
    except ImportError as error:
        raise UserError(MISSING_EXTRA.format("tell which programs are on the screen", error.name)) from error
    return Reader()
