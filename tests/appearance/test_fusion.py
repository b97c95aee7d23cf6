"""Joining the two estimates, and the glints as appearance's teacher."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazeedge.appearance.observation import ObservationExtractor
from gazeedge.records import Estimate, GazeSource
from gazeedge.tracking.fusion import fuse
from tests.appearance.cartoon import SCREEN, Lessons, cartoons
from tools.harness.moments import score

ESTIMATES = st.builds(Estimate, st.floats(0, 1280), st.floats(0, 960), st.floats(5, 500))


@pytest.mark.parametrize(
    ("glint", "appearance", "fused"),
    [
        (None, None, None),
        (Estimate(1, 2, 30), None, (Estimate(1, 2, 30), GazeSource.KAPPA)),
        (None, Estimate(5, 6, 90), (Estimate(5, 6, 90), GazeSource.APPEARANCE)),
        (Estimate(1, 2, 30), Estimate(5, 6, 90), (Estimate(1, 2, 30), GazeSource.KAPPA)),
        (Estimate(1, 2, 300), Estimate(5, 6, 90), (Estimate(5, 6, 90), GazeSource.APPEARANCE)),
    ],
)
def test_the_only_or_much_the_surer_estimate_stands_alone(glint, appearance, fused):
    assert fuse(glint, appearance) == fused


def test_estimates_of_like_radius_are_mixed_and_a_quarrel_widens_the_radius():
    (near, source), (far, _) = (fuse(Estimate(0, 0, 100 * math.sqrt(2)), Estimate(x, 0, 100)) for x in (100, 1000))
    assert source is GazeSource.FUSED and near.x_px == pytest.approx(50) and 100 < near.radius95_px < 142
    assert far.radius95_px > far.x_px


@given(ESTIMATES, ESTIMATES)
def test_agreement_never_narrows_the_radius(glint, appearance):
    assert fuse(glint, appearance)[0].radius95_px >= min(glint.radius95_px, appearance.radius95_px) - 1e-9


def taught_by_glints(fixations, radius_px):
    lessons = Lessons()
    for number, moment in enumerate(cartoons(fixations, 0)):
        answers = [lessons.process(moment, Estimate(*moment.gaze_px, radius_px), number) for _ in range(10)]
        assert answers == [None] * 10
    return lessons.rest()


def test_glints_teach_and_their_doubt_is_inherited():
    moment = cartoons(1, 1)[0]
    sure, unsure = taught_by_glints(150, 20.0), taught_by_glints(150, 150.0)
    assert score(sure.model, SCREEN, cartoons(50, 1)).median_deg < 0.6
    assert 20 < sure.process(moment).radius95_px < 150 < unsure.process(moment).radius95_px
    assert sure.model.clicks_learnt == 0


def test_glints_that_are_unsure_teach_nothing():
    assert len(taught_by_glints(30, 400.0).labels_px()) == 0


def test_while_the_glints_are_sure_few_frames_are_read_at_all(monkeypatch):
    lessons, reads = Lessons(), []
    read = ObservationExtractor.read
    monkeypatch.setattr(ObservationExtractor, "read", lambda *args: (reads.append(lessons.t_s), read(*args))[1])
    for number, moment in enumerate(cartoons(360, 0)):
        for _ in range(10):
            lessons.process(moment, Estimate(*moment.gaze_px, 20.0), number)
    first_seconds, last_minute = np.histogram(reads, [0, 5, 60, 121])[0][::2]
    assert first_seconds >= 6 and 10 < last_minute < 30
