from collections import deque

import numpy as np
import pytest

from firmware_py.hardware import exposure
from firmware_py.hardware.lit_camera import LitCamera
from firmware_py.hardware.panel import BOTH, Panel
from firmware_py.sources.source import Exposure, Frame, FrameSource
from gazeedge.records import EyeFeatures, Features, HeadPose

EYES = EyeFeatures(centre_px=(140.0, 110.0)), EyeFeatures(centre_px=(180.0, 110.0))


class Sensor(FrameSource):
    """A small face, perhaps before a window, through a gamma curve, with four frames' delay."""

    def __init__(self, face, window):
        self.radiance = np.full((240, 320), 0.01 * face)
        self.radiance[:, :30], self.radiance[80:160, 125:195] = window, face
        self.coming, self.frames = deque([Exposure(0.003, 2.0)] * 4, 4), 0

    def read(self):
        used = self.coming[0]
        self.coming.append(self.coming[-1])
        self.frames += 1
        pixels = 255 * np.minimum(self.radiance * used.time_s * used.gain, 1) ** (1 / 2.2)
        return Frame(self.frames / 30, pixels.astype(np.uint8), used)

    def expose(self, wanted):
        self.coming[-1] = wanted

    def start(self):
        pass

    stop = start


def watch(sensor, seconds):
    """The skin's level and the exposure on each frame. The face is found only when it is fairly exposed."""
    panel, seen = Panel(), []
    camera = LitCamera(sensor, panel, 300)
    camera.start()
    for _ in range(30 * seconds):
        frame = camera.read()
        level = frame.content[110, 140]
        found = Features(frame.t_s, *EYES, HeadPose((0, 0, 600), 0, 0, 0))
        camera.adjust(frame, found if 60 < level < 240 else Features(frame.t_s, faces=0), None, steady=True)
        seen.append((level, frame.exposure))
    assert panel.lit == BOTH
    panel.close()
    return seen


@pytest.mark.parametrize(("face", "window", "within_s"), [(10, 0, 2), (150, 0, 2), (2000, 0, 2), (30, 3000, 7)])
def test_the_skin_settles_at_the_target_and_stays(face, window, within_s):
    levels, exposures = zip(*watch(Sensor(face, window), within_s + 3)[30 * within_s :], strict=True)
    assert levels[0] == pytest.approx(exposure.TARGET_LEVEL, rel=0.15)
    assert len(set(exposures)) == 1
    assert exposures[0].gain == 1 or exposures[0].time_s == exposure.LONGEST_S


def test_darkness_stops_at_the_limits():
    assert watch(Sensor(0, 0), 3)[-1][1] == Exposure(exposure.LONGEST_S, exposure.MAX_GAIN)
