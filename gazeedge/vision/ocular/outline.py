"""The pupil's outline: an ellipse through the points where the image is midway between pupil and iris.

Rays cross the edge of a guessed ellipse. Those that meet glare or a lid find nothing or are outvoted, and the rest
move the ellipse. Lengths are in pixels and levels in grey values.
"""

import math
from typing import NamedTuple

import numpy as np

from gazeedge.eye.kernels import inlined, inner
from gazeedge.vision.numerics import compass, quantile, sample, solve

# Fitted by trial to real and rendered eyes, like the factors in the functions below.
RAYS = 40
DIRECTIONS = compass(RAYS)
MIN_RADIUS_PX = 1.8
MIN_CONTRAST = 2.0
EDGE_LEVEL = 0.5
FINE_REACH = 0.15  # a trace this close is a last one, and may be choosy about its rays
NO_EDGE = 1e6  # an offset that no fit agrees with
OFFSET, WIDTH, BEYOND, NORMAL_X, NORMAL_Y = range(5)  # the rows of a table of edges, which has a column for each ray

Shape = tuple[float, float, float]  # the expected stretch and shear and their standard deviation, in radii
SHAPE_SD = 0.05  # of a pupil that has not been seen before


class Ellipse(NamedTuple):
    """The unit circle under the matrix [[radius + stretch, shear], [shear, radius - stretch]], moved to (x, y)."""

    x: float
    y: float
    radius: float
    stretch: float = 0.0
    shear: float = 0.0

    def shape(self, sd: float) -> Shape:
        return self.stretch / self.radius, self.shear / self.radius, sd


class Outline(NamedTuple):
    ellipse: Ellipse
    dark: float  # the pupil's level
    iris: float
    edge_width: float  # the contrast over the steepest slope
    support: float  # the share of rays that met the edge on the ellipse, less those that leak; 0 if there is no fit
    scatter: float  # of those rays about it
    occlusion_factor: float  # how many times less sure the centre is than with the whole edge in view


