"""A USB camera, through OpenCV. It keeps its own automatic exposure."""

import threading
import time

import cv2

from firmware_py.sources import source
from firmware_py.sources.source import CameraConfig, CameraError, Frame, FrameSource, bounded


class UsbCamera(FrameSource):
    """A thread empties the driver's queue and keeps only the newest frame. While stopped, the device is closed."""

    def __init__(self, config: CameraConfig) -> None:
        self.name, self.size_px = f"/dev/video{config.index}", config.usb_size_px
        self._config = config
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._reader: threading.Thread | None = None
        self._running = False
        self._wait_s = source.FIRST_FRAME_S
        bounded("open", lambda: self._open().release())

    def start(self) -> None:
        device = bounded("open", self._open)
        self._running, self._newest, self._wait_s = True, None, source.FIRST_FRAME_S
        self._reader = threading.Thread(target=self._drain, args=(device,), name="usb-camera", daemon=True)
        self._reader.start()

    def read(self) -> Frame:
        with self._arrived:
            frame = self._arrived.wait_for(lambda: self._newest, self._wait_s)
            self._newest, self._wait_s = None, source.STALL_S
        if frame is None:
            raise CameraError(source.STALLED)
        return frame

    def stop(self) -> None:
        reader, self._reader, self._running = self._reader, None, False
        if reader:
            bounded("stop", reader.join)
        self._newest = None

    def _open(self) -> cv2.VideoCapture:
        device = cv2.VideoCapture(self._config.index, cv2.CAP_V4L2)
        if not device.isOpened():
            raise CameraError(f"{self.name} cannot be opened; check camera.index, and that this user is in group video")
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # uncompressed frames are slow over USB 2
        device.set(cv2.CAP_PROP_FRAME_WIDTH, self.size_px[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, self.size_px[1])
        device.set(cv2.CAP_PROP_FPS, self._config.fps)
        device.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # focusing changes the focal length
        granted = [round(device.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)]
        if granted != list(self.size_px):
            device.release()
            raise CameraError(f"{self.name} has no {list(self.size_px)} mode; set camera.usb_size_px = {granted}")
        return device

    def _drain(self, device: cv2.VideoCapture) -> None:
        while self._running and (read := device.read())[0]:
            now_s, stamp_s = time.monotonic(), device.get(cv2.CAP_PROP_POS_MSEC) / 1000
            grey = cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY)
            if self._config.upside_down:
                grey = cv2.rotate(grey, cv2.ROTATE_180)
            with self._arrived:
                self.dropped_frames += self._newest is not None
                # Most drivers stamp the buffer on the monotonic clock. For the rest, arrival has to do.
                self._newest = Frame(stamp_s if 0 <= now_s - stamp_s < source.STALL_S else now_s, grey)
                self._arrived.notify()
        device.release()
