"""Finding saccades in noisy gaze at 30 to 120 Hz.

Large ones show as speed. One of under a degree hides in the noise of a single step, so it is found as a shift between
the means before and after, beyond what the local slope explains. At these rates a saccade spans one to a few frames, so
its frames are those that its expected duration covers, and not only those that are seen to move.

All functions take the samples that have gaze: times, positions as n × 2 degrees, and `breaks`, which is true at each
sample that does not follow on from the one before, and at the first.
"""

import numpy as np

NOISE_SAMPLES = 120  # noise is estimated afresh for each run of this many
MIN_NOISE_DEG = 0.03  # a guess, below any remote tracker's
SPIKE_SD = 5.0  # a guess
# The rest are fitted to the coder's labels in Andersson et al. 2017, at 60 Hz.
FAST_SD, FAST_DEG_S = 4.2, 45.0  # a step that is above both belongs to a saccade
SHIFT_SD, SLOPED_SHIFT_SD = 3.6, 3.4  # a shift must be above the first as it is, and the second with the slope removed
WANDER_DEG = 0.1  # the SD of a shift that drift and correlated noise make, however many samples are averaged
MEAN_S, SLOPE_S = 0.135, 0.3  # how far to each side the means and the slope reach
SHIFT_PASSES = 2
# A saccade reaches this far to each side of its middle; the slope is half of Carpenter's (1988) 2.2 ms a degree.
HALF_S, HALF_S_PER_DEG = 0.006, 0.0011
WOBBLE_DEG, WOBBLE_S = (0.0, 10.0), (0.02, 0.034)  # by amplitude, the oscillation after it, which counts as part of it


