"""Lessons from a lone moving thing that the eyes move with."""

import math
from collections import deque

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.screen import mm_per_deg
from gazeedge.kappa import likelihoods
from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Saliency
from gazeedge.rig import Point, Screen

# Guesses.
AXIS_INTERVAL_S, RECENT_AXES = 0.015, 256
SAME_INSTANT_S = 0.05
LONGEST_STEP_S = 0.7
LARGEST_THING_DEG = 1.5  # its root-mean-square radius
LEAST_TRAVEL_DEG = 0.8  # between two maps. A talking mouth moves, but goes nowhere, and is often not looked at
STEP_TOLERANCE = 0.35  # between the eyes' travel and the thing's, as a share of the latter
WEIGHT = 0.5


class PursuitLessons:
    """Whether the eyes travel with the thing does not depend on κ. If they do, its place gives κ and its path gain."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._axes: deque[tuple[float, CyclopeanAxis]] = deque(maxlen=RECENT_AXES)
        self._last: tuple[float, np.ndarray, Point] | None = None  # the time, the thing and uncorrected gaze

    def watch(self, t_s: float, axis: CyclopeanAxis) -> None:
        if not self._axes or t_s - self._axes[-1][0] >= AXIS_INTERVAL_S:
            self._axes.append((t_s, axis))

    def forget(self) -> None:
        self._axes.clear()
        self._last = None

    def of_motion(self, motion: Saliency) -> Lesson | None:
        last, self._last = self._last, None
        axes = [axis for t_s, axis in self._axes if abs(t_s - motion.t_s) <= SAME_INSTANT_S]
        if not axes or not any(motion.cells):
            return None
        axis = CyclopeanAxis(*np.mean(axes, axis=0).tolist())
        thing_mm, radius_mm = self._locate(motion.grid())
        gaze_mm = axis.point_mm()
        scale = mm_per_deg(axis.eye_mm, gaze_mm)
        if radius_mm > LARGEST_THING_DEG * scale:
            return None
        self._last = motion.t_s, thing_mm, gaze_mm
        if last is None or motion.t_s - last[0] > LONGEST_STEP_S:
            return None
        travel_mm = math.dist(thing_mm, last[1])
        mismatch_mm = math.dist(thing_mm - last[1], np.subtract(gaze_mm, last[2]))
        if travel_mm < LEAST_TRAVEL_DEG * scale or mismatch_mm > STEP_TOLERANCE * travel_mm:
            return None
        scatter = ((0.8, math.hypot(0.5, radius_mm / scale)),)
        likelihood = likelihoods.of_point((thing_mm[0], thing_mm[1]), [(1.0, axis)], self._screen, scatter)
        return Lesson("saliency", "pursuit", motion.t_s, axis, likelihood, WEIGHT)

    def _locate(self, cells: np.ndarray) -> tuple[np.ndarray, float]:
        """The centre of the motion, and its root-mean-square radius, in screen millimetres."""
        rows, columns = np.nonzero(cells)
        shares = np.array([(columns + 0.5) / cells.shape[1] - 0.5, 0.5 - (rows + 0.5) / cells.shape[0]]).T
        points_mm, weights = shares * self._screen.size_mm, cells[rows, columns]
        centre_mm = np.average(points_mm, axis=0, weights=weights)
        return centre_mm, math.sqrt(np.average(((points_mm - centre_mm) ** 2).sum(axis=1), weights=weights))
