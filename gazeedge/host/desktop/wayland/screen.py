"""The shared monitor and its pointer, and the permission that is kept between runs."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml
from gazeedge.host.desktop.monitors import Monitor
from gazeedge.host.desktop.system import MISSING_EXTRA, OnMove, OnPress
from gazeedge.host.desktop.wayland.pipewire import VideoStream
from gazeedge.host.presence import state_file, state_folder

if TYPE_CHECKING:
    from gazeedge.host.desktop.wayland.portal import Grant, Portal

ASK_S = 120.0
RESTORE_S = 10.0  # a desktop that takes longer is asking the participant, and the question is withdrawn
RETRY_S = 3.0
FAILED_RETRY_S = 60.0
FIRST_FRAME_S = 2.0
# The compositor copies the screen for every frame. The pointer comes no more often than frames may.
FRAME_RATE_HZ, POINTER_RATE_HZ = 4, 10

_AGAIN = "Run `gazeedge permit` at this desktop, and choose the tracked monitor."
NOT_PERMITTED = f"Wayland shows the screen only with permission. {_AGAIN}"
STOPPED = f"Screen sharing was stopped at the desktop. It starts again after the next unlock or login. Or: {_AGAIN}"
LOCKED = "The screen is locked. Sampling resumes when it is unlocked."
NO_FRAME = "The desktop shares the screen, but has sent no picture of it yet."
NO_POINTER = "This Wayland desktop does not tell where the pointer is; GNOME and KDE do. The screen still teaches."


class _Permission(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    restore_token: str


def ask_permission() -> bool:
    """Have the desktop ask which monitor to share, unless it still allows one. Returns whether it will remember."""
    with closing(_open_portal()) as portal:
        return bool(_start(portal, False, ASK_S).restore_token)


def forget_permission() -> None:
    _permission_path().unlink(missing_ok=True)


class SharedScreen:
    """Does the jobs of `SystemScreen` and `SystemMouse` under Wayland, for the one monitor that the user chose.

    The screen is shared from the first call until `close`, and the desktop shows its sharing icon meanwhile.
    """

    def __init__(self, pointer_wanted: Callable[[], bool], clock: Callable[[], float] = time.monotonic) -> None:
        self._pointer_wanted, self._clock = pointer_wanted, clock
        self._open = ExitStack()
        self._sharing: tuple[Portal, VideoStream] | None = None
        self._frame: np.ndarray | None = None
        self._on_move: OnMove | None = None
        self._with_pointer = self._has_pointer = False
        self._problem, self._retry_s = "", -math.inf
        self._stopped_permission: int | None = None  # `_permission_stamp` when the desktop last ended the sharing

    def monitors(self) -> list[Monitor]:
        """Its size is the frame's, as is the unit of the pointer's place."""
        self._frame = self._newest_frame()
        return [Monitor(0, 0, self._frame.shape[1], self._frame.shape[0], "shared screen")]

    def grab(self, _: Monitor) -> np.ndarray:
        """The frame that `monitors` has just measured."""
        frame, self._frame = self._frame, None
        assert frame is not None, "grab before monitors"
        return frame

    def listen(self, _: OnPress, on_move: OnMove | None = None) -> None:
        self._on_move = on_move
        if on_move and not self._has_pointer:
            raise UserError(NO_POINTER)

    def close(self) -> None:
        self._open.close()
        self._sharing = self._frame = self._on_move = None

    def _newest_frame(self) -> np.ndarray:
        if self._sharing and self._with_pointer != self._pointer_wanted():
            self.close()
        if self._sharing and self._sharing_ended(*self._sharing):
            self.close()
            self._problem, self._retry_s = STOPPED, self._clock() + RETRY_S
        waiting_s = 0.0 if self._sharing else FIRST_FRAME_S
        _, stream = self._sharing = self._sharing or self._share()
        deadline_s = time.monotonic() + waiting_s
        while (frame := stream.frame()) is None:
            if time.monotonic() >= deadline_s:
                raise UserError(NO_FRAME)
            time.sleep(0.05)
        return frame

    def _sharing_ended(self, portal: "Portal", stream: VideoStream) -> bool:
        try:
            if portal.session_closed():  # by the user, or by locking the screen
                self._stopped_permission = _permission_stamp()
                return True
        except UserError:  # the desktop has gone
            return True
        return stream.ended

    def _share(self) -> tuple["Portal", VideoStream]:
        if self._clock() < self._retry_s:
            raise UserError(self._problem)
        wait_s = RETRY_S
        try:
            if _permission_stamp() is None:
                raise UserError(NOT_PERMITTED)
            portal = self._open.enter_context(closing(_open_portal()))
            if portal.screen_locked():  # GNOME would refuse, and the token would be spent
                self._stopped_permission = None
                raise UserError(LOCKED)
            if _permission_stamp() == self._stopped_permission:
                raise UserError(STOPPED)
            wait_s, self._with_pointer = FAILED_RETRY_S, self._pointer_wanted()
            grant = _start(portal, self._with_pointer, RESTORE_S)
            self._has_pointer, rate_hz = grant.has_pointer, POINTER_RATE_HZ if grant.has_pointer else FRAME_RATE_HZ
            stream = VideoStream(portal.open_pipewire(), grant.node, rate_hz, self._on_pointer)
            self._open.callback(stream.close)
        except UserError as error:
            self.close()
            self._problem, self._retry_s = str(error), self._clock() + (wait_s if _permission_stamp() else 0)
            raise
        return portal, stream

    def _on_pointer(self, x: float, y: float) -> None:
        if on_move := self._on_move:
            on_move(x, y, False)


def _open_portal() -> "Portal":
    try:
        from gazeedge.host.desktop.wayland.portal import Portal
    except ImportError as error:
        raise UserError(MISSING_EXTRA.format("see a Wayland screen", "jeepney")) from error
    return Portal()


def _start(portal: "Portal", pointer: bool, answer_s: float) -> "Grant":
    """A token serves once, so the next is saved at once. After a refusal there is none, and nobody is asked again."""
    from gazeedge.host.desktop.wayland.portal import NotGranted

    try:
        grant = portal.start(_saved_token(), pointer, answer_s)
    except NotGranted as error:
        forget_permission()
        raise UserError(f"{error} {_AGAIN}") from error
    try:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_file(_permission_path()) as scratch:
            scratch.write_bytes(msgspec.toml.encode(_Permission(1, grant.restore_token)))
    except OSError as error:
        raise UserError(f"The permission to see the screen cannot be saved: {error.strerror}.") from error
    return grant


def _saved_token() -> str:
    return read_toml(_permission_path(), _Permission).restore_token if _permission_path().exists() else ""


def _permission_stamp() -> int | None:
    """It changes whenever permission is given anew. None if there is none."""
    return _permission_path().stat().st_mtime_ns if _permission_path().exists() else None


def _permission_path() -> Path:
    return state_file("screen.toml")
