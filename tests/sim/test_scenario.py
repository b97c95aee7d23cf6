import itertools
import math
import subprocess
import sys
import tracemalloc

import cv2
import msgspec
import numpy as np
import pytest

from gazeedge.records import Saliency
from gazeedge.sim import RIGS, Scenario, ScriptedFixation, Settings, SimRig, State, frame_times
from tools.harness.simulated import Simulated

TEN_MINUTES = np.arange(0, 600, 1 / 60)


def scenario(**settings):
    return Scenario(Settings(**settings))


def found(points_px):
    return ~np.isnan(points_px[..., 0])


def test_answers_do_not_depend_on_order_rate_or_batch():
    times_s = 1e6 + np.arange(3000) / 30
    whole = scenario(seed=3).features(times_s).points_px()
    other = scenario(seed=3)
    for index in (2999, 0, 1400, 599, 600):
        np.testing.assert_allclose(other.features(times_s[index]).points_px()[0], whole[index], atol=1e-9)
    assert np.nanmean(np.abs(scenario(seed=4).features(times_s).points_px() - whole)) > 5


def test_another_process_gets_the_same_clicks_and_gaze():
    settings = Settings(seed=5, content="desktop")
    program = (
        "import sys, msgspec; from gazeedge.sim import Scenario, Settings;"
        "s = Scenario(msgspec.json.decode(sys.stdin.read(), type=Settings));"
        "print(s.clicks(100, 130), s.truth(123.4).gaze_px.tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=msgspec.json.encode(settings))
    here = Scenario(settings)
    assert output.decode().strip() == f"{here.clicks(100, 130)} {here.truth(123.4).gaze_px.tolist()}"


def test_memory_stays_fixed_over_hours():
    endless = scenario(content="desktop")
    endless.features(0)
    tracemalloc.start()
    for times_s in itertools.islice(frame_times(math.inf, rate_hz=1 / 30, batch=20), 12):
        endless.features(times_s)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000


@pytest.mark.parametrize("content", ["mixed", "pictures", "reading", "desktop", "film"])
def test_fixations_saccades_blinks_and_glances_are_humanlike(content):
    made = scenario(content=content)
    truth = made.truth(TEN_MINUTES)
    shares = np.bincount(truth.state) / len(truth.state)
    assert 0.6 < shares[State.FIXATION] < 0.9
    assert 0.05 < shares[State.SACCADE] < 0.17
    assert 0.03 < shares[State.BLINK] < 0.08
    assert 0.005 < shares[State.AWAY] < 0.08
    on_screen = ((truth.gaze_px >= 0) & (truth.gaze_px <= made.rig.screen_px)).all(axis=1)
    assert on_screen[truth.state == State.FIXATION].all()
    assert on_screen[truth.state == State.AWAY].mean() < 0.05


def test_gaze_never_jumps_even_between_blocks():
    gaze_px = scenario().truth(np.arange(25, 65, 0.001)).gaze_px
    assert np.linalg.norm(np.diff(gaze_px, axis=0), axis=1).max() < 45  # about 1200° a second


def test_most_but_not_all_fixations_are_on_what_stands_out_in_the_picture():
    made, hits, areas = scenario(seed=2, content="pictures"), [], []
    for start_s, index in made.picture_changes(0, 90):
        saturation = cv2.cvtColor(made.picture(index, (320, 240)), cv2.COLOR_BGR2HSV)[..., 1]
        near_object = cv2.dilate((saturation > 190).astype(np.uint8), np.ones((15, 15)))
        truth = made.truth(start_s + np.arange(0.8, 3, 0.1))
        x, y = (truth.gaze_px[truth.state == State.FIXATION] / 4).astype(int).T
        hits.extend(near_object[y, x])
        areas.append(near_object.mean())
    assert np.mean(areas) < 0.1
    assert 0.55 < np.mean(hits) < 0.85


def test_watched_clicks_trail_the_look_and_the_rest_land_anywhere():
    made = scenario(content="desktop", unwatched_clicks=0.3)
    clicks = made.clicks(0, 900)
    assert 380 < len(clicks) < 520
    watched = np.array([click.watched for click in clicks])
    assert watched.mean() == pytest.approx(0.7, abs=0.06)
    t_s, *point = np.array([(click.t_s, click.x_px, click.y_px) for click in clicks]).T
    before, at_press = (np.hypot(*(made.truth(t_s - lag_s).gaze_px.T - point)) for lag_s in (0.35, 0))
    assert np.median(before[watched]) < 35 < 50 < np.median(at_press[watched])
    assert np.median(before[~watched]) > 300


def test_consecutive_spans_give_each_click_once():
    made = scenario(clicks_per_min=120)
    assert [click for step in range(400) for click in made.clicks(step / 4, (step + 1) / 4)] == made.clicks(0, 100)


def test_a_look_overrides_the_scan_path_and_its_clicks():
    made = scenario(looks=(ScriptedFixation(5, 15, 100, 800),), clicks_per_min=120)
    assert np.abs(made.truth(np.arange(5, 15, 0.1)).gaze_px - (100, 800)).max() < 9
    assert not made.clicks(5, 15)


def test_features_have_noise_dropouts_and_spikes():
    made = scenario()
    seen, exact = made.features(TEN_MINUTES).pupil_px, made.exact_features(made.truth(TEN_MINUTES)).pupil_px
    errors_px = np.abs(seen - exact)[found(seen)]
    assert 1.4826 * np.median(errors_px) == pytest.approx(math.hypot(0.07, 0.025), rel=0.05)
    assert 0.0005 < (errors_px > 1).mean() < 0.003
    assert 0.003 < 1 - found(seen)[found(exact)].mean() < 0.007


@pytest.mark.parametrize(
    "condition", [{"noise": 2}, {"defocus_px": 2}, {"sunlight": 1}, {"brightness": 0.5}, {"spectacles_from_s": 0}]
)
def test_a_worse_image_loses_more_features(condition):
    usual, worse = (scenario(blinks_per_min=0, **kind).features(TEN_MINUTES[:6000]) for kind in ({}, condition))
    assert (~found(worse.pupil_px)).sum() > 1.5 * (~found(usual.pupil_px)).sum()


def test_a_visitor_comes_after_an_empty_chair_and_the_first_person_returns():
    made = scenario(empty_chair=((10, 15), (40, 45)), visitor=((15, 40),), second_face=((44, 50),), clicks_per_min=120)
    times_s = [5, 12, 20, 44.5, 46]
    assert made.truth(times_s).person.tolist() == [0, 0, 1, 0, 0]
    assert made.features(times_s).faces.tolist() == [1, 0, 1, 1, 2]
    assert not found(made.features(np.arange(10, 15, 0.1)).points_px()).any()
    assert not made.clicks(10, 15)
    assert made.people[0].eyes != made.people[1].eyes


def test_lights_decide_which_glints_exist():
    def glints(t_s, **settings):
        return found(scenario(noise=0, blinks_per_min=0, **settings).features(t_s).glint_px)[0, 0].tolist()

    assert glints(1, glints_gone_from_s=2) == [True, True]
    assert glints(2, glints_gone_from_s=2) == glints(1, rig="webcam") == [False, False]
    assert glints(1, lights_on=(False, True)) == [False, True]


def test_a_camera_bumped_right_and_up_sees_the_eyes_further_left_and_down():
    steady, bumped = (scenario(bump_s=at_s, bump_deg=(3, 2)).features([9, 11]).centre_px for at_s in (None, 10))
    assert bumped[0] == pytest.approx(steady[0])
    assert (bumped - steady)[1, 0] == pytest.approx(2319 * np.tan(np.radians([-3, 2])), rel=0.1)


def test_posture_settings_move_the_head():
    truth = scenario(head_motion="still", distance_mm=700, head_angles_deg=(9, 0, 4), slouch_mm=50).truth([0, 3600])
    assert truth.eye_mm[0, 2] == pytest.approx(700)
    assert truth.head_deg[0] == pytest.approx([9, 0, 4])
    assert truth.eye_mm[1] - truth.eye_mm[0] == pytest.approx([0, -40, 30])


@pytest.mark.parametrize("rig", RIGS)
def test_every_rig_is_one_that_the_tracker_reads_and_keeps_the_eyes_in_view(rig):
    sim = Simulated(rig=rig)
    assert sim.rig.camera.size_px == RIGS[rig].image_px
    assert np.mean([bool(frame.right.pupil_px and frame.left.pupil_px) for frame in sim.features(120, 10)]) > 0.9


def test_the_adapter_merges_events_in_order_and_scores_in_degrees():
    sim = Simulated(content="desktop", head_motion="still", looks=(ScriptedFixation(0, 2, 640, 480),), blinks_per_min=0)
    times_s = [event.t_s for event in sim.events(70, start_s=5)]
    assert times_s == sorted(times_s)
    assert len(times_s) == 2100 + len(sim.scenario.clicks(5, 75))
    assert sim.errors_deg([1], [(640 + 37.3, 480)]) == pytest.approx([1], abs=0.2)


@pytest.mark.parametrize(("content", "pictures"), [("pictures", 24), ("mixed", 18), ("film", 0)])
def test_the_adapters_streams_may_be_endless(content, pictures):
    events = Simulated(content=content).events(math.inf, 1, 1, lambda _, t_s: Saliency(t_s, "blank"))
    early = itertools.takewhile(lambda event: event.t_s < 70, events)
    assert sum(isinstance(event, Saliency) for event in early) == pictures


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"rig": "pi"}, "ov9281"),
        ({"distance_mm": 0.6}, "distance_mm"),
        ({"noise": math.nan}, "noise"),
        ({"visitor": ((9, 3),)}, "visitor"),
        ({"bump_deg": (180, 0)}, "bump_deg"),
        ({"rig": SimRig(camera_mm=(0, -165, 500))}, "beyond the camera"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, named):
    with pytest.raises(ValueError, match=named):
        scenario(**settings)
