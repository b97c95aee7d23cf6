"""Chooses the pupil among the dark discs of an image."""

import math
from typing import NamedTuple

import numpy as np

from gazeedge.vision.ocular.numerics import kernel
from gazeedge.vision.ocular.outline import ROUND, Ellipse, confidence_in, trace
from gazeedge.vision.ocular.seeds import NOISE_FLOOR, Seed, centrality, find_seeds

MIN_SIDE_PX = 12
MIN_SEED_RADIUS_PX = 2.6
MAX_SEEDS = 12
MIN_CONFIDENCE = 0.25
SURE_CONFIDENCE = 0.6
FULL_SIZE = 2.0  # a disc whose radius is under this many edge widths may be a speck of texture


class Candidate(NamedTuple):
    merit: float
    ellipse: Ellipse
    confidence: float
    dark: float
    iris: float
    seed_score: float


def search(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> list[Ellipse]:
    """Rough outlines of whatever may be a pupil, the likeliest first."""
    if min(image.shape) < MIN_SIDE_PX:
        return []
    grey = image.astype(np.float32, order="C")
    candidates: list[Candidate] = []
    for seed in find_seeds(grey, max(MIN_SEED_RADIUS_PX, min_radius_px), max_radius_px)[:MAX_SEEDS]:
        if any(_outclasses(candidate, seed) for candidate in candidates):
            continue
        ellipse, confidence, dark, iris, edge_width = _outline_seed(grey, seed.x, seed.y, seed.radius)
        if confidence > MIN_CONFIDENCE:
            x, y, radius, _, _ = ellipse
            merit = confidence * (iris - dark) / (iris + NOISE_FLOOR) * min(1.0, radius / edge_width / FULL_SIZE)
            merit *= centrality(x / image.shape[1], y / image.shape[0])
            candidates.append(Candidate(merit, Ellipse(*ellipse), confidence, dark, iris, seed.score))
    pupils = [outer for outer in candidates if not any(_is_iris_of(outer, inner) for inner in candidates)]
    return [candidate.ellipse for candidate in sorted(pupils, reverse=True)]


def _outclasses(candidate: Candidate, seed: Seed) -> bool:
    """Whether a seed would only find a good candidate again, or something much fainter outside it."""
    if candidate.confidence < SURE_CONFIDENCE:
        return False
    x, y, radius, _, _ = candidate.ellipse
    if math.hypot(seed.x - x, seed.y - y) < radius:
        return seed.radius > 0.55 * radius or seed.score < 0.3 * candidate.seed_score
    return seed.score < candidate.confidence * candidate.seed_score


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
def _outline_seed(
    grey: np.ndarray, x: float, y: float, radius: float
) -> tuple[tuple[float, ...], float, float, float, float]:
    outline = trace(grey, Ellipse(x, y, radius, 0.0, 0.0), 0.55, ROUND)
    for reach in (0.35, 0.2):
        if outline.support:
            outline = trace(grey, outline.ellipse, reach, ROUND)
    return outline.ellipse[:], confidence_in(outline), outline.dark, outline.iris, outline.edge_width
