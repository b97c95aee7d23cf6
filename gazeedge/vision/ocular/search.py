"""Chooses the pupil among the dark discs of an image."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from gazeedge.eye.kernels import kernel
from gazeedge.vision.ocular.outline import SHAPE_SD, Ellipse, confidence_in, trace
from gazeedge.vision.ocular.seeds import NOISE_FLOOR, Seed, centrality, find_seeds

# Fitted by trial to real and drawn eyes.
MIN_SIDE_PX = 12
MIN_SEED_RADIUS_PX = 2.6
MIN_CONFIDENCE = 0.25
SURE_CONFIDENCE = 0.6
SLANTS = ((-0.22, 0.0), (-0.08, 0.18), (-0.08, -0.18))  # stretch and shear in radii; a wide ellipse would fit a lid
FULL_SIZE = 2.0  # a disc whose radius is under this many edge widths may be a speck of texture
PUPILS_PER_IRIS, GLINT_PER_IRIS = (0.25, 0.37, 0.52), 0.2  # radii that are tried, and the largest taken for a glint


class Candidate(NamedTuple):
    merit: float
    ellipse: Ellipse
    confidence: float
    dark: float
    iris: float
    seed: Seed


def search(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> Iterator[Ellipse]:
    """Rough outlines of whatever may be a pupil, the likeliest first."""
    if min(image.shape) < MIN_SIDE_PX:
        return
    grey = image.astype(np.float32, order="C")
    candidates: list[Candidate] = []
    for seed in find_seeds(grey, max(MIN_SEED_RADIUS_PX, float(min_radius_px)), max_radius_px):
        if any(_outclasses(candidate, seed) for candidate in candidates):
            continue
        ellipse, confidence, dark, iris, edge_width = _outline_seed(grey, (seed.x, seed.y, seed.radius, 0.0, 0.0))
        if confidence > MIN_CONFIDENCE:
            x, y, radius, _, _ = ellipse
            merit = confidence * (iris - dark) / (iris + NOISE_FLOOR) * min(1.0, radius / edge_width / FULL_SIZE)
            merit *= centrality(x / image.shape[1], y / image.shape[0])
            candidates.append(Candidate(merit, Ellipse(*ellipse), confidence, dark, iris, seed))
    pupils = [outer for outer in candidates if not any(_is_iris_of(outer, inner) for inner in candidates)]
    for candidate in sorted(pupils, reverse=True):
        yield _slanted(grey, candidate)


def search_inside(image: np.ndarray, iris: Ellipse) -> Iterator[Ellipse]:
    """Rough outlines of a pupil near the middle of an iris, the likeliest first.

    Such a pupil was passed over for being faint, or half filled by a glint, so the glints are taken out first.
    """
    side = 2 * round(GLINT_PER_IRIS * iris.radius) + 1
    opening = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    grey = cv2.morphologyEx(cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.7), cv2.MORPH_OPEN, opening)
    near_centre = cv2.circle(np.zeros_like(image), (round(iris.x), round(iris.y)), round(0.3 * iris.radius), (1,), -1)
    _, _, (x, y), _ = cv2.minMaxLoc(cv2.GaussianBlur(grey, (0, 0), 0.15 * iris.radius), near_centre)
    outlines = [_outline_seed(grey, (float(x), float(y), size * iris.radius, 0.0, 0.0)) for size in PUPILS_PER_IRIS]
    for ellipse, confidence, *_ in sorted(outlines, key=lambda outline: -outline[1]):
        if confidence > MIN_CONFIDENCE:
            yield Ellipse(*ellipse)


def is_inside(pupil: Ellipse, iris: Ellipse) -> bool:
    return 0.2 < pupil.radius / iris.radius < 0.65 and math.dist(pupil[:2], iris[:2]) < 0.35 * iris.radius


def _slanted(grey: np.ndarray, candidate: Candidate) -> Ellipse:
    """The ellipse of a pupil seen well from the side, if that fits much better than the candidate's."""
    best, needed = candidate.ellipse, max(SURE_CONFIDENCE, candidate.confidence + 0.15)
    if needed < 0.85:
        for stretch, shear in SLANTS:
            _, x, y, radius = candidate.seed
            ellipse, confidence, *_ = _outline_seed(grey, (x, y, radius, stretch * radius, shear * radius))
            if confidence > needed:
                best, needed = Ellipse(*ellipse), confidence
    return best


def _outclasses(candidate: Candidate, seed: Seed) -> bool:
    """Whether a seed would only find a good candidate again, or something much fainter outside it."""
    if candidate.confidence < SURE_CONFIDENCE:
        return False
    x, y, radius, _, _ = candidate.ellipse
    if math.hypot(seed.x - x, seed.y - y) < radius:
        return seed.radius > 0.55 * radius or seed.score < 0.3 * candidate.seed.score
    return seed.score < candidate.confidence * candidate.seed.score


def _is_iris_of(outer: Candidate, inner: Candidate) -> bool:
    """A pupil has no darker disc inside it."""
    big, small = outer.ellipse, inner.ellipse
    return (
        0.15 * big.radius < small.radius < 0.75 * big.radius
        and math.dist(big[:2], small[:2]) < big.radius - 0.5 * small.radius
        and outer.dark - inner.dark > max(2.0, 0.1 * (outer.iris - outer.dark))
        and inner.confidence > 0.6 * outer.confidence
    )


@kernel
def _outline_seed(grey: np.ndarray, guess: tuple[float, ...]) -> tuple[tuple[float, ...], float, float, float, float]:
    shape = (guess[3] / guess[2], guess[4] / guess[2], SHAPE_SD)
    outline = trace(grey, Ellipse(*guess), 0.0, 0.55, shape)
    for reach in (0.35, 0.2):
        if outline.support:
            outline = trace(grey, outline.ellipse, outline.edge_width, reach, shape)
    return outline.ellipse[:], confidence_in(outline), outline.dark, outline.iris, outline.edge_width
