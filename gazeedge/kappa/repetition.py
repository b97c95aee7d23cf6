"""How much of a channel's evidence is the same evidence again.

Where a person looks within a layout is their own preference. One who watches mouths gives nearly the same likelihood
at every face, and a thousand of those say no more about κ than a few. So fixations are compared by their likelihoods,
which are the map's surroundings of each: that finds one layout wherever it is on the screen, and however it scrolls.
Whole scenes are compared as well, since fixations on one large face need not be alike.
"""

import math
from copy import deepcopy

import cv2
import numpy as np

from gazeedge.kappa.grid import CORRECTION_DEG
from gazeedge.records import Snapshot
from gazeedge.snapshots import checked

PROTOTYPES = 128
SIDE = 18  # cells of a degree
# Fitted. Two fixations on different photographs correlate by under 0.8, 99 times in 100; two on a face by about 0.9.
UNLIKE, ALIKE = 0.68, 0.92
LAYOUT_RADII = 2.0  # a layout is compared out to this many times its root-mean-square radius
FRESH_FIXATIONS = 20  # a guess: after this many like it, a further fixation is worth a quarter

_MARGIN = (len(CORRECTION_DEG) - 4 * SIDE) // 2
_WINDOW = np.outer(*[np.exp(-0.5 * np.linspace(-2, 2, SIDE, dtype=np.float32) ** 2)] * 2)
# Along one axis: the means of four cells, and a Gaussian blur. At this size a product is quicker than a filter.
_SHRINK = np.eye(SIDE, dtype=np.float32).repeat(4, axis=1) / 4
_SMOOTH = cv2.GaussianBlur(np.eye(SIDE, dtype=np.float32), (1, 0), 3)
_SETTLED, _RECENT = 0, 1


class Repetition:
    """A fixed number of typical features, each with the fixations that it stands for."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._prototypes = np.zeros((PROTOTYPES, SIDE * SIDE), np.float32)
        self._counts = np.zeros(PROTOTYPES)
        self._weights = np.zeros((2, PROTOTYPES))  # settled and recent
        self._sums = np.zeros(2)  # of all weights, those of replaced prototypes too
        self._pairs = np.zeros(3)  # Σ wᵢ wⱼ likenessᵢⱼ over settled pairs, recent pairs and mixed pairs
        for name, array in self._arrays().items() if snapshot is not None else ():
            array[:] = checked(snapshot, name, array.shape)
        self._compared: np.ndarray | None = None  # the last features; a picture's fixations share one layout
        self._correlations = np.zeros(PROTOTYPES, np.float32)  # of those with the prototypes

    def add(self, features: np.ndarray, weight: float) -> None:
        self._add(features, self._likeness(features), weight)

    def add_discounted(self, features: np.ndarray, weight: float) -> float:
        """Add a fixation with less weight for each one like it that came before. Returns that weight."""
        likeness = self._likeness(features)
        weight /= (1 + float(likeness @ self._counts) / FRESH_FIXATIONS) ** 2
        self._add(features, likeness, weight)
        return weight

    def variety(self, recent_only: bool) -> float:
        """The number of unlike features that the weights amount to (Kish's effective sample size), or zero."""
        total, pairs = (self._sums[_RECENT], self._pairs[1]) if recent_only else (self._sums.sum(), self._pairs.sum())
        return max(1.0, float(total**2 / pairs)) if pairs > 0 else 0.0

    def settle(self, kept: float) -> None:
        """Merge the recent into the settled, of which the share `kept` remains."""
        self._pairs[:] = self._pairs @ (kept**2, 1, kept), 0, 0
        self._sums[:] = self._sums @ (kept, 1), 0
        self._weights[_SETTLED] = kept * self._weights[_SETTLED] + self._weights[_RECENT]
        self._weights[_RECENT] = 0
        self._counts *= kept

    def split_off_recent(self) -> "Repetition":
        other = deepcopy(self)
        other.settle(kept=0.0)
        self._pairs[1:], self._sums[_RECENT], self._weights[_RECENT] = 0, 0, 0
        return other

    def snapshot(self, with_recent: bool) -> Snapshot:
        copy = deepcopy(self)
        copy.settle(kept=1.0) if with_recent else copy.split_off_recent()
        return copy._arrays()

    def _add(self, features: np.ndarray, likeness: np.ndarray, weight: float) -> None:
        like_settled, like_recent = (self._weights @ likeness).tolist()
        self._pairs[1] += weight * (weight + 2 * like_recent)
        self._pairs[2] += 2 * weight * like_settled
        self._sums[_RECENT] += weight
        place = int(likeness.argmax())
        if likeness[place] < 0.9:
            place = int((self._weights[_SETTLED] + self._weights[_RECENT]).argmin())
            self._prototypes[place], self._counts[place], self._weights[:, place] = features, 0, 0
            self._correlations[place] = features.dot(features)
        self._counts[place] += 1
        self._weights[_RECENT, place] += weight

    def _likeness(self, features: np.ndarray) -> np.ndarray:
        if features is not self._compared:
            self._compared, self._correlations = features, self._prototypes.dot(features)
        return np.interp(self._correlations, (UNLIKE, ALIKE), (0, 1))

    def _arrays(self) -> Snapshot:
        return {name: getattr(self, f"_{name}") for name in ("prototypes", "counts", "weights", "sums", "pairs")}


def fixation_features(log_likelihood: np.ndarray) -> np.ndarray:
    """The likelihood's detail within about 5° of no correction, with a length of one."""
    middle = log_likelihood[_MARGIN : _MARGIN + 4 * SIDE, _MARGIN : _MARGIN + 4 * SIDE].astype(np.float32, copy=False)
    return _detail(_SHRINK @ middle @ _SHRINK.T)


def layout_features(density: np.ndarray) -> np.ndarray:
    """A map's detail with a length of one, whatever the place and size of what it shows."""
    moments = cv2.moments(np.maximum(density - density.mean(), 0) + np.float32(1e-6))
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    step = max(0.5, LAYOUT_RADII * ((moments["mu20"] + moments["mu02"]) / moments["m00"]) ** 0.5 / (SIDE / 2))
    smooth = cv2.GaussianBlur(np.sqrt(density), (0, 0), step)
    to_map = np.array([[step, 0, x - step * (SIDE - 1) / 2], [0, step, y - step * (SIDE - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return _detail(cv2.warpAffine(smooth, to_map, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _detail(coarse: np.ndarray) -> np.ndarray:
    detail = ((coarse - _SMOOTH @ coarse @ _SMOOTH.T) * _WINDOW).ravel()
    return detail / (math.sqrt(detail @ detail) + 1e-6)
