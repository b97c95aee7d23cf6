"""Chen & Ji's gaze posterior. It helps in the first seconds, but pulls gaze towards whatever is salient."""

import cv2
import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa.grid import CORRECTION_DEG, SIDE, PosteriorSummary, blur
from gazeedge.kappa.likelihoods import TINY, gaze_prior
from gazeedge.kappa.settings import KappaSettings
from gazeedge.rig import Point, Screen


def likeliest_correction_deg(
    belief: PosteriorSummary, density: np.ndarray, axis: CyclopeanAxis, screen: Screen, settings: KappaSettings
) -> Point:
    """The maximum of p(g | I) ∫ p(o | g, κ) p(κ) dκ (eq. 8–10), with κ first let drift (eq. 12–13)."""
    spread_deg = float(np.hypot(settings.noise_deg, settings.drift_deg))
    likelihood = blur(np.pad(belief.plane, (len(CORRECTION_DEG) - SIDE) // 2), spread_deg)
    middle = (len(CORRECTION_DEG) - 1) / 2  # κ is fixed in the eye, so it rolls with the head
    likelihood = cv2.warpAffine(
        likelihood, cv2.getRotationMatrix2D((middle, middle), -axis.roll_deg, 1), likelihood.shape
    )
    gain_deg = axis.correction_deg((0.0, 0.0), belief.gain)
    gained = axis._replace(theta_deg=axis.theta_deg + gain_deg[0], phi_deg=axis.phi_deg + gain_deg[1])
    posterior = likelihood * (gaze_prior(density, gained, screen) + TINY)
    row, column = divmod(int(posterior.argmax()), len(CORRECTION_DEG))
    return float(CORRECTION_DEG[column]) + gain_deg[0], float(CORRECTION_DEG[row]) + gain_deg[1]
