"""The LEDs' rules together with real vision, on a simulated person who is lit by them."""

from contextlib import closing

import pytest

from firmware_py.hardware.lit_camera import LitCamera
from firmware_py.hardware.panel import BOTH, Panel
from firmware_py.sources.source import Frame, FrameSource
from gazeedge.sim.render import Renderer
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated

FPS = 20


class Room(FrameSource):
    def __init__(self, sim, panel):
        self.renderer, self.panel, self.frames = Renderer(sim.scenario), panel, 0

    def read(self):
        self.frames += 1
        return Frame(self.frames / FPS, self.renderer.frame(self.frames / FPS, lights_on=self.panel.lit))

    def start(self):
        pass

    stop = start


def lit_frames(seconds, nearest_mm=300, **settings):
    sim, lit = Simulated(seed=1, rig="small", **settings), []
    vision = open_vision(sim.rig)
    with closing(Panel()) as panel:
        camera = LitCamera(Room(sim, panel), panel, nearest_mm)
        camera.start()
        for _ in range(seconds * FPS):
            frame = camera.read()
            camera.adjust(frame, vision.process(frame.t_s, frame.content).features, sim.rig)
            lit.append(panel.lit == BOTH)
    return lit


@pytest.mark.parametrize("back_s", [5.0, 5.5])
def test_someone_who_sits_down_in_the_dark_is_found_by_a_brief_look(back_s):
    lit = lit_frames(9, empty_chair=((0, back_s),))
    assert sum(lit[int(2.4 * FPS) : 5 * FPS]) < FPS
    assert all(lit[int((back_s + 1.5) * FPS) :])


def test_someone_too_close_is_lit_only_until_they_are_seen():
    lit = lit_frames(7, nearest_mm=900)
    assert 0 < sum(lit) < 0.1 * len(lit)
