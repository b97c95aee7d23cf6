"""Lessons from known points: clicks, targets and the moving pointer."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from gazeedge.eye.fixations import MIN_FIXATION_S, Fixation
from gazeedge.eye.screen import mm_per_deg
from gazeedge.eye.timing import click_look_probability
from gazeedge.kappa import likelihoods
from gazeedge.kappa.grid import PosteriorSummary
from gazeedge.kappa.lesson import Lesson
from gazeedge.records import Click, Pointer, Target
from gazeedge.rig import Point, Screen

# Guesses.
SAME_CLICK_DEG = 0.7
RECENT_CLICKS = 12
LONGEST_CLICK_LAG_S = 1.5
ORIENTING_S = 0.2  # a fixation that ends sooner after a target appears was not drawn by it
POINTER_LAG_S = 0.15  # the hand follows the eye
POINTER_MOVE_DEG = 0.4  # a pointer that moves less is parked, and says nothing of gaze
POINTER_WEIGHT = 0.5

Timed = list[tuple[float, Fixation]]  # each with the chance, from its timing, that it was the look at a point


class PointLessons:
    """Each method returns None where no fixation fits the point's time."""

    def __init__(self, screen: Screen, sceptical: bool) -> None:
        self._screen, self._sceptical = screen, sceptical
        self._recent_clicks: deque[Click] = deque(maxlen=RECENT_CLICKS)

    def of_click(self, click: Click, fixations: Iterable[Fixation], belief: PosteriorSummary) -> Lesson | None:
        recent = [fixation for fixation in fixations if fixation.end_s > click.t_s - LONGEST_CLICK_LAG_S]
        timed = [(click_look_probability(click.t_s, f.start_s - 0.02, f.end_s + 0.02), f) for f in recent]
        total = max(1.0, sum(chance for chance, _ in timed))
        timed = [(chance / total, fixation) for chance, fixation in timed if chance > 0.02]
        if not timed:
            return None
        point_mm = self._screen.to_mm(click.x_px, click.y_px)
        best = _likeliest(point_mm, timed, belief)
        # Double clicks, and a switch pressed with the pointer parked, repeat one observation.
        same_px = SAME_CLICK_DEG * mm_per_deg(best.axis.eye_mm, point_mm) * self._screen.px_per_mm
        repeats = sum(math.hypot(c.x_px - click.x_px, c.y_px - click.y_px) < same_px for c in self._recent_clicks)
        self._recent_clicks.append(click)
        by_style = np.array([self._likelihood(point_mm, timed, style) for style in likelihoods.CLICK_STYLES])
        return Lesson("clicks", "clicks", best.start_s, best.axis, by_style[0], 1 / (1 + repeats) ** 2, by_style)

    def of_target(self, target: Target, fixations: Iterable[Fixation], belief: PosteriorSummary) -> Lesson | None:
        from_s = target.start_s + min(ORIENTING_S, (target.end_s - target.start_s) / 4)
        shown = [(min(f.end_s, target.end_s) - max(f.start_s, from_s), f) for f in fixations]
        shown = [(shown_s, fixation) for shown_s, fixation in shown if shown_s >= MIN_FIXATION_S]
        if not shown:
            return None
        point_mm = self._screen.to_mm(target.x_px, target.y_px)
        if self._sceptical:
            total_s = sum(shown_s for shown_s, _ in shown)
            timed = [(shown_s / total_s, fixation) for shown_s, fixation in shown]
            best = _likeliest(point_mm, timed, belief)
            likelihood = self._likelihood(point_mm, timed, likelihoods.TARGET_SCATTER)
        else:
            best = max(shown, key=lambda each: each[0])[1]
            likelihood = likelihoods.of_target(point_mm, best.axis)
        return Lesson("targets", "targets", best.start_s, best.axis, likelihood, 1.0)

    def of_pointer(self, moves: Sequence[Pointer], fixation: Fixation) -> Lesson | None:
        """The place that the pointer had reached just after the fixation, if it was moving meanwhile."""
        last = first = None
        for move in reversed(moves):
            if move.t_s <= fixation.end_s + POINTER_LAG_S:
                last, first = last or move, move
                if move.t_s < fixation.start_s:
                    break
        if last is None or first is None or not self._screen.contains(last.x_px, last.y_px):
            return None
        point_mm, axis = self._screen.to_mm(last.x_px, last.y_px), fixation.axis
        moved_mm = math.dist(point_mm, self._screen.to_mm(first.x_px, first.y_px))
        if moved_mm < POINTER_MOVE_DEG * mm_per_deg(axis.eye_mm, point_mm):
            return None
        likelihood = self._likelihood(point_mm, [(1.0, fixation)], likelihoods.POINTER_SCATTER)
        return Lesson("pointer", "pointer", fixation.start_s, axis, likelihood, POINTER_WEIGHT)

    def _likelihood(self, point_mm: Point, timed: Timed, scatter: likelihoods.Scatter) -> np.ndarray:
        return likelihoods.of_point(point_mm, [(chance, f.axis) for chance, f in timed], self._screen, scatter)


def _likeliest(point_mm: Point, timed: Timed, belief: PosteriorSummary) -> Fixation:
    """By timing, and by how near to the point it is believed to have been."""
    variance_deg2 = 1 + belief.sd_deg[0] ** 2 + belief.sd_deg[1] ** 2

    def log_odds(each: tuple[float, Fixation]) -> float:
        chance, axis = each[0], each[1].axis
        miss_deg = math.dist(axis.correction_to_deg(point_mm), axis.correction_deg(belief.kappa_deg, belief.gain))
        return math.log(chance) - 0.5 * miss_deg**2 / variance_deg2

    return max(timed, key=log_odds)[1]
