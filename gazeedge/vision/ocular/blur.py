"""Measures a defocused eye, whose glints have melted into the pupil's edge so that neither can be found alone.

One model of the pixels, a blurred dark ellipse and two Gaussian spots, is fitted by Gauss-Newton steps.
"""

import math

import numpy as np

from gazeedge.eye.kernels import inlined, kernel
from gazeedge.vision.numerics import sample, solve
from gazeedge.vision.ocular.outline import Ellipse, Outline, Shape, shade
from gazeedge.vision.ocular.reflections import CLIPPED

# The model's numbers. The first five are an Ellipse, the tilt is uneven light, and a glint has an x, a y and a peak.
X, Y, RADIUS, STRETCH, SHEAR, EDGE_SIGMA, DARK, IRIS, TILT_X, TILT_Y, GLINT_SIGMA, GLINT0 = range(12)
GLINT1 = GLINT0 + 3
NUMBERS = GLINT1 + 3
SIGMA_PER_WIDTH = 1 / math.sqrt(2 * math.pi)  # of a Gaussian blur, per edge width
# The rest are fitted by trial to rendered eyes, and to real ones that were blurred.
MIN_PEAK = 0.1  # of a likely pair of glints, in the pupil's contrast
PIXELS = 400  # about as many are used, since neighbours in a blurred image say the same
MAX_STEPS = 14
SETTLED_PX = 0.02
TILT_SD = 0.03  # of the iris's grey, over the pupil's radius
GLINT_MISFIT = 0.06  # of a glint's light: its true profile is no Gaussian


@kernel
def fit_blurred(
    grey: np.ndarray, rough: tuple[float, ...], shape: Shape, gap: tuple[float, float], reach: float, model: np.ndarray
) -> tuple[float, float]:
    """Fills `model`, from a rough ellipse, its two levels and its edge width, and the glints' expected gap.

    Gives the misfit as a share of the pupil's contrast, and the standard error of the pupil's place against the
    glints. Both are NaN if there is no fit.
    """
    for i in range(5):
        model[i] = rough[i]
    outline = Outline(Ellipse(*rough[:5]), rough[5], rough[6], rough[7], 1.0, 0.0, 1.0)
    sigma, contrast = SIGMA_PER_WIDTH * outline.edge_width, outline.iris - outline.dark
    x, y, peak = _likeliest_pair(grey, outline, gap, reach)
    if not peak > MIN_PEAK * contrast:
        return math.nan, math.nan
    model[EDGE_SIGMA], model[GLINT_SIGMA], model[DARK], model[IRIS] = sigma, sigma, outline.dark, outline.iris
    model[TILT_X] = model[TILT_Y] = 0.0
    for glint, side in ((GLINT0, -0.5), (GLINT1, 0.5)):
        model[glint], model[glint + 1], model[glint + 2] = x + side * gap[0], y + side * gap[1], peak + 0.3 * contrast
    rows, system = np.empty((NUMBERS + 1, 2 * PIXELS)), np.empty((NUMBERS, NUMBERS + 1))
    misfit = 0.2 * contrast
    for step in range(MAX_STEPS):
        count, misfit = _linearise(grey, model, misfit, rows)
        _normal_equations(rows, count, system)
        _add_priors(system, model, shape, misfit)
        solve(system)
        longest = 0.0
        for i in (X, Y, RADIUS, EDGE_SIGMA, GLINT_SIGMA, GLINT0, GLINT0 + 1, GLINT1, GLINT1 + 1):
            longest = max(longest, abs(system[i, NUMBERS]))
        for i in range(NUMBERS):
            model[i] += system[i, NUMBERS] * min(1.0, 0.5 * sigma / longest)
        if not (0.5 < model[EDGE_SIGMA] < model[RADIUS] < 2 * rough[2] and 0.5 < model[GLINT_SIGMA] < 2 * sigma):
            break
        if step and longest < SETTLED_PX:
            return misfit / (model[IRIS] - model[DARK]), misfit * math.sqrt(_offset_variance(system))
    return math.nan, math.nan


