"""Where fixations land, for each kind of content, in shares of the screen."""

import numpy as np

from gazeedge.sim import pictures, text
from gazeedge.sim.settings import Settings
from gazeedge.sim.slides import Slides

REACTION_S = 0.2  # a saccade goes to what was shown this long before
ON_OBJECTS = 0.72  # the share of fixations on a picture that go to its objects


def landing_points(settings: Settings, rng: np.random.Generator, starts_s: np.ndarray) -> np.ndarray:
    count = len(starts_s)
    if settings.content == "film":
        return rng.normal((0.5, 0.44), (0.13, 0.11), (count, 2))
    if settings.content == "desktop":
        return _skimming(rng, count)
    slides, screen_px = Slides(settings), np.array(settings.chosen_rig().screen_px)
    points, on_objects = rng.normal((0.5, 0.48), 0.2, (count, 2)), rng.random(count) < ON_OBJECTS
    shown = slides.shown(starts_s - REACTION_S)
    for index in np.unique(shown).tolist():
        if slides.is_text(index):
            shown_for_s = starts_s[shown == index] - slides.start_s(index)
            points[shown == index] = text.fixations(text.layout(settings.seed, index), rng, shown_for_s)
            continue
        objects, rows = pictures.layout(settings.seed, index), np.flatnonzero(on_objects & (shown == index))
        chosen = rng.choice(len(objects.radii), len(rows), p=objects.appeal)
        spread = 0.55 * objects.radii[chosen, None] * screen_px[1] / screen_px
        points[rows] = rng.normal(objects.centres[chosen], spread)
    return points


def off_screen(rng: np.random.Generator) -> np.ndarray:
    """The keyboard, or something to either side."""
    return rng.normal(((0.5, 1.6), (-0.45, 0.6), (1.45, 0.6))[rng.integers(3)], 0.08)


def _skimming(rng: np.random.Generator, count: int) -> np.ndarray:
    """Short runs to the right along lines of text, which begin mostly in the upper left."""
    jumps = rng.random(count) < 0.35
    run_starts = np.maximum.accumulate(np.where(jumps, np.arange(count), 0))
    lines = np.column_stack([rng.beta(1.4, 2.6, count), rng.beta(1.4, 1.9, count)])[run_starts]
    steps = np.cumsum(rng.uniform(0.03, 0.07, count))
    return np.column_stack([(lines[:, 0] + steps - steps[run_starts]) % 1, lines[:, 1] + rng.normal(0, 0.004, count)])
