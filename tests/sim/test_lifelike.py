"""What real eyes and real viewers do that a schematic one does not."""

import cv2
import numpy as np
import pytest

from gazeedge.sim import Scenario, ScriptedFixation, Settings, State

STARE = {"looks": (ScriptedFixation(0, 1e4, 640, 480),), "head_motion": "still", "blinks_per_min": 0}
MINUTES = np.arange(0, 400, 0.1)


def scenario(**settings):
    return Scenario(Settings(**settings))


def angles_deg(made):
    return np.degrees(np.arcsin(made.truth(MINUTES).optical_axis[..., :2]))


def test_the_population_has_the_published_spread():
    people = [scenario(seed=seed).people[0] for seed in range(150)]
    right, left = zip(*(person.eyes for person in people), strict=True)
    assert np.mean([eye.asphericity for eye in right]) == pytest.approx(-0.24, abs=0.03)
    assert np.mean([eye.astigmatism_d >= 1 for eye in right]) == pytest.approx(0.24, abs=0.08)
    assert np.std([a.kappa_deg[0] - b.kappa_deg[0] for a, b in zip(right, left, strict=True)]) > 0.8


def test_a_pupil_that_dilates_moves_against_the_glints_unless_the_eye_is_schematic():
    def shift_px(seed, eyes):
        small, large = (
            made.exact_features(made.truth(1)).pupil_px
            for made in (scenario(seed=seed, eyes=eyes, pupil_mm=mm, pupil_swing=0, **STARE) for mm in (3, 6))
        )
        return np.abs(large - small)[..., 0].mean()

    lifelike, schematic = (np.mean([shift_px(seed, eyes) for seed in range(8)]) for eyes in ("lifelike", "schematic"))
    assert lifelike > 0.3 > 0.1 > schematic


def test_pupils_change_over_minutes_and_with_the_light():
    assert np.ptp(scenario(pupil_mm=4).truth(MINUTES).pupil_mm) > 2
    pupil_mm = scenario(pupil_mm=3, pupil_swing=0, pupil_changes=((200, 6),)).truth(MINUTES).pupil_mm
    assert (pupil_mm[:2000].mean(), pupil_mm[2050:].mean()) == pytest.approx((3, 6), rel=0.03)


@pytest.mark.parametrize(
    ("settings", "right_deg", "left_deg"),
    [
        ({"squint_deg": (8, 0)}, (0, 0), (-8, 0)),
        ({"squint_deg": (-8, 3), "squint_eye": "right"}, (-8, 3), (0, 0)),
        ({"squint_deg": (8, 0), "squint_share": 0.5}, (0, 0), (-4, 0)),
        ({"squint_deg": (8, 0), "squint_eye": "alternating"}, (4, 0), (-4, 0)),
    ],
)
def test_a_squint_turns_one_eye_and_leaves_the_true_gaze(settings, right_deg, left_deg):
    straight, squinting = scenario(**STARE), scenario(**STARE, **settings)
    turned_deg = (angles_deg(squinting) - angles_deg(straight)).mean(axis=0)
    assert turned_deg == pytest.approx(np.array([right_deg, left_deg]), abs=0.5)
    assert np.array_equal(squinting.truth(MINUTES).gaze_px, straight.truth(MINUTES).gaze_px)


def test_nystagmus_drifts_one_way_and_jerks_back():
    made = scenario(nystagmus_deg=4, **STARE)
    x_px = made.truth(np.arange(0, 2, 0.002)).gaze_px[:, 0]
    assert np.ptp(x_px) == pytest.approx(4 * 37.3, rel=0.1)
    assert np.mean(np.diff(x_px) > 0) == pytest.approx(0.88, abs=0.02)


def test_by_default_people_pursue_the_pointer():
    made = scenario()
    moves = made.pointer(0, 600)
    truth = made.truth(moves[:, 0])
    pursuing = truth.state == State.PURSUIT
    speeds_px = np.hypot(*(made.truth(moves[:, 0] + 0.01).gaze_px - truth.gaze_px).T)[pursuing] / 0.01
    assert pursuing.sum() > 200
    assert 4 < np.median(speeds_px) / 37.3 < 20
    assert np.median(np.hypot(*(truth.gaze_px - moves[:, 1:])[pursuing].T)) < 15


def test_the_pointer_arrives_before_each_click_and_spans_join():
    made = scenario(content="desktop")
    moves = made.pointer(0, 120)
    assert np.array_equal(np.vstack([made.pointer(7.5 * step, 7.5 * (step + 1)) for step in range(16)]), moves)
    gaps_px = [np.hypot(*(moves[moves[:, 0] <= c.t_s][-1, 1:] - (c.x_px, c.y_px))) for c in made.clicks(5, 120)]
    assert np.median(gaps_px) < 1


def test_by_default_people_read_along_the_lines_of_a_page():
    made = scenario(seed=1, glances_per_min=0, pursuits_per_min=0)
    grey = cv2.cvtColor(made.picture(made.picture_index(50)), cv2.COLOR_BGR2GRAY)
    ink = cv2.dilate((np.abs(grey - np.median(grey)) > 60).astype(np.uint8), np.ones((15, 35)))
    truth = made.truth(np.arange(40, 60, 0.02))
    x, y = truth.gaze_px[truth.state == State.FIXATION].astype(int).T
    steps_px = np.diff(x)[np.abs(np.diff(x)) > 15]
    assert ink.mean() < 0.4 < 0.9 < ink[y, x].mean()
    assert np.mean(steps_px > 0) > 0.7
    assert np.count_nonzero(steps_px < -300) >= 5
