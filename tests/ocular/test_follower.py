import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gazeedge.records import EyeFeatures
from gazeedge.rig import Camera, Light, Rig, Screen
from gazeedge.vision.ocular.detector import examine
from gazeedge.vision.ocular.follower import PupilTracker, expected_glint_gap_px
from gazeedge.vision.ocular.outline import Ellipse
from tests.ocular.eyes import DrawnEye
from tools.harness.simulated import Simulated

GAP_MM = -2.3
OPEN = DrawnEye()
FIRST, SECOND = OPEN.glints


def follow(*eyes, gap_scale=1.0, step_s=1 / 30):
    """What a new follower makes of the last of some frames."""
    follower = PupilTracker()
    for i, eye in enumerate(eyes):
        gap_px = (gap_scale * GAP_MM * eye.px_per_mm, 0.0)
        features = follower.follow(eye.image(), i * step_s, eye.middle_px, eye.px_per_mm, gap_px)
    return features


def assert_found(features, eye, within_px):
    found = (features.pupil_px, features.glint0_px, features.glint1_px)
    for point, truth in zip(found, (eye.pupil_px, *eye.glints_px), strict=True):
        assert point is None if truth is None else math.dist(point, truth) < within_px


@pytest.mark.parametrize(
    ("changes", "within_px"),
    [
        pytest.param({}, 0.07, id="plain"),
        pytest.param({"pupil_mm": 2, "px_per_mm": 2.75}, 0.15, id="smallest"),
        pytest.param({"pupil_mm": 8, "px_per_mm": 8.75, "lid": -5.2}, 0.2, id="largest"),
        pytest.param({"exposure": 0.15, "noise": 1}, 0.2, id="dim"),
        pytest.param({"exposure": 2.2}, 0.2, id="overexposed"),
        pytest.param({"noise": 6}, 0.15, id="noisy"),
        pytest.param({"blur_px": 1.5}, 0.2, id="defocused"),
        pytest.param({"lid": -1.6}, 0.2, id="drooping lid"),
        pytest.param({"glare": ((-2.5, -1.5),)}, 0.2, id="glare on the pupil's edge"),
        pytest.param({"specks": ((0, -3), (3.5, -1), (-3.2, 2.6))}, 0.07, id="false glints"),
    ],
)
def test_copes_with(changes, within_px):
    eye = DrawnEye(**changes)
    assert_found(follow(eye, eye), eye, within_px)


def test_glints_crossing_the_pupils_edge_do_not_bias_gaze():
    errors = []
    for seed, height in enumerate(np.linspace(0.4, 3.0, 27)):
        eye = DrawnEye(glints=((1.3, height), (-1.0, height)), shift_px=(0.37 * seed % 1, 0.61 * seed % 1), seed=seed)
        found = follow(eye)
        vector = found.pupil_px - np.mean([found.glint0_px, found.glint1_px], axis=0)
        errors.append(vector - (eye.pupil_px - np.mean(eye.glints_px, axis=0)))
    assert np.linalg.norm(errors, axis=1).mean() < 0.05
    for neighbours in np.split(np.array(errors), 9):
        assert np.linalg.norm(neighbours.mean(axis=0)) < 0.07


@pytest.mark.parametrize(("blur_px", "within_px"), [(1.8, 0.1), (2.3, 0.15)])
@pytest.mark.parametrize("height", [0.0, 1.5, 2.4])
def test_defocused_glints_are_told_from_the_pupils_edge(blur_px, within_px, height):
    eye = DrawnEye(blur_px=blur_px, glints=((1.3, height), (-1.0, height)), lid=-5.2, noise=1)
    assert_found(follow(eye, eye), eye, within_px)


@pytest.mark.parametrize("height", [1.5, 2.4])
def test_at_the_limit_of_defocus_the_doubt_holds_the_error(height):
    eye = DrawnEye(blur_px=2.6, glints=((1.3, height), (-1.0, height)), lid=-5.2, noise=1)
    found = follow(eye, eye)
    vector = found.pupil_px - np.mean([found.glint0_px, found.glint1_px], axis=0)
    assert math.dist(vector, eye.pupil_px - np.mean(eye.glints_px, axis=0)) < 2.45 * found.doubt_px


