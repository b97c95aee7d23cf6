"""Rendered frames against the analytic features, which reach the image by another route."""

import cv2
import numpy as np
import pytest

from gazeedge.sim import Scenario, Settings
from gazeedge.sim.render import Renderer
from gazeedge.vision.pipeline import open_vision
from tools.harness.simulated import Simulated

TIMES_S = np.arange(0, 20, 2.5)
MYOPE = {"spectacles_from_s": 0, "spectacles_dioptres": -5, "head_motion": "still"}


def rendered(times_s=TIMES_S, **settings):
    """Frames, and the exact features of the same times."""
    scenario = Scenario(Settings(**{"seed": 1, "blinks_per_min": 0, "glances_per_min": 0} | settings))
    renderer = Renderer(scenario)
    return [renderer.frame(t_s) for t_s in times_s], scenario.exact_features(scenario.truth(times_s))


def centroid(weights, near_px, radius_px):
    left, top = (near_px - radius_px).astype(int)
    y, x = np.mgrid[top : top + 2 * radius_px + 2, left : left + 2 * radius_px + 2].astype(int)
    part = weights[y, x] * (np.hypot(x - near_px[0], y - near_px[1]) < radius_px)
    return np.array([(part * x).sum(), (part * y).sum()]) / part.sum(), part.sum()


def grey_at(frame, point_px):
    return int(frame[round(point_px[1]), round(point_px[0])])


@pytest.mark.parametrize("settings", [{}, {"rig": "small"}, {"rig": "ov9281"}, MYOPE])
def test_pupils_are_drawn_where_refraction_puts_them(settings):
    frames, exact = rendered(noise=0, glints_gone_from_s=0, **settings)
    for frame, pupils_px, diameters_px in zip(frames, exact.pupil_px, exact.pupil_diameter_px, strict=True):
        for pupil_px, diameter_px in zip(pupils_px, diameters_px, strict=True):
            dark, iris = grey_at(frame, pupil_px), grey_at(frame, pupil_px + np.array([diameter_px / 2 + 2, 0]))
            darkness = np.clip((iris - frame.astype(float)) / (iris - dark) * 1.4 - 0.2, 0, 1)
            centre_px, area = centroid(darkness, pupil_px, diameter_px / 2 + 2)
            assert centre_px == pytest.approx(pupil_px, abs=0.06)
            assert 0.9 < np.sqrt(4 * area / np.pi) / diameter_px < 1.02


@pytest.mark.parametrize("settings", [{}, {"rig": "ov9281", "bump_s": 5}, {"defocus_px": 0.7}, MYOPE])
def test_glints_are_drawn_where_reflection_puts_them(settings):
    lit, exact = rendered(noise=0, brightness=0.3, **settings)
    unlit, _ = rendered(noise=0, brightness=0.3, glints_gone_from_s=0, **settings)
    for with_glints, without, glints_px in zip(lit, unlit, exact.glint_px, strict=True):
        for glint_px in glints_px.reshape(-1, 2):
            assert centroid(cv2.subtract(with_glints, without), glint_px, 4)[0] == pytest.approx(glint_px, abs=0.02)


def test_a_frame_depends_on_its_time_alone():
    (_, later), _ = rendered([0, 7], rig="small")
    (alone, next_one), _ = rendered([7, 7.001], rig="small")
    assert np.array_equal(later, alone)
    assert np.std(alone[:20, :20].astype(int) - next_one[:20, :20]) > 1.5


@pytest.mark.parametrize("electrons", [100, 1600])
def test_noise_is_that_of_counting_electrons(electrons):
    (noisy,), (clean,) = (rendered([1], rig="small", noise=noise, skin_electrons=electrons)[0] for noise in (1, 0))
    for grey in (40, 130):
        sd = np.std((noisy.astype(int) - clean)[np.abs(clean - 6.0 - grey) < 4])
        assert sd == pytest.approx(133 / electrons * np.sqrt(16 + grey * electrons / 133), rel=0.1)


def test_each_light_can_be_switched_for_one_frame():
    scenario = Scenario(Settings(rig="small", blinks_per_min=0))
    renderer, glints_px = Renderer(scenario), scenario.exact_features(scenario.truth(1)).glint_px[0, 0]
    means = []
    for lights_on in ((True, True), (True, False), (False, True), (False, False)):
        frame = renderer.frame(1, lights_on)
        assert tuple(grey_at(frame, glint_px) > 180 for glint_px in glints_px) == lights_on
        means.append(frame.mean())
    assert means[0] > 1.4 * max(means[1:3]) > 3 * means[3]


def test_shut_lids_hide_pupil_and_glints():
    scenario = Scenario(Settings(rig="small"))
    truth = scenario.truth(np.arange(0, 30, 0.02))
    t_s = truth.t_s[truth.lids_shut.argmax()]
    (open_frame,), exact = rendered([t_s], seed=0, rig="small", glances_per_min=scenario.settings.glances_per_min)
    shut_frame = Renderer(scenario).frame(t_s)
    assert grey_at(open_frame, exact.pupil_px[0, 0]) < 40 < 70 < grey_at(shut_frame, exact.pupil_px[0, 0])
    assert shut_frame.max() < 200 < open_frame.max()


def test_an_empty_chair_or_a_head_out_of_view_leaves_the_bare_wall():
    for settings in ({"empty_chair": ((0, 9),)}, {"head_offset_mm": (-500, 0)}, {"head_offset_mm": (0, -400)}):
        (frame,), exact = rendered([1], rig="small", **settings)
        assert frame.max() < 25
        assert exact.faces[0] == 0


def test_spectacles_add_reflections_from_their_time_on():
    frames, _ = rendered([1, 3], spectacles_from_s=2, head_motion="still")
    assert [cv2.connectedComponents((frame > 240).astype(np.uint8))[0] - 1 for frame in frames] == [4, 12]


def test_sunlight_and_defocus_weaken_glints():
    def contrast(**settings):
        (frame,), exact = rendered([1], rig="small", **settings)
        return grey_at(frame, exact.glint_px[0, 0, 0]) - grey_at(frame, exact.glint_px[0, 0, 0] + (0, 5))

    assert max(contrast(sunlight=3), contrast(defocus_px=2)) < contrast() / 2


@pytest.mark.parametrize("rig", ["reference", "small", "webcam"])
def test_the_real_networks_find_the_face_and_follow_its_turns(rig):
    def mean_pose_deg(angles_deg):
        sim = Simulated(seed=2, rig=rig, head_motion="still", head_angles_deg=tuple(angles_deg))
        vision = open_vision(sim.rig)
        heads = [vision.process(t_s, frame).features.head for t_s, frame in sim.frames(0.8, rate_hz=10)][3:]
        return np.mean([(head.yaw_deg, head.pitch_deg, head.roll_deg) for head in heads], axis=0)

    for axis, turn_deg in enumerate(10 * np.eye(3)):
        assert (mean_pose_deg(turn_deg) - mean_pose_deg(-turn_deg))[axis] == pytest.approx(20, abs=7)
