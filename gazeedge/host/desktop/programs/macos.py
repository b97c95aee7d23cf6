"""Windows on macOS, from Quartz's window list. Owners' names and bounds need no permission."""

import objc
import Quartz

from gazeedge.errors import UserError
from gazeedge.host.desktop.programs.layout import DesktopWindow
from gazeedge.host.desktop.system import NO_DISPLAY

# Ordinary windows, floating ones and dialogs. The Dock, the menu bar and overlays are higher, and some are
# transparent windows as large as the screen.
_PROGRAM_LAYERS = range(20)  # below kCGDockWindowLevel


class Reader:
    def read(self) -> list[DesktopWindow]:
        """The focus is not asked for: it belongs to the topmost ordinary window, which already counts as in front."""
        with objc.autorelease_pool():  # a thread with no run loop would otherwise keep every list
            options = Quartz.kCGWindowListOptionOnScreenOnly | Quartz.kCGWindowListExcludeDesktopElements
            listed = Quartz.CGWindowListCopyWindowInfo(options, Quartz.kCGNullWindowID)
            if listed is None:
                raise UserError(NO_DISPLAY.format("tell which programs are on the screen"))
            windows = []
            for each in listed:
                if each["kCGWindowLayer"] in _PROGRAM_LAYERS and each["kCGWindowAlpha"] > 0:
                    left, top, width, height = (
                        round(each["kCGWindowBounds"][key]) for key in ("X", "Y", "Width", "Height")
                    )
                    program = str(each.get("kCGWindowOwnerName", ""))
                    windows.append(
                        DesktopWindow(program, left, top, width, height, floating=each["kCGWindowLayer"] > 0)
                    )
            return windows

    def close(self) -> None:
        """Nothing is held."""
