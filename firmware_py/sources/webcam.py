"""A PC's own webcam as a source of frames, and the rig that is assumed for it."""

import logging
import math
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from firmware_py.sources.source import CameraError, Frame
from firmware_py.sources.usb import UsbCamera
from firmware_py.sources.webcam_search import WANTED, camera_name, find_again, find_webcam
from gazeedge.device_state.folder import StateFolder, WebcamChoice, read_choice, write_choice
from gazeedge.errors import UserError
from gazeedge.rig import Camera, Rig, Screen
from gazeedge.tracking.settings import TrackerSettings

REOPEN_S = 2.0
_IDLE_S = 0.1
# Guesses at a typical laptop. Clicks teach the appearance model whatever these are; they only scale its degrees.
FIELD_OF_VIEW_DEG = 65.0  # across the longer side
ABOVE_SCREEN_MM = 8.0
SEATING_MM = 550.0
# Gaze is withheld beyond a radius in degrees. With the field of view guessed, those can be out by a factor of two.
TRACKER = msgspec.convert({"appearance": {"max_radius_deg": 30.0}}, TrackerSettings)

_AWAITED = "Tracking goes on when it is back."
LOST = f"The camera gives no picture. It may be unplugged, or in use by a video call. {_AWAITED}"

log = logging.getLogger(__name__)


class Webcam(UsbCamera):
    """No camera is opened before `choose` or `start`. One that is busy or missing is tried again until it is back.

    Once a camera is chosen no other takes its place, since what was learnt holds only for that one. With
    `same_camera`, the last choice stands from the start. Otherwise it is camera `index`, or the first in colour.
    """

    shared = True
    assumed_rig: Rig

    def __init__(self, state: StateFolder, screen: Screen, index: int | None = None, same_camera: bool = False) -> None:
        self._state, self._screen, self._index = state, screen, index
        self._stored = last = read_choice(state.webcam_path)
        self._choice = replace(last, screen=screen) if last and same_camera else None
        self._reopen_s: float | None = None
        self._named = False
        super().__init__(replace(WANTED, usb_size_px=last.size_px) if last else WANTED)
        self.assumed_rig = laptop_rig(screen, self.size_px)

    def choose(self) -> None:
        """Settle which camera it is, which may change `assumed_rig`. Raises `CameraError`, with the remedy."""
        if choice := self._choice:
            found = replace(WANTED, index=find_again(choice.index, choice.name), usb_size_px=choice.size_px)
        else:
            found = find_webcam(self._index)
        is_news = found != self._config or not self._named
        self._config, self.name, self.size_px, self._named = found, f"camera {found.index}", found.usb_size_px, True
        self._choice = WebcamChoice(self._screen, found.index, camera_name(found.index), self.size_px)
        self.assumed_rig = laptop_rig(self._screen, self.size_px)
        if self._choice != self._stored:
            with suppress(UserError, OSError):  # a full disk; it is tried again at the next opening
                write_choice(self._state.webcam_path, self._choice)
                self._stored = self._choice
        if is_news:  # last, since the companion then reads the stored choice
            log.info("using camera %d, at %d×%d", found.index, *self.size_px)

    def start(self) -> None:
        self._reopen_s, problem = None, None
        try:
            self.choose()
            problem = LOST
            super().start()
        except CameraError as error:
            self._lose(problem or f"The camera cannot be used: {error}. {_AWAITED}")

    def read(self) -> Frame | None:
        if self._reopen_s is None:
            try:
                frame, self.problem = super().read(), None
                return frame
            except CameraError:
                self._lose(LOST)
        elif time.monotonic() < self._reopen_s:
            time.sleep(_IDLE_S)
        else:
            self.start()
        return None

    def stop(self) -> None:
        self.problem = None
        super().stop()

    def _lose(self, problem: str) -> None:
        with suppress(CameraError):  # a read may hang until the driver gives up
            super().stop()
        self.problem, self._reopen_s = problem, time.monotonic() + REOPEN_S


def laptop_rig(screen: Screen, size_px: tuple[int, int]) -> Rig:
    """A camera in the middle of the screen's top edge, looking straight out, with no lights."""
    focal_px = max(size_px) / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
    height_mm = screen.size_mm[1] / 2 + ABOVE_SCREEN_MM
    return Rig(screen, Camera(size_px, round(focal_px), (0.0, height_mm, 0.0), (0.0, height_mm, SEATING_MM)))