@inlined
def _likeliest_pair(
    grey: np.ndarray, outline: Outline, gap: tuple[float, float], reach: float
) -> tuple[float, float, float]:
    """The middle of the two places `gap` apart whose fainter one stands highest above its surroundings; how high."""
    step, centre_x, centre_y = 0.3 * outline.edge_width, outline.ellipse.x, outline.ellipse.y
    scale, steps = outline.edge_width / math.hypot(gap[0], gap[1]), int(reach / step)
    best = (0.0, 0.0, 0.0)
    for down in range(-steps, steps + 1):
        half = int(math.sqrt(steps**2 - down**2))
        for across in range(-half, half + 1):
            x, y, height = centre_x + across * step, centre_y + down * step, math.inf
            for side in (-1.0, 1.0):
                at_x, at_y = x + side * gap[0] / 2, y + side * gap[1] / 2
                out_x, out_y = side * scale * gap[0], side * scale * gap[1]
                top = _light(grey, outline, at_x, at_y)
                height = min(height, top)
                for dx, dy in ((out_x, out_y), (out_y, -out_x), (-out_y, out_x)):
                    if height > best[2]:
                        height = min(height, top - _light(grey, outline, at_x + dx, at_y + dy))
                if not height > best[2]:
                    break
            if best[2] < height < math.inf:
                best = (x, y, height)
    return best


@inlined
def _light(grey: np.ndarray, outline: Outline, x: float, y: float) -> float:
    light = sample(grey, x, y) - shade(outline, x, y)
    return light if light > 0 else 0.0