@pytest.mark.parametrize("blur_px", [1.3, 2.0, 2.8])
@pytest.mark.parametrize("changes", [{"glints": ()}, {"glints": (FIRST, None)}, {"lid": 4.9}])
def test_defocus_invents_no_glints(blur_px, changes):
    features = follow(DrawnEye(blur_px=blur_px, **changes))
    assert features.glint0_px is features.glint1_px is None


@pytest.mark.parametrize("changes", [{"lid": -1.2}, {"blur_px": 2.8}])
def test_a_spoilt_eye_is_doubted_and_a_clear_one_is_not(changes):
    eye = DrawnEye(**changes)
    assert follow(OPEN).doubt_px < 0.02
    assert follow(eye, eye).doubt_px > 0.08


@pytest.mark.parametrize("seed", [1, 2])
def test_a_wide_pupil_with_little_iris_around_it_is_found_afresh(seed):
    sim = Simulated(seed, pupil_mm=7.7, pupil_swing=0, blinks_per_min=0, glances_per_min=0)
    [(t_s, frame)] = sim.frames(0.01, start_s=3)
    truth = sim.scenario.truth(t_s)
    exact = sim.scenario.exact_features(truth)
    px_per_mm = sim.rig.camera.focal_px / math.dist(truth.eye_mm[0], sim.rig.camera.position_mm)
    for centre_px, pupil_px in zip(exact.centre_px[0].tolist(), exact.pupil_px[0], strict=True):
        found = PupilTracker().follow(frame, t_s, tuple(centre_px), px_per_mm, None)
        assert found.pupil_px == pytest.approx(pupil_px, abs=0.3)


def test_a_speck_of_four_pixels_is_given_a_sane_size_and_height():
    eye, rng = DrawnEye(pupil_mm=7, glints=(), noise=0), np.random.default_rng(0)
    clean, (x, y) = eye.image(), np.round(eye.pupil_px).astype(int)
    guess, spots = Ellipse(*eye.pupil_px, 3.5 * eye.px_per_mm), []
    for _ in range(300):
        image = clean.copy()
        image[y : y + 2, x : x + 2] = rng.integers(120, 240) + rng.integers(0, 3, (2, 2))
        spots += examine(image, guess, eye.px_per_mm).spots
    assert len(spots) == 300
    assert [spot for spot in spots if not (spot.sigma > 0.2 and 0 < spot.peak < 1e5)] == []


def test_a_burnt_out_iris_still_shows_its_pupil():
    eye = DrawnEye(exposure=4, glints=())
    assert math.dist(follow(eye).pupil_px, eye.pupil_px) < 0.1


@pytest.mark.parametrize("jump_px", [3, 7, 25])
def test_keeps_up_with_a_jump(jump_px):
    moved = replace(OPEN, shift_px=(jump_px, -0.3 * jump_px))
    assert_found(follow(OPEN, moved), moved, 0.1)


@pytest.mark.parametrize("lid", [0.0, 0.4, 0.8, 1.8, 4.9])
def test_a_blink_gives_nothing_and_the_next_frame_is_found(lid):
    blink = replace(OPEN, lid=lid)
    assert follow(OPEN, blink) == EyeFeatures(centre_px=OPEN.middle_px)
    assert_found(follow(OPEN, blink, OPEN), OPEN, 0.07)


def test_the_lights_order_follows_the_expected_gap():
    assert_found(follow(OPEN, gap_scale=-1), replace(OPEN, glints=(SECOND, FIRST)), 0.07)


@pytest.mark.parametrize("gap_scale", [0.62, 1.4])
def test_the_expected_gap_may_be_well_off(gap_scale):
    assert_found(follow(OPEN, gap_scale=gap_scale), OPEN, 0.07)


@pytest.mark.parametrize("glints", [(FIRST, None), (None, SECOND)])
def test_a_lone_glint_keeps_its_light_for_as_long_as_it_is_followed(glints):
    lone = replace(OPEN, glints=glints, shift_px=(1.5, 0.4))
    assert_found(follow(OPEN, *[lone] * 5, step_s=0.3), lone, 0.1)


