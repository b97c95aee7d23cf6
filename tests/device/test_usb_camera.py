import queue
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from firmware_py.sources import source
from firmware_py.sources.cameras import open_camera
from firmware_py.sources.source import CameraConfig, CameraError
from tools.harness.service import eventually

CONFIG = CameraConfig(driver="usb", usb_size_px=(64, 48))


class Webcam:
    """Stands in for cv2.VideoCapture on a device with one mode. It gives the grey levels put into `levels`."""

    def __init__(self):
        self.levels = queue.Queue()
        self.open, self.stamp_ms = False, 0.0

    def __call__(self, index, backend):
        self.open = index == 0
        return self

    def isOpened(self):
        return self.open

    def set(self, key, value):
        return False

    def get(self, key):
        return {cv2.CAP_PROP_FRAME_WIDTH: 64, cv2.CAP_PROP_FRAME_HEIGHT: 48, cv2.CAP_PROP_POS_MSEC: self.stamp_ms}[key]

    def read(self):
        try:
            return True, np.full((48, 64, 3), self.levels.get(timeout=0.01), np.uint8)
        except queue.Empty:
            return False, None

    def release(self):
        self.open = False


@pytest.fixture
def webcam(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam())
    return cv2.VideoCapture


def test_only_the_newest_frame_is_given_and_the_device_is_open_only_while_started(webcam):
    with closing(open_camera(CONFIG)) as camera:
        assert not webcam.open
        camera.start()
        before_s = time.monotonic()
        for level in (10, 20, 30):
            webcam.levels.put(level)
        eventually(lambda: camera.dropped_frames == 2)
        frame = camera.read()
    assert not webcam.open
    assert (frame.content.shape, frame.content[0, 0], camera.dropped_frames) == ((48, 64), 30, 2)
    assert frame.t_s >= before_s  # this driver's own stamp is on no clock of ours


def test_the_drivers_stamp_is_used_and_a_stall_raises(webcam, monkeypatch):
    monkeypatch.setattr(source, "STALL_S", 60.0)  # an older stamp would be distrusted
    with closing(open_camera(CONFIG)) as camera:
        camera.start()
        webcam.stamp_ms = 1000 * time.monotonic()
        for level in (10, 20):
            webcam.levels.put(level)
        eventually(lambda: camera.dropped_frames)
        monkeypatch.setattr(source, "STALL_S", 0.05)
        assert camera.read().t_s == webcam.stamp_ms / 1000
        with pytest.raises(CameraError, match="stopped giving frames"):
            camera.read()


def test_a_wrong_size_or_index_names_the_setting(webcam):
    with pytest.raises(CameraError, match=r"usb_size_px = \[64, 48\]"):
        open_camera(CameraConfig(driver="usb"))
    with pytest.raises(CameraError, match=r"camera\.index"):
        open_camera(CameraConfig(driver="usb", index=3))
