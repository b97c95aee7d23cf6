"""From labelled observations to gaze: the store, an estimator and its radius, with learning spread over frames."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from gazeedge.appearance.estimator import Estimator, Prediction
from gazeedge.appearance.kernel import KernelRegression
from gazeedge.appearance.observation import Observation
from gazeedge.appearance.residuals import ResidualModel
from gazeedge.appearance.saved import VERSION, is_untaught_version_1, restore
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.shift import WINDOW, ShiftDetector
from gazeedge.appearance.store import Label, SampleStore
from gazeedge.records import Estimate, Snapshot
from gazeedge.rig import Rig

# All of these are guesses.
MIN_LABELS = 10
MIN_CELLS = 4  # labels in fewer parts of the screen say nothing of how gaze changes the eyes
MAX_WAITING = 32  # labels; in a flood the oldest are dropped
RELAXED_GROWTH = 0.5  # when nobody needs estimates, refit once the store has this share of new labels
MAX_RECONSTRUCTION_RATIO = 8.0  # a patch whose reconstruction error is this many times the usual is not of these eyes
USUAL_RECONSTRUCTION_RATIO = (
    2.0  # above this many times, the radius widens and even a repeated label teaches the subspace
)
HIT_MM = 12.0  # about a degree
FADE = 0.1  # the weight of the newest label in running means


class AppearanceLearner:
    """Takes labels, and returns a gaze point and its 95% radius in screen pixels for an observation."""

    def __init__(self, rig: Rig, settings: AppearanceSettings, snapshot: Snapshot | None = None) -> None:
        self.hit_streak = 0  # how many labels in a row lay where they were predicted
        self._screen = rig.screen
        self._settings = settings
        self.store = SampleStore(rig.screen, settings)
        self._residuals = ResidualModel(rig.screen)
        self._estimator = _estimator(self.store, rig, settings)
        self._clicks = np.zeros((), np.int64)
        self._usual_residual = np.zeros(())
        self._inherited_mm = np.zeros(())  # the radius of recent teachers, whose error no check here can see
        self._waiting: deque[Label] = deque(maxlen=MAX_WAITING)
        self._job: Iterator[None] = iter(())
        self._shifts = ShiftDetector(rig.screen)
        self._newest_slots: deque[int] = deque(maxlen=WINDOW)
        self._unfitted = 0
        self._refit_after_labels: float = MIN_LABELS
        self._is_taught = False
        if snapshot is not None and not is_untaught_version_1(snapshot):
            self._load(snapshot)

    @property
    def clicks_learnt(self) -> int:
        return int(self._clicks)

    def teach(self, label: Label) -> None:
        """Queues a label for `work`."""
        self._waiting.append(label)

    def work(self, *, urgent: bool) -> None:
        """Does one step of learning. Unless it is `urgent`, a refit waits for a good many new labels."""
        for _ in self._job:
            return
        if self._waiting or self._refit_is_due(urgent):
            self._job = self._catch_up(urgent)
            next(self._job, None)

    def predict(self, observation: Observation) -> Prediction | None:
        """The estimator's answer, less sure as the patch leaves the subspace. None if it is far outside."""
        if not self._is_taught:
            return None
        reconstruction_ratio = self._reconstruction_ratio(observation)
        prediction = self._estimator.predict(observation) if reconstruction_ratio < MAX_RECONSTRUCTION_RATIO else None
        widening = math.sqrt(max(1.0, reconstruction_ratio / USUAL_RECONSTRUCTION_RATIO))
        return prediction and Prediction(prediction.gaze_mm, prediction.sd_mm * widening, prediction.reliability)

    def estimate(self, observation: Observation) -> Estimate | None:
        prediction = self.predict(observation)
        if prediction is None:
            return None
        radius_mm = math.hypot(self._residuals.radius95_mm(prediction.sd_mm), self._inherited_mm)
        if math.degrees(math.atan2(radius_mm, observation.pose[2])) > self._settings.max_radius_deg:
            return None
        return Estimate(*self._screen.to_px(*prediction.gaze_mm), radius_mm * self._screen.px_per_mm)

    def plausibility(self, label: Label) -> float:
        """How likely this label is, given its observation, on a scale that is the same for all."""
        prediction = self.predict(label.observation)
        miss_mm, sd_mm = (
            (math.dist(prediction.gaze_mm, label.gaze_mm), prediction.sd_mm) if prediction else (math.inf, 1.0)
        )
        return self._residuals.density(miss_mm, sd_mm)

    def snapshot(self) -> Snapshot:
        return {name: array.copy() for name, array in self._arrays().items()}

    def _arrays(self) -> Snapshot:
        own = {
            "version": np.array(VERSION),
            "clicks": self._clicks,
            "usual_residual": self._usual_residual,
            "inherited_mm": self._inherited_mm,
        }
        return own | self.store.arrays() | self._residuals.arrays() | self._estimator.arrays()

    def _load(self, snapshot: Snapshot) -> None:
        restore(self._arrays(), snapshot)
        if self.store.subspace.count > 0 and not len(self.store.held()):
            raise ValueError("the saved appearance model has lost its samples")
        self.store.clusters.refresh(self.store.clusters.in_use())
        for _ in self._refit():
            pass
        restore(self._arrays(), snapshot)  # a refit also learns, and loading must not

    def _reconstruction_ratio(self, observation: Observation) -> float:
        return self.store.subspace.project(observation.patch)[1] / (float(self._usual_residual) + 1e-4)

    def _refit_is_due(self, urgent: bool) -> bool:
        return self._unfitted > (0 if urgent else self._refit_after_labels)

    def _catch_up(self, urgent: bool) -> Iterator[None]:
        """Takes in the labels that wait now, then refits: a steady stream of labels cannot put the refit off."""
        for _ in range(len(self._waiting)):
            label = self._waiting.popleft()
            repeated = self.store.repeated_by(label)
            trust, shift_mm = self._check(label, repeat=repeated is not None)
            yield
            if repeated is not None and self._reconstruction_ratio(label.observation) < USUAL_RECONSTRUCTION_RATIO:
                slot, changed = self.store.renew(label, trust, repeated)
            else:
                slot, changed = self.store.add(label, trust, repeated)
            self._newest_slots.append(slot)
            self._unfitted += 1
            if shift_mm is not None:
                self.store.shift(shift_mm, self._newest_slots)
                urgent = True
            yield from self._estimator.absorb(slot, changed)
        if self._refit_is_due(urgent):
            yield from self._refit()

    def _refit(self) -> Iterator[None]:
        self._unfitted = 0
        self._refit_after_labels = max(MIN_LABELS, RELAXED_GROWTH * len(self.store.held()))
        if self.store.subspace.count >= MIN_LABELS:
            yield from self._estimator.refit()
            self._is_taught = self.store.cells_covered() >= MIN_CELLS

    def _check(self, label: Label, repeat: bool) -> tuple[float, np.ndarray | None]:
        """Scores a label before anything is learnt from it: the chance that it is right, and any shift it reveals."""
        prediction, subspace = self.predict(label.observation), self.store.subspace
        fade = max(FADE, 2 / (int(subspace.count) + 2))
        if not repeat:
            self._usual_residual += fade * (subspace.project(label.observation.patch)[1] - self._usual_residual)
        self._inherited_mm += fade * (label.teacher_radius_mm - self._inherited_mm)
        trust, shift_mm = 1.0, None
        miss_mm = math.dist(prediction.gaze_mm, label.gaze_mm) if prediction else math.inf
        self.hit_streak = self.hit_streak + 1 if miss_mm < HIT_MM else 0
        if prediction is not None:
            trust = self._residuals.inlier_probability(miss_mm, prediction.sd_mm)
            self._residuals.add(miss_mm, prediction.sd_mm, repeat)
            shift_mm = self._shifts.add(label.gaze_mm, prediction, trust)
        self._clicks += label.teacher_radius_mm == 0 and trust > 0.5
        return trust, shift_mm


def _estimator(store: SampleStore, rig: Rig, settings: AppearanceSettings) -> Estimator:
    if settings.estimator == "kernel":
        return KernelRegression(store, rig)
    from gazeedge.appearance.manifold import ManifoldInterpolation  # SciPy is slow to import

    return ManifoldInterpolation(store, rig.screen, settings)
