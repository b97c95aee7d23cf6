"""Where a pupil might be: discs that are darker than nearly all of their surroundings.

One small pattern is tried on ever coarser copies of the image, so every size of pupil costs less than the one before.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazeedge.eye.kernels import inlined, jitable, kernel

# Fitted by trial to real and rendered eyes.
RADIUS_STEP = 1.3
PATTERN_RADIUS = 2.1  # of the disc that the pattern matches
BORDER = 3  # the pattern's reach
MAX_SEEDS = 12
MIN_SCORE = 0.06
NOISE_FLOOR = 4.0  # grey levels added to a contrast's denominator, so that noise in the blacks does not score

Peak = tuple[float, float, float]  # a score, and its place as shares of the width and height


class Seed(NamedTuple):
    score: float
    x: float
    y: float
    radius: float


def find_seeds(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> list[Seed]:
    """The best discs of each size in a float32 image, best first."""
    ceiling = 1.5 * cv2.mean(image)[0]  # or a glint would light up the coarse pixels around it
    level = cv2.threshold(image, ceiling, 0, cv2.THRESH_TRUNC)[1]
    height, width = image.shape
    found, radius_px = [], min_radius_px
    while radius_px <= max_radius_px:
        columns, rows = round(width * PATTERN_RADIUS / radius_px), round(height * PATTERN_RADIUS / radius_px)
        if min(columns, rows) < 2:
            break
        while level.shape[1] > 2 * columns:  # interpolation alone would skip pixels
            level = cv2.resize(level, (level.shape[1] // 2, level.shape[0] // 2))
        level = cv2.resize(level, (columns, rows))
        padded = cv2.copyMakeBorder(level, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE)
        for score, across, down in _best_discs(padded):
            if score > MIN_SCORE:
                found.append((score, across * width - 0.5, down * height - 0.5, radius_px))
        radius_px *= RADIUS_STEP
    return [Seed._make(seed) for seed in sorted(found, reverse=True)[:MAX_SEEDS]]


@kernel
def _best_discs(level: np.ndarray) -> tuple[Peak, Peak]:
    """The two places in a padded image where the pattern has most contrast, marked down towards the borders."""
    height, width = level.shape[0] - 2 * BORDER, level.shape[1] - 2 * BORDER
    scores = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            around = _around(level, x, y)
            scores[y, x] = (around - _inside(level, x, y)) / (around + np.float32(NOISE_FLOOR))
    return _take_peak(scores), _take_peak(scores)


@inlined
def _take_peak(scores: np.ndarray) -> Peak:
    """Finds the best place, and clears the scores around it."""
    height, width = scores.shape
    best, column, row = 0.0, 0, 0
    for y in range(height):
        for x in range(width):
            if scores[y, x] > best:
                score = scores[y, x] * centrality((x + 0.5) / width, (y + 0.5) / height)
                if score > best:
                    best, column, row = score, x, y
    for y in range(max(0, row - 2), min(height, row + 3)):
        for x in range(max(0, column - 2), min(width, column + 3)):
            scores[y, x] = 0
    return best, (column + 0.5) / width, (row + 0.5) / height


@jitable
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
