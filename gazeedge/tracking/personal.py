"""One person's eyes beyond κ and gain: a Gaussian filter of fixed size over the weights of `eye.terms`.

The grid in `gazeedge.kappa` owns κ and gain, and is taught axes that this model has already corrected. Its old
evidence was corrected by older weights, and that must not bias it. So the filter fits two things to the same lessons:
the whole correction, and the κ and gain that the grid was shown. It applies their difference.
"""

import math

import numpy as np

from gazeedge.eye import terms
from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.drift import Drift
from gazeedge.eye.screen import rolled
from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Snapshot
from gazeedge.rig import Point, Vector
from gazeedge.snapshots import checked
from gazeedge.tracking import prior
from gazeedge.tracking.moments import moments
from gazeedge.tracking.prior import KAPPA_AND_GAIN, SIZE
from gazeedge.tracking.signature import SplitFit

# Each source of evidence has biases of its own. A bright page also narrows the pupil, so sharing one offset between
# pages and photographs would turn their difference into a pupil term. Where people look on a picture says nothing sure
# about the spatial terms, so that bias is wide. The offset, the pupil's, the spatial, and the memory. All are guesses
# but photographs' in the pupil's slope, which they left about 0.3°/mm short in three people.
POINTS, PHOTOGRAPHS, READING, LOOSE, DRIFT = range(5)
_SOURCES = ((0.15, 0, 0, 400), (1.2, 0.25, 10, 4000), (0.6, 0.15, 10, 4000), (2.0, 0.8, 10, 4000), (0, 0.1, 0, 20_000))
SHARED_BIAS = np.array([prior.shared_bias(*source[:3]) for source in _SOURCES])
MEMORY = [source[3] for source in _SOURCES]  # observations
SOURCE_OF_CHANNEL = {"clicks": POINTS, "targets": POINTS, "saliency": PHOTOGRAPHS, "reading": READING}
# A photograph's map is flatter than the fixations on it: its curvature is about twice its squared slope, so it tells
# more about a change than it claims. Fitted to four people.
PHOTOGRAPH_SHARPNESS = 2.0
# Guesses.
PUPIL_MEMORY = 200  # fixations
KEPT_AFTER_A_CHANGE = 0.1
# To save time: the seconds between routine refreshes, and the least change of the pupil whose drift is fitted.
UNSETTLED, SETTLED, SETTLED_SLOPE_SD = (3.0, 0.04), (10.0, 0.15), 0.25
TRUSTED_SD_DEG = 0.6  # the grid gives half weight to an axis whose pupil-size artefact is this unsure

_TURNS = np.array([term < terms.EYE_FIXED or term >= terms.COMMON for term in range(terms.COUNT)])
_UNTURNED = np.eye(2)[..., None]
_SPLIT = [slice(first + terms.COMMON, first + terms.COUNT) for first in (0, terms.COUNT)]


