"""How far real eyes depart from κ and one gain. SDs are in degrees for each unit of a term of `eye.terms`."""

import numpy as np

from gazeedge.eye import terms

SIZE = 2 * terms.COUNT  # θ's weights, then φ's

# Fitted to the twelve people of EyeInfo (Narcizo et al. 2021), whose rig's dimensions are only assumed, so these
# include what a roughly measured rig adds. That set has no head movement: the last three are guesses.
#                        x    y    x²   xy   y²   x³    x²y  head x, y, z
_SPATIAL_SD = np.array([[1.0, 0.8, 0.2, 0.4, 0.6, 0.25, 0.2, 0.4, 0.2, 0.2],
                        [0.6, 1.8, 0.45, 0.45, 1.2, 0.15, 0.3, 0.2, 0.4, 0.4]])  # fmt: skip

# Eyes and rigs differ in how far they depart. Each person is weighed against three degrees of roughness. The middle
# row is the scale of `_SPATIAL_SD`, and the last the SD that is left in both eyes alike when all the terms are known.
# The smoothest is fitted to ray-traced eyes and the roughest to EyeInfo. The chances are guesses.
ROUGHNESS_CHANCE, ROUGHNESS_SCALE, ROUGHNESS_SD_DEG = np.array(
    [(0.6, 0.25, 0.15), (0.25, 0.55, 1.0), (0.03, 0.17, 0.35)]
)

# An eye that is rough alone is probably rough in what both share. What the terms leave in one eye, for each roughness,
# and the SD of its logarithm. The ends are fitted as above.
ROUGHNESS_OWN_SD_DEG, ROUGHNESS_OWN_SPREAD = np.array([0.15, 0.3, 0.55]), 0.5

RIG_ROUGHNESS = 0.05  # a guess at how often it is the rig that is rough, whatever the eyes

# Pupil size and its square. In the mean of both eyes, the published decentration has SDs of 0.04 mm/mm across and 0.067
# down (Wildenmann & Schaeffel 2013). A millimetre of it is about 14° of gaze. The square is a guess.
_PUPIL_SD = np.array([[0.56, 0.05], [0.94, 0.05]])
# Most pupils move down as they widen: by 0.045 mm/mm on average in the same study. Their outward movement cancels
# between the eyes.
PUPIL_RISE_DEG_MM = 0.63

# Of the left eye's correction less the right's. Guesses, but for the pupil's, which follows from the above.
SPLIT_SD = np.array([[2.8, 1.2, 0.1, 0.5, 0.5], [1.1, 1.2, 0.1, 0.5, 0.5]])

# κ and gain as weights, and SDs so wide that they leave both to the evidence.
KAPPA_AND_GAIN = np.zeros((SIZE, 3))
KAPPA_AND_GAIN[[terms.CONSTANT, terms.COUNT + terms.CONSTANT], [0, 1]] = 1
KAPPA_AND_GAIN[[terms.X, terms.COUNT + terms.Y], 2] = terms.UNIT_DEG
KAPPA_AND_GAIN_SD = np.array([5.0, 5.0, 0.08])


def means(first_pupil_mm: float) -> np.ndarray:
    """Of all the weights. κ holds at the first pupil size seen; with none seen yet (zero), nothing is assumed."""
    result = np.zeros((2, terms.COUNT))
    if first_pupil_mm:
        result[1, terms.CONSTANT] = PUPIL_RISE_DEG_MM * (terms.USUAL_PUPIL_MM - first_pupil_mm)
        result[1, terms.PUPIL] = PUPIL_RISE_DEG_MM
    return result.ravel()


def covariances(first_pupil_mm: float) -> np.ndarray:
    """Of all the weights, for each roughness; the split's are left at zero. κ holds at the first pupil size seen."""
    pupil = first_pupil_mm - terms.USUAL_PUPIL_MM
    result = np.zeros((len(ROUGHNESS_SCALE), SIZE, SIZE))
    for covariance, scale in zip(result, ROUGHNESS_SCALE, strict=True):
        root = np.diag(
            np.hstack([np.zeros((2, 1)), _PUPIL_SD, scale * _SPATIAL_SD, np.zeros((2, terms.SPLIT))]).ravel()
        )
        for first in (0, terms.COUNT):
            root[first] = -pupil * root[first + terms.PUPIL] - pupil**2 * root[first + terms.PUPIL_SQUARED]
        covariance[:] = root @ root.T + (KAPPA_AND_GAIN * KAPPA_AND_GAIN_SD**2) @ KAPPA_AND_GAIN.T
    return result


def log_roughness_chances(own_variance_deg2: float) -> np.ndarray:
    """Before any evidence from the screen."""
    own_sd_deg = max(own_variance_deg2**0.5, ROUGHNESS_OWN_SD_DEG[0])
    alike = np.exp(-0.5 * (np.log(own_sd_deg / ROUGHNESS_OWN_SD_DEG) / ROUGHNESS_OWN_SPREAD) ** 2)
    return np.log(ROUGHNESS_CHANCE * (alike + RIG_ROUGHNESS))


def shared_bias(offset_deg: float, pupil_deg_mm: float, spatial_deg: float) -> np.ndarray:
    """The variance of a bias in each weight that all the evidence of one kind may share."""
    spatial = [spatial_deg] * (terms.COMMON - terms.EYE_FIXED)
    return np.tile([offset_deg, pupil_deg_mm, pupil_deg_mm / 4, *spatial, *[0.0] * terms.SPLIT], 2) ** 2
