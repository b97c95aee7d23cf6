"""What one look says of its correction, as a map over `CORRECTION_DEG`: rows are φ and columns θ."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa.grid import CORRECTION_DEG, blur
from gazeedge.rig import Point, Screen

# Fixations scatter around a point above mid-screen. All three are shares of the screen's width or height.
CENTRE_SD = (0.2, 0.2)
CENTRE_RISE = 0.055
# On a picture, what its map leaves unexplained: broader and higher.
PICTURE_CENTRE_SD = (0.38, 0.28)
PICTURE_CENTRE_RISE = 0.1

# Share and SD in degrees: the eye is on the pointer, on the thing beside it, or elsewhere in that part of the screen.
CLICK_SCATTER = ((0.6, 0.55), (0.15, 1.5), (0.25, 5.0))
UNWATCHED_SHARE = 0.2
TARGET_SCALE_DEG = 0.4
TINY = 1e-6  # keeps logarithms finite


def centre_density(rows: int = 48, columns: int = 64, sd: Point = CENTRE_SD, rise: float = CENTRE_RISE) -> np.ndarray:
    """The centre Gaussian over the screen, with a mean of one."""
    x, y = ((np.arange(count, dtype=np.float32) + 0.5) / count - 0.5 for count in (columns, rows))
    density = np.exp(-0.5 * np.add.outer(((y + rise) / sd[1]) ** 2, (x / sd[0]) ** 2))
    return density / density.mean()


def gaze_prior(density: np.ndarray, look: CyclopeanAxis, screen: Screen) -> np.ndarray:
    """p(g | I) at the screen point of each correction (eq. 2), per unit of solid angle. Zero off the screen."""
    theta = np.radians(np.clip(CORRECTION_DEG + look.theta_deg, -80, 80))
    phi = np.radians(np.clip(CORRECTION_DEG + look.phi_deg, -80, 80))
    rows, columns = density.shape
    x_mm = look.x_mm + look.z_mm * np.tan(theta)
    y_mm = look.y_mm + np.outer(look.z_mm * np.tan(phi), 1 / np.cos(theta))
    column = np.tile((x_mm / screen.size_mm[0] + 0.5) * columns - 0.5, (len(phi), 1))
    row = (0.5 - y_mm / screen.size_mm[1]) * rows - 0.5
    seen = cv2.remap(density, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_CONSTANT)
    return seen / np.outer(np.cos(phi) ** 2, np.cos(theta) ** 3)


def of_picture(
    density: np.ndarray, look: CyclopeanAxis, screen: Screen, noise_deg: float, outlier_share: float
) -> np.ndarray:
    """The logarithm of ∫ p(g | I) p(o | g, κ) dg (eq. 6), with room for gaze that the map knows nothing of."""
    explained = blur(gaze_prior(density, look, screen), noise_deg)
    return np.log((1 - outlier_share) * explained + max(outlier_share, TINY))


def of_click(point_mm: Point, looks: Sequence[tuple[float, CyclopeanAxis]], screen: Screen) -> np.ndarray:
    """The logarithm of a mixture over which look, if any, was on the click. Each look comes with its chance."""
    screen_deg2 = math.prod(math.degrees(side / looks[0][1].z_mm) for side in screen.size_mm)
    unexplained = 1 - (1 - UNWATCHED_SHARE) * sum(chance for chance, _ in looks)
    density = np.full((len(CORRECTION_DEG),) * 2, unexplained / screen_deg2, np.float32)
    for chance, look in looks:
        theta_deg, phi_deg = look.correction_to_deg(point_mm)
        for share, sd_deg in CLICK_SCATTER:
            across, down = (
                np.exp(np.maximum(-0.5 * ((CORRECTION_DEG - at) / sd_deg) ** 2, -30)) for at in (theta_deg, phi_deg)
            )
            density += np.outer(down * ((1 - UNWATCHED_SHARE) * chance * share / (2 * math.pi * sd_deg**2)), across)
    return np.log(density)


def of_target(point_mm: Point, look: CyclopeanAxis) -> np.ndarray:
    """Minus the distance to the target, so that the sum over targets peaks at the κ* of eq. 4."""
    theta_deg, phi_deg = look.correction_to_deg(point_mm)
    distance_deg = np.sqrt(np.add.outer((CORRECTION_DEG - phi_deg) ** 2, (CORRECTION_DEG - theta_deg) ** 2))
    return -distance_deg / TARGET_SCALE_DEG