@inner
def trace(image: np.ndarray, guess: Ellipse, edge_width: float, reach: float, shape: Shape) -> Outline:
    """Fits the edge within `reach` radii of a guess. `edge_width` is 0 if not yet known.

    Where much of the edge is hidden, the ellipse keeps near the expected `shape`.
    """
    nothing = Outline(guess, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    size = min(guess.radius, 5 * edge_width) if edge_width else guess.radius  # a wide pupil leaves little iris
    margin = max(2.2, min(0.8 * edge_width, 0.6 * size), max(0.23, 0.65 * reach) * size)
    dark, iris, mottle = _levels(image, guess, margin)
    if not iris - dark >= MIN_CONTRAST:
        return nothing
    edges = _cast_rays(image, guess, dark, iris, margin, max(1.5, reach * size))
    if reach <= FINE_REACH:
        _drop_lids(edges, max(0.3, 5 * mottle / (iris - dark)))
    ellipse, support, scatter, occlusion_factor = _fit(guess, edges, shape)
    support -= _leak(edges)
    minor = ellipse.radius - math.hypot(ellipse.stretch, ellipse.shear)
    if not (support > 0.15 and minor > MIN_RADIUS_PX and ellipse.radius < 2 * guess.radius):
        return nothing
    return Outline(ellipse, dark, iris, quantile(edges[WIDTH], 0.4), support, scatter, occlusion_factor)


@inner
def confidence_in(outline: Outline) -> float:
    """The share of the edge that was seen, marked down if the shape is too flat for a pupil, or as a lid makes it."""
    ellipse = outline.ellipse
    flatness = math.hypot(max(2 * ellipse.stretch, -ellipse.stretch), ellipse.shear) / ellipse.radius
    return outline.support * min(1.0, max(0.0, (0.5 - flatness) / 0.2))


@inlined
def _rim(ellipse: Ellipse, ray: int) -> tuple[float, float, float, float]:
    """Where a ray crosses the ellipse, relative to its centre, and the outward normal there."""
    cos, sin = DIRECTIONS[ray, 0], DIRECTIONS[ray, 1]
    wide, tall = ellipse.radius + ellipse.stretch, ellipse.radius - ellipse.stretch
    normal_x, normal_y = tall * cos - ellipse.shear * sin, wide * sin - ellipse.shear * cos
    scale = 1 / math.sqrt(normal_x**2 + normal_y**2)
    return wide * cos + ellipse.shear * sin, tall * sin + ellipse.shear * cos, normal_x * scale, normal_y * scale


@inner
def _levels(image: np.ndarray, ellipse: Ellipse, margin: float) -> tuple[float, float, float]:
    """The grey of the pupil and of the iris around it, and how that varies. Low quantiles pass over glints and lids."""
    inside, outside = np.empty(RAYS // 2), np.empty(RAYS // 2)
    for i in range(RAYS // 2):
        x, y, normal_x, normal_y = _rim(ellipse, 2 * i)
        depth = 0.25 if i % 3 == 0 else 0.55
        inside[i] = sample(image, ellipse.x + depth * x, ellipse.y + depth * y)
        outside[i] = sample(image, ellipse.x + x + margin * normal_x, ellipse.y + y + margin * normal_y)
    iris = quantile(outside, 0.45)
    for i in range(RAYS // 2):
        outside[i] = abs(outside[i] - iris)
    return quantile(inside, 0.35), iris, quantile(outside, 0.45)


@inner
def _cast_rays(
    image: np.ndarray, ellipse: Ellipse, dark: float, iris: float, margin: float, reach: float
) -> np.ndarray:
    """A table of how far outside the ellipse each ray meets the edge, or NaN, and how wide the edge is there."""
    step = max(0.75, min(0.09 * ellipse.radius, 0.5 * reach), reach / 4)
    inward, beyond = math.ceil(reach / step), math.ceil(margin / step)
    edges, profile = np.empty((5, RAYS)), np.empty(2 * inward + beyond + 1)
    spread = 0.08 * ellipse.radius if ellipse.radius > 10 else 0.0  # large pupils average along the edge
    for ray in range(RAYS):
        rim_x, rim_y, normal_x, normal_y = _rim(ellipse, ray)
        for i in range(len(profile)):
            x = ellipse.x + rim_x + (i - inward) * step * normal_x
            y = ellipse.y + rim_y + (i - inward) * step * normal_y
            if spread:
                dx, dy = -spread * normal_y, spread * normal_x
                value = (sample(image, x + dx, y + dy) + sample(image, x - dx, y - dy)) / 2
            else:
                value = sample(image, x, y)
            profile[i] = (value - dark) / (iris - dark)
        edges[BEYOND, ray] = (profile[inward + beyond] + profile[inward + beyond + 1]) / 2
        position, slope = _crossing(profile, edges[BEYOND, ray], beyond)
        edges[OFFSET, ray], edges[WIDTH, ray] = (position - inward) * step, step / slope
        edges[NORMAL_X, ray], edges[NORMAL_Y, ray] = normal_x, normal_y
    return edges


@inlined
def _crossing(profile: np.ndarray, outer: float, beyond: int) -> tuple[float, float]:
    """Where a profile that runs from pupil (0) to iris (1) is halfway up, and its slope there; NaN if nowhere."""
    level = EDGE_LEVEL * (max(outer, 0.5) if outer < 1.5 else 1.0)
    for i in range(len(profile) - beyond - 1):
        if profile[i] < level <= profile[i + 1]:
            stays = True
            for j in range(i + 2, i + beyond + 1):
                stays &= not (profile[j] < level or profile[j] > 2.0)  # noise falls back, and a glint overshoots
            if stays:
                slope = profile[i + 1] - profile[i]
                return i + (level - profile[i]) / slope, slope
    return math.nan, math.nan


@inlined
def _leak(edges: np.ndarray) -> float:
    """The share of rays that are still in the dark outside the ellipse, which then holds only part of the pupil."""
    count = 0
    for ray in range(RAYS):
        count += edges[BEYOND, ray] < 0.2
    return count / RAYS


@inlined
def _drop_lids(edges: np.ndarray, tolerance: float) -> None:
    """Forgets the runs of rays that end on skin or lashes instead of iris, and the rays beside them."""
    for ray in range(RAYS):
        if abs(edges[BEYOND, ray] - 1) > tolerance and abs(edges[BEYOND, ray - 1] - 1) > tolerance:
            for near in range(ray - 2, ray + 2):
                edges[OFFSET, near % RAYS] = math.nan


@inner
def _vote(edges: np.ndarray, tolerance: float) -> tuple[float, float, float]:
    """The shift and growth, from any three rays, that most others agree with.

    An edge outside the ellipse counts against it more than one inside, since a lid can only hide pupil.
    """
    best, least = (0.0, 0.0, 0.0), math.inf
    for trial in range(RAYS // 2):
        gap = RAYS // 3 if trial % 3 == 0 else RAYS // 5
        a, b, c = 2 * trial, (2 * trial + gap) % RAYS, (2 * trial + RAYS - gap) % RAYS
        bx, by = edges[NORMAL_X, b] - edges[NORMAL_X, a], edges[NORMAL_Y, b] - edges[NORMAL_Y, a]
        cx, cy = edges[NORMAL_X, c] - edges[NORMAL_X, a], edges[NORMAL_Y, c] - edges[NORMAL_Y, a]
        to_b, to_c = edges[OFFSET, b] - edges[OFFSET, a], edges[OFFSET, c] - edges[OFFSET, a]
        dx, dy = (to_b * cy - to_c * by) / (bx * cy - cx * by), (to_c * bx - to_b * cx) / (bx * cy - cx * by)
        growth = edges[OFFSET, a] - dx * edges[NORMAL_X, a] - dy * edges[NORMAL_Y, a]
        if math.isnan(growth):
            continue
        cost = 0.0
        for ray in range(RAYS):
            miss = (edges[OFFSET, ray] - dx * edges[NORMAL_X, ray] - dy * edges[NORMAL_Y, ray] - growth) / tolerance
            limit = 1.5 if miss > 0 else 1.0
            cost += miss * miss if miss * miss < limit else limit
        if cost < least:
            best, least = (dx, dy, growth), cost
    return best


@inner
def _fit(ellipse: Ellipse, edges: np.ndarray, shape: Shape) -> tuple[Ellipse, float, float, float]:
    """Moves an ellipse onto the edges, with Tukey's weights. Also gives its support, scatter and occlusion_factor."""
    tolerance = max(0.4, 0.06 * ellipse.radius)
    equations, weights, system = _equations(edges), np.empty(RAYS), np.empty((5, 6))
    dx, dy, growth = _vote(edges, tolerance)
    change = (dx, dy, growth, 0.0, 0.0)
    support, scatter, cutoff = 0.0, 0.0, 2 * tolerance
    for _ in range(3):
        support, scatter = _weigh(equations, change, cutoff, 2 * tolerance, weights)
        _normal_equations(equations, weights, system)
        pull = 5 * (max(scatter, 0.08) / (shape[2] * ellipse.radius)) ** 2  # neighbouring rays share their errors
        for i in range(2):
            system[3 + i, 3 + i] += pull
            system[3 + i, 5] += pull * (shape[i] * ellipse.radius - ellipse[3 + i])
        solve(system)
        change = (system[0, 5], system[1, 5], system[2, 5], system[3, 5], system[4, 5])
        cutoff = min(2 * tolerance, max(0.7 * tolerance, 4.5 * scatter))
    x, y, radius, stretch, shear = ellipse
    moved = Ellipse(x + change[0], y + change[1], radius + change[2], stretch + change[3], shear + change[4])
    return moved, support, scatter, math.sqrt((system[0, 0] + system[1, 1]) * RAYS / 4)


@inner
def _equations(edges: np.ndarray) -> np.ndarray:
    """For each ray, how far a change in each of the ellipse's five numbers moves it, then how far it should move."""
    equations = np.empty((6, RAYS))
    for ray in range(RAYS):
        cos, sin, across, down = DIRECTIONS[ray, 0], DIRECTIONS[ray, 1], edges[NORMAL_X, ray], edges[NORMAL_Y, ray]
        equations[0, ray], equations[1, ray] = across, down
        equations[2, ray], equations[3, ray] = across * cos + down * sin, across * cos - down * sin
        equations[4, ray] = across * sin + down * cos
        equations[5, ray] = NO_EDGE if math.isnan(edges[OFFSET, ray]) else edges[OFFSET, ray]
    return equations


@inlined
def _weigh(
    equations: np.ndarray, change: tuple[float, ...], cutoff: float, tolerance: float, weights: np.ndarray
) -> tuple[float, float]:
    """Weights each ray by how well it agrees with a change, and gives the support and scatter."""
    total = squares = support = 0.0
    for ray in range(len(weights)):
        miss = equations[5, ray]
        for i in range(5):
            miss -= change[i] * equations[i, ray]
        weight = max(0.0, 1 - (miss / cutoff) ** 2) ** 2
        weights[ray] = weight
        total, squares = total + weight, squares + weight * miss**2
        support += max(0.0, 1 - (miss / tolerance) ** 2)
    return support / RAYS, math.sqrt(squares / total)


@inlined
def _normal_equations(equations: np.ndarray, weights: np.ndarray, system: np.ndarray) -> None:
    for i in range(5):
        for j in range(i, 6):
            total = 0.0
            for ray in range(len(weights)):
                total += weights[ray] * equations[i, ray] * equations[j, ray]
            system[i, j] = total
        for j in range(i):
            system[i, j] = system[j, i]


@inlined
def shade(outline: Outline, x: float, y: float) -> float:
    """The grey that pupil and iris alone would give a pixel."""
    ellipse = outline.ellipse
    dx, dy = x - ellipse.x, y - ellipse.y
    squared = dx * dx + dy * dy + 1e-9
    rim = ellipse.radius + (ellipse.stretch * (dx * dx - dy * dy) + 2 * ellipse.shear * dx * dy) / squared
    rise = min(max(0.5 + (math.sqrt(squared) - rim) / (1.5 * outline.edge_width), 0.0), 1.0)
    return outline.dark + (outline.iris - outline.dark) * rise * rise * (3 - 2 * rise)
