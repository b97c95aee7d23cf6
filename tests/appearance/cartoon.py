"""A drawn pair of eyes, with what vision would say of it. It is hundreds of times cheaper than the simulator's."""

import math

import numpy as np

from gazeedge.appearance.gaze import AppearanceGaze
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.records import Features, HeadPose
from gazeedge.rig import Camera, Rig, Screen
from gazeedge.vision.mesh import CORNERS
from gazeedge.vision.result import FaceView, VisionResult
from tools.harness.moments import Moment, click_on

SCREEN = Screen((1280, 960), (360.0, 270.0))
RIG = Rig(SCREEN, Camera((160, 64), 760.0, (0.0, 150.0, 0.0), (0.0, 150.0, 600.0)))
CORNERS_PX = np.array([[[22.0, 32.0], [58.0, 32.0]], [[102.0, 32.0], [138.0, 32.0]]])
LANDMARKS_PX = np.zeros((468, 3))
LANDMARKS_PX[CORNERS, :2] = CORNERS_PX
EYEBALL_PX = 15.0
_Y, _X = np.mgrid[-32:32, -40:40].astype(np.float32)
_OPENING = np.clip(8 * (1 - np.hypot(_X / 17, _Y / 9)), 0, 1)


def cartoon(gaze_px, rng, yaw_deg=0.0, eyes_open=True):
    x_mm, y_mm = SCREEN.to_mm(*gaze_px)
    right_px, down_px = -EYEBALL_PX * (x_mm / 600 + math.radians(yaw_deg) / 2), -EYEBALL_PX * y_mm / 600
    iris = np.clip(7.5 - np.hypot(_X - right_px, _Y - down_px), 0, 1)
    eye = 120 + eyes_open * _OPENING * (70 - 150 * iris)
    frame = (np.tile(eye, 2) + rng.integers(-8, 9, (64, 160), dtype=np.int8)).astype(np.uint8)
    features = Features(0.0, head=HeadPose((0.0, 150.0, 600.0), yaw_deg, 0.0, 0.0))
    return Moment(
        frame, VisionResult(features, FaceView(CORNERS_PX, LANDMARKS_PX, 0.0, (eyes_open, eyes_open))), gaze_px
    )


def anywhere(rng):
    return tuple((rng.uniform(0.02, 0.98, 2) * SCREEN.size_px).tolist())


def cartoons(count, seed, yaws_deg=(0.0,)):
    rng = np.random.default_rng(seed)
    return [cartoon(anywhere(rng), rng, yaws_deg[i % len(yaws_deg)]) for i in range(count)]


class Lessons:
    """An appearance model, and the clock by which it is taught."""

    def __init__(self, snapshot=None, **settings):
        self.model, self.t_s = AppearanceGaze(RIG, AppearanceSettings(**settings), snapshot), 0.0

    def click(self, moments, point_px=lambda moment: moment.gaze_px):
        for moment in moments:
            click_on(self.model, moment, self.t_s, point_px(moment))
            self.t_s += 2
        return self.rest()

    def rest(self):
        """Enough frames to finish learning."""
        blink = cartoon((0, 0), np.random.default_rng(0), eyes_open=False)
        for _ in range(100):
            self.process(blink)
        return self

    def process(self, moment, teacher=None, fixation=None, learn=True):
        self.t_s += 1 / 30
        return self.model.observe(*moment.at(self.t_s), teacher=teacher, fixation=fixation, learn=learn)

    def labels_px(self):
        """Where the samples that are kept are said to look."""
        snapshot = self.model.snapshot()
        return np.array([SCREEN.to_px(*mm) for mm in snapshot["gaze_mm"][snapshot["members"].any(axis=0)]])
