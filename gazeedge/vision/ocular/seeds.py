"""Where a pupil might be: discs that are darker than nearly all of their surroundings."""

import cv2
import numpy as np

from gazeedge.vision.ocular.numerics import compass, kernel

MAX_SEEDS = 4
RADIUS_STEP = 1.3
MIN_SCORE = 0.04
DARK_FLOOR = 6.0  # grey levels added to a contrast's denominator, so that noise in the blacks does not score
AROUND = compass(8)


def find_seeds(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> list[list[float]]:
    """The best few discs in an 8-bit image as (score, x, y, radius), best first."""
    sums = cv2.integral(image)
    seeds = np.zeros((MAX_SEEDS, 4))
    _scan(sums, min_radius_px, max_radius_px, seeds)
    return sorted((seed for seed in seeds.tolist() if seed[0]), reverse=True)


@kernel
def _scan(sums: np.ndarray, min_radius: float, max_radius: float, seeds: np.ndarray) -> None:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    mean = sums[height, width] / (height * width)
    radius = max_radius
    while radius >= min_radius:
        side = max(2, int(0.65 * radius + 0.5))
        stride, reach = max(1, int(0.45 * radius + 0.5)), int(1.45 * radius + 0.5)
        for y in range(side, height - side, stride):
            for x in range(side, width - side, stride):
                inside = _inside(sums, x, y, side)
                needed = max(MIN_SCORE, 0.5 * max(seeds[0, 0], seeds[1, 0], seeds[2, 0], seeds[3, 0]))
                if mean - inside < needed * (inside + DARK_FLOOR):
                    continue
                score = (_around(sums, x, y, side, reach) - inside) / (inside + DARK_FLOOR)
                if score > needed:
                    _keep(seeds, score, x - 0.5, y - 0.5, radius)
        radius /= RADIUS_STEP


@kernel
def _box(sums: np.ndarray, x: int, y: int, side: int) -> int:
    left, top, right, bottom = np.uint32(x), np.uint32(y), np.uint32(x + side), np.uint32(y + side)
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]


@kernel
def _inside(sums: np.ndarray, x: int, y: int, side: int) -> float:
    """The second darkest of the four squares that meet at a point; two of them may hold glints."""
    a, b = _box(sums, x - side, y - side, side), _box(sums, x, y - side, side)
    c, d = _box(sums, x - side, y, side), _box(sums, x, y, side)
    return min(max(min(a, b), min(c, d)), min(max(a, b), max(c, d))) / side**2


@kernel
def _around(sums: np.ndarray, x: int, y: int, side: int, reach: int) -> float:
    """The mean of the three darkest of eight squares on a ring: a lid's shadow is dark along a line, not all round."""
    first = second = third = 255 * side**2
    for i in range(len(AROUND)):
        left = min(max(int(x + reach * AROUND[i, 0] - side / 2 + 0.5), 0), sums.shape[1] - 1 - side)
        top = min(max(int(y + reach * AROUND[i, 1] - side / 2 + 0.5), 0), sums.shape[0] - 1 - side)
        total = _box(sums, left, top, side)
        first, second, third = min(first, total), min(second, max(first, total)), min(third, max(second, total))
    return (first + second + third) / (3 * side**2)


@kernel
def _keep(seeds: np.ndarray, score: float, x: float, y: float, radius: float) -> None:
    """Puts a disc in place of a like one, or else of the weakest, if it beats that one."""
    rival = 0
    for i in range(len(seeds)):
        if (seeds[i, 1] - x) ** 2 + (seeds[i, 2] - y) ** 2 < seeds[i, 3] ** 2 and seeds[i, 3] < 1.8 * radius:
            rival = i
            break
        if seeds[i, 0] < seeds[rival, 0]:
            rival = i
    if score > seeds[rival, 0]:
        seeds[rival, 0], seeds[rival, 1], seeds[rival, 2], seeds[rival, 3] = score, x, y, radius
