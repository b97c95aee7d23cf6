"""The learner against Chen & Ji's equations, written out plainly."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

from gazeedge.eye.cyclopean import GainBasis
from gazeedge.eye.screen import angles_to_deg, screen_point_mm
from gazeedge.kappa import grid, likelihoods
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.posterior_gaze import likeliest_correction_deg
from gazeedge.kappa.settings import PUBLISHED, KappaSettings
from tools.harness.simulated import Simulated

RIG, EYE_MM = Simulated().rig, (0.0, 40.0, 600.0)
BATCH = replace(PUBLISHED, drift_deg=0.0)


def look_at(point_mm, kappa_deg):
    theta_deg, phi_deg = np.subtract(angles_to_deg(EYE_MM, point_mm), kappa_deg)
    return GainBasis(RIG).axis(EYE_MM, screen_point_mm(EYE_MM, theta_deg, phi_deg), 0.0)


def cell_points_mm():
    width, height = RIG.screen.size_mm
    return np.meshgrid((np.arange(64) - 31.5) * width / 64, (23.5 - np.arange(48)) * height / 48)


def blobs(*points_mm):
    x_mm, y_mm = cell_points_mm()
    density = sum(np.exp(-((x_mm - x) ** 2 + (y_mm - y) ** 2) / 200) for x, y in points_mm) + 1e-3
    return (density / density.mean()).astype(np.float32)


def equation_6(density, axis):
    """The sum over screen cells g of p(g | I) N(o; f(g, κ), 1°)."""
    x_mm, y_mm = cell_points_mm()
    wanted = np.array([axis.correction_to_deg(point) for point in zip(x_mm.ravel(), y_mm.ravel(), strict=True)])
    by_alpha, by_beta = (np.exp(-0.5 * np.subtract.outer(grid.KAPPA_DEG, wanted[:, axis]) ** 2) for axis in (0, 1))
    return (by_beta * density.ravel()) @ by_alpha.T


def views():
    for fixated, other in [((-60, 20), (10, 50)), ((40, -30), (-20, -10)), ((0, 60), (70, 40))]:
        yield blobs(fixated, other), look_at(fixated, (2.0, -3.0))


@pytest.mark.parametrize("settings", [BATCH, PUBLISHED], ids=["batch, eq. 7", "incremental, eq. 12 and 14"])
def test_the_posterior_is_the_papers(settings):
    learner, expected = KappaLearner(settings), np.ones((grid.SIDE, grid.SIDE))
    for density, axis in views():
        learner.learn("saliency", likelihoods.of_picture(density, axis, RIG.screen, 1.0, 0.0), axis)
        expected = gaussian_filter(expected, settings.drift_deg / grid.STEP_DEG, mode="nearest") * equation_6(
            density, axis
        )
    assert np.abs(learner.belief.plane - expected / expected.sum()).sum() < 0.05
    assert learner.belief.kappa_deg == pytest.approx((2.0, -3.0), abs=0.26)


def test_known_points_peak_at_the_kappa_of_equation_4():
    rng, learner = np.random.default_rng(0), KappaLearner(BATCH)
    points_mm = [(x, y) for x in (-120, 0, 120) for y in (-90, 0, 90)]
    looks = [look_at(point, rng.normal((3.0, 1.5), 0.3)) for point in points_mm]
    looks[0] = look_at((0, 0), (3.0, 1.5))  # one point was not looked at
    for point_mm, axis in zip(points_mm, looks, strict=True):
        learner.learn("targets", likelihoods.of_target(point_mm, axis), axis)

    def distances_mm(kappa_deg):
        return sum(
            np.hypot(*np.subtract(axis.point_mm(kappa_deg), p)) for p, axis in zip(points_mm, looks, strict=True)
        )

    assert learner.belief.kappa_deg == pytest.approx(minimize(distances_mm, (0, 0), method="Nelder-Mead").x, abs=0.2)


def test_the_gaze_posterior_picks_the_salient_point_while_kappa_is_unknown():
    axis = look_at((30, 20), (2.0, -3.0))
    correction_deg = likeliest_correction_deg(
        KappaLearner(PUBLISHED).belief, blobs((30, 20)), axis, RIG.screen, PUBLISHED
    )
    assert axis.point_mm(correction_deg) == pytest.approx((30, 20), abs=5)


@pytest.mark.parametrize("roll_deg", [-20.0, 20.0])
def test_the_gaze_posterior_rolls_kappa_with_the_head(roll_deg):
    learner, axis = KappaLearner(BATCH), look_at((0, 0), (0, 0))
    for _ in range(5):
        learner.learn("targets", likelihoods.of_target(axis.point_mm((2.0, -3.5)), axis), axis)
    rolled, flat = axis._replace(roll_deg=roll_deg), np.ones((48, 64), np.float32)
    correction_deg = likeliest_correction_deg(learner.belief, flat, rolled, RIG.screen, BATCH)
    assert correction_deg == pytest.approx(rolled.correction_deg((2.0, -3.5), 0.0), abs=0.2)


def test_drift_blurs_what_has_settled_in_every_channel():
    def radius_deg(drift_deg):
        learner, axis = KappaLearner(KappaSettings(drift_deg=drift_deg)), look_at((0, 0), (0, 0))
        for _ in range(10):
            teach(learner, "clicks", clicked((0, 0), axis), axis)
        learner.note_break()
        for _ in range(24):
            teach(learner, "centre", np.zeros((len(grid.CORRECTION_DEG),) * 2, np.float32), axis)
        return learner.belief.radius95_deg

    assert radius_deg(0.0) < 0.8 and radius_deg(0.2) > 1.8  # 24 steps of 0.2° make an SD of 1°


def teach(learner, kind, likelihood, axis, weight=1.0):
    learner.learn(kind, likelihood, axis, weight)
    while learner.catch_up():
        pass


def clicked(point_mm, axis):
    return np.array([likelihoods.of_point(point_mm, [(1.0, axis)], RIG.screen, s) for s in likelihoods.CLICK_STYLES])


def test_gain_is_learnt_from_clicks():
    rng, learner = np.random.default_rng(1), KappaLearner(KappaSettings())
    for point_mm in rng.uniform((-160, -120), (160, 120), (40, 2)):
        axis = look_at(point_mm, (0, 0))
        clicked_mm = axis.point_mm(axis.correction_deg((1.0, 2.0), 0.07))
        teach(learner, "clicks", clicked(clicked_mm, axis), axis)
    assert learner.belief.gain == pytest.approx(0.07, abs=0.012)
    assert learner.belief.kappa_deg == pytest.approx((1.0, 2.0), abs=0.1)


def test_the_centre_saturates_leaves_gain_alone_and_yields_to_clicks():
    rng, learner = np.random.default_rng(2), KappaLearner(KappaSettings())
    for point_mm in rng.normal((0, 45), 15, (400, 2)):
        axis = look_at(point_mm, (0, 0))
        teach(
            learner, "centre", likelihoods.of_picture(likelihoods.centre_density(), axis, RIG.screen, 0.3, 0.05), axis
        )
    assert learner.belief.radius95_deg > 3
    assert learner.belief.gain == pytest.approx(0, abs=1e-4)
    assert learner.belief.kappa_deg[1] < -1.2
    for point_mm in rng.uniform(-100, 100, (5, 2)):
        axis = look_at(point_mm, (0, 0))
        teach(learner, "clicks", clicked(point_mm, axis), axis)
    assert learner.belief.kappa_deg == pytest.approx((0, 0), abs=0.15)
