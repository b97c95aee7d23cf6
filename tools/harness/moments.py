"""Single frames with known gaze, cropped to the eyes so that thousands fit in memory. The experiments use them too."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from gazeedge.records import Click
from gazeedge.sim import ScriptedFixation, State
from gazeedge.sim.render import Renderer
from gazeedge.vision.pipeline import open_vision
from gazeedge.vision.result import VisionResult
from tools.harness.simulated import Simulated

STARE_S = 1.0
FRAME_S = 0.1


@dataclass(frozen=True)
class Moment:
    frame: np.ndarray
    sight: VisionResult
    gaze_px: tuple[float, float]

    @classmethod
    def cropped(cls, frame, sight, gaze_px):
        corners_px = sight.face.corners_px.reshape(-1, 2)
        margin_px = np.ptp(corners_px[:, 0]) / 4
        left, top = np.maximum(corners_px.min(axis=0) - margin_px, 0).astype(int)
        right, bottom = (corners_px.max(axis=0) + margin_px).astype(int)
        face = replace(sight.face, corners_px=sight.face.corners_px - (left, top))
        return cls(frame[top:bottom, left:right].copy(), VisionResult(sight.features, face), gaze_px)

    def at(self, t_s):
        """The frame and its sight, as if seen at another time."""
        return self.frame, VisionResult(msgspec.structs.replace(self.sight.features, t_s=t_s), self.sight.face)

    def error_deg(self, screen, point_px):
        return screen.angle_deg(self.sight.features.head.position_mm, self.gaze_px, point_px)


def simulated_moments(count, seed):
    """A webcam's rig, and what vision makes of someone who moves their head widely and looks at random points."""
    settings = {"rig": "webcam", "content": "desktop", "head_motion": "wide", "blinks_per_min": 0, "glances_per_min": 0}
    rig = Simulated(seed, **settings).rig
    points_px = (np.random.default_rng(seed).uniform(0.02, 0.98, (count, 2)) * rig.screen.size_px).tolist()
    looks = tuple(ScriptedFixation(i * STARE_S, (i + 1) * STARE_S, *point_px) for i, point_px in enumerate(points_px))
    scenario = Simulated(seed, looks=looks, **settings).scenario
    renderer, vision, moments = Renderer(scenario), open_vision(rig), []
    for look in looks:
        t_s = look.end_s - 3 * FRAME_S
        frame, truth = renderer.frame(t_s), scenario.truth(np.array([t_s]))
        for repeat in range(3):  # vision runs one network a frame
            sight = vision.process(t_s + repeat * FRAME_S, frame)
        if sight.face and truth.state[0] == State.FIXATION:
            moments.append(Moment.cropped(frame, sight, tuple(truth.gaze_px[0].tolist())))
    return rig, moments


def captured_moments(capture):
    """The last frame before each click of a capture, with the click as its gaze."""
    vision, clicks, moments, last = open_vision(capture.rig), list(capture.clicks()), [], None
    for t_s, frame in capture.frames():
        while clicks and clicks[0].t_s < t_s:
            click = clicks.pop(0)
            if last and last[1].face:
                moments.append(Moment.cropped(*last, (click.x_px, click.y_px)))
        last = frame, vision.process(t_s, frame)
    return moments


def click_on(appearance, moment, t_s, point_px=None, frames=3):
    """Shows a moment for a few frames from `t_s`, then clicks: where the person looks, unless told otherwise."""
    for i in range(frames):
        appearance.observe(*moment.at(t_s + i * FRAME_S), teacher=None, fixation=None, learn=True)
    appearance.add_click(Click(t_s + (frames + 1) * FRAME_S, *(point_px or moment.gaze_px)))


@dataclass(frozen=True)
class Score:
    median_deg: float
    lost: float
    covered: float


def score(appearance, screen, moments):
    """Accuracy on moments that teach nothing."""
    estimates = [appearance.observe(*moment.at(0.0), teacher=None, fixation=None, learn=False) for moment in moments]
    found = [(moment, (e.x_px, e.y_px), e.radius95_px) for moment, e in zip(moments, estimates, strict=True) if e]
    if not found:
        return Score(math.inf, 1.0, 1.0)
    return Score(
        float(np.median([moment.error_deg(screen, point_px) for moment, point_px, _ in found])),
        1 - len(found) / len(moments),
        float(np.mean([math.dist(moment.gaze_px, point_px) <= radius_px for moment, point_px, radius_px in found])),
    )
