"""Verdicts on the picture, through real vision."""

import itertools

import numpy as np
import pytest

from firmware_py.hardware.exposure import LONGEST_S, MAX_GAIN
from firmware_py.hardware.picture import PictureMonitor
from firmware_py.sources.source import Exposure
from gazeedge.captures.capture import open_capture
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated


def verdict(rig, frames, used=None, someone_expected=False):
    vision, monitor = open_vision(rig), PictureMonitor()
    for t_s, frame in frames:
        monitor.observe(t_s, frame, used, vision.process(t_s, frame).features, rig, someone_expected)
    return monitor.verdict(t_s)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ok"),
        ({"defocus_px": 1, "skin_electrons": 150}, "ok"),
        ({"spectacles_from_s": 0}, "ok"),
        ({"rig": "imx296", "distance_mm": 480}, "ok"),
        ({"rig": "webcam"}, "ok"),
        ({"skin_electrons": 50}, "too_dark"),
        ({"brightness": 0.3}, "too_dark"),
        ({"brightness": 2.5}, "too_bright"),
        ({"defocus_px": 2}, "out_of_focus"),
        ({"defocus_px": 5, "skin_electrons": 150}, "out_of_focus"),
        ({"empty_chair": ((0, 9),)}, "unknown"),
    ],
    ids=str,
)
def test_simulated_pictures(settings, expected):
    sim = Simulated(3, **{"rig": "ov9281"} | settings)
    assert verdict(sim.rig, sim.frames(3, rate_hz=6)) == expected


def test_a_dim_picture_is_too_dark_only_once_the_gain_is_spent():
    sim = Simulated(3, rig="small", brightness=0.65)
    frames = list(sim.frames(3, rate_hz=6))
    assert [verdict(sim.rig, frames, Exposure(LONGEST_S, gain)) for gain in (2, MAX_GAIN)] == ["ok", "too_dark"]


def test_blackness_is_too_dark_while_someone_aims_the_camera():
    black = [(step / 2, np.zeros((480, 640), np.uint8)) for step in range(5)]
    assert verdict(Simulated(rig="small").rig, black, someone_expected=True) == "too_dark"


@pytest.mark.parametrize("name", ["video-pictures", "video-desktop-glasses"])
def test_another_renderers_pictures_are_fine(shared_data, name):
    capture = open_capture(shared_data / "captures" / name)
    assert verdict(capture.rig, itertools.islice(capture.frames(), 0, 75, 3)) == "ok"