def test_a_lone_glint_that_could_be_either_is_left_out():
    lone = replace(OPEN, glints=(FIRST, None))
    after_saccade = replace(lone, shift_px=(-12, 0))
    for features in (follow(lone), follow(OPEN, lone, step_s=2), follow(OPEN, after_saccade)):
        assert features.pupil_px
        assert features.glint0_px is features.glint1_px is None


def test_three_like_spots_in_a_row_are_not_guessed_at():
    features = follow(DrawnEye(glints=((2.3, 1.5), (0, 1.5)), specks=((-2.3, 1.5),)))
    assert features.pupil_px
    assert features.glint0_px is features.glint1_px is None


def test_a_false_glint_does_not_stand_in_for_a_hidden_one():
    eye = replace(OPEN, glints=(FIRST, None), specks=((-2.4, 1.5),))
    assert_found(follow(*[OPEN] * 7, eye, step_s=0.1), eye, 0.1)


def test_a_glint_under_glare_is_left_out():
    eye = replace(OPEN, glare=((2.2, 2.2),))
    assert_found(follow(OPEN, eye), replace(eye, glints=(None, SECOND)), 0.25)


def test_without_lights_there_is_only_a_pupil():
    features = PupilTracker().follow(OPEN.image(), 0, OPEN.middle_px, 4, None)
    assert_found(features, replace(OPEN, glints=(None, None)), 0.07)
    assert features.pupil_diameter_px == pytest.approx(16, abs=0.4)


def test_a_read_only_strided_frame_gives_the_same_answer():
    frame = np.dstack([OPEN.image()] * 3)[:, :, 1]
    frame.flags.writeable = False
    assert PupilTracker().follow(frame, 0.0, OPEN.middle_px, 4.0, (4 * GAP_MM, 0.0)) == follow(OPEN)


@pytest.mark.parametrize("centre_px", [(-500.0, 20.0), (-50.0, -50.0), (190.0, 48.0), (9000.0, 9000.0)])
def test_an_eye_outside_the_frame_is_not_found(centre_px):
    follower = PupilTracker()
    follower.follow(OPEN.image(), 0.0, OPEN.middle_px, 4.0, None)
    assert follower.follow(OPEN.image(), 0.03, centre_px, 4.0, None).pupil_px is None
    assert follower.eye.pupil is None


def test_warming_up_loads_every_kernel_that_a_frame_calls():
    script = """
from gazeedge.vision.ocular import blur, detector, follower, search, seeds
follower.warm_up()
assert detector._measure.signatures and search._outline_seed.signatures and seeds._best_discs.signatures
assert blur.fit_blurred.signatures
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_expected_gap_comes_from_the_rig():
    camera = Camera((1456, 1088), 2319.0, (0, -165, 20), (0, 40, 600))
    rig = Rig(Screen((1280, 960), (360, 270)), camera, (Light((-170, -165, 20)), Light((170, -165, 20))))
    # A convex mirror of radius 7.8 mm puts each light's image half its angle from the camera.
    assert expected_glint_gap_px(rig, (0, 40, 600)) == pytest.approx((-7.8 * 0.27 * 2319 / 607, 0), abs=0.1)
    assert expected_glint_gap_px(Rig(rig.screen, camera), (0, 40, 600)) is None


@pytest.mark.parametrize("blur_px", [0.8, 1.7])
def test_in_poor_light_noise_is_not_taken_for_glints_and_the_doubt_holds_the_error(blur_px):
    follower, held = PupilTracker(), []
    for i in range(20):
        eye = DrawnEye(blur_px=blur_px, noise=16, seed=i)
        found = follower.follow(eye.image(), i / 30, eye.middle_px, eye.px_per_mm, (GAP_MM * eye.px_per_mm, 0.0))
        if found.glint0_px and found.glint1_px:
            misses_px = np.subtract((found.pupil_px, found.glint0_px, found.glint1_px), (eye.pupil_px, *eye.glints_px))
            assert np.abs(misses_px).max() < 1
            held.append(np.linalg.norm(misses_px[0] - misses_px[1:].mean(axis=0)) < 3 * found.doubt_px)
    assert len(held) >= 16
    assert np.mean(held) >= 0.8