class PersonalModel:
    """After `refresh`, `weights` and `covariance` are what `BinocularCombiner` takes."""

    def __init__(self, aim_mm: Vector, split: SplitFit, snapshot: Snapshot | None = None) -> None:
        self._aim_mm = aim_mm
        self.usual_pupil_mm = 0.0
        # For each source: the precision, then as two more columns the information on the whole and on what was shown.
        self._sums = np.zeros((len(MEMORY), SIZE, SIZE + 2))
        self._pupil_mm = np.zeros(2)  # the first seen, and the lessons' mean; zero until known
        self._pupil_power = np.zeros(2)  # running means of the pupil's squared rate, and of its noise
        if snapshot is not None:
            self._sums = checked(snapshot, "sums", self._sums.shape).astype(float)
            self._pupil_mm, self._pupil_power = checked(snapshot, "pupil", (2, 2)).astype(float)
        self._priors = prior.covariances(self._pupil_mm[0] or terms.USUAL_PUPIL_MM)
        self.refresh(split)

    def note_pupil(self, pupil_mm: float) -> None:
        if not self.usual_pupil_mm:
            self.usual_pupil_mm = self._pupil_mm[:] = pupil_mm
            self._priors, self.urgent = prior.covariances(pupil_mm), True

    def trust(self, pupil_mm: float) -> float:
        """How far the grid may believe an axis at this pupil size, from 0.1 to 1."""
        variance_deg2 = self._slope_variance * (pupil_mm - (self.usual_pupil_mm or pupil_mm)) ** 2
        return 0.1 + 0.9 / (1 + (variance_deg2 / TRUSTED_SD_DEG**2) ** 2)

    def residual_variance_deg2(self, side: float) -> float:
        """What the terms leave along one axis. Each eye's own part is halved in the mean of the two."""
        return self._rough_variance_deg2 + self._own_variance_deg2 * (0.5 + 2 * side**2)

    def variance_deg2(self, axis: CyclopeanAxis) -> float:
        values = self._values(axis)
        return max(0.0, float(values @ self.covariance @ values))

    def learn(self, lesson: Lesson, believed_deg: Point, sd_deg: float, extra_sd_deg: float) -> None:
        """`believed_deg` is the grid's correction for the lesson's axis, and `sd_deg` the doubt in all of it.
        `extra_sd_deg` is the error that no term explains."""
        axis, source = lesson.axis, SOURCE_OF_CHANNEL.get(lesson.channel, LOOSE)
        variance_deg2 = sd_deg**2 + extra_sd_deg**2
        if not (found := moments(lesson.log_likelihood, believed_deg, math.sqrt(variance_deg2))):
            return
        slope = found.shift_deg / variance_deg2
        if source == POINTS:  # the Gaussian that would have moved the belief as far (expectation propagation)
            sharpness = max(1 / max(found.variance_deg2, 1e-12) - 1 / variance_deg2, 0)
            softened = 1 / (1 + sharpness * extra_sd_deg**2)
            precision, pull = np.eye(2) * sharpness * softened, (slope + sharpness * found.shift_deg) * softened
        else:  # a map has many peaks, and the squared slope measures its information more steadily
            pull = slope * (PHOTOGRAPH_SHARPNESS if source == PHOTOGRAPHS else 1)
            precision = pull[:, None] * pull
        shown = precision @ believed_deg
        whole = shown + precision @ (axis.applied_theta_deg, axis.applied_phi_deg) + pull
        design = _design(self._values(axis), axis.roll_deg)
        columns = np.concatenate([precision @ design, whole[:, None], (shown + axis.trust * pull)[:, None]], axis=1)
        self._add(source, design, columns, lesson.weight)
        if self.usual_pupil_mm:
            self._pupil_mm[1] += (axis.pupil_mm - self._pupil_mm[1]) * (0.1 if source == POINTS else 0.01)
        self.urgent |= source == POINTS

    def learn_drift(self, drift: Drift) -> None:
        """Gaze that moves with the pupil's size, while the eye holds still, is the artefact."""
        rate_mm_s, noise, axis = drift.pupil_mm_s, drift.pupil_variance_mm2_s2, drift.axis
        if not abs(rate_mm_s) > 0:
            return
        self._pupil_power += (np.array((rate_mm_s**2, noise)) - self._pupil_power) / PUPIL_MEMORY
        # Noise in the pupil's rate would flatten the slope, so the rate is shrunk to what is probably real.
        rate_mm_s *= max(0.0, 1 - 1.2 * self._pupil_power[1] / self._pupil_power[0], 1 - 16 * noise / rate_mm_s**2)
        values = np.zeros(terms.COUNT)
        values[terms.PUPIL : terms.PUPIL_SQUARED + 1] = (
            rate_mm_s,
            2 * rate_mm_s * (axis.pupil_mm - terms.USUAL_PUPIL_MM),
        )
        values[terms.COMMON :] = axis.side * values[: terms.SPLIT]
        design = _design(values, axis.roll_deg)
        variance = drift.variance_deg2_s2 * (1 + 2 * axis.side**2)
        missed = drift.uncorrected_deg_s + design @ self.weights.ravel()
        expected = variance + self._slope_variance * rate_mm_s**2
        precision = 1.2 / (1 + missed @ missed / (10 * expected)) / variance  # Student's t, for pursuit's sake
        self.urgent |= precision * rate_mm_s**2 * self._slope_variance > 0.2
        self._add(DRIFT, design, np.column_stack([design, -drift.uncorrected_deg_s, (0, 0)]), precision)

    def assume_shown(self, axis: CyclopeanAxis, sd_deg: float) -> None:
        """The grid has already learnt from axes like this one, which were not corrected."""
        design = _design(self._values(axis), 0.0)
        self._add(POINTS, design, np.column_stack([design, np.zeros((2, 2))]), 1 / sd_deg**2)

    def follow_change(self, change: tuple[float, float, float]) -> None:
        """κ and gain have changed by this much. Older lessons move with them, and count for less."""
        sums = self._sums[:DRIFT]
        sums[..., SIZE:] += (sums[..., :SIZE] @ (KAPPA_AND_GAIN @ change))[..., None]
        sums *= KEPT_AFTER_A_CHANGE
        self.urgent = True

    def refresh(self, split: SplitFit) -> None:
        """Solve for the weights. The split's prior is what the two eyes have shown of each other."""
        used = self._sums.any(axis=(1, 2))
        sums = self._sums[used]
        sums = np.linalg.solve(np.eye(SIZE) + sums[..., :SIZE] * SHARED_BIAS[used, None, :], sums).sum(axis=0)
        precision, whole, shown = sums[:, :SIZE], sums[:, SIZE], sums[:, SIZE + 1]
        mean = prior.means(self._pupil_mm[0])
        for block, weights, covariance in zip(_SPLIT, split.weights, split.covariances, strict=True):
            mean[block], self._priors[:, block, block] = weights, covariance

        pull, systems = whole - precision @ mean, np.eye(SIZE) + self._priors @ precision
        covariances = np.linalg.solve(systems, self._priors)
        moves = covariances @ pull
        log_chances = prior.log_roughness_chances(split.own_variance_deg2)
        log_chances += (moves @ pull - np.linalg.slogdet(systems)[1]) / 2
        chances = np.exp(log_chances - log_chances.max())
        chances /= chances.sum()
        move = chances @ moves
        covariance = (chances @ covariances.reshape(len(chances), -1)).reshape(SIZE, SIZE)
        covariance += ((moves - move).T * chances) @ (moves - move)

        grid_precision = np.diag(prior.KAPPA_AND_GAIN_SD**-2) + KAPPA_AND_GAIN.T @ precision @ KAPPA_AND_GAIN
        grid_covariance = KAPPA_AND_GAIN @ np.linalg.solve(grid_precision, KAPPA_AND_GAIN.T)
        covariance -= grid_covariance  # the grid's own radius has this part
        self.weights = (mean + move - grid_covariance @ shown).reshape(2, terms.COUNT)
        self.covariance = (covariance[: terms.COUNT, : terms.COUNT] + covariance[terms.COUNT :, terms.COUNT :]) / 2
        self._rough_variance_deg2 = float(chances @ prior.ROUGHNESS_SD_DEG**2)
        self._own_variance_deg2 = split.own_variance_deg2
        self.usual_pupil_mm = float(self._pupil_mm[1])
        self._slope_variance = float(self.covariance[terms.PUPIL, terms.PUPIL])
        self.refresh_s, self.telling_change_mm = SETTLED if self._slope_variance < SETTLED_SLOPE_SD**2 else UNSETTLED
        self.urgent = False  # something has been learnt that should not wait for the next routine refresh

    def snapshot(self) -> Snapshot:
        return {"sums": self._sums.copy(), "pupil": np.array([self._pupil_mm, self._pupil_power])}

    def _values(self, axis: CyclopeanAxis) -> np.ndarray:
        basis_deg = axis.gain_basis_theta_deg, axis.gain_basis_phi_deg
        values = terms.common_terms(axis.pupil_mm, basis_deg, axis.eye_mm, self._aim_mm)
        return np.array((*values, *[axis.side * value for value in values[: terms.SPLIT]]))

    def _add(self, source: int, design: np.ndarray, columns: np.ndarray, weight: float) -> None:
        self._sums[source] *= 1 - 1 / MEMORY[source]
        self._sums[source] += (weight * design.T) @ columns


def _design(values: np.ndarray, roll_deg: float) -> np.ndarray:
    """How the corrections to θ and φ depend on the weights."""
    cos, sin = rolled((1.0, 0.0), roll_deg)
    return (np.where(_TURNS, (((cos,), (-sin,)), ((sin,), (cos,))), _UNTURNED) * values).reshape(2, SIZE)
