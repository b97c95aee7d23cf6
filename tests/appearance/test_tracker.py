"""Appearance within the whole tracker."""

import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.records import Click, GazeSource, Status
from gazeedge.snapshots import part
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.pipeline import open_vision
from gazeedge.vision.result import VisionResult
from tests.appearance.cartoon import RIG, SCREEN, cartoon, cartoons
from tools.harness.runs import between, same
from tools.harness.simulated import Simulated
from tools.score_fusion import Handover, track

GONE_S = 45.0


class Told:
    """Vision for frames that come with their sight."""

    def process(self, t_s, frame):
        return self.sight


@pytest.fixture(scope="module")
def handover():
    """A short sitting on rendered frames, with every sight that vision had."""
    sim = Simulated(5, rig="small", head_motion="natural", clicks_per_min=0, glints_gone_from_s=GONE_S)
    vision, sights = open_vision(sim.rig), []

    class Kept:
        def process(self, t_s, frame):
            sights.append(vision.process(t_s, frame))
            return sights[-1]

    return sim, list(track(sim, Tracker(sim.rig, vision=Kept()), sim.frames(GONE_S + 12, rate_hz=15))), sights


def test_tracking_outlives_the_glints_with_no_click_ever(handover):
    sim, samples, _ = handover
    result = Handover.of(sim, samples)
    assert result.holds() and result.covered > 0.85, result
    assert {sample.source for sample in between(samples, GONE_S) if sample.gaze} == {GazeSource.APPEARANCE}


def test_glint_gaze_is_the_same_as_without_appearance(handover):
    sim, samples, sights = handover
    told = Told()

    def frames():
        for sight in sights:
            told.sight = sight
            yield sight.features.t_s, None

    alone = list(track(sim, Tracker(sim.rig, TrackerSettings("kappa"), told), frames()))
    assert [s.gaze for s in between(alone, 0, GONE_S) if s.gaze] == [
        s.gaze for s, other in zip(samples, alone, strict=True) if other.gaze and s.t_s < GONE_S
    ]
    assert not any(sample.gaze for sample in between(alone, GONE_S + 4))


class Webcam:
    """A tracker on a rig with no lights."""

    def __init__(self, **settings):
        self.vision, self.t_s = Told(), 0.0
        self.tracker = Tracker(RIG, TrackerSettings(**settings), self.vision)

    def look(self, moment, faces=1):
        for _ in range(5):
            self.t_s += 0.1
            self.vision.sight = VisionResult(
                replace(moment.sight.features, t_s=self.t_s, faces=faces), moment.sight.face
            )
            sample = self.tracker.process_frame(self.t_s, moment.frame)
        return sample

    def click(self, moments, faces=1):
        for moment in moments:
            self.look(moment, faces)
            self.tracker.add_click(Click(self.t_s, *moment.gaze_px))
        return self


@pytest.mark.parametrize("method", ["fused", "appearance"])
def test_a_rig_with_no_lights_runs_on_appearance_alone(method):
    webcam, moment = Webcam(method=method), cartoons(1, 1)[0]
    assert webcam.look(moment).status is Status.UNTAUGHT
    sample = webcam.click(cartoons(40, 0)).look(moment)
    assert (sample.status, sample.source) == (Status.TRACKING, GazeSource.APPEARANCE) and sample.fixation
    assert moment.error_deg(SCREEN, (sample.gaze.x_px, sample.gaze.y_px)) < 1
    assert webcam.look(cartoon((0, 0), np.random.default_rng(0), eyes_open=False)).status is Status.NO_PUPIL


def test_each_click_is_scored_before_it_teaches():
    tracker = Webcam().click(cartoons(40, 0)).tracker
    errors_deg = [check.error_deg for check in tracker.take_click_checks()]
    assert errors_deg[:10] == [None] * 10 and None not in errors_deg[20:]
    assert tracker.diagnostics().click_error_deg == np.median([each for each in errors_deg if each is not None]) < 1


@pytest.mark.parametrize("reason", ["frozen", "second face", "no clicks as evidence"])
def test_clicks_teach_nothing_when(reason):
    snapshot = Webcam().click(cartoons(25, 0)).tracker.snapshot()
    webcam, evidence = Webcam(), ("saliency",) if reason == "no clicks as evidence" else ("clicks",)
    webcam.tracker = Tracker(RIG, TrackerSettings(evidence=evidence), webcam.vision, snapshot)
    webcam.tracker.frozen = reason == "frozen"
    webcam.click(cartoons(8, 1), faces=2 if reason == "second face" else 1)
    webcam.tracker.frozen = False
    for moment in cartoons(4, 2):
        webcam.look(moment)
    assert same(webcam.tracker.snapshot(), snapshot)
    error_deg = webcam.tracker.diagnostics().click_error_deg
    assert error_deg is None if reason == "second face" else error_deg < 1  # in company a click may be anyone's


def test_a_visitor_teaches_a_model_of_their_own():
    sim = Simulated(2, content="desktop", empty_chair=((20, 24),), visitor=((22, np.inf),))
    told, rng = Told(), np.random.default_rng(0)
    tracker, moment = Tracker(sim.rig, vision=told), cartoon((640, 480), rng)

    def labels_after(seconds, start_s):
        for features in sim.features(seconds, start_s=start_s):
            told.sight = VisionResult(features, moment.sight.face if features.faces else None)
            tracker.process_frame(features.t_s, moment.frame)
        return [part("appearance", tracker.snapshot(current))["gaze_mm"] for current in (False, True)]

    enrolled, _ = labels_after(23, 0)
    still_enrolled, visitors = labels_after(15, 23)
    assert tracker.diagnostics().visitor and enrolled.any() and visitors.any()
    assert np.array_equal(still_enrolled, enrolled) and not np.array_equal(visitors, enrolled)
