"""Matching fixations with pictures, clicks, targets and the pointer, and handing them to a learner."""

import math
from collections import deque
from collections.abc import Callable, Collection
from functools import partial

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.fixations import MIN_FIXATION_S, Fixation
from gazeedge.eye.screen import mm_per_deg
from gazeedge.kappa import likelihoods
from gazeedge.kappa.learner import KappaLearner
from gazeedge.kappa.lesson import Lesson
from gazeedge.kappa.pages import ReadingDetector, Role
from gazeedge.kappa.points import PointLessons
from gazeedge.kappa.pursuit import PursuitLessons
from gazeedge.kappa.settings import EvidenceKind, KappaSettings
from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.records import Click, Pointer, Saliency, Target
from gazeedge.rig import Screen

# All of these are guesses.
HISTORY = 128  # fixations: half a minute
QUEUE = 256
NEWS_DELAY_S = 0.45  # a fixation waits this long after its end, in case a map or a pointer move is on its way
LEAST_TRUST = 0.02  # an axis with less `trust` teaches nothing


class EvidenceMatcher:
    """Queues evidence, and teaches one piece a frame, so that no frame is long."""

    def __init__(self, screen: Screen, settings: KappaSettings, evidence: Collection[EvidenceKind]) -> None:
        self.stimuli = StimulusHistory(settings.sceptical)
        self._screen, self._settings, self._evidence = screen, settings, evidence
        self._points, self._pursuit = PointLessons(screen, settings.sceptical), PursuitLessons(screen)
        self._reader = ReadingDetector()
        self._fixations: deque[Fixation] = deque(maxlen=HISTORY)
        self._waiting: deque[tuple[float, Callable[[KappaLearner], Lesson | None]]] = deque(maxlen=QUEUE)  # until when
        self._labels: deque[Click | Target] = deque(maxlen=QUEUE)
        self._moves: deque[Pointer] = deque(maxlen=QUEUE)
        self._open: Fixation | None = None
        self._watched_since_s: float | None = None

    def add(self, label: Click | Target | Pointer) -> None:
        if isinstance(label, Pointer):
            self._moves.append(label)
        else:
            self._labels.append(label)

    def watch(self, t_s: float, fixation: Fixation | None, axis: CyclopeanAxis) -> None:
        """Note a frame that may be learnt from."""
        self._pursuit.watch(t_s, axis)
        if self._watched_since_s is None:
            self._watched_since_s = t_s
        if fixation is None or fixation.start_s < self._watched_since_s:  # it began while nothing might teach
            return
        if fixation is not self._open and fixation.number is not None:
            if self._open:
                self._close(self._open, fixation)
            self._open = fixation
            self._fixations.append(fixation)
        if self._settings.update == "frame" and _lasted(fixation):
            self._waiting.append((t_s, partial(self._of_picture, t_s, t_s, axis, None)))

    def forget(self) -> None:
        """Nothing seen or clicked so far may teach."""
        self._open = self._watched_since_s = None
        self._pursuit.forget()
        for queue in (self._fixations, self._waiting, self._labels, self._moves, self.stimuli.motions):
            queue.clear()

    def teach(self, t_s: float, learner: KappaLearner) -> Lesson | None:
        """Returns what was taught in this frame, if anything."""
        if learner.catch_up():
            return None
        if self._labels:
            lesson = self._of_label(self._labels.popleft(), learner)
        elif self._waiting and self._waiting[0][0] <= t_s:
            lesson = self._waiting.popleft()[1](learner)
        elif self.stimuli.motions and self.stimuli.motions[0].t_s + NEWS_DELAY_S / 4 <= t_s:
            lesson = self._of_motion(self.stimuli.motions.popleft())
        else:
            return None
        if lesson and lesson.axis.trust >= LEAST_TRUST:
            likelihood = lesson.log_likelihood if lesson.by_style is None else lesson.by_style
            learner.learn(lesson.channel, likelihood, lesson.axis, lesson.weight * lesson.axis.trust, lesson.layout)
        return lesson

    def _close(self, fixation: Fixation, following: Fixation) -> None:
        axis, due_s = fixation.axis, fixation.end_s + NEWS_DELAY_S
        here_mm, next_mm, scale = axis.point_mm(), following.axis.point_mm(), math.radians(axis.z_mm)
        self.stimuli.screen_deg = self._screen.size_mm[0] / scale, self._screen.size_mm[1] / scale
        role = self._reader.leave(((next_mm[0] - here_mm[0]) / scale, (next_mm[1] - here_mm[1]) / scale))
        if not _lasted(fixation):
            return
        if self._settings.update == "fixation":
            reading = (role, self._reader.rightward) if self._reader.reading else None
            self._waiting.append((due_s, partial(self._of_picture, fixation.start_s, fixation.end_s, axis, reading)))
        if "pointer" in self._evidence and self._moves:
            self._waiting.append((due_s, lambda _: self._points.of_pointer(self._moves, fixation)))

    def _of_label(self, label: Click | Target, learner: KappaLearner) -> Lesson | None:
        if isinstance(label, Target):
            return self._points.of_target(label, self._fixations, learner.belief)
        lesson = self._points.of_click(label, self._fixations, learner.belief)
        if lesson is None or lesson.by_style is None:
            return None
        return lesson._replace(log_likelihood=learner.channels["clicks"].over_styles(lesson.by_style))

    def _of_motion(self, motion: Saliency) -> Lesson | None:
        return self._pursuit.of_motion(motion) if "saliency" in self._evidence else None

    def _of_picture(
        self,
        start_s: float,
        end_s: float,
        axis: CyclopeanAxis,
        reading: tuple[Role, bool] | None,
        learner: KappaLearner,
    ) -> Lesson | None:
        prior, settings, belief = self.stimuli.evidence(start_s, end_s, reading), self._settings, learner.belief
        if prior is None or prior.kind not in self._evidence:
            return None
        point_mm = axis.point_mm(axis.correction_deg(belief.kappa_deg, belief.gain))
        reach_deg = max(belief.radius95_at_deg(axis), learner.change_radius_deg, 1.0)
        if self._screen.outside_mm(point_mm) > reach_deg * mm_per_deg(axis.eye_mm, point_mm):
            return None
        likelihood = likelihoods.of_picture(
            prior.density, axis, self._screen, settings.noise_deg, settings.outlier_share
        )
        return Lesson(prior.kind, prior.channel, start_s, axis, likelihood, prior.weight, layout=prior.layout)


def _lasted(fixation: Fixation) -> bool:
    return fixation.end_s - fixation.start_s >= MIN_FIXATION_S - 0.005  # the frames' own times jitter
