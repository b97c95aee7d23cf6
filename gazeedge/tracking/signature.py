"""How a person's two eyes sit: the split between their κ, and their spacing. No face is recognised.

Both eyes look at one place, so this needs no evidence. The split changes with the pupil's size and across the screen,
and is fitted with the first `SPLIT` of `eye.terms`, so that a change of light is not taken for a change of person.
"""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gazeedge.eye import terms
from gazeedge.eye.binocular import USUAL_SPLIT_DEG, EyePair
from gazeedge.records import Snapshot
from gazeedge.snapshots import checked
from gazeedge.tracking.prior import SPLIT_SD

# What the terms leave in one real eye, fitted to EyeInfo; and for how many windows that counts against a person's own.
OWN_SD_DEG, OWN_SD_WINDOWS = 0.55, 3
# Guesses.
TOLERANCE = np.array([1.0, 1.0, 3.5])  # of the split's α and β in degrees, and of the spacing in millimetres
SPREAD_SD = 3.5  # the tolerance widens with a person's own variation, and with the doubt in the fit
WINDOW_S, FIRST_WINDOW_S = 0.7, 0.35  # the first is short, since gaze is in doubt until it is over
MIN_WINDOW_FRAMES, MAX_WINDOW_FRAMES = 6, 256
WINDOW_SD_DEG = 0.35  # of one window's split, counting that neighbours share errors
ALIKE_WINDOWS = 4  # what the fit leaves stays much the same for so long
FITTED_WINDOWS = 8
UNKNOWN_PUPIL_SD_DEG = 0.6  # of a split that was measured with no regard to the pupil's size
SQUINT_SWING = 0.25  # the SD of a squint's angle, as a share of it, beyond what has been seen so far
MATURE_WINDOWS = 30  # from then on only every fourth window is followed by a new fit
RECENT_WINDOWS = 120
MEMORY_WINDOWS = 5000

_TERMS = terms.SPLIT
_WINDOW_FIELDS = attrgetter(
    "pupil_mm", "gain_basis_theta_deg", "gain_basis_phi_deg", "split_alpha_deg", "split_beta_deg", "interocular_mm"
)
_USUAL = np.array([*USUAL_SPLIT_DEG, 0.0])


class SignatureWindow(NamedTuple):
    """The medians of a short stretch of frames."""

    values: np.ndarray  # of the split's terms
    geometry: np.ndarray  # the split's α and β less the usual, and the spacing


class SplitFit(NamedTuple):
    """Each array has α's, then β's."""

    weights: np.ndarray
    covariances: np.ndarray
    residual_variances_deg2: np.ndarray
    own_variance_deg2: float  # of what the terms leave in one eye alone, along one axis

    def variances_deg2(self, values: np.ndarray) -> np.ndarray:
        """Of the fit, at these values of the terms."""
        return self.covariances.reshape(-1, _TERMS).dot(values).reshape(2, _TERMS).dot(values)  # `@` is slower to start


def split_values(pupil_mm: float, gain_basis_theta_deg: float, gain_basis_phi_deg: float) -> np.ndarray:
    return np.array(terms.split_terms(pupil_mm, (gain_basis_theta_deg, gain_basis_phi_deg)))


