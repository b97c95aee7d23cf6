import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gazeedge.eye import optics
from gazeedge.eye.axes import Axis, AxisSolver
from gazeedge.eye.dimensions import EyeDimensions
from gazeedge.eye.screen import angles_deg, angles_to_deg, screen_point_mm
from gazeedge.records import EyeFeatures, Features
from gazeedge.tracker import Tracker
from tools.harness.simulated import Simulated

ANGLES = st.floats(-50, 50)
POINTS = st.none() | st.tuples(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
NEAR = st.none() | st.tuples(st.floats(700, 715), st.floats(540, 545))


@given(ANGLES, ANGLES)
def test_the_screen_point_is_equations_1_to_3_and_inverts(theta_deg, phi_deg):
    eye_mm, theta, phi = (30.0, 40.0, 600.0), math.radians(theta_deg), math.radians(phi_deg)
    axis = np.array([math.cos(phi) * math.sin(theta), math.sin(phi), -math.cos(phi) * math.cos(theta)])
    point_mm = screen_point_mm(eye_mm, theta_deg, phi_deg)
    assert (*point_mm, 0) == pytest.approx(eye_mm + eye_mm[2] / -axis[2] * axis, abs=1e-6)
    assert angles_to_deg(eye_mm, point_mm) == pytest.approx((theta_deg, phi_deg), abs=1e-6)


def test_rays_undo_opencvs_distortion():
    distortion, direction = (-0.3, 0.1, 0.002, -0.001, 0.02), np.array([0.25, -0.15, 1.0])
    matrix = np.array([[2000.0, 0, 700], [0, 2000, 500], [0, 0, 1]])
    seen = cv2.projectPoints(direction[None], np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0].ravel()
    ray = optics.ray(tuple(seen.tolist()), (2000.0, 700.0, 500.0, *distortion), tuple(map(tuple, np.eye(3).tolist())))
    assert ray == pytest.approx(direction / np.linalg.norm(direction), abs=1e-7)


STEADY = {"noise": 0, "head_motion": "still", "blinks_per_min": 0, "glances_per_min": 0}


def solved(sim, dimensions, seconds, learn):
    solver, asphericity = AxisSolver(sim.rig, dimensions), np.array([dimensions.asphericity, 0.15**2])
    features = list(sim.features(seconds))
    axes = [solver.solve(seen, asphericity, learn).copy() for seen in features]
    return axes, sim.scenario.truth([seen.t_s for seen in features]), asphericity[0]


def test_an_eye_whose_dimensions_are_given_is_recovered_from_the_simulators_optics():
    # Refraction decentres a wide pupil's outline, so this one is small.
    sim = Simulated(1, eyes="schematic", head_offset_mm=(50, -20), pupil_mm=1.5, **STEADY)
    person = sim.scenario.people[0]
    dimensions = EyeDimensions(person.cornea_radius_mm, 0.0, person.pupil_depth_mm)
    axes, truth, _ = solved(sim, dimensions, 3, learn=False)
    for both, corneas_mm, directions in zip(axes, truth.cornea_mm, truth.optical_axis, strict=True):
        for found, cornea_mm, direction in zip(map(Axis._make, both), corneas_mm, directions, strict=True):
            assert found[:3] == pytest.approx(cornea_mm, abs=1.0)
            assert (found.theta_deg, found.phi_deg) == pytest.approx(angles_deg(*direction), abs=0.08)


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_the_corneas_asphericity_is_learnt_from_saccades(seed):
    sim = Simulated(seed, content="desktop", **STEADY)
    true = np.mean([eye.asphericity for eye in sim.scenario.people[0].eyes])
    assert solved(sim, EyeDimensions(asphericity=0.1), 20, learn=True)[2] == pytest.approx(true, abs=0.07)


@pytest.mark.parametrize("misread", ["glint0_px", "pupil_px"])
def test_one_misread_point_does_not_move_gaze(misread):
    sim = Simulated(2, noise=0, blinks_per_min=0)
    tracker = Tracker(sim.rig)
    features = list(sim.features(4))
    samples = [tracker.process_features(seen) for seen in features]
    last, x_px, y_px = features[-1], *getattr(features[-1].left, misread)
    spiked = replace(last, t_s=last.t_s + 0.03, left=replace(last.left, **{misread: (x_px + 2, y_px)}))
    assert math.dist(tracker.process_features(spiked).raw_px, samples[-1].raw_px) < 15


def test_swapped_glints_give_no_gaze():
    sim = Simulated(3)
    tracker = Tracker(sim.rig)
    for seen in sim.features(1):
        right, left = (replace(e, glint0_px=e.glint1_px, glint1_px=e.glint0_px) for e in (seen.right, seen.left))
        assert tracker.process_features(replace(seen, right=right, left=left)).gaze is None


@given(st.lists(st.tuples(st.floats(0, 2), *[POINTS | NEAR] * 6), max_size=12))
def test_any_features_give_finite_gaze_or_none(rows):
    tracker, t_s = Tracker(Simulated().rig), 0.0
    for step_s, *points in rows:
        t_s += step_s
        gaze = tracker.process_features(Features(t_s, EyeFeatures(*points[:3]), EyeFeatures(*points[3:]))).gaze
        assert gaze is None or math.isfinite(gaze.x_px + gaze.y_px + gaze.radius95_px)
