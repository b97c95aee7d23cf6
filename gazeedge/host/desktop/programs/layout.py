"""Windows on the desktop: which are excluded, and what of them shows on the tracked monitor."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.desktop.monitors import Monitor
from gazeedge.host.recording.entries import Window
from gazeedge.rig import Screen

MAX_WINDOWS = 32
MAX_NAME_LENGTH = 64
MIN_PREFIX_LENGTH = 4  # so that "keepass" excludes KeePassXC, but "R" excludes only R
MASK_GREY = 128

NAMELESS = "The window in front does not say which program it belongs to."


class DesktopWindow(Struct, frozen=True):
    """A visible window, in the same units as `Monitor`."""

    program: str  # empty if unknown
    left: int
    top: int
    width: int
    height: int
    focused: bool = False
    floating: bool = False  # a panel, dock or overlay, which is above every program without being in use
    aliases: tuple[str, ...] = ()  # other names by which it can be excluded; never stored

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x < self.left + self.width and self.top <= y < self.top + self.height

    def is_among(self, programs: Sequence[str]) -> bool:
        return any(_matches(wanted, name) for wanted in programs for name in (self.program, *self.aliases))


def excluded_in_front(windows: Sequence[DesktopWindow], excluded: Sequence[str]) -> bool:
    """In front means having the keyboard's focus, or being the topmost window. Raises `UserError` if it has no name."""
    topmost = next((each for each in windows if not each.floating), None)
    in_front = [each for each in windows if each.focused or each is topmost]
    if any(each.is_among(excluded) for each in in_front):
        return True
    if not all(each.program for each in in_front):
        raise UserError(NAMELESS)
    return False


def on_excluded(windows: Sequence[DesktopWindow], excluded: Sequence[str], x: float, y: float) -> bool:
    """Whether that point of the desktop shows an excluded program."""
    for window in windows:
        if window.contains(x, y) and (window.is_among(excluded) or not window.floating):
            return window.is_among(excluded)
    return False


def masked(
    image: np.ndarray, monitor: Monitor, windows: Sequence[DesktopWindow], excluded: Sequence[str]
) -> np.ndarray:
    """The monitor's screenshot, with flat grey wherever an excluded program shows."""
    hidden = [each.is_among(excluded) for each in windows]
    if not any(hidden):
        return image
    result = image.copy()
    for window, hide in reversed(list(zip(windows, hidden, strict=True))):
        left, top, right, bottom = map(round, _cut(window, monitor, (image.shape[1], image.shape[0])))
        if hide or not window.floating:  # an overlay may be transparent
            result[top:bottom, left:right] = MASK_GREY if hide else image[top:bottom, left:right]
    return result


def on_screen(
    windows: Sequence[DesktopWindow], excluded: Sequence[str], monitor: Monitor, screen: Screen
) -> tuple[Window, ...]:
    """What is stored of the windows. An excluded one has no name, and one wholly behind another is left out."""
    shown: list[Window] = []
    fronts: list[tuple[float, float, float, float]] = []
    for window in windows:
        left, top, right, bottom = box = _cut(window, monitor, screen.size_px)
        covered = any(x0 <= left and y0 <= top and right <= x1 and bottom <= y1 for x0, y0, x1, y1 in fronts)
        if left < right and top < bottom and not covered and len(shown) < MAX_WINDOWS:
            name = "" if window.is_among(excluded) else window.program[:MAX_NAME_LENGTH]
            shown.append(Window(name, left, top, right - left, bottom - top))
            fronts.append(box)
    return tuple(shown)


def _cut(window: DesktopWindow, monitor: Monitor, size_px: tuple[int, int]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of its part on the monitor, if the monitor measured `size_px`."""

    def scaled(offset: int, axis: int) -> float:
        return min(max(offset, 0), monitor.size[axis]) * size_px[axis] / monitor.size[axis]

    x, y = window.left - monitor.left, window.top - monitor.top
    return scaled(x, 0), scaled(y, 1), scaled(x + window.width, 0), scaled(y + window.height, 1)


@lru_cache(4096)
def _matches(wanted: str, name: str) -> bool:
    """Case, punctuation and `.exe` do not count. "chrome" and "Google Chrome" both match "Google-chrome"."""
    letters, words = "".join(_words(wanted)), _words(name)
    tails = ["".join(words[start:]) for start in range(len(words))]
    is_prefix = len(letters) >= MIN_PREFIX_LENGTH and any(tail.startswith(letters) for tail in tails)
    return is_prefix or letters in (*words, *tails)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\.(exe|app)$", "", name.strip().casefold()))
