"""The grid over gain, β and α on which κ's posterior lives, and its summary."""

import math
from functools import cache

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.screen import rolled
from gazeedge.kappa import planes
from gazeedge.kappa.planes import SIDE
from gazeedge.rig import Point

STEP_DEG = 0.25
EXTENT_DEG = STEP_DEG * (SIDE // 2)
KAPPA_DEG = np.linspace(-EXTENT_DEG, EXTENT_DEG, SIDE, dtype=np.float32)
GAINS = np.linspace(-0.2, 0.2, 17, dtype=np.float32)
NO_GAIN = np.zeros(1, np.float32)
# Shares and SDs, 0.07 in all. Twelve real eyes (EyeInfo) differ by 0.08, of which part is their unknown distance.
GAIN_PRIOR = ((0.6, 0.04), (0.4, 0.1))

# Evidence is drawn over corrections to one axis: κ, and as much again as a gain can add.
CORRECTION_DEG = np.arange(-14, 14 + STEP_DEG / 2, STEP_DEG, dtype=np.float32)

RADIUS95_SD = math.sqrt(-2 * math.log(0.05))  # of a round Gaussian
_ONES = np.ones(SIDE * SIDE, np.float32)
_CELL_VARIANCE_DEG2 = STEP_DEG**2 / 6  # along both axes together


def total(cells: np.ndarray) -> float:
    """The sum of whole planes. A product takes a third as long as `sum`."""
    return sum((cells.reshape(-1, SIDE * SIDE) @ _ONES).tolist())


def blur(plane: np.ndarray, sd_deg: float, down_sd_deg: float | None = None) -> np.ndarray:
    """In place, of a contiguous square. The second SD is for the vertical, where that differs."""
    if sd_deg:
        across, down = sd_deg / STEP_DEG, (down_sd_deg or sd_deg) / STEP_DEG
        planes.blur(plane.ravel(), len(plane), across, down, planes.room_to_blur(len(plane), max(across, down)))
    return plane


def add_over_kappa(
    sums: np.ndarray,
    by_correction: np.ndarray,
    axis: CyclopeanAxis,
    gains: np.ndarray,
    weight: float,
    lifts: np.ndarray,
) -> None:
    """Read a map over corrections at each gain, β and α, add that gain's lift, and add it to `sums` with a weight.

    The head's roll is undone once. Each gain is then only a shift, which is far quicker to read.
    """
    basis_deg = axis.gain_basis_theta_deg, axis.gain_basis_phi_deg
    across, down = (deg / STEP_DEG for deg in rolled(basis_deg, -axis.roll_deg))
    least, most = float(gains[0]), float(gains[-1])
    middle = (least + most) / 2
    left, top = (math.ceil(abs(cells) * (most - middle)) for cells in (across, down))
    corner_deg = axis.correction_deg((-EXTENT_DEG - left * STEP_DEG, -EXTENT_DEG - top * STEP_DEG), middle)
    x, y = ((deg - float(CORRECTION_DEG[0])) / STEP_DEG for deg in corner_deg)
    cos, sin = rolled((1.0, 0.0), axis.roll_deg)
    upright = cv2.warpAffine(
        by_correction.astype(np.float32, copy=False),
        np.array([[cos, -sin, x], [sin, cos, y]]),
        (SIDE + 2 * left + 1, SIDE + 2 * top + 1),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    planes.add_windows(sums, upright, gains, middle, across, down, weight, lifts)


@cache
def prior(learn_gain: bool, anatomical: bool, one_eyed: bool) -> np.ndarray:
    """Two eyes' α nearly cancel, so their mean is well known before any evidence. One eye's is not."""

    def gaussian(alpha_sd_deg: float, beta_sd_deg: float) -> np.ndarray:
        plane = np.exp(-0.5 * np.add.outer((KAPPA_DEG / beta_sd_deg) ** 2, (KAPPA_DEG / alpha_sd_deg) ** 2))
        return plane / plane.sum()

    plane = np.ones((SIDE, SIDE), np.float32)
    if anatomical:  # guesses: eyes that mirror each other, eyes or a rig that do not quite, and a squint or a bad rig
        mirrored_sd_deg, uneven_sd_deg = (2.0, 2.0) if one_eyed else (0.65, 1.4)
        plane = 0.5 * gaussian(mirrored_sd_deg, 2.3) + 0.43 * gaussian(uneven_sd_deg, 2.3) + 0.07 * gaussian(4.0, 4.0)
    gains = GAINS if learn_gain else NO_GAIN
    by_gain = np.sum([share / sd * np.exp(-0.5 * (gains / sd) ** 2) for share, sd in GAIN_PRIOR], axis=0)
    density = by_gain[:, None, None] * plane
    density = (density / density.sum()).astype(np.float32)
    density.flags.writeable = False  # every learner shares it
    return density


class PosteriorSummary(Struct, frozen=True):
    """What each frame needs of a posterior."""

    kappa_deg: Point
    gain: float
    sd_deg: Point
    gain_variance: float
    gain_covariance_deg: Point
    radius95_deg: float  # of κ alone, from the posterior's real shape
    plane: np.ndarray  # the posterior over β and α

    def radius95_at_deg(self, axis: CyclopeanAxis) -> float:
        """Gaze is surest where the evidence was, and an unsure gain tells more with every degree from there."""
        theta_deg, phi_deg = axis.gain_basis_theta_deg, axis.gain_basis_phi_deg
        (alpha_sd_deg, beta_sd_deg), (with_alpha_deg, with_beta_deg) = self.sd_deg, self.gain_covariance_deg
        variance = alpha_sd_deg * alpha_sd_deg + beta_sd_deg * beta_sd_deg + _CELL_VARIANCE_DEG2
        from_gain = theta_deg * (2 * with_alpha_deg + theta_deg * self.gain_variance)
        from_gain += phi_deg * (2 * with_beta_deg + phi_deg * self.gain_variance)
        return self.radius95_deg * math.sqrt(max(0.25, 1 + from_gain / variance))


def summarise(posterior: np.ndarray, gains: np.ndarray, at_maximum: bool) -> PosteriorSummary:
    plane, ones = (_ONES[: len(gains)] @ posterior.reshape(len(gains), -1)).reshape(SIDE, SIDE), _ONES[:SIDE]
    by_alpha, by_beta = ones @ posterior, posterior @ ones  # each with gain first
    by_gain = by_alpha.sum(axis=1)
    gain = float(by_gain @ gains)
    alpha_deg, beta_deg = float(by_alpha.sum(axis=0) @ KAPPA_DEG), float(by_beta.sum(axis=0) @ KAPPA_DEG)
    if at_maximum:
        row, column = divmod(int(plane.argmax()), SIDE)
        alpha_deg, beta_deg = float(KAPPA_DEG[column]), float(KAPPA_DEG[row])
    alphas, betas, gains = KAPPA_DEG - alpha_deg, KAPPA_DEG - beta_deg, gains - gain
    rings = (np.sqrt(np.add.outer(betas**2, alphas**2)) * (4 / STEP_DEG)).astype(np.intp)
    ring95 = np.searchsorted(np.bincount(rings.ravel(), plane.ravel()).cumsum(), 0.95)
    return PosteriorSummary(
        kappa_deg=(alpha_deg, beta_deg),
        gain=gain,
        sd_deg=(math.sqrt(by_alpha.sum(axis=0) @ alphas**2), math.sqrt(by_beta.sum(axis=0) @ betas**2)),
        gain_variance=float(by_gain @ gains**2),
        gain_covariance_deg=(float(gains @ by_alpha @ alphas), float(gains @ by_beta @ betas)),
        radius95_deg=float(ring95 + 1) * STEP_DEG / 4,
        plane=plane,
    )
