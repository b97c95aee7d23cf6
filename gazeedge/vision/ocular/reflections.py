"""Measures the bright spots around a pupil, and takes their light out of the image.

Each is fitted as a round Gaussian on top of what the pupil and iris would show, using no clipped pixel, so a glint
on the pupil's edge is not drawn towards the iris. With its light taken away it does not dent the pupil's edge either.
"""

import math
from typing import NamedTuple

import numpy as np

from gazeedge.eye.kernels import inlined, inner
from gazeedge.vision.numerics import add_equation, compass, quantile, sample, solve
from gazeedge.vision.ocular.outline import Outline, shade

# Fitted by trial to real and rendered eyes, like the factors in the functions below.
MAX_SPOTS = 12
CLIPPED = 248.0  # compression leaves saturated pixels a little under 255
MAX_VEIL = 0.6  # a pixel with more added light than this share of the pupil's contrast is not trusted
MIN_SIGMA_PX = 0.25  # pixels cannot show a narrower spot: a few that lie in a ring fit any width
AROUND = compass(12)


class Spot(NamedTuple):
    x: float
    y: float
    sigma: float  # NaN if there is no fit
    peak: float  # above the background; may exceed the sensor's range
    misfit: float  # the root mean square error, as a share of the light


NO_SPOT = Spot(0.0, 0.0, math.nan, 0.0, math.nan)


@inner
def remove_glare(image: np.ndarray, outline: Outline, max_glint_radius: float) -> None:
    """Takes out the saturated patches that are too large to be glints, as spectacles make."""
    clipped, limit = 0, np.float32(CLIPPED)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            clipped += image[row, column] >= limit
    max_area = math.pi * max_glint_radius**2
    if clipped <= max_area or outline.iris >= CLIPPED:  # a burnt-out iris is no reflection
        return
    seen = np.zeros(image.shape, np.bool_)
    members = np.empty((clipped, 2), np.int64)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            if image[row, column] >= CLIPPED and not seen[row, column]:
                area = _flood(image, seen, row, column, members)
                if area > max_area:
                    _remove_patch(image, outline, members[:area])


@inlined
def _flood(image: np.ndarray, seen: np.ndarray, row: int, column: int, members: np.ndarray) -> int:
    """Lists the clipped pixels that connect to one, and counts them."""
    seen[row, column] = True
    members[0, 0], members[0, 1] = row, column
    done, count = 0, 1
    while done < count:
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            y, x = members[done, 0] + down, members[done, 1] + across
            if 0 <= y < image.shape[0] and 0 <= x < image.shape[1] and image[y, x] >= CLIPPED and not seen[y, x]:
                seen[y, x] = True
                members[count, 0], members[count, 1] = y, x
                count += 1
        done += 1
    return count


@inner
def _remove_patch(image: np.ndarray, outline: Outline, members: np.ndarray) -> None:
    x = y = 0.0
    for i in range(len(members)):
        x, y = x + members[i, 1] / len(members), y + members[i, 0] / len(members)
    radius = math.sqrt(len(members) / math.pi)
    spot = _fit_glare(image, outline, x, y, radius)
    if spot.misfit < 0.25 and spot.sigma < radius and math.hypot(spot.x - x, spot.y - y) < 0.5 * radius:
        _subtract(image, outline, spot)
    else:
        _blind_around(image, members)
    for i in range(len(members)):
        image[members[i, 0], members[i, 1]] = math.nan


@inner
def _fit_glare(image: np.ndarray, outline: Outline, x: float, y: float, radius: float) -> Spot:
    """Fits again and again, trusting less each time the pixels that a glint or the sclera makes too bright."""
    spot = NO_SPOT
    for _ in range(4):
        spot = _fit_spot(image, outline, x, y, 1.6 * radius + 1, 0.0, 0.15 * (CLIPPED - outline.iris), spot)
        if not spot.misfit > 0.06:
            break
    return spot


@inlined
def _blind_around(image: np.ndarray, members: np.ndarray) -> None:
    """Marks the rim of a patch whose light could not be modelled as unseen."""
    for i in range(len(members)):
        for row in range(max(0, members[i, 0] - 2), min(image.shape[0], members[i, 0] + 3)):
            for column in range(max(0, members[i, 1] - 2), min(image.shape[1], members[i, 1] + 3)):
                if image[row, column] < CLIPPED:
                    image[row, column] = math.nan


@inner
def take_spots(image: np.ndarray, outline: Outline, reach: float, max_radius: float, spots: np.ndarray) -> int:
    """Fills rows of `spots` with the small reflections within `reach` of the pupil, brightest first; gives how many."""
    peaks = np.zeros((MAX_SPOTS, 3))
    _find_peaks(image, outline, reach, max_radius, peaks)
    count = 0
    for i in range(MAX_SPOTS):
        if peaks[i, 0] == 0:
            break
        spot = _measure(image, outline, int(peaks[i, 1]), int(peaks[i, 2]), max_radius)
        if spot.sigma > 0 and not _is_listed(spot, spots[:count]):
            for field in range(len(spot)):
                spots[count, field] = spot[field]
            count += 1
    for i in range(count):
        _subtract(image, outline, Spot(spots[i, 0], spots[i, 1], spots[i, 2], spots[i, 3], spots[i, 4]))
    return count


