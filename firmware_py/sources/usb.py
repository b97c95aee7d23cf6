"""A USB or built-in camera, through OpenCV, on Linux, Windows or macOS. It keeps its own automatic exposure."""

import sys
import threading
import time

import cv2

from firmware_py.sources import source
from firmware_py.sources.source import CameraConfig, CameraError, Frame, FrameSource, bounded

_BACKEND = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
_RETRY_S = 0.05


def open_device(config: CameraConfig) -> "cv2.VideoCapture | None":
    """The camera in the mode nearest to that asked for, or None if it cannot be opened."""
    device = cv2.VideoCapture(config.index, _BACKEND)
    if not device.isOpened():
        return None
    device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # uncompressed frames are slow over USB 2
    device.set(cv2.CAP_PROP_FRAME_WIDTH, config.usb_size_px[0])
    device.set(cv2.CAP_PROP_FRAME_HEIGHT, config.usb_size_px[1])
    device.set(cv2.CAP_PROP_FPS, config.fps)
    return device


class UsbCamera(FrameSource):
    """A thread empties the driver's queue and keeps only the newest frame. While stopped, the device is closed."""

    def __init__(self, config: CameraConfig) -> None:
        self.name, self.size_px = f"camera {config.index}", config.usb_size_px
        self._config = config
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._reader: threading.Thread | None = None
        self._stopped = threading.Event()  # one for each reader, since one that hung may yet wake
        self._wait_s = source.FIRST_FRAME_S
        if not self.shared:
            bounded("open", lambda: self._open().release())

    def start(self) -> None:
        device = bounded("open", self._open)
        self._stopped, self._newest, self._wait_s = threading.Event(), None, source.FIRST_FRAME_S
        self._reader = threading.Thread(target=self._drain, args=(device, self._stopped), name="camera", daemon=True)
        self._reader.start()

    def read(self) -> Frame | None:
        with self._arrived:
            frame = self._arrived.wait_for(lambda: self._newest, self._wait_s)
            self._newest, self._wait_s = None, source.STALL_S
        if frame is None:
            raise CameraError(source.STALLED)
        return frame

    def stop(self) -> None:
        reader, self._reader = self._reader, None
        self._stopped.set()
        if reader:
            bounded("stop", reader.join)
        self._newest = None

    def _open(self) -> cv2.VideoCapture:
        device = open_device(self._config)
        if device is None:
            raise CameraError(
                f"{self.name} cannot be opened; check that it is plugged in and that no other program uses it. "
                "On a Pi, also check camera.index, and that this user is in group video"
            )
        granted = [round(device.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)]
        if granted != list(self.size_px):
            device.release()
            raise CameraError(f"{self.name} has no {list(self.size_px)} mode; set camera.usb_size_px = {granted}")
        if not self.shared:  # focusing changes the focal length, but the setting would also blur video calls
            device.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        return device

    def _drain(self, device: cv2.VideoCapture, stopped: threading.Event) -> None:
        while not stopped.is_set():
            got, picture = device.read()
            # macOS gives up after a second, and a camera may take longer to wake. `read` reports a stall.
            if not got or picture.shape[1::-1] != tuple(self.size_px):
                time.sleep(_RETRY_S)
                continue
            # V4L2 drivers stamp the buffer on the monotonic clock. For the rest, arrival has to do.
            now_s, stamp_s = time.monotonic(), device.get(cv2.CAP_PROP_POS_MSEC) / 1000
            t_s = stamp_s if 0 <= now_s - stamp_s < source.STALL_S else now_s
            grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
            if self._config.upside_down:
                grey = cv2.rotate(grey, cv2.ROTATE_180)
            with self._arrived:
                self.dropped_frames += self._newest is not None
                self._newest = Frame(t_s, grey)
                self._arrived.notify()
        device.release()
