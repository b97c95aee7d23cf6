"""What one fixation says of its correction, as a map over `CORRECTION_DEG`: rows are φ and columns θ."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import float64

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.kernels import inlined, typed_kernel
from gazeedge.kappa.grid import CORRECTION_DEG, blur
from gazeedge.kappa.planes import PLANE
from gazeedge.rig import Point, Screen

# Fixations scatter around a point above mid-screen. All are shares of the screen's width or height, fitted to
# photographs, a film and search pages.
CENTRE_SD = (0.2, 0.2)
CENTRE_RISE = 0.055
# On a picture, what its map leaves unexplained is broader.
PICTURE_CENTRE_SD = (0.38, 0.33)
PICTURE_CENTRE_RISE = 0.1

Scatter = tuple[tuple[float, float], ...]  # of gaze about a point: shares and SDs in degrees. The rest is anywhere

# The eye is on the pointer, on the thing beside it, or elsewhere in that part of the screen. How often is a matter of
# the person and the task: small targets, ordinary work, or wide links. The first two are guesses. The last is fitted
# to twelve clicks on search pages (AdSERP), whose nearest fixation was a median of 2.4° away.
CLICK_STYLES: tuple[Scatter, ...] = (
    ((0.55, 0.5), (0.1, 1.5), (0.15, 5.0)),
    ((0.45, 0.95), (0.15, 2.0), (0.2, 5.0)),
    ((0.5, 2.0), (0.35, 5.0)),
)
TARGET_SCATTER: Scatter = ((0.6, 0.45), (0.1, 1.2), (0.15, 4.0))  # a guess; children ignore about one target in four
POINTER_SCATTER: Scatter = ((0.2, 1.3), (0.45, 4.0))  # fitted to ten people's moving pointers (AdSERP)
TARGET_SCALE_DEG = 0.4  # a guess, for eq. 4
WIDEST_DEG = 80.0  # an axis that is turned further is read as if it were not
TINY = 1e-6  # keeps logarithms finite


@lru_cache(maxsize=8)
def centre_density(rows: int = 48, columns: int = 64, sd: Point = CENTRE_SD, rise: float = CENTRE_RISE) -> np.ndarray:
    """The centre Gaussian over the screen, with a mean of one."""
    x, y = ((np.arange(count, dtype=np.float32) + 0.5) / count - 0.5 for count in (columns, rows))
    density = np.exp(-0.5 * np.add.outer(((y + rise) / sd[1]) ** 2, (x / sd[0]) ** 2))
    density /= density.mean()
    density.flags.writeable = False  # every caller shares it
    return density


def gaze_prior(density: np.ndarray, axis: CyclopeanAxis, screen: Screen) -> np.ndarray:
    """p(g | I) at the screen point of each correction (eq. 2), per unit of solid angle. Zero off the screen."""
    rows, columns = density.shape
    padded, seen = np.zeros((rows + 2, columns + 2), np.float32), np.zeros((len(CORRECTION_DEG),) * 2, np.float32)
    padded[1:-1, 1:-1] = density
    _project(
        padded,
        axis.theta_deg,
        axis.phi_deg,
        axis.x_mm,
        axis.y_mm,
        axis.z_mm,
        *screen.size_mm,
        np.empty(len(seen)),
        seen,
    )
    return seen


@inlined
def _tan(angle_deg: float) -> float:
    return math.tan(math.radians(min(max(angle_deg, -WIDEST_DEG), WIDEST_DEG)))


@typed_kernel(PLANE, *[float64] * 7, float64[::1], PLANE)
def _project(
    padded: np.ndarray,
    theta_deg: float,
    phi_deg: float,
    x_mm: float,
    y_mm: float,
    z_mm: float,
    width_mm: float,
    height_mm: float,
    tan_phis: np.ndarray,
    seen: np.ndarray,
) -> None:
    """Fills in the cells of `seen` that lie on the screen, from a density with a border of zeros.

    `tan_phis` is room to work in.
    """
    last_row, last_column = padded.shape[0] - 1, padded.shape[1] - 1
    rows_per_mm, columns_per_mm = (last_row - 1) / height_mm, (last_column - 1) / width_mm
    level_row = last_row / 2 - y_mm * rows_per_mm
    for i in range(len(seen)):
        tan_phis[i] = _tan(phi_deg + CORRECTION_DEG[i])
    for j in range(len(seen)):
        tan_theta = _tan(theta_deg + CORRECTION_DEG[j])
        column, sec_theta = (x_mm + z_mm * tan_theta) * columns_per_mm + last_column / 2, math.hypot(1, tan_theta)
        if 0 <= column < last_column:
            left, across = padded[:, int(column)], np.float32(column - int(column))
            right = padded[:, int(column) + 1]
            for i in range(len(seen)):
                row = level_row - z_mm * rows_per_mm * sec_theta * tan_phis[i]
                if 0 <= row < last_row:
                    top, bottom = np.uint64(int(row)), np.uint64(int(row) + 1)  # unsigned, so not tested for wrapping
                    above = left[top] + across * (right[top] - left[top])
                    below = left[bottom] + across * (right[bottom] - left[bottom])
                    seen[i, j] = (above + (row - int(row)) * (below - above)) * sec_theta**3 * (1 + tan_phis[i] ** 2)


def of_picture(
    density: np.ndarray, axis: CyclopeanAxis, screen: Screen, noise_deg: float, outlier_share: float
) -> np.ndarray:
    """The logarithm of ∫ p(g | I) p(o | g, κ) dg (eq. 6), with room for gaze that the map knows nothing of."""
    explained = blur(gaze_prior(density, axis, screen), noise_deg)
    explained *= 1 - outlier_share
    explained += max(outlier_share, TINY)
    return np.log(explained, out=explained)


def of_point(
    point_mm: Point, axes: Sequence[tuple[float, CyclopeanAxis]], screen: Screen, scatter: Scatter
) -> np.ndarray:
    """The logarithm of a mixture over which axis, if any, was on the point. Each axis comes with its chance."""
    chances = np.array([chance for chance, _ in axes], np.float32)
    shares, sds_deg = np.array(scatter, np.float32).T
    wanted_deg = np.array([axis.correction_to_deg(point_mm) for _, axis in axes], np.float32)
    # By angle (θ or φ), cyclopean axis, part of the scatter and correction.
    apart = (CORRECTION_DEG - wanted_deg.T[:, :, None, None]) / sds_deg[:, None]
    across, down = np.exp(np.maximum(-0.5 * apart**2, -30))
    down *= np.outer(chances, shares / (2 * math.pi * sds_deg**2))[:, :, None]
    density = down.reshape(-1, len(CORRECTION_DEG)).T @ across.reshape(-1, len(CORRECTION_DEG))
    screen_deg2 = math.prod(math.degrees(side / axes[0][1].z_mm) for side in screen.size_mm)
    return np.log(density + (1 - float(shares.sum() * chances.sum())) / screen_deg2)


def of_click(point_mm: Point, axes: Sequence[tuple[float, CyclopeanAxis]], screen: Screen) -> np.ndarray:
    """`of_point` for the tightest style of clicking."""
    return of_point(point_mm, axes, screen, CLICK_STYLES[0])


def of_target(point_mm: Point, axis: CyclopeanAxis) -> np.ndarray:
    """Minus the distance to the target, so that the sum over targets peaks at the κ* of eq. 4."""
    theta_deg, phi_deg = axis.correction_to_deg(point_mm)
    distance_deg = np.sqrt(np.add.outer((CORRECTION_DEG - phi_deg) ** 2, (CORRECTION_DEG - theta_deg) ** 2))
    return -distance_deg / TARGET_SCALE_DEG