@inlined
def _linearise(grey: np.ndarray, model: np.ndarray, misfit: float, rows: np.ndarray) -> tuple[int, float]:
    """Fills a column of `rows` for each pixel near the pupil or a glint: its slopes, then its miss, all weighted.

    Gives how many, and their typical miss. Those that miss by much more than `misfit` show a lid, and count less.
    """
    pupil_reach, glint_reach = model[RADIUS] + 2 * model[EDGE_SIGMA], 2.2 * model[GLINT_SIGMA]
    left = min(model[X] - pupil_reach, min(model[GLINT0], model[GLINT1]) - glint_reach)
    right = max(model[X] + pupil_reach, max(model[GLINT0], model[GLINT1]) + glint_reach)
    top = min(model[Y] - pupil_reach, min(model[GLINT0 + 1], model[GLINT1 + 1]) - glint_reach)
    bottom = max(model[Y] + pupil_reach, max(model[GLINT0 + 1], model[GLINT1 + 1]) + glint_reach)
    stride = 1 + int(math.pi * (pupil_reach**2 + glint_reach**2) / PIXELS)
    count: int = np.intp(0)  # type: ignore[assignment]  # a literal 0 would have its callees compiled twice
    total = 0.0
    for row in range(max(0, int(top)), min(grey.shape[0], int(bottom) + 2)):
        first = max(0, int(left))
        for column in range(first + (row * (stride // 2) - first) % stride, min(grey.shape[1], int(right) + 2), stride):
            x, y = float(column), float(row)
            inside = max(
                pupil_reach - _length(x - model[X], y - model[Y]),
                glint_reach
                - min(
                    _length(x - model[GLINT0], y - model[GLINT0 + 1]), _length(x - model[GLINT1], y - model[GLINT1 + 1])
                ),
            )
            if inside > 0 and grey[row, column] < CLIPPED and count < rows.shape[1]:
                light = _glints(model, x, y, rows, count)
                miss = grey[row, column] - _pupil(model, x, y, rows, count) - light
                trust = 1 / math.sqrt(1 + (GLINT_MISFIT * light / misfit) ** 2)
                weight = min(inside, 1.0) * trust / math.sqrt(1 + (trust * miss / (2.5 * misfit)) ** 2)
                rows[NUMBERS, count] = miss
                for i in range(NUMBERS + 1):
                    rows[i, count] *= weight
                count, total = count + 1, total + abs(trust * miss)
    return count, 1.25 * total / count


@inlined
def _length(x: float, y: float) -> float:
    """Quicker than `hypot`, which guards against overflow."""
    return math.sqrt(x * x + y * y)


@inlined
def _pupil(model: np.ndarray, x: float, y: float, rows: np.ndarray, column: int) -> float:
    """The grey that pupil and iris give a pixel. Its slopes go in a column of `rows`."""
    distance, sigma = _length(x - model[X], y - model[Y]) + 1e-6, model[EDGE_SIGMA]
    cos, sin = (x - model[X]) / distance, (y - model[Y]) / distance
    rim = model[RADIUS] + model[STRETCH] * (cos * cos - sin * sin) + model[SHEAR] * 2 * cos * sin
    beyond = (distance - rim) / sigma + sigma / (distance + rim)  # blur moves a curved edge inwards
    rise, contrast = 0.5 + 0.5 * math.erf(beyond * math.sqrt(0.5)), model[IRIS] - model[DARK]
    slope = -contrast * SIGMA_PER_WIDTH * math.exp(-0.5 * beyond**2) / sigma
    rows[X, column], rows[Y, column], rows[RADIUS, column] = slope * cos, slope * sin, slope
    rows[STRETCH, column], rows[SHEAR, column] = slope * (cos * cos - sin * sin), slope * 2 * cos * sin
    rows[EDGE_SIGMA, column] = slope * (beyond - 2 * sigma / (distance + rim))
    rows[DARK, column], rows[IRIS, column] = 1 - rise, rise
    rows[TILT_X, column], rows[TILT_Y, column] = x - model[X], y - model[Y]
    return model[DARK] + contrast * rise + model[TILT_X] * (x - model[X]) + model[TILT_Y] * (y - model[Y])


@inlined
def _glints(model: np.ndarray, x: float, y: float, rows: np.ndarray, column: int) -> float:
    """The light that both glints add to a pixel. Its slopes go in a column of `rows`."""
    total, sigma = 0.0, model[GLINT_SIGMA]
    rows[GLINT_SIGMA, column] = 0.0
    for glint in range(GLINT0, NUMBERS, 3):
        dx, dy = (x - model[glint]) / sigma, (y - model[glint + 1]) / sigma
        share = math.exp(-0.5 * (dx * dx + dy * dy))
        light = model[glint + 2] * share
        rows[glint, column], rows[glint + 1, column] = light * dx / sigma, light * dy / sigma
        rows[glint + 2, column] = share
        rows[GLINT_SIGMA, column] += light * (dx * dx + dy * dy) / sigma
        total += light
    return total


@inlined
def _normal_equations(rows: np.ndarray, count: int, system: np.ndarray) -> None:
    for i in range(NUMBERS):
        for j in range(i, NUMBERS + 1):
            total = 0.0
            for k in range(count):
                total += rows[i, k] * rows[j, k]
            system[i, j] = total
        for j in range(i):
            system[i, j] = system[j, i]


@inlined
def _add_priors(system: np.ndarray, model: np.ndarray, shape: Shape, misfit: float) -> None:
    """Keeps the ellipse near its expected shape, the light near even, and the pupil above black."""
    for i, expected, sd in (
        (STRETCH, shape[0] * model[RADIUS], shape[2] * model[RADIUS]),
        (SHEAR, shape[1] * model[RADIUS], shape[2] * model[RADIUS]),
        (TILT_X, 0.0, TILT_SD * model[IRIS] / model[RADIUS]),
        (TILT_Y, 0.0, TILT_SD * model[IRIS] / model[RADIUS]),
        (DARK, max(model[DARK], 0.0), 0.2 * model[IRIS]),
    ):
        pull = 5 * (misfit / sd) ** 2  # neighbouring pixels share their errors
        system[i, i] += pull
        system[i, NUMBERS] += pull * (expected - model[i])


@inlined
def _offset_variance(inverse: np.ndarray) -> float:
    """Of the pupil's centre less the glints' midpoint, summed over both axes."""
    total = 0.0
    for axis in range(2):
        for i, a in ((X, 1.0), (GLINT0, -0.5), (GLINT1, -0.5)):
            for j, b in ((X, 1.0), (GLINT0, -0.5), (GLINT1, -0.5)):
                total += a * b * inverse[i + axis, j + axis]
    return total
