import math

import pytest

from gazeedge.records import Click, Estimate, Features, Sample, Status
from gazeedge.tracking.selfcheck import RUNNING_CLICKS, UNCOLLECTED_CHECKS, SelfCheck
from tests.appearance.cartoon import SCREEN

MIDDLE_PX = (640.0, 480.0)


def sample(t_s, off_deg=0.0, visitor=False):
    gaze = Estimate(*SCREEN.to_px(600 * math.tan(math.radians(off_deg)), 0.0), 30.0)
    return Sample(Features(t_s), Status.TRACKING, gaze, eye_mm=(0.0, 0.0, 600.0), visitor=visitor)


def clicked(check, t_s, off_deg, visitor=False):
    check.remember(sample(t_s - 0.3, off_deg, visitor))
    check.score(Click(t_s, *MIDDLE_PX), visitor=False)


def test_a_click_is_compared_with_the_gaze_just_before_it_not_with_the_nearest():
    check = SelfCheck(SCREEN)
    for frame in range(90):
        check.remember(sample(frame / 30, off_deg=2.0 if 18 <= frame <= 25 else 0.0))
    check.score(Click(1.0, *MIDDLE_PX), visitor=False)
    assert [each.error_deg for each in check.take()] == [pytest.approx(2.0)]
    assert check.take() == []


def test_a_click_with_no_gaze_near_it_has_no_error():
    check = SelfCheck(SCREEN)
    check.remember(sample(0.0))
    check.score(Click(1.0, *MIDDLE_PX), visitor=False)
    assert check.take()[0].error_deg is None and check.error_deg is None


def test_the_running_error_is_recent_and_shrugs_off_unwatched_clicks():
    check = SelfCheck(SCREEN)
    for number in range(300):
        clicked(check, number, 15.0 if number % 4 == 0 else 1.0 if number >= 300 - RUNNING_CLICKS else 3.0)
    assert check.error_deg == pytest.approx(1.0)
    assert len(check.take()) == UNCOLLECTED_CHECKS


def test_a_visitors_clicks_are_flagged_and_left_out():
    check = SelfCheck(SCREEN)
    clicked(check, 1.0, 1.0)
    clicked(check, 2.0, 9.0, visitor=True)
    assert check.error_deg == pytest.approx(1.0)
    assert [each.visitor for each in check.take()] == [False, True]