@inlined
def _is_listed(spot: Spot, spots: np.ndarray) -> bool:
    """A flat top has several peaks, which all lead to one spot."""
    listed = False
    for i in range(len(spots)):
        listed |= math.hypot(spots[i, 0] - spot.x, spots[i, 1] - spot.y) < 2 * spot.sigma
    return listed


@inlined
def _min_height(outline: Outline) -> float:
    return max(14.0, min(0.35 * outline.iris, 0.5 * (255 - outline.iris)))


@inner
def _find_peaks(image: np.ndarray, outline: Outline, reach: float, max_radius: float, peaks: np.ndarray) -> None:
    """Keeps the local maxima that stand highest over their surroundings, as (height, column, row), highest first."""
    ellipse, min_height = outline.ellipse, np.float32(_min_height(outline))
    floor, away = np.float32(outline.iris + 0.5 * min_height), int(max_radius + 1.5)
    last_row, last_column = image.shape[0] - 1 - away, image.shape[1] - 1 - away
    first, last = max(away, int(ellipse.x - reach)), min(last_column, int(ellipse.x + reach))
    stands_out = np.empty(max(0, last + 1 - first), np.bool_)
    for row in range(max(away, int(ellipse.y - reach)), min(last_row, int(ellipse.y + reach)) + 1):
        if _mark_row(image, row, first, away, floor, min_height, stands_out):
            half = math.sqrt(max(0.0, reach**2 - (row - ellipse.y) ** 2))
            for column in range(max(first, int(ellipse.x - half)), min(last, int(ellipse.x + half)) + 1):
                if stands_out[np.uint64(column - first)] and _is_summit(image, column, row):
                    _rank(peaks, image[row, column], column, row, away)


@inlined
def _mark_row(
    image: np.ndarray, row: int, first: int, away: int, floor: float, min_height: float, stands_out: np.ndarray
) -> int:
    """Marks the pixels that are well above three of the four `away` from them, and counts them.

    It has no branches and only unsigned indices, so that the compiler can use vector instructions.
    """
    y, step, one, count = np.uint64(row), np.uint64(away), np.uint64(1), np.int32(0)
    for i in range(len(stands_out)):
        x = np.uint64(first) + np.uint64(i)
        value = image[y, x]
        level = value - min_height
        west, east = image[y, x - step] > level, image[y, x + step] > level
        north, south = image[y - step, x] > level, image[y + step, x] > level
        is_crowded = (west & east) | (north & south) | ((west | east) & (north | south))
        is_top = (value >= image[y, x - one]) & (value >= image[y, x + one]) & (value >= image[y - one, x])
        stands_out[i] = is_marked = (value > floor) & is_top & (value >= image[y + one, x]) & (not is_crowded)
        count += np.int32(is_marked)
    return count  # type: ignore[return-value]


@inlined
def _is_summit(image: np.ndarray, column: int, row: int) -> bool:
    for y in range(row - 1, row + 2):
        for x in range(column - 1, column + 2):
            if not image[y, x] <= image[row, column]:
                return False
    return True


@inlined
def _rank(peaks: np.ndarray, height: float, column: int, row: int, apart: int) -> None:
    """Inserts a peak in order of height, unless it is more of a flat top that is already listed."""
    for i in range(MAX_SPOTS):
        if peaks[i, 0] == height and (peaks[i, 1] - column) ** 2 + (peaks[i, 2] - row) ** 2 < apart**2:
            return
    entry = (float(height), float(column), float(row))
    for i in range(MAX_SPOTS):
        if entry[0] > peaks[i, 0]:
            displaced = (peaks[i, 0], peaks[i, 1], peaks[i, 2])
            peaks[i, 0], peaks[i, 1], peaks[i, 2] = entry
            entry = displaced


@inlined
def _half_width(
    image: np.ndarray, column: int, row: int, across: float, down: float, level: float, limit: int
) -> float:
    """How far from a pixel, in one direction, the image falls to `level` or starts to climb another spot."""
    last = image[row, column]
    for i in range(1, limit + 1):
        value = sample(image, column + i * across, row + i * down)
        if value < level:
            return i - (level - value) / (last - value)
        if not value < last + 10:
            return i - 1.0
        last = value
    return math.nan


