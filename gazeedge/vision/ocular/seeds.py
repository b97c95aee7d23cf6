"""Where a pupil might be: discs that are darker than nearly all of their surroundings.

One small pattern is tried on ever coarser copies of the image, so every size of pupil costs less than the one before.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazeedge.vision.ocular.numerics import inlined, kernel

RADIUS_STEP = 1.3
PATTERN_RADIUS = 2.1  # of the disc that the pattern matches
BORDER = 3  # the pattern's reach
SEEDS_PER_SIZE = 2
MIN_SCORE = 0.06
NOISE_FLOOR = 4.0  # grey levels added to a contrast's denominator, so that noise in the blacks does not score


class Seed(NamedTuple):
    score: float
    x: float
    y: float
    radius: float


def find_seeds(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> list[Seed]:
    """The best discs of each size in a float32 image, best first."""
    ceiling = 1.5 * cv2.mean(image)[0]  # or a glint would light up the coarse pixels around it
    level = cv2.blur(cv2.threshold(image, ceiling, 0, cv2.THRESH_TRUNC)[1], (3, 3))
    seeds, radius_px = [], min_radius_px
    while radius_px <= max_radius_px:
        height, width = (max(1, round(side * PATTERN_RADIUS / radius_px)) for side in image.shape)
        level = cv2.resize(level, (width, height), interpolation=cv2.INTER_LINEAR)
        scores = _scores(cv2.copyMakeBorder(level, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE))
        for _ in range(SEEDS_PER_SIZE):
            _, score, _, (column, row) = cv2.minMaxLoc(scores)
            if score < MIN_SCORE:
                break
            x, y = (column + 0.5) * image.shape[1] / width - 0.5, (row + 0.5) * image.shape[0] / height - 0.5
            seeds.append(Seed(score, x, y, radius_px))
            scores[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3] = 0
        radius_px *= RADIUS_STEP
    return sorted(seeds, reverse=True)


@kernel
def _scores(level: np.ndarray) -> np.ndarray:
    """The pattern's contrast at each pixel of a padded image, marked down towards the borders."""
    height, width = level.shape[0] - 2 * BORDER, level.shape[1] - 2 * BORDER
    scores = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            around = _around(level, x, y)
            scores[y, x] = (around - _inside(level, x, y)) / (around + np.float32(NOISE_FLOOR))
        for x in range(width):
            scores[y, x] *= centrality((x + 0.5) / width, (y + 0.5) / height)
    return scores


@inlined
def centrality(across: float, down: float) -> float:
    """1 in the middle of an image, where the eye is expected, and 0.5 in the middle of each side."""
    return 1 - 2 * ((across - 0.5) ** 2 + (down - 0.5) ** 2)


@inlined
def _inside(level: np.ndarray, x: int, y: int) -> float:
    """The mean of the darker half of the disc whose pattern has its corner at (x, y); the rest may hold glints."""
    a, b, c, d = level[y + 2, x + 3], level[y + 4, x + 3], level[y + 3, x + 2], level[y + 3, x + 4]
    second = min(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)))
    third = max(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)))
    return (second + min(third, level[y + 3, x + 3])) * np.float32(0.5)


@inlined
def _around(level: np.ndarray, x: int, y: int) -> float:
    """The mean of the darker end of each of four diameters of a ring: a lid's shadow is not dark all round."""
    across, down = min(level[y + 3, x], level[y + 3, x + 6]), min(level[y, x + 3], level[y + 6, x + 3])
    falling, rising = min(level[y + 1, x + 1], level[y + 5, x + 5]), min(level[y + 5, x + 1], level[y + 1, x + 5])
    brightest = max(max(across, down), max(falling, rising))
    return (across + down + falling + rising - brightest) * np.float32(1 / 3)
