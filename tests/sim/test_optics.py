"""The simulator's optics against laws and figures that do not come from it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazeedge.sim import ScriptedFixation, SimRig
from gazeedge.sim.camera import Camera
from gazeedge.sim.optics import (
    CORNEA_INDEX,
    NO_LENS,
    RIM_POINTS,
    Lens,
    lens_crossing,
    normal_at,
    reflection_point,
    refraction_point,
    seen_points,
    through_lens,
)
from gazeedge.sim.vectors import rotations
from tools.harness.simulated import Simulated

CORNEA = (9.1, 8.8, 10.3)
far_points = st.tuples(st.floats(-400, 400), st.floats(-400, 400), st.floats(300, 900))
pupil_points = st.tuples(st.floats(-3, 3), st.floats(-3, 3), st.floats(6.0, 7.2))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def facing_the_camera(pupil_mm=4.0, lights_apart_mm=300.0):
    """An average eye 60 cm in front of the camera, looking into it."""
    centres, frames = np.tile([0.0, 0.0, 600.0], (1, 2, 1)), np.tile(np.diag([1.0, 1.0, -1.0]), (1, 2, 1, 1))
    corneas, pupils = np.full((1, 2, 3), 7.8), np.tile([0.0, 0.0, 4.2, pupil_mm], (1, 2, 1))
    lights = np.outer((-0.5, 0.5), (lights_apart_mm, 0, 0))
    return seen_points(centres, frames, corneas, pupils, np.zeros((1, 2, 7)), np.zeros(3), lights)[0, 0]


@given(far_points, far_points)
def test_a_glint_obeys_the_law_of_reflection(camera, light):
    point = np.array(reflection_point(CORNEA, NO_LENS, camera, light))
    assert np.linalg.norm(point / CORNEA) == pytest.approx(1)
    assert unit(unit(camera - point) + unit(light - point)) == pytest.approx(unit(point / np.square(CORNEA)), abs=1e-6)


@given(far_points, pupil_points)
def test_a_pupil_ray_obeys_snells_law(camera, inside):
    point = np.array(refraction_point(CORNEA, NO_LENS, camera, inside))
    in_air, in_eye, normal = unit(point - camera), unit(inside - point), normal_at(CORNEA, tuple(point))
    assert np.cross(in_air, normal) == pytest.approx(CORNEA_INDEX * np.cross(in_eye, normal), abs=2e-5)


def test_a_lens_brings_parallel_rays_to_its_focus_and_both_routes_through_it_agree():
    lens = Lens((0.0, 0.0, 27.0), (0.0, 0.0, 1.0), 4 / 1000)
    start, ray = map(np.array, through_lens(lens, (12.0, -5.0, 600.0), (0.0, 0.0, -1.0)))
    assert start - 250 * ray / ray[2] == pytest.approx((0, 0, 27 - 250))
    assert lens_crossing(lens, tuple(start + 20 * ray), (12.0, -5.0, 600.0)) == pytest.approx(start)


@pytest.mark.parametrize("dioptres", [-6, 4])
def test_spectacles_scale_the_eyes_picture_and_its_turns(dioptres):
    looks = (ScriptedFixation(0, 1, 240, 480), ScriptedFixation(1, 2, 1040, 480))
    sizes_px, turns = [], []
    for power in (0, dioptres):
        steady = {"head_motion": "still", "blinks_per_min": 0, "looks": looks}
        scenario = Simulated(spectacles_from_s=0, spectacles_dioptres=power, **steady).scenario
        truth = scenario.truth([0.5, 1.5])
        sizes_px.append(scenario.exact_features(truth).pupil_diameter_px.mean())
        turns.append(np.ptp(np.arctan2(truth.optical_axis[:, 0, 0], -truth.optical_axis[:, 0, 2])))
    assert sizes_px[1] / sizes_px[0] == pytest.approx(1 / (1 - 0.017 * dioptres), abs=0.02)
    assert turns[1] / turns[0] == pytest.approx(1 / (1 - 0.027 * dioptres), abs=0.02)


def test_the_glint_gap_grows_off_axis_as_on_real_eyes():
    def gap_mm(off_axis_deg):
        cornea, turn = (9.07, 9.07, 7.8 / 0.74), Rotation.from_euler("x", off_axis_deg, degrees=True)
        camera, *lights = map(tuple, turn.apply([(0, 0, 600), (-170, 0, 600), (170, 0, 600)]))
        return np.ptp([reflection_point(cornea, NO_LENS, camera, light)[0] for light in lights])

    assert gap_mm(42) / gap_mm(0) == pytest.approx(1.06, abs=0.015)


@pytest.mark.parametrize(("apart_mm", "gap_mm"), [(300, 1.9), (400, 2.5)])
def test_the_glint_gap_is_that_of_a_convex_mirror(apart_mm, gap_mm):
    *_, first, second = facing_the_camera(lights_apart_mm=apart_mm)
    assert second[0] - first[0] == pytest.approx(gap_mm, abs=0.06)


def test_the_cornea_magnifies_the_pupil_by_thirteen_percent():
    rim = facing_the_camera(pupil_mm=2.0)
    assert np.linalg.norm(rim[0] - rim[RIM_POINTS // 2]) == pytest.approx(2.0 * 1.13, rel=0.01)


def test_each_optical_axis_misses_the_target_by_kappa_away_from_the_nose():
    sim = Simulated(
        kappa_deg=(5, 1.5), head_motion="still", head_offset_mm=(0, -40), looks=(ScriptedFixation(0, 1, 640, 480),)
    )
    truth = sim.scenario.truth(0.5)
    optical, visual = (np.degrees(np.arcsin(axes[0, :, :2])) for axes in (truth.optical_axis, unit(-truth.cornea_mm)))
    assert optical - visual == pytest.approx(np.array([(5, -1.5), (-5, -1.5)]), abs=0.12)


def test_head_angles_turn_about_y_then_x_then_z():
    angles_deg = np.array([[25.0, -10.0, 40.0]])
    assert rotations(angles_deg) == pytest.approx(Rotation.from_euler("YXZ", angles_deg, degrees=True).as_matrix())


def test_the_camera_agrees_with_opencv_given_the_written_rig():
    sim = Simulated(rig=SimRig(distortion=(-0.2, 0.1, 0.002, -0.001), roll_deg=7, looks_at_mm=(50, 40, 600)))
    written, camera = sim.rig.camera, Camera(sim.scenario.rig)
    points_mm = np.random.default_rng(0).normal((50, 40, 600), 60, (40, 3))
    local_mm = (points_mm - written.position_mm) @ written.rotation()
    expected_px = cv2.projectPoints(local_mm, np.zeros(3), np.zeros(3), written.matrix(), np.array(written.distortion))[
        0
    ]
    assert camera.project(points_mm) == pytest.approx(expected_px[:, 0], abs=1e-6)
    assert unit(camera.rays(expected_px[:, 0])) == pytest.approx(unit(points_mm - written.position_mm), abs=1e-7)
