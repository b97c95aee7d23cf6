"""Telling reading from scanning: a reader's fixations step along a level line, in either direction."""

import numpy as np

# Guesses, checked on the passages of Carr et al. 2022 and the photographs of Xu et al. 2014.
STEP_DEG = (0.3, 5.0)
RISE_DEG, RISE_PER_DEG = 0.45, 0.1  # the most that a step along a line may rise or fall
MAX_PAUSE_S = 0.8  # between two fixations
WINDOW_STEPS, MIN_FORWARD_STEPS = 10, 3.5  # around a fixation
REGRESSION_WEIGHT = 0.6  # of a step back along the line, against the forward ones


def is_reading(start_s: np.ndarray, end_s: np.ndarray, xy_deg: np.ndarray) -> np.ndarray:
    """Takes consecutive fixations."""
    right_deg, up_deg = np.diff(xy_deg, axis=0).T
    along = (np.abs(right_deg) > STEP_DEG[0]) & (np.abs(right_deg) < STEP_DEG[1])
    along &= (np.abs(up_deg) < RISE_DEG + RISE_PER_DEG * np.abs(right_deg)) & (start_s[1:] - end_s[:-1] < MAX_PAUSE_S)
    index = np.arange(len(start_s))
    first, stop = (np.clip(index + side * WINDOW_STEPS // 2, 0, len(along)) for side in (-1, 1))
    totals = (np.r_[0, np.cumsum(along & way)] for way in (right_deg > 0, right_deg < 0))
    rightwards, leftwards = (total[stop] - total[first] for total in totals)
    forward, back = np.maximum(rightwards, leftwards), np.minimum(rightwards, leftwards)
    return forward - REGRESSION_WEIGHT * back >= MIN_FORWARD_STEPS
