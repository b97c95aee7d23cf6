"""What the person looks at, and when they blink, click and move the pointer.

Time is cut into blocks, each scripted from its own random numbers, so any moment can be had without those before it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazeedge.sim.interests import landing_points, off_screen
from gazeedge.sim.rigs import SimRig
from gazeedge.sim.rng import generator
from gazeedge.sim.settings import Settings, during
from gazeedge.sim.truth import State

BLOCK_S = 30.0
# A saccade and the fixation after it.
MEDIAN_DWELL_S = {"mixed": 0.29, "pictures": 0.29, "reading": 0.24, "desktop": 0.28, "film": 0.42}
GLANCE_FIXATIONS = 3
PURSUIT_S = (0.6, 1.4)
PURSUIT_DEG_PER_S = (4.0, 20.0)
CLICK_LAG_S = (0.2, 0.5)
POINTER_HZ = 20.0
POINTER_REACH_S = 0.6  # how long the pointer takes to reach what will be clicked
POINTER_REST_S = 0.1  # and how long it waits there


@dataclass(frozen=True, slots=True)
class SimClick:
    t_s: float
    x_px: float
    y_px: float
    watched: bool


@dataclass(frozen=True, slots=True)
class _Block:
    starts_s: np.ndarray  # of each saccade
    lengths_s: np.ndarray  # until the next
    points_px: np.ndarray  # where it lands
    ends_px: np.ndarray  # where the next begins: elsewhere after a pursuit
    blinks_s: np.ndarray  # rows of start and duration
    clicks: tuple[SimClick, ...]


class Behaviour:
    """Where the person means to look, in screen pixels. A pursuit follows a film's motion, or else the pointer."""

    def __init__(self, settings: Settings, rig: SimRig) -> None:
        self._settings = settings
        self._screen_px = np.array(rig.screen_px, float)
        self.px_per_deg = settings.distance_mm * math.radians(1) * rig.screen_px[0] / rig.screen_mm[0]
        self._block = lru_cache(maxsize=4)(self._script)

    def gaze(self, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The screen point, the `State`, and how far the lids are shut (0 to 1), for each time."""
        points_px, states, shut = np.empty((len(times_s), 2)), np.empty(len(times_s), np.int8), np.empty(len(times_s))
        blocks = np.floor(times_s / BLOCK_S).astype(int)
        for index in np.unique(blocks).tolist():
            rows = blocks == index
            points_px[rows], states[rows] = self._scan(index, times_s[rows])
            shut[rows] = _lids_shut(self._block(index).blinks_s, times_s[rows])
        for look in self._settings.looks:
            rows = during(((look.start_s, look.end_s),), times_s)
            points_px[rows] = np.add(
                (look.x_px, look.y_px), np.outer(times_s[rows] - look.start_s, look.speed_px_per_s)
            )
            states[rows] = State.PURSUIT if any(look.speed_px_per_s) else State.FIXATION
        states[shut > 0] = State.BLINK
        return points_px, states, shut

    def clicks(self, from_s: float, to_s: float) -> list[SimClick]:
        blocks = range(math.floor((from_s - CLICK_LAG_S[1]) / BLOCK_S), math.floor(to_s / BLOCK_S) + 1)
        found = [click for index in blocks for click in self._block(index).clicks if from_s <= click.t_s < to_s]
        return sorted(found, key=lambda click: click.t_s)

    def pointer(self, from_s: float, to_s: float) -> np.ndarray:
        """Rows of time, x and y, for each tick in the span at which the pointer has moved."""
        stops = []  # each a time to leave the last one, a time to arrive, and a point
        for index in range(math.floor(from_s / BLOCK_S) - 1, math.floor(to_s / BLOCK_S) + 2):
            block = self._block(index)
            arrivals: list[tuple[float, ...]] = [
                (click.t_s - POINTER_REST_S, click.x_px, click.y_px) for click in block.clicks
            ]
            followed = (block.points_px != block.ends_px).any(axis=1) & (self._settings.content != "film")
            for row in np.flatnonzero(followed):
                start_s = block.starts_s[row]
                arrivals.append((start_s, *block.points_px[row]))
                stops.append((start_s, start_s + block.lengths_s[row], *block.ends_px[row]))
            parked_px = generator(self._settings.seed, "pointer", index).random(2) * (self._screen_px - 1)
            arrivals.append((index * BLOCK_S, *parked_px))
            stops += [(t_s - POINTER_REACH_S, t_s, x_px, y_px) for t_s, x_px, y_px in arrivals]
        leaves_s, arrives_s, *points_px = np.array(sorted(stops, key=lambda stop: stop[1])).T
        knots_s = np.column_stack([arrives_s[:-1], np.maximum(leaves_s[1:], arrives_s[:-1])]).ravel()
        ticks_s = np.arange(math.ceil(from_s * POINTER_HZ) - 1, math.ceil(to_s * POINTER_HZ)) / POINTER_HZ
        path_px = np.rint([np.interp(ticks_s, knots_s, np.repeat(axis[:-1], 2)) for axis in points_px]).T
        return np.column_stack([ticks_s, path_px])[1:][np.diff(path_px, axis=0).any(axis=1)]

    def _scan(self, index: int, times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        last_px, block = self._block(index - 1).ends_px[-1], self._block(index)
        current = np.maximum(np.searchsorted(block.starts_s, times_s, side="right") - 1, 0)
        origins_px, goals_px = np.vstack([last_px, block.ends_px])[current], block.points_px[current]
        amplitudes_deg = np.hypot(*(goals_px - origins_px).T) / self.px_per_deg
        durations_s = np.minimum(0.021 + 0.0022 * amplitudes_deg, 0.11)  # the main sequence (Carpenter 1988)
        elapsed_s = times_s - block.starts_s[current]
        phase = np.minimum(elapsed_s / durations_s, 1)
        travelled = phase**3 * (10 - 15 * phase + 6 * phase**2)  # with the least jerk
        pursued_px = (block.ends_px[current] - goals_px) * (elapsed_s / block.lengths_s[current])[:, None]
        on_screen = ((goals_px >= 0) & (goals_px <= self._screen_px)).all(axis=1)
        states = np.select(
            [phase < 1, pursued_px.any(axis=1), on_screen], [State.SACCADE, State.PURSUIT, State.FIXATION], State.AWAY
        )
        return origins_px + (goals_px - origins_px) * travelled[:, None] + pursued_px, states

    def _script(self, index: int) -> _Block:
        settings = self._settings
        rng, median_s = generator(settings.seed, "scan", index), MEDIAN_DWELL_S[settings.content]
        dwells_s = np.clip(median_s * rng.lognormal(0, 0.42, 240), 0.14, 2.0)
        pursuits = rng.random(len(dwells_s)) < settings.pursuit_rate_per_min() / 60 * median_s
        dwells_s[pursuits] = rng.uniform(*PURSUIT_S, pursuits.sum())
        offsets_s = np.cumsum(dwells_s) - dwells_s
        starts_s = index * BLOCK_S + offsets_s[offsets_s < BLOCK_S - 0.14]
        lengths_s, count = np.diff(starts_s, append=(index + 1) * BLOCK_S), len(starts_s)
        points, pursuits = np.clip(landing_points(settings, rng, starts_s), 0.02, 0.98), pursuits[:count]
        for first in np.flatnonzero(rng.random(count) < _chance_each(settings.glances_per_min, count)):
            points[first : first + GLANCE_FIXATIONS], pursuits[first : first + GLANCE_FIXATIONS] = (
                off_screen(rng),
                False,
            )
        points_px = points * self._screen_px
        ends_px = np.where(pursuits[:, None], self._pursued_to(rng, points_px, lengths_s), points_px)
        blinks_s = _blinks(generator(settings.seed, "blinks", index), index * BLOCK_S, settings.blinks_per_min)
        middles_s = starts_s + 0.025 + lengths_s / 2
        clicks = self._clicks(index, middles_s[~pursuits], points_px[~pursuits])
        return _Block(starts_s, lengths_s, points_px, ends_px, blinks_s, clicks)

    def _pursued_to(self, rng: np.random.Generator, points_px: np.ndarray, lengths_s: np.ndarray) -> np.ndarray:
        """Where a pursuit from each point would end. It heads roughly across the screen, and stays on it."""
        x_px, y_px = (self._screen_px / 2 - points_px).T
        headings = rng.normal(np.arctan2(y_px, x_px), 0.6)
        reach_px = rng.uniform(*PURSUIT_DEG_PER_S, len(points_px)) * self.px_per_deg * lengths_s
        ends_px = points_px + reach_px[:, None] * np.column_stack([np.cos(headings), np.sin(headings)])
        return np.clip(ends_px, 0.02 * self._screen_px, 0.98 * self._screen_px)

    def _clicks(self, index: int, middles_s: np.ndarray, points_px: np.ndarray) -> tuple[SimClick, ...]:
        settings = self._settings
        rng = generator(settings.seed, "clicks", index)
        chance = _chance_each(settings.click_rate_per_min(), len(middles_s))
        clicks = []
        for fixation in np.flatnonzero(rng.random(len(middles_s)) < chance):
            watched = bool(rng.random() >= settings.unwatched_clicks)
            aimed_px = rng.normal(points_px[fixation], settings.click_scatter_deg * self.px_per_deg)
            point_px = np.rint(aimed_px if watched else rng.random(2) * self._screen_px)
            if ((point_px >= 0) & (point_px < self._screen_px)).all():
                t_s = round(float(middles_s[fixation]) + rng.uniform(*CLICK_LAG_S), 3)
                clicks.append(SimClick(t_s, float(point_px[0]), float(point_px[1]), watched))
        return tuple(clicks)


def _chance_each(per_min: float, fixations: int) -> float:
    return per_min * BLOCK_S / 60 / max(fixations, 1)


def _blinks(rng: np.random.Generator, start_s: float, per_min: float) -> np.ndarray:
    slots_s = np.arange(0, BLOCK_S, 0.5)
    starts_s = start_s + slots_s[rng.random(len(slots_s)) < per_min / 120]
    return np.column_stack([starts_s + rng.uniform(0, 0.2, len(starts_s)), rng.uniform(0.16, 0.3, len(starts_s))])


def _lids_shut(blinks_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """Lids fall quickly, rest, and rise more slowly."""
    phases = (times_s[:, None] - blinks_s[:, 0]) / blinks_s[:, 1]
    return np.interp(phases, (0, 0.25, 0.55, 1), (0, 1, 1, 0)).sum(axis=1)
