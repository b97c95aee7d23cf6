"""What the person looks at, and when they blink and click.

Time is cut into blocks, each scripted from its own random numbers, so any moment can be had without those before it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazeedge.sim.pictures import layout
from gazeedge.sim.rigs import SimRig
from gazeedge.sim.rng import Wander, generator
from gazeedge.sim.settings import Settings, during
from gazeedge.sim.truth import State

BLOCK_S = 30.0
MEDIAN_DWELL_S = {"pictures": 0.29, "desktop": 0.28, "film": 0.42}  # a saccade and the fixation after it
REACTION_S = 0.2  # a saccade goes to what was shown this long before
ON_OBJECTS = 0.72  # the share of fixations on a picture that go to its objects
GLANCE_FIXATIONS = 3
DRIFT_DEG = 0.04
CLICK_SCATTER_DEG = 0.4
CLICK_LAG_S = (0.2, 0.5)


@dataclass(frozen=True, slots=True)
class SimClick:
    t_s: float
    x_px: float
    y_px: float
    watched: bool


@dataclass(frozen=True, slots=True)
class _Block:
    starts_s: np.ndarray  # of each saccade
    points_px: np.ndarray  # where it lands
    blinks_s: np.ndarray  # rows of start and duration
    clicks: tuple[SimClick, ...]


class Behaviour:
    def __init__(self, settings: Settings, rig: SimRig) -> None:
        self._settings = settings
        self._screen_px = np.array(rig.screen_px, float)
        self._px_per_deg = settings.distance_mm * math.radians(1) * rig.screen_px[0] / rig.screen_mm[0]
        self._drift = Wander(generator(settings.seed, "drift"), 2, (0.23, 0.9))
        self._block = lru_cache(maxsize=4)(self._script)

    def gaze(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The screen point in pixels, the `State`, and how far the lids are shut (0 to 1), for each time."""
        points_px, states, shut = np.empty((len(times_s), 2)), np.empty(len(times_s), np.int8), np.empty(len(times_s))
        blocks = np.floor(times_s / BLOCK_S).astype(int)
        for index in np.unique(blocks).tolist():
            rows = blocks == index
            points_px[rows], states[rows] = self._scan(index, times_s[rows])
            shut[rows] = _lids_shut(self._block(index).blinks_s, times_s[rows])
        for look in self._settings.looks:
            rows = during(((look.start_s, look.end_s),), times_s)
            points_px[rows], states[rows] = (look.x_px, look.y_px), State.FIXATION
        states[shut > 0] = State.BLINK
        return points_px + DRIFT_DEG * self._px_per_deg * self._drift.at(times_s), states, shut

    def clicks(self, from_s: float, to_s: float) -> list[SimClick]:
        blocks = range(math.floor((from_s - CLICK_LAG_S[1]) / BLOCK_S), math.floor(to_s / BLOCK_S) + 1)
        found = [click for index in blocks for click in self._block(index).clicks if from_s <= click.t_s < to_s]
        return sorted(found, key=lambda click: click.t_s)

    def _scan(self, index: int, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        last_px, block = self._block(index - 1).points_px[-1], self._block(index)
        current = np.maximum(np.searchsorted(block.starts_s, times_s, side="right") - 1, 0)
        origins_px, goals_px = np.vstack([last_px, block.points_px])[current], block.points_px[current]
        amplitudes_deg = np.hypot(*(goals_px - origins_px).T) / self._px_per_deg
        durations_s = np.minimum(0.021 + 0.0022 * amplitudes_deg, 0.11)  # the main sequence
        phase = np.minimum((times_s - block.starts_s[current]) / durations_s, 1)
        travelled = phase**3 * (10 - 15 * phase + 6 * phase**2)  # with the least jerk
        on_screen = ((goals_px >= 0) & (goals_px <= self._screen_px)).all(axis=1)
        states = np.where(phase < 1, State.SACCADE, np.where(on_screen, State.FIXATION, State.AWAY))
        return origins_px + (goals_px - origins_px) * travelled[:, None], states

    def _script(self, index: int) -> _Block:
        settings = self._settings
        rng = generator(settings.seed, "scan", index)
        dwells_s = np.clip(MEDIAN_DWELL_S[settings.content] * rng.lognormal(0, 0.42, 240), 0.14, 2.0)
        offsets_s = np.cumsum(dwells_s) - dwells_s
        starts_s = index * BLOCK_S + offsets_s[offsets_s < BLOCK_S - 0.14]
        points = np.clip(self._interests(rng, starts_s), 0.02, 0.98)
        for first in np.flatnonzero(rng.random(len(points)) < _chance_each(settings.glances_per_min, len(points))):
            points[first : first + GLANCE_FIXATIONS] = _off_screen(rng)
        points_px = points * self._screen_px
        blinks_s = _blinks(generator(settings.seed, "blinks", index), index * BLOCK_S, settings.blinks_per_min)
        return _Block(starts_s, points_px, blinks_s, self._clicks(index, starts_s, points_px))

    def _interests(self, rng: np.random.Generator, starts_s: np.ndarray) -> np.ndarray:
        """Where each fixation lands, in shares of the screen."""
        settings, count = self._settings, len(starts_s)
        if settings.content == "film":
            return rng.normal((0.5, 0.44), (0.13, 0.11), (count, 2))
        if settings.content == "desktop":
            return _reading(rng, count)
        points = rng.normal((0.5, 0.48), 0.2, (count, 2))
        shown = np.floor((starts_s - REACTION_S) / settings.picture_s).astype(int)
        drawn = rng.random(count) < ON_OBJECTS
        for picture in np.unique(shown).tolist():
            objects, rows = layout(settings.seed, picture), np.flatnonzero(drawn & (shown == picture))
            chosen = rng.choice(len(objects.radii), len(rows), p=objects.appeal)
            spread = 0.55 * objects.radii[chosen, None] * self._screen_px[1] / self._screen_px
            points[rows] = rng.normal(objects.centres[chosen], spread)
        return points

    def _clicks(self, index: int, starts_s: np.ndarray, points_px: np.ndarray) -> tuple[SimClick, ...]:
        settings = self._settings
        rng = generator(settings.seed, "clicks", index)
        per_min = settings.click_rate_per_min()
        middles_s = (starts_s + 0.05 + np.append(starts_s[1:], (index + 1) * BLOCK_S)) / 2
        clicks = []
        for fixation in np.flatnonzero(rng.random(len(starts_s)) < _chance_each(per_min, len(starts_s))):
            watched = bool(rng.random() >= settings.unwatched_clicks)
            aimed_px = rng.normal(points_px[fixation], CLICK_SCATTER_DEG * self._px_per_deg)
            point_px = np.rint(aimed_px if watched else rng.random(2) * self._screen_px)
            if ((point_px >= 0) & (point_px < self._screen_px)).all():
                t_s = round(float(middles_s[fixation]) + rng.uniform(*CLICK_LAG_S), 3)
                clicks.append(SimClick(t_s, float(point_px[0]), float(point_px[1]), watched))
        return tuple(clicks)


def _chance_each(per_min: float, fixations: int) -> float:
    return per_min * BLOCK_S / 60 / fixations


def _reading(rng: np.random.Generator, count: int) -> np.ndarray:
    """Short runs to the right along lines of text, which begin mostly in the upper left."""
    jumps = rng.random(count) < 0.35
    run_starts = np.maximum.accumulate(np.where(jumps, np.arange(count), 0))
    lines = np.column_stack([rng.beta(1.4, 2.6, count), rng.beta(1.4, 1.9, count)])[run_starts]
    steps = np.cumsum(rng.uniform(0.03, 0.07, count))
    return np.column_stack([(lines[:, 0] + steps - steps[run_starts]) % 1, lines[:, 1] + rng.normal(0, 0.004, count)])


def _off_screen(rng: np.random.Generator) -> np.ndarray:
    """The keyboard, or something to either side."""
    return rng.normal(((0.5, 1.6), (-0.45, 0.6), (1.45, 0.6))[rng.integers(3)], 0.08)


def _blinks(rng: np.random.Generator, start_s: float, per_min: float) -> np.ndarray:
    slots_s = np.arange(0, BLOCK_S, 0.5)
    starts_s = start_s + slots_s[rng.random(len(slots_s)) < per_min / 120]
    return np.column_stack([starts_s + rng.uniform(0, 0.2, len(starts_s)), rng.uniform(0.16, 0.3, len(starts_s))])


def _lids_shut(blinks_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Lids fall quickly, rest, and rise more slowly."""
    phases = (times_s[:, None] - blinks_s[:, 0]) / blinks_s[:, 1]
    return np.interp(phases, (0, 0.25, 0.55, 1), (0, 1, 1, 0)).sum(axis=1)
