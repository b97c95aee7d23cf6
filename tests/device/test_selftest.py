import itertools
from collections import deque

import pytest

from firmware_py.hardware.panel import BOTH
from firmware_py.selftest import Shot, self_test
from gazeedge.sim.render import Renderer
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated


def verdict(wiring=lambda lit: lit, has_rig=True, **settings):
    """On a moving, simulated person, with two frames between switching an LED and seeing it."""
    sim = Simulated(seed=2, rig="small", **settings)
    renderer, vision = Renderer(sim.scenario), open_vision(sim.rig)
    test = self_test(sim.rig if has_rig else None, (17, 27))
    coming = deque([BOTH, next(test)])
    for number in itertools.count():
        t_s = number / 30
        pixels = renderer.frame(t_s, lights_on=wiring(coming.popleft()))
        try:
            coming.append(test.send(Shot(t_s, pixels, vision.process(t_s, pixels).features if has_rig else None)))
        except StopIteration as end:
            return end.value
    return None


@pytest.mark.parametrize(
    ("situation", "passed", "text"),
    [
        ({}, True, "GPIO 17 makes the right glint in the picture, and GPIO 27 the left"),
        ({"wiring": lambda lit: lit[::-1]}, False, "Set lights.pins = [27, 17]"),
        ({"wiring": lambda lit: (lit[0], False)}, False, "No light was seen from the LED on GPIO 27."),
        ({"wiring": lambda lit: BOTH}, False, "GPIO 17 or 27"),
        ({"wiring": lambda lit: (any(lit),) * 2}, False, "no steady glints"),
        ({"has_rig": False}, True, "once the rig has two lights"),
    ],
    ids=["right", "swapped", "one dead", "stuck on", "shorted together", "before set-up"],
)
def test_the_verdict_names_the_fault(situation, passed, text):
    found = verdict(**situation)
    assert text in found.text
    assert found.passed == passed
