"""Stands in for `cv2.VideoCapture`, in this process or, through `sitecustomize`, in the device's service."""

import os
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np

FRAME_S = 1 / 15


class Camera:
    """`pictures` gives each camera's next picture, or None if it has none. Other cameras do not open."""

    def __init__(self, pictures, index, _backend=None):
        self._picture, self._size = pictures.get(index), None

    def isOpened(self):
        return self._picture is not None

    def set(self, key, value):
        return False

    def get(self, key):
        height, width = self._picture().shape[:2]
        return {cv2.CAP_PROP_FRAME_WIDTH: width, cv2.CAP_PROP_FRAME_HEIGHT: height}.get(key, 0.0)

    def read(self):
        time.sleep(FRAME_S)
        picture = self._picture()
        return picture is not None, picture

    def release(self):
        pass


def install():
    """Camera 0 shows the picture that the file in `STANDIN_PICTURE` names, with a sensor's noise."""
    rng, read = np.random.default_rng(0), cache(lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    noise = cache(lambda height, width: rng.integers(0, 3, (2 * height, width), np.uint8))

    def picture():
        grey = read(Path(os.environ["STANDIN_PICTURE"]).read_text())
        shifted = noise(*grey.shape)[rng.integers(len(grey)) :][: len(grey)]
        return cv2.cvtColor(cv2.add(grey, shifted), cv2.COLOR_GRAY2BGR)

    cv2.VideoCapture = lambda index, _backend=None: Camera({0: picture}, index)
