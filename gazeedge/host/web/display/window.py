"""Whether a browser's window covers the tracked screen exactly. Only then is a fraction of one that of the other."""

from typing import Annotated

from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.desktop.monitors import same_shape
from gazeedge.rig import Screen

MAX_UNCOVERED = 0.005  # browsers round sizes to whole CSS pixels

Positive = Annotated[float, Meta(ge=0.01, le=1e6)]


class BrowserWindow(Struct, frozen=True, forbid_unknown_fields=True):
    """As the browser tells it. Zoom changes `page` and `pixel_ratio`, and in some browsers `monitor` too."""

    full_screen: bool
    page: tuple[Positive, Positive]
    monitor: tuple[Positive, Positive]
    pixel_ratio: Positive


def tracked_screen(companion: Companion, window: BrowserWindow, any_screen: bool = False) -> Screen:
    """The rig's screen, or a `UserError` that says how to mend the window."""
    hello = companion.hello
    if not (hello and hello.rig):
        raise UserError("The device is not connected, or has no rig yet.")
    if hello.source == "camera":
        check_window(window, hello.rig.screen, companion.teaching.state.own_page, any_screen)
    else:  # a simulator's or a capture's gaze is on no real monitor, so any will show it
        check_window(window, hello.rig.screen, None, any_screen=True)
    return hello.rig.screen


def check_window(window: BrowserWindow, screen: Screen, seen_there: bool | None, any_screen: bool = False) -> None:
    """With `seen_there`, screenshots settle which monitor the page is on. Without, only its resolution can.

    With `any_screen`, the rig's screen was assumed and not measured, so its resolution says nothing.
    """
    if not (window.full_screen and same_shape(window.page, window.monitor, MAX_UNCOVERED)):
        raise UserError("The page does not fill the monitor. Make it full screen, and close any toolbar or side panel.")
    if seen_there is False:
        raise UserError("This is not the tracked monitor. Press Esc, move the window there, and try again.")
    size_px = [side * window.pixel_ratio for side in window.page]
    same_size = all(abs(ours / rigs - 1) <= MAX_UNCOVERED for ours, rigs in zip(size_px, screen.size_px, strict=True))
    if same_size or any_screen or (seen_there and same_shape(window.page, screen.size_px)):
        return
    raise UserError(
        f"This monitor has {size_px[0]:.0f}×{size_px[1]:.0f} pixels, but the tracked screen has "
        f"{screen.size_px[0]}×{screen.size_px[1]}. Move the window there, or restore the resolution."
    )
