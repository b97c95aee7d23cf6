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
        self._picture = pictures.get(index)
        self._shape = np.shape(self._picture and self._picture())[:2] or (48, 64)

    def isOpened(self):
        return self._picture is not None

    def set(self, key, value):
        return False

    def get(self, key):
        height, width = self._shape
        return {cv2.CAP_PROP_FRAME_WIDTH: width, cv2.CAP_PROP_FRAME_HEIGHT: height}.get(key, 0.0)

    def read(self):
        time.sleep(FRAME_S)
        picture = self._picture()
        return picture is not None, picture

    def release(self):
        pass


def install():
    """Camera 0 shows the picture that the file in `STANDIN_PICTURE` names, with a sensor's noise.

    It is busy while a file `busy` lies beside that one. The file `uses` there lists each "open" and "release".
    """
    folder = Path(os.environ["STANDIN_PICTURE"]).parent
    rng, read = np.random.default_rng(0), cache(lambda path: cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    noise = cache(lambda height, width: rng.integers(0, 3, (2 * height, width), np.uint8))

    def picture():
        if (folder / "busy").exists():
            return None
        grey = read(Path(os.environ["STANDIN_PICTURE"]).read_text())
        shifted = noise(*grey.shape)[rng.integers(len(grey)) :][: len(grey)]
        return cv2.cvtColor(cv2.add(grey, shifted), cv2.COLOR_GRAY2BGR)

    def note(use):
        with (folder / "uses").open("a") as file:
            print(use, file=file)

    class Watched(Camera):
        def __init__(self, index, _backend=None):
            super().__init__({} if (folder / "busy").exists() else {0: picture}, index)
            note("open" if self.isOpened() else "refused")

        def release(self):
            note("release")

    cv2.VideoCapture = Watched


def laptop_person(shared_data, folder, monkeypatch):
    """Puts the person of `laptop-1` before the camera of child processes.

    The function returned has them look at whichever of their 16 dots is nearest. Both places are fractions.
    """
    import pandas as pd  # not at the top, since every child imports this module

    from gazeedge.rig import read_rig

    capture = shared_data / "captures" / "laptop-1"
    frames = pd.read_csv(capture / "frames.csv").merge(pd.read_csv(capture / "truth.csv"), on="t_s")
    frames = frames.drop_duplicates(["x_px", "y_px"])
    places = frames[["x_px", "y_px"]].to_numpy() / read_rig(capture / "rig.toml").screen.size_px
    (folder / "sitecustomize.py").write_text("from tests.host.webcam_standin import install; install()")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(__file__).parents[2])]))
    monkeypatch.setenv("STANDIN_PICTURE", str(folder / "picture"))

    def look_at(across, down):
        nearest = np.linalg.norm(places - (across, down), axis=1).argmin()
        (folder / "next").write_text(str(capture / frames.file.iloc[nearest]))
        (folder / "next").replace(folder / "picture")
        return places[nearest].tolist()

    look_at(0.5, 0.5)
    return look_at
