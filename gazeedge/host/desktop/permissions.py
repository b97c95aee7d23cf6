"""Having the desktop ask for what it guards: on macOS the screen and the mouse, and under Wayland the screen.

It is done at set-up, with the researcher there. A running companion only checks, so the participant is never asked.
"""

import sys
from collections.abc import Callable

from gazeedge.errors import UserError
from gazeedge.host.desktop.system import MACOS_CLICKS, MACOS_SCREEN, is_wayland
from gazeedge.host.desktop.wayland.screen import ask_permission

ASKING = "If the desktop asks, allow it. Choose the tracked monitor, and let it remember that."
NOT_REMEMBERED = (
    "The screen may be shared, but this desktop will not remember that. Unless it is set to share without asking, "
    "it asks once more when the companion starts. Tick its box to remember the choice, if it has one."
)


def desktop_asks() -> bool:
    return sys.platform == "darwin" or is_wayland()


def offer_permissions(say: Callable[[str], None]) -> None:
    """For a command that goes on whatever the answer. It says nothing where no permission is needed."""
    if desktop_asks():
        say(ASKING)
        try:
            say(request_permissions())
        except UserError as error:
            say(str(error))


def request_permissions() -> str:
    """Returns what holds now. Raises `UserError`, with the remedy, for whatever is still not allowed."""
    if sys.platform == "darwin":
        if missing := [each.remedy() for each in (MACOS_SCREEN, MACOS_CLICKS) if not each.request()]:
            raise UserError("\n".join(missing))
        return "macOS lets gazeedge see the screen and hear clicks."
    if is_wayland():
        return "The desktop will share the screen with gazeedge." if ask_permission() else NOT_REMEMBERED
    return "This desktop needs no permission."