class WindowMaker:
    def __init__(self) -> None:
        self._frames: list[tuple[float, ...]] = []
        self._start_s, self._length_s = 0.0, FIRST_WINDOW_S

    def add(self, t_s: float, pair: EyePair) -> SignatureWindow | None:
        """Takes a frame that has both eyes."""
        frames = self._frames
        if not frames:
            self._start_s = t_s
        frames.append(_WINDOW_FIELDS(pair))
        count = len(frames)
        if count < MAX_WINDOW_FRAMES and (count < MIN_WINDOW_FRAMES or t_s - self._start_s < self._length_s):
            return None
        self._frames, self._length_s = [], WINDOW_S
        medians = [sorted(column)[count // 2] for column in zip(*frames, strict=True)]
        return SignatureWindow(split_values(*medians[:3]), np.array(medians[3:]))


class Signature:
    """Sums over windows, each kept as a settled and a recent part, in case the recent ones prove another's.

    `_sums` has the count, values and squares of every window. `_products` has the products of the terms and the split,
    over the windows in which the eyes were aligned.
    """

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._sums, self._products = np.zeros((2, 3, 3)), np.zeros((2, _TERMS + 2, _TERMS + 2))
        if snapshot is not None:
            self._sums[0] = checked(snapshot, "sums", (3, 3))
            if "products" in snapshot:  # version 1 had none
                self._products[0] = checked(snapshot, "products", self._products.shape[1:])
        self._refit()

    @property
    def mean(self) -> SignatureWindow:
        products = self._products.sum(axis=0)
        values = products[0, :_TERMS] / products[0, 0] if products[0, 0] else np.eye(_TERMS)[0]
        return SignatureWindow(values, self._sums[:, 1].sum(axis=0) / self._sums[:, 0, 0].sum() - _USUAL)

    def add(self, window: SignatureWindow, aligned: bool) -> None:
        geometry = window.geometry + _USUAL
        self._sums[1] += ((1, 1, 1), geometry, geometry**2)
        if aligned:
            row = np.concatenate([window.values, window.geometry[:2]])
            self._products[1] += row[:, None] * row
        if self._sums[1, 0, 0] >= RECENT_WINDOWS:
            self.settle()
        if self.aligned_windows < MATURE_WINDOWS or self._sums[1, 0, 0] % 4 == 0:
            self._refit()

    def settle(self) -> None:
        for settled, recent in (self._sums, self._products):
            settled += recent
            settled *= MEMORY_WINDOWS / max(MEMORY_WINDOWS, settled[0, 0])
            recent[:] = 0

    def forget_split(self) -> None:
        self._products[:] = 0
        self._refit()

    def misfit(self, window: SignatureWindow, squinting: bool, usual_pupil_mm: float) -> float:
        """Above one, these are other eyes. A squint has no steady split, so only its wide range is compared.

        That range was seen near `usual_pupil_mm`, which is zero if it is not known.
        """
        if not self.windows:
            return 0.0
        _, values, squares = self._sums.sum(axis=0) / self._sums[:, 0, 0].sum()
        residual, variance = window.geometry + _USUAL - values, np.maximum(squares - values**2, 0)
        fitted_residual = window.geometry[:2] - self.fit.weights @ window.values
        if self.aligned_windows >= FITTED_WINDOWS and (not squinting or math.hypot(*fitted_residual) < TOLERANCE[0]):
            residual[:2] = fitted_residual
            variance[:2] = self.fit.residual_variances_deg2 + self.fit.variances_deg2(window.values)
        else:
            variance[:2] += UNKNOWN_PUPIL_SD_DEG**2 + squinting * (SQUINT_SWING * (values - _USUAL)[:2]) ** 2
            if usual_pupil_mm:
                change_mm = window.values[terms.PUPIL] + terms.USUAL_PUPIL_MM - usual_pupil_mm
                variance[:2] += (SPLIT_SD[:, terms.PUPIL] * change_mm) ** 2
        return math.sqrt(np.sum(residual**2 / (TOLERANCE**2 + SPREAD_SD**2 * variance)))

    def split_off_recent(self) -> "Signature":
        other = Signature({"sums": self._sums[1], "products": self._products[1]})
        self._sums[1], self._products[1] = 0, 0
        self._refit()
        return other

    def absorb(self, other: "Signature") -> None:
        self._sums[1] += other._sums.sum(axis=0)
        self._products[1] += other._products.sum(axis=0)
        self._refit()

    def assume_mean_split(self) -> None:
        """Start the fit from the mean alone, which is all that version 1 kept."""
        if self.windows:
            row = np.concatenate([np.eye(_TERMS)[0], self.mean.geometry[:2]])
            self._products[0] = np.outer(row, row) * (WINDOW_SD_DEG / (2 * UNKNOWN_PUPIL_SD_DEG)) ** 2
            self._refit()

    def snapshot(self) -> Snapshot:
        return {"sums": self._sums.sum(axis=0), "products": self._products.sum(axis=0)}

    def _refit(self) -> None:
        products = self._products[0] + self._products[1]
        self.windows, self.aligned_windows = float(self._sums[0, 0, 0] + self._sums[1, 0, 0]), float(products[0, 0])
        gram, targets = products[:_TERMS, :_TERMS], products[_TERMS:, :_TERMS]
        variances = np.full(2, WINDOW_SD_DEG**2)
        for _ in range(2):  # again if the split wanders, since each window then tells less
            covariances = np.linalg.inv(gram / variances[:, None, None] + _PRIOR_PRECISIONS)
            weights = (covariances @ targets[..., None])[..., 0] / variances[:, None]
            squares = (products.diagonal()[_TERMS:] + ((weights @ gram - 2 * targets) * weights).sum(axis=1)).clip(0)
            wander = ALIKE_WINDOWS * squares / max(self.aligned_windows, 1)
            if wander.max() < 2 * WINDOW_SD_DEG**2:
                break
            variances = np.maximum(variances, wander)
        own_squares, count = squares.sum() / 4 + OWN_SD_WINDOWS * OWN_SD_DEG**2, self.aligned_windows + OWN_SD_WINDOWS
        own_variance = own_squares / count
        if (apart_windows := self.windows - self.aligned_windows) >= FITTED_WINDOWS:
            # A squint wanders along one axis, and the split along the other still shows how regular the eyes are.
            _, means, mean_squares = self._sums.sum(axis=0)[:, :2] / self.windows
            own_squares += apart_windows * max((mean_squares - means**2).min() / 2, 0)
            own_variance = min(own_variance, own_squares / (count + apart_windows))
        self.fit = SplitFit(weights, covariances, squares / max(self.aligned_windows, 1), float(own_variance))


_PRIOR_PRECISIONS = np.array([np.diag(sds**-2) for sds in SPLIT_SD])
