"""Telling smooth pursuit from fixation, for the intervals between saccades.

An interval's slope is weighed against noise and drift. Slow pursuit cannot be told from drift in a third of a second,
but pursuit comes in spells. So a clear slope is always pursuit, a level interval never is, and the ones between are
pursuit if the intervals of the surrounding seconds move too.
"""

import numpy as np

# All are fitted to the coder's labels in Andersson et al. 2017, at 60 and 30 Hz.
DRIFT_DEG = 0.15  # the SD, along one axis, of how far a fixation wanders from start to end
NOISE_INFLATION = 1.2  # of a slope's standard error, because noise is partly correlated
CONTEXT_S = 6.0  # a neighbour's weight falls by a factor of e in this time
CLEAR_SD, LEVEL_SD = 8.0, 0.8  # the slope that pursuit needs among still neighbours, and among moving ones
STILL_CONTEXT, MOVING_CONTEXT = 1.8, 2.1  # the neighbours' mean of log(1 + (slope in SDs)²); pure noise gives 0.9


def is_pursuit(
    start_s: np.ndarray, duration_s: np.ndarray, speed_deg_s: np.ndarray, error_deg_s: np.ndarray
) -> np.ndarray:
    """Takes each interval's fitted speed, and the standard error of its slope along one axis.

    The intervals may span up to an hour, beyond which the weights overflow.
    """
    slope_sd = speed_deg_s / np.hypot(NOISE_INFLATION * error_deg_s, DRIFT_DEG / duration_s)
    terms = np.array([np.log1p(np.minimum(slope_sd, CLEAR_SD) ** 2), np.ones(len(start_s))]) * duration_s
    # Weights fall off with the time between two intervals. That factorises into running sums.
    starts, ends = np.exp((start_s - start_s[0]) / CONTEXT_S), np.exp((start_s - start_s[0] + duration_s) / CONTEXT_S)
    sums = terms.copy()
    sums[:, 1:] += np.cumsum(terms * ends, axis=1)[:, :-1] / starts[1:]
    sums[:, :-1] += np.cumsum((terms / starts)[:, ::-1], axis=1)[:, -2::-1] * ends[:-1]
    context = sums[0] / sums[1]
    return slope_sd > np.interp(context, (STILL_CONTEXT, MOVING_CONTEXT), (CLEAR_SD, LEVEL_SD))
