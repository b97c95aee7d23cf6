"""The simulator's optics against laws and figures that do not come from it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazeedge.sim import ScriptedFixation, SimRig
from gazeedge.sim.camera import Camera
from gazeedge.sim.eyes import refract
from gazeedge.sim.optics import CORNEA_INDEX, RIM_POINTS, seen_points, surface_point
from gazeedge.sim.vectors import rotations
from tools.harness.simulated import Simulated

CENTRE = (0.0, 0.0, 0.0)
far_points = st.tuples(st.floats(-400, 400), st.floats(-400, 400), st.floats(-900, -300))
pupil_points = st.tuples(st.floats(-3, 3), st.floats(-3, 3), st.floats(-4.8, -3.6))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def facing_the_camera(pupil_mm=4.0, lights_apart_mm=300.0):
    """An average eye 60 cm in front of the camera, looking into it."""
    corneas, axes = np.tile([0.0, 0.0, 600.0], (1, 2, 1)), np.tile([0.0, 0.0, -1.0], (1, 2, 1))
    lights = np.outer((-0.5, 0.5), (lights_apart_mm, 0, 0))
    return seen_points(corneas, axes, np.array([[7.8, 4.2, pupil_mm]]), np.zeros(3), lights)[0, 0]


@given(far_points, far_points)
def test_a_glint_obeys_the_law_of_reflection(camera, light):
    point = np.array(surface_point(CENTRE, 7.8, camera, light, 1.0))
    assert np.linalg.norm(point) == pytest.approx(7.8)
    assert unit(unit(camera - point) + unit(light - point)) == pytest.approx(unit(point), abs=1e-7)


@given(far_points, pupil_points)
def test_a_pupil_ray_obeys_snells_law_in_both_directions(camera, inside):
    point = np.array(surface_point(CENTRE, 7.8, camera, inside, CORNEA_INDEX))
    in_air, in_eye, normal = unit(point - camera), unit(inside - point), unit(point)
    assert np.cross(in_air, normal) == pytest.approx(CORNEA_INDEX * np.cross(in_eye, normal), abs=1e-6)
    assert refract(tuple(in_air), tuple(normal), CORNEA_INDEX) == pytest.approx(in_eye, abs=1e-6)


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
