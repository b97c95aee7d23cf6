"""The one interface behind which every camera, real or not, sits."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

import numpy as np
from msgspec import Meta, Struct

from gazeedge.errors import UserError
from gazeedge.records import Features
from gazeedge.rig import Pixels, Rig

T = TypeVar("T")

STALL_S = 1.0
FIRST_FRAME_S = 4.0
DRIVER_CALL_S = 5.0
STALLED = "the camera has stopped giving frames; check its cable, with the power off"


class CameraError(UserError):
    """The camera is missing, unsuitable or stuck. Only a new process can be trusted to open it again."""


class CameraConfig(Struct, frozen=True, forbid_unknown_fields=True):
    driver: Literal["pi", "usb"] = "pi"
    index: Annotated[int, Meta(ge=0, le=63)] = 0
    fps: Annotated[float, Meta(ge=10, le=120)] = 60.0
    focus_mm: Annotated[float, Meta(ge=100, le=5000)] = 600.0  # for a motorised lens
    upside_down: bool = False
    usb_size_px: tuple[Pixels, Pixels] = (1280, 720)


@dataclass(frozen=True, slots=True)
class Exposure:
    time_s: float
    gain: float


@dataclass(frozen=True, slots=True)
class Frame:
    """Its pixels may be the camera's own buffer, valid only until the source's next `read` or `stop`."""

    t_s: float  # mid-exposure, on `time.monotonic`
    content: np.ndarray | Features  # grey pixels, or what a capture without pictures has instead
    exposure: Exposure | None = None  # what the sensor really used; None if it is not ours to set


class FrameSource(ABC):
    """No method blocks for more than a few seconds: a camera that is stuck raises `CameraError`."""

    kind: Literal["camera", "simulator", "capture"] = "camera"
    name: str
    size_px: tuple[int, int]
    has_pixels = True
    dropped_frames = 0  # in all, because the reader was late
    zero_s: float | None = None  # when a played source's own time was zero, once it has started
    ended = False
    problem: str | None = None  # why a source that waits for its camera to come back gives no frames
    shared = False  # a PC's own camera, which is left to other programs whenever no gaze is wanted
    assumed_rig: Rig | None = None  # takes the place of a measured one, and may change when the camera is first opened

    @abstractmethod
    def start(self) -> None:
        """Begin to capture. It may follow `stop`."""

    @abstractmethod
    def read(self) -> Frame | None:
        """The newest frame. None if a played source has none due yet or has ended, or during a `problem`."""

    @abstractmethod
    def stop(self) -> None:
        """Capture nothing more."""

    def expose(self, exposure: Exposure) -> None:
        """Takes effect a few frames later. Only for sources whose frames report their exposure."""
        raise NotImplementedError

    def close(self) -> None:
        self.stop()


def bounded(action: str, call: Callable[[], T]) -> T:
    """Make a driver's call, but give up on it after `DRIVER_CALL_S`: a loose cable can hang it inside the kernel."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - raised again below, in the caller's thread
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="camera-driver", daemon=True).start()
    try:
        return outcome.result(DRIVER_CALL_S)
    except TimeoutError as error:
        raise CameraError(f"the camera hangs when told to {action}; check its cable, then cycle the power") from error
    except (RuntimeError, OSError) as error:
        raise CameraError(
            f"the camera cannot {action}: {error.__cause__ or error}; is another program, or the service, using it?"
        ) from error