@inner
def _measure(image: np.ndarray, outline: Outline, column: int, row: int, max_radius: float) -> Spot:
    """The spot at a peak, if it is small, round and well above its surroundings."""
    top, limit = image[row, column], int(2 * max_radius + 2)
    if math.isnan(top):
        return NO_SPOT
    x, y, radius = float(column), float(row), 0.0
    level = max(0.5 * (top + outline.iris), 0.7 * top)
    for _ in range(2):  # the second time from the middle of a flat top
        column, row = int(x + 0.5), int(y + 0.5)
        left, right = (
            _half_width(image, column, row, -1.0, 0.0, level, limit),
            _half_width(image, column, row, 1.0, 0.0, level, limit),
        )
        up, down = (
            _half_width(image, column, row, 0.0, -1.0, level, limit),
            _half_width(image, column, row, 0.0, 1.0, level, limit),
        )
        x, y, radius = column + (right - left) / 2, row + (down - up) / 2, (left + right + up + down) / 4
        if not 0.2 < radius < 1.4 * max_radius:
            return NO_SPOT
    ring, away = np.empty(len(AROUND)), 1.6 * radius + 1.3
    for i in range(len(AROUND)):
        ring_x, ring_y = x + away * AROUND[i, 0], y + away * AROUND[i, 1]
        ring[i] = sample(image, ring_x, ring_y) - shade(outline, ring_x, ring_y)
    lift = quantile(ring, 0.4)
    height = top - shade(outline, x, y) - lift
    if not (height > _min_height(outline) and quantile(ring, 0.75) - lift < 0.4 * height):
        return NO_SPOT
    spot = _fit_spot(image, outline, x, y, 1.3 * radius + 0.9, lift, 0.04 * height, NO_SPOT)
    if math.hypot(spot.x - x, spot.y - y) < 0.4 + 0.3 * radius and spot.sigma < 2 * radius:
        return spot
    return _centroid(image, outline, x, y, radius, lift)


@inlined
def _centroid(image: np.ndarray, outline: Outline, x: float, y: float, radius: float, lift: float) -> Spot:
    """Measures a spot that is no Gaussian: one too sharp to light several pixels, or the flat disc of a defocus."""
    total = across = down = 0.0
    reach = 1.2 * radius + 0.8
    for row in range(int(y - reach), int(y + reach) + 1):
        for column in range(int(x - reach), int(x + reach) + 1):
            if math.hypot(column - x, row - y) < reach:
                light = sample(image, float(column), float(row)) - shade(outline, float(column), float(row)) - lift
                light = 0.0 if light < 0 else light
                total, across, down = total + light, across + light * column, down + light * row
    sigma = max(0.6, radius / 2)
    return Spot(across / total, down / total, sigma, total / (2 * math.pi * sigma**2), 0.0) if total > 0 else NO_SPOT


@inner
def _fit_spot(
    image: np.ndarray, outline: Outline, x: float, y: float, reach: float, lift: float, floor: float, before: Spot
) -> Spot:
    """Fits a paraboloid to the logarithm of the light above `floor`, weighted so that it fits the light itself."""
    system = np.zeros((4, 5))
    total = squares = 0.0
    for row in range(max(0, math.ceil(y - reach)), min(image.shape[0] - 1, int(y + reach)) + 1):
        for column in range(max(0, math.ceil(x - reach)), min(image.shape[1] - 1, int(x + reach)) + 1):
            dx, dy = column - x, row - y
            if dx * dx + dy * dy > reach**2 or not image[row, column] < CLIPPED:
                continue
            light = image[row, column] - shade(outline, float(column), float(row)) - lift
            if light > floor:
                log, weight = math.log(light), light**2
                if before.sigma > 0:
                    distance = ((column - before.x) ** 2 + (row - before.y) ** 2) / before.sigma**2
                    miss = log - math.log(before.peak) + distance / 2
                    weight /= (1 + (miss / 0.15) ** 2) ** 2
                add_equation(system, (1.0, dx, dy, dx * dx + dy * dy), log, weight)
                total, squares = total + weight, squares + weight * log**2
    moments = (system[0, 4], system[1, 4], system[2, 4], system[3, 4])
    solve(system)
    for i in range(4):
        squares -= moments[i] * system[i, 4]
    variance = -0.5 / system[3, 4]
    dx, dy = system[1, 4] * variance, system[2, 4] * variance
    peak = math.exp(system[0, 4] + (dx * dx + dy * dy) / (2 * variance))
    if not (variance > MIN_SIGMA_PX**2 and 0 < peak < math.inf):
        return NO_SPOT
    return Spot(x + dx, y + dy, math.sqrt(variance), peak, math.sqrt(abs(squares) / total))


@inner
def _subtract(image: np.ndarray, outline: Outline, spot: Spot) -> None:
    """Takes a spot's faint skirt away, and marks its core as unseen."""
    contrast = outline.iris - outline.dark
    reach = spot.sigma * math.sqrt(2 * math.log(max(1.0, spot.peak / (0.01 * contrast))))
    left, right = max(0, math.ceil(spot.x - reach)), min(image.shape[1], int(spot.x + reach) + 1)
    across = np.empty(max(0, right - left))
    for column in range(left, right):
        across[column - left] = math.exp(-0.5 * ((column - spot.x) / spot.sigma) ** 2)
    for row in range(max(0, math.ceil(spot.y - reach)), min(image.shape[0], int(spot.y + reach) + 1)):
        crest = spot.peak * math.exp(-0.5 * ((row - spot.y) / spot.sigma) ** 2)
        for column in range(left, right):
            light = crest * across[column - left]
            image[row, column] -= light if light < MAX_VEIL * contrast else math.nan
