"""Frames made by moving simulated faces about, and networks that count their runs."""

import functools

import cv2
import numpy as np

from gazeedge.vision.models import load_models
from gazeedge.vision.networks import Networks
from gazeedge.vision.pipeline import Vision
from tools.harness.simulated import Simulated

RATE_HZ = 15


class CountingNetworks(Networks):
    runs = 0

    def detect_later(self, frame, view, beside=None):
        self.runs += 1
        return super().detect_later(frame, view, beside)

    def mesh_in_steps(self, frame, region):
        self.runs += 1
        return super().mesh_in_steps(frame, region)


@functools.cache
def _networks():
    return CountingNetworks(load_models())


def watch(rig, timed_frames):
    """What a new `Vision` sees in each frame, and how many networks it ran on each."""
    vision, sights, runs = Vision(rig, _networks()), [], []
    for t_s, frame in timed_frames:
        _networks().runs = 0
        sights.append(vision.process(t_s, frame))
        runs.append(_networks().runs)
    return sights, np.array(runs)


@functools.cache
def portrait(seed=1, **settings):
    """A rig and one of its frames."""
    simulated = Simulated(seed, **{"head_motion": "still", "blinks_per_min": 0, **settings})
    return simulated.rig, next(simulated.frames(1))[1]


def placed(frame, right_px=0.0, down_px=0.0, scale=1.0):
    height, width = frame.shape
    shift = (1 - scale) * np.array([width, height]) / 2 + (right_px, down_px)
    return cv2.warpAffine(frame, np.column_stack([scale * np.eye(2), shift]), (width, height))


def shots(*scenes):
    """Times and frames, from pairs of a frame and for how many seconds it is shown."""
    frames = [frame for frame, seconds in scenes for _ in range(round(seconds * RATE_HZ))]
    return [(index / RATE_HZ, frame) for index, frame in enumerate(frames)]


def middles_px(sights):
    """The point between the eyes in each sight; NaN where there is no face."""
    return np.array([sight.face.corners_px.mean(axis=(0, 1)) if sight.face else (np.nan, np.nan) for sight in sights])
