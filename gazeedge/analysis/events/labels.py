"""Giving each sample of a stretch of gaze its kind of event."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gazeedge.analysis.events import saccades
from gazeedge.analysis.events.pursuit import is_pursuit
from gazeedge.records import MAX_BLINK_S, MIN_BLINK_S

# Guesses, within what detectors commonly use.
MAX_DROPOUT_S = 0.075  # an event goes on through a loss this long, unless it is a blink
MIN_FIXATION_S = 0.055


class Kind(IntEnum):
    NONE = 0
    FIXATION = 1
    SACCADE = 2
    PURSUIT = 3
    BLINK = 4


KIND_NAMES = [kind.name.lower() for kind in Kind]


class Labels(NamedTuple):
    kind: np.ndarray
    starts: np.ndarray  # true at the first sample of each event, and of each run with none
    usable: np.ndarray  # the sample has gaze, and is no spike


def label(t_s: np.ndarray, xy_deg: np.ndarray, closed: np.ndarray, eyes_seen: np.ndarray, period_s: float) -> Labels:
    """`xy_deg` is n × 2 unsmoothed gaze, NaN where there is none.

    `closed` says that a face but no pupil was found, and `eyes_seen` that gaze was, on the screen or off it.
    """
    holes = np.diff(t_s, prepend=-np.inf) > 1.5 * period_s + MAX_DROPOUT_S
    blinks = _blinks(t_s, closed, eyes_seen, holes)
    kind = np.where(blinks, Kind.BLINK, Kind.NONE).astype(np.int8)
    usable = np.isfinite(xy_deg[:, 0])
    if len(found := np.flatnonzero(usable)) > 1:
        breaks = np.diff(t_s[found], prepend=-np.inf) > 1.01 * period_s + max(MAX_DROPOUT_S, period_s / 2)
        breaks |= np.diff(np.cumsum(blinks)[found], prepend=0) > 0
        noise = saccades.noise_deg(xy_deg[found])
        keep = ~saccades.spikes(xy_deg[found], noise, breaks)
        usable[found], found, breaks = keep, found[keep], breaks[keep]
        kinds = _movements(t_s[found], xy_deg[found], noise[keep], breaks, period_s)
        # A sample with no usable gaze has the kind of the one before it, unless a break follows.
        previous = np.cumsum(usable) - 1
        within = (previous >= 0) & (usable | ~np.r_[breaks[1:], True][previous])
        kind[within] = kinds[previous[within]]
        holes[found[breaks]] = True
    return Labels(kind, holes | (np.diff(kind, prepend=-1) != 0), usable)


def _blinks(t_s: np.ndarray, closed: np.ndarray, eyes_seen: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """A blink is a short loss, mostly of the pupils, with the eyes seen just before and after it."""
    seen = np.flatnonzero(eyes_seen)
    lost = np.diff(seen) > 1
    first, stop = seen[:-1][lost] + 1, seen[1:][lost]
    closed_sums, hole_sums = np.r_[0, np.cumsum(closed)], np.cumsum(holes)
    duration_s, closed_share = t_s[stop] - t_s[first], (closed_sums[stop] - closed_sums[first]) / (stop - first)
    found = (closed_share >= 0.5) & (duration_s >= MIN_BLINK_S) & (duration_s <= MAX_BLINK_S)
    found &= hole_sums[stop] == hole_sums[first - 1]
    edges = np.zeros(len(t_s), np.int8)
    edges[first[found]], edges[stop[found]] = 1, -1
    return np.cumsum(edges) > 0


def _movements(
    t_s: np.ndarray, xy_deg: np.ndarray, noise: np.ndarray, breaks: np.ndarray, period_s: float
) -> np.ndarray:
    moving = saccades.in_saccade(t_s, xy_deg, noise, breaks)
    firsts = np.flatnonzero(breaks | np.diff(moving, prepend=False))
    counts = np.diff(firsts, append=len(t_s))
    duration_s = t_s[firsts + counts - 1] - t_s[firsts] + period_s
    kinds = np.where(moving[firsts], Kind.SACCADE, Kind.NONE)
    if (steady := ~moving[firsts] & (duration_s >= MIN_FIXATION_S)).any():
        centred_s = t_s - np.repeat(np.add.reduceat(t_s, firsts) / counts, counts)
        spread = np.maximum(np.add.reduceat(centred_s**2, firsts), 1e-9)
        middle_deg = np.add.reduceat(xy_deg, firsts) / counts[:, None]
        velocity_deg_s = np.add.reduceat(xy_deg * centred_s[:, None], firsts) / spread[:, None]
        lines = t_s[firsts], duration_s, middle_deg, velocity_deg_s, noise[firsts] / np.sqrt(spread)
        pursuit = is_pursuit(*(column[steady] for column in lines))
        kinds[steady] = np.where(pursuit, Kind.PURSUIT, Kind.FIXATION)
    return np.repeat(kinds, counts)
