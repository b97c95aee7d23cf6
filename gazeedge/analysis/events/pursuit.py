"""Telling smooth pursuit from fixation, for the intervals between saccades.

An interval's slope is weighed against noise and drift. Slow pursuit cannot be told from drift in a third of a second,
but pursuit comes in spells. So a clear slope is always pursuit, a level interval never is, and the ones between are
pursuit if the surrounding seconds look like following: their intervals move too, and their saccades are small ones that
catch up. Large saccades mean that a scene is being scanned, and noise cannot fake them as it can a slope.
"""

import numpy as np

# All are fitted to the coder's labels in Andersson et al. 2017, at 60 and 30 Hz and under several kinds of noise.
DRIFT_DEG = 0.15  # the SD, along one axis, of how far a fixation wanders from start to end
NOISE_INFLATION = 1.2  # of a slope's standard error, because noise is partly correlated
MIN_SPEED_DEG_S = 0.35  # a slower interval is a fixation, however long and straight
CONTEXT_S = 6.0  # a neighbour's weight falls by a factor of e in this time
MAX_WEIGHT_S = 0.8  # a longer interval weighs no more, so that one drifting stare cannot decide for its neighbours
SMALL_DEG, USUAL_DEG, LARGE_DEG = 1.0, 2.0, 8.0  # the saccades that speak most for following, not at all, most against
SACCADE_WEIGHT = 0.8  # of the logarithm of a saccade's size, against log(1 + (slope in SDs)²)
CLEAR_SD, LEVEL_SD = 8.0, 0.8  # the slope that pursuit needs among still neighbours, and among moving ones
STILL_CONTEXT, MOVING_CONTEXT = 1.8, 2.1  # the neighbours' mean evidence; pure noise and usual saccades give 0.9


def is_pursuit(
    start_s: np.ndarray,
    duration_s: np.ndarray,
    middle_deg: np.ndarray,
    velocity_deg_s: np.ndarray,
    error_deg_s: np.ndarray,
) -> np.ndarray:
    """Takes each interval's fitted line, as n × 2 middles and slopes, and the slope's standard error along one axis.

    The intervals may span up to an hour, beyond which the weights overflow.
    """
    speed_deg_s = np.hypot(*velocity_deg_s.T)
    slope_sd = speed_deg_s / np.hypot(NOISE_INFLATION * error_deg_s, DRIFT_DEG / duration_s)
    half_deg = velocity_deg_s * duration_s[:, None] / 2
    saccade_deg = np.r_[USUAL_DEG, np.hypot(*((middle_deg - half_deg)[1:] - (middle_deg + half_deg)[:-1]).T)]
    evidence = np.log1p(np.minimum(slope_sd, CLEAR_SD) ** 2)
    evidence -= SACCADE_WEIGHT * np.log(np.clip(saccade_deg, SMALL_DEG, LARGE_DEG) / USUAL_DEG)
    needed_sd = np.interp(_nearby(evidence, start_s, duration_s), (STILL_CONTEXT, MOVING_CONTEXT), (CLEAR_SD, LEVEL_SD))
    return (slope_sd > needed_sd) & (speed_deg_s > MIN_SPEED_DEG_S)


def _nearby(values: np.ndarray, start_s: np.ndarray, duration_s: np.ndarray) -> np.ndarray:
    """The mean around each interval. Weights fall off with the time between two, which factorises into running sums."""
    terms = np.array([values, np.ones(len(values))]) * np.minimum(duration_s, MAX_WEIGHT_S)
    starts, ends = np.exp((start_s - start_s[0]) / CONTEXT_S), np.exp((start_s - start_s[0] + duration_s) / CONTEXT_S)
    sums = terms.copy()
    sums[:, 1:] += np.cumsum(terms * ends, axis=1)[:, :-1] / starts[1:]
    sums[:, :-1] += np.cumsum((terms / starts)[:, ::-1], axis=1)[:, -2::-1] * ends[:-1]
    return sums[0] / sums[1]
