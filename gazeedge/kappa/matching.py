"""Matching fixations with pictures, clicks and targets, and handing them to a learner."""

import math
from collections import deque
from collections.abc import Collection

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.fixations import MIN_FIXATION_S, Fixation
from gazeedge.eye.screen import mm_per_deg
from gazeedge.eye.timing import click_look_probability
from gazeedge.kappa import likelihoods
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.lesson import Candidate, Lesson
from gazeedge.kappa.settings import EvidenceKind, KappaSettings
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.records import Click, Pointer, Target
from gazeedge.rig import Point, Screen

HISTORY = 128  # fixations: half a minute
QUEUE = 256
MAP_DELAY_S = 0.4  # a fixation waits this long, in case news of another picture is on its way
SAME_CLICK_DEG = 0.7
RECENT_CLICKS = 12


class EvidenceMatcher:
    """Queues evidence, and teaches one piece a frame, so that no frame is long."""

    def __init__(self, screen: Screen, settings: KappaSettings, evidence: Collection[EvidenceKind]) -> None:
        self.stimuli = StimulusHistory(settings.sceptical)
        self._screen, self._settings, self._evidence = screen, settings, evidence
        self._fixations: deque[Fixation] = deque(maxlen=HISTORY)
        self._waiting: deque[tuple[float, float, CyclopeanAxis]] = deque(maxlen=QUEUE)  # when due, when begun, the look
        self._labels: deque[Click | Target] = deque(maxlen=QUEUE)
        self._recent_clicks: deque[Click] = deque(maxlen=RECENT_CLICKS)
        self._moves: deque[Pointer] = deque(maxlen=QUEUE)
        self._open: Fixation | None = None

    def add(self, label: Click | Target | Pointer) -> None:
        (self._moves if isinstance(label, Pointer) else self._labels).append(label)

    def watch(self, t_s: float, fixation: Fixation | None, look: CyclopeanAxis) -> None:
        """Note a frame that may be learnt from."""
        if fixation is None:
            return
        if fixation is not self._open and fixation.number is not None:
            self._close(t_s)
            self._open = fixation
            self._fixations.append(fixation)
        if self._settings.update == "frame" and _lasted(fixation):
            self._waiting.append((t_s, t_s, look))

    def forget(self) -> None:
        """Nothing seen or clicked so far may teach."""
        self._open = None
        for queue in (self._fixations, self._waiting, self._labels):
            queue.clear()

    def teach(self, t_s: float, learner: KappaLearner) -> Lesson | None:
        """Returns what was taught in this frame, if anything."""
        if learner.catch_up():
            return None
        lesson = None
        if self._labels:
            label = self._labels.popleft()
            lesson = self._of_click(label, learner) if isinstance(label, Click) else self._of_target(label, learner)
        elif self._waiting and self._waiting[0][0] <= t_s:
            lesson = self._of_picture(*self._waiting.popleft()[1:], learner)
        if lesson:
            learner.learn(lesson.kind, lesson.log_likelihood, lesson.look, lesson.weight)
        return lesson

    def _close(self, t_s: float) -> None:
        if self._open and self._settings.update == "fixation" and _lasted(self._open):
            self._waiting.append((max(t_s, self._open.start_s + MAP_DELAY_S), self._open.start_s, self._open.look))

    def _of_picture(self, begun_s: float, look: CyclopeanAxis, learner: KappaLearner) -> Lesson | None:
        prior, settings, belief = self.stimuli.evidence(begun_s), self._settings, learner.belief
        if prior is None or prior.kind not in self._evidence:
            return None
        point_mm = look.point_mm(look.correction_deg(belief.kappa_deg, belief.gain))
        reach_deg = max(belief.radius95_at_deg(look), learner.change_radius_deg, 1.0)
        if self._screen.outside_mm(point_mm) > reach_deg * mm_per_deg(look.eye_mm, point_mm):
            return None
        likelihood = likelihoods.of_picture(
            prior.density, look, self._screen, settings.noise_deg, settings.outlier_share
        )
        return Lesson(prior.kind, begun_s, look, likelihood, prior.weight)

    def _of_click(self, click: Click, learner: KappaLearner) -> Lesson | None:
        chances = [(click_look_probability(click.t_s, f.start_s - 0.02, f.end_s + 0.02), f) for f in self._fixations]
        total = max(1.0, sum(chance for chance, _ in chances))
        timed = [(chance / total, fixation) for chance, fixation in chances if chance > 0.02]
        if not timed:
            return None
        look = timed[-1][1].look
        point_mm = self._screen.to_mm(click.x_px, click.y_px)
        # Double clicks, and a switch pressed with the pointer parked, repeat one observation.
        same_px = SAME_CLICK_DEG * mm_per_deg(look.eye_mm, point_mm) * self._screen.px_per_mm
        repeats = sum(math.hypot(c.x_px - click.x_px, c.y_px - click.y_px) < same_px for c in self._recent_clicks)
        self._recent_clicks.append(click)
        likelihood = likelihoods.of_click(point_mm, [(chance, f.look) for chance, f in timed], self._screen)
        return _point_lesson("clicks", point_mm, timed, likelihood, 1 / (1 + repeats) ** 2, 0.55, learner)

    def _of_target(self, target: Target, learner: KappaLearner) -> Lesson | None:
        shown_s = [min(f.end_s, target.end_s) - max(f.start_s, target.start_s) for f in self._fixations]
        if not shown_s or max(shown_s) < MIN_FIXATION_S:
            return None
        fixation, point_mm = self._fixations[int(np.argmax(shown_s))], self._screen.to_mm(target.x_px, target.y_px)
        likelihood = likelihoods.of_target(point_mm, fixation.look)
        return _point_lesson("targets", point_mm, [(1.0, fixation)], likelihood, 1.0, 0.4, learner)


def _point_lesson(
    kind: EvidenceKind,
    point_mm: Point,
    timed: list[tuple[float, Fixation]],
    log_likelihood: np.ndarray,
    weight: float,
    sd_deg: float,
    learner: KappaLearner,
) -> Lesson:
    belief, candidates, odds = learner.belief, [], []
    variance = sd_deg**2 + (belief.sd_deg[0] ** 2 + belief.sd_deg[1] ** 2) / 2
    for chance, fixation in timed:
        wanted = fixation.look.correction_to_deg(point_mm)
        believed = fixation.look.correction_deg(belief.kappa_deg, belief.gain)
        residual = wanted[0] - believed[0], wanted[1] - believed[1]
        candidates.append(Candidate(chance, fixation.look, residual))
        odds.append(chance * math.exp(-0.5 * math.hypot(*residual) ** 2 / variance) / (2 * math.pi * variance) / 1e-3)
    best = int(np.argmax(odds))
    _, look, residual = candidates[best]
    chance = odds[best] / (1 + sum(odds))
    start_s = timed[best][1].start_s
    return Lesson(kind, start_s, look, log_likelihood, weight, residual, sd_deg, chance, tuple(candidates))


def _lasted(fixation: Fixation) -> bool:
    return fixation.end_s - fixation.start_s >= MIN_FIXATION_S - 0.005  # the frames' own times jitter