def noise_deg(xy_deg: np.ndarray) -> np.ndarray:
    """The SD along one axis, at each sample. It comes from second differences, which steady movement leaves alone."""
    bends = np.hypot(*np.diff(xy_deg, 2, axis=0).T)
    if not len(bends):
        return np.full(len(xy_deg), MIN_NOISE_DEG)
    width = min(NOISE_SAMPLES, len(bends))
    runs = bends[: len(bends) // width * width].reshape(-1, width)
    # Saccades hardly move the 40th percentile. For pure noise it is 1.01 SD of a second difference, which is √6 SD.
    levels = np.partition(runs, int(0.4 * width), axis=1)[:, int(0.4 * width)] / 1.01 / np.sqrt(6)
    return np.maximum(np.interp(np.arange(len(xy_deg)), (np.arange(len(runs)) + 0.5) * width, levels), MIN_NOISE_DEG)


def spikes(xy_deg: np.ndarray, noise: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """Which samples jump away and straight back, as a false glint does and no eye can."""
    steps = np.hypot(*np.diff(xy_deg, axis=0).T)
    jump, across = np.minimum(steps[:-1], steps[1:]), np.hypot(*(xy_deg[2:] - xy_deg[:-2]).T)
    found = np.zeros(len(xy_deg), bool)
    found[1:-1] = (jump > SPIKE_SD * noise[1:-1]) & (jump > 2 * across) & ~breaks[1:-1] & ~breaks[2:]
    return found


def in_saccade(t_s: np.ndarray, xy_deg: np.ndarray, noise: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """Which samples were taken during a saccade. Each saccade has at least one."""
    steps = np.r_[0.0, np.hypot(*np.diff(xy_deg, axis=0).T)]
    limit = np.maximum(FAST_SD * np.sqrt(2) * noise, FAST_DEG_S * np.r_[0.0, np.diff(t_s)])
    jumps = (steps > limit) & ~breaks  # true at the sample that a step leads to
    for _ in range(SHIFT_PASSES):
        scores = _shift_scores(t_s, xy_deg, noise, jumps | breaks)
        jumps |= (scores > 1) & _highest_nearby(t_s, scores, jumps | breaks)

    found = np.zeros(len(t_s), bool)
    edges = np.diff(jumps.astype(np.int8), append=0)
    before, after = np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)  # the samples around each run of jumps
    if not len(before):
        return found
    travelled, weighted = np.cumsum(steps), np.cumsum(steps * (t_s + np.r_[t_s[0], t_s[:-1]]) / 2)
    path_deg = np.maximum(travelled[after] - travelled[before], 1e-9)
    middle_s = np.clip((weighted[after] - weighted[before]) / path_deg, t_s[before], t_s[after])
    size_deg = np.hypot(*(xy_deg[after] - xy_deg[before]).T)
    half_s = HALF_S + HALF_S_PER_DEG * size_deg
    first = np.minimum(np.searchsorted(t_s, middle_s - half_s), before + 1)
    stop = np.searchsorted(t_s, middle_s + half_s + np.interp(size_deg, WOBBLE_DEG, WOBBLE_S))
    stop = np.maximum(stop, np.maximum(after, first + 1))
    lowest, highest = bounds(breaks)
    covering = np.zeros(len(t_s) + 1, int)
    np.add.at(covering, np.maximum(first, lowest[before]), 1)
    np.add.at(covering, np.minimum(stop, highest[before]), -1)
    return np.cumsum(covering[:-1]) > 0


def bounds(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the first sample of its run and the first of the next."""
    firsts, run = np.flatnonzero(starts), np.cumsum(starts) - 1
    return firsts[run], np.r_[firsts[1:], len(starts)][run]


def _shift_scores(t_s: np.ndarray, xy_deg: np.ndarray, noise: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """How far gaze shifts just before each sample; 1 is the threshold. No window reaches across a cut."""
    index, t_s = np.arange(len(t_s)), t_s - t_s[0]
    lowest, highest = bounds(cuts)
    terms = np.vstack([np.ones_like(t_s), t_s, t_s**2, xy_deg.T, xy_deg.T * t_s])
    sums = np.concatenate([np.zeros((7, 1)), np.cumsum(terms, axis=1)], axis=1)

    def sides(reach_s: float, rows: int) -> tuple[np.ndarray, np.ndarray]:
        first = np.clip(np.searchsorted(t_s, t_s - reach_s * 1.01), lowest, index)
        stop = np.clip(np.searchsorted(t_s, t_s + reach_s * 0.99), index + 1, highest)
        here = sums[:rows, :-1]
        return here - sums[:rows].take(first, axis=1), sums[:rows].take(stop, axis=1) - here

    with np.errstate(divide="ignore", invalid="ignore"):
        spread, moment = 1e-4, np.zeros((2, len(t_s)))  # a little spread, for windows of one sample
        for side in sides(SLOPE_S, 7):
            spread = spread + side[2] - side[1] ** 2 / side[0]
            moment += side[5:7] - side[3:5] * side[1] / side[0]
        early, late = sides(MEAN_S, 5)
        apart_s = late[1] / late[0] - early[1] / early[0]
        shift_deg = late[3:5] / late[0] - early[3:5] / early[0]
        variance = noise**2 * (1 / early[0] + 1 / late[0]) + WANDER_DEG**2
        level = np.hypot(*shift_deg) / np.sqrt(variance)
        sloped = np.hypot(*(shift_deg - moment / spread * apart_s)) / np.sqrt(
            variance + (noise * apart_s) ** 2 / spread
        )
    return np.where((sloped > SLOPED_SHIFT_SD) & ~cuts, level / SHIFT_SD, 0.0)


def _highest_nearby(t_s: np.ndarray, scores: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Which scores are the highest within `MEAN_S`, between the same cuts."""
    highest, run = np.ones(len(t_s), bool), np.cumsum(cuts)
    for offset in range(1, len(t_s)):
        near = (t_s[offset:] - t_s[:-offset] <= MEAN_S * 1.01) & (run[offset:] == run[:-offset])
        if not near.any():
            break
        highest[offset:] &= ~near | (scores[offset:] > scores[:-offset])
        highest[:-offset] &= ~near | (scores[:-offset] >= scores[offset:])
    return highest
