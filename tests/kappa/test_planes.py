"""The compiled loops, against plain SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa import grid, likelihoods
from gazeedge.kappa.accumulator import EvidenceAccumulator
from gazeedge.kappa.channels import MODELS
from gazeedge.startup.compiling import typical_rig
from gazeedge.tracking.moments import moments

AXIS = CyclopeanAxis(2.0, -3.0, 10.0, 40.0, 600.0, 14.0, -9.0, roll_deg=7.0)


def blurred(plane, across_deg, down_deg):
    sds = np.divide((down_deg, across_deg), grid.STEP_DEG)
    return gaussian_filter(plane.astype(float), sds, mode="nearest", radius=np.ceil(3 * sds).astype(int).tolist())


def click(correction_deg):
    point_mm, screen = AXIS.point_mm(correction_deg), typical_rig().screen
    return np.array([likelihoods.of_point(point_mm, [(0.9, AXIS)], screen, each) for each in likelihoods.CLICK_STYLES])


@pytest.mark.parametrize("side", [grid.SIDE, len(grid.CORRECTION_DEG)])
@pytest.mark.parametrize("sds_deg", [(0.05, 0.05), (0.19, 0.25), (1.3, 0.4), (7.5, 7.5)])
def test_a_blur_is_gaussian_up_to_the_edges(side, sds_deg):
    plane = np.random.default_rng(0).random((side, side), np.float32)
    assert grid.blur(plane.copy(), *sds_deg) == pytest.approx(blurred(plane, *sds_deg), rel=1e-4)


def test_each_gain_reads_the_map_at_its_own_correction():
    by_correction = np.add.outer(np.sin(grid.CORRECTION_DEG / 3), np.cos(grid.CORRECTION_DEG / 4))
    sums = np.ones((len(grid.GAINS), grid.SIDE, grid.SIDE), np.float32)
    grid.add_over_kappa(sums, by_correction, AXIS, grid.GAINS, 0.5, grid.GAINS)
    for plane, gain in zip(sums, grid.GAINS, strict=True):
        theta_deg, phi_deg = AXIS.correction_deg(np.meshgrid(grid.KAPPA_DEG, grid.KAPPA_DEG), gain)
        cells = (np.array([phi_deg, theta_deg]) - grid.CORRECTION_DEG[0]) / grid.STEP_DEG
        expected = 1 + 0.5 * (gain + map_coordinates(by_correction, cells, order=1, mode="nearest"))
        assert np.abs(plane - expected).max() < 0.01


@pytest.mark.parametrize(
    ("recent_only", "recent_clicks", "tolerance"), [(False, 2, 1e-3), (True, 2, 1e-3), (True, 1, 0.05)]
)
def test_a_factor_is_the_sum_of_its_blurred_styles(recent_only, recent_clicks, tolerance):
    clicks = EvidenceAccumulator(grid.GAINS, MODELS["clicks"])
    for index in range(6 + recent_clicks):
        clicks.add(click((1 + 0.1 * index, -2.0)), AXIS, 1.0, 0.0, None)
        if index == 5:
            clicks.settle()
    logs = clicks.recent if recent_only else clicks.settled + clicks.recent
    styles = zip(np.exp(logs - logs.max()), MODELS["clicks"].biases_deg, strict=True)
    expected = sum(np.array([blurred(plane, *sds_deg) for plane in style]) for style, sds_deg in styles)
    expected /= expected.mean()
    assert np.abs(clicks.factor(recent_only) - expected).max() < tolerance * expected.max()


def test_the_moments_of_a_gaussian_likelihood_are_those_of_the_product():
    log_likelihood = -0.5 * np.add.outer((grid.CORRECTION_DEG + 1) ** 2, (grid.CORRECTION_DEG - 2) ** 2)
    found = moments(log_likelihood, (1.0, 1.0), 1.0)
    assert found.shift_deg == pytest.approx((0.5, -1.0), abs=1e-3)
    assert found.variance_deg2 == pytest.approx(0.5, abs=1e-3)


def test_the_companions_maps_need_no_numba():
    script = "import sys; sys.modules['numba'] = None; import gazeedge.kappa.screen_maps"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""
