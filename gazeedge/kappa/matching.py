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
from gazeedge.kappa.settings import EvidenceKind, KappaSettings
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.records import Click, Target
from gazeedge.rig import Screen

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
        self._open: Fixation | None = None

    def add(self, label: Click | Target) -> None:
        self._labels.append(label)

    def watch(self, t_s: float, fixation: Fixation, look: CyclopeanAxis) -> None:
        """Note a frame that may be learnt from."""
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

    def teach(self, t_s: float, learner: KappaLearner) -> None:
        if learner.catch_up():
            return
        if self._labels:
            label = self._labels.popleft()
            self._teach_click(label, learner) if isinstance(label, Click) else self._teach_target(label, learner)
        elif self._waiting and self._waiting[0][0] <= t_s:
            self._teach_picture(*self._waiting.popleft()[1:], learner)

    def _close(self, t_s: float) -> None:
        if self._open and self._settings.update == "fixation" and _lasted(self._open):
            self._waiting.append((max(t_s, self._open.start_s + MAP_DELAY_S), self._open.start_s, self._open.look))

    def _teach_picture(self, begun_s: float, look: CyclopeanAxis, learner: KappaLearner) -> None:
        prior, settings, belief = self.stimuli.evidence(begun_s), self._settings, learner.belief
        if prior is None or prior.kind not in self._evidence:
            return
        point_mm = look.point_mm(look.correction_deg(belief.kappa_deg, belief.gain))
        reach_deg = max(belief.radius95_at_deg(look), learner.change_radius_deg, 1.0)
        if self._screen.outside_mm(point_mm) > reach_deg * mm_per_deg(look.eye_mm, point_mm):
            return
        likelihood = likelihoods.of_picture(
            prior.density, look, self._screen, settings.noise_deg, settings.outlier_share
        )
        learner.learn(prior.kind, likelihood, look, prior.weight)

    def _teach_click(self, click: Click, learner: KappaLearner) -> None:
        chances = [
            (click_look_probability(click.t_s, f.start_s - 0.02, f.end_s + 0.02), f.look) for f in self._fixations
        ]
        total = max(1.0, sum(chance for chance, _ in chances))
        looks = [(chance / total, look) for chance, look in chances if chance > 0.02]
        if not looks:
            return
        look = max(looks)[1]
        point_mm = self._screen.to_mm(click.x_px, click.y_px)
        # Double clicks, and a switch pressed with the pointer parked, repeat one observation.
        same_px = SAME_CLICK_DEG * mm_per_deg(look.eye_mm, point_mm) * self._screen.px_per_mm
        repeats = sum(math.hypot(c.x_px - click.x_px, c.y_px - click.y_px) < same_px for c in self._recent_clicks)
        self._recent_clicks.append(click)
        learner.learn("clicks", likelihoods.of_click(point_mm, looks, self._screen), look, 1 / (1 + repeats) ** 2)

    def _teach_target(self, target: Target, learner: KappaLearner) -> None:
        shown_s = [min(f.end_s, target.end_s) - max(f.start_s, target.start_s) for f in self._fixations]
        if shown_s and max(shown_s) >= MIN_FIXATION_S:
            look = self._fixations[int(np.argmax(shown_s))].look
            learner.learn("targets", likelihoods.of_target(self._screen.to_mm(target.x_px, target.y_px), look), look)


def _lasted(fixation: Fixation) -> bool:
    return fixation.end_s - fixation.start_s >= MIN_FIXATION_S - 0.005  # the frames' own times jitter
