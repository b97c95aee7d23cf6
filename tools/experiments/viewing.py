"""A capture of features with its truth, held in memory and played at Chen & Ji's 20 frames a second."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazeedge.captures.capture import open_capture, read_image
from gazeedge.kappa.saliency import SaliencyMethod, saliency_of
from gazeedge.records import Features, Saliency, Target
from gazeedge.rig import Rig
from gazeedge.tracker import Tracker

RATE_HZ = 20
TARGET_FRAMES = 5  # the shortest fixation that may stand in for a look at a calibration point


@dataclass(frozen=True)
class Viewing:
    rig: Rig
    features: list[Features]
    truth: np.ndarray  # a row of truth.csv for each frame
    pictures: list[tuple[float, Path]]

    @classmethod
    def load(cls, folder: Path) -> "Viewing":
        capture = open_capture(folder)
        truth = np.genfromtxt(folder / "truth.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
        _, kept = np.unique(np.floor(truth["t_s"] * RATE_HZ + 0.01), return_index=True)
        features = list(capture.features())
        return cls(capture.rig, [features[index] for index in kept], truth[kept], list(capture.stimuli()))

    def maps(self, method: SaliencyMethod) -> list[Saliency]:
        return [saliency_of(read_image(path, colour=True), t_s, method) for t_s, path in self.pictures]

    def frame_at(self, t_s: float) -> int:
        return int(np.searchsorted(self.truth["t_s"], t_s))

    def play(self, tracker: Tracker, start: int, stop: int, evidence: Iterable[Saliency | Target] = ()) -> np.ndarray:
        """The error in degrees of each of these frames, or NaN outside fixations and where there is no gaze."""
        waiting, errors_deg = sorted(evidence, key=_due_s, reverse=True), []
        for features, true in zip(self.features[start:stop], self.truth[start:stop], strict=True):
            while waiting and _due_s(waiting[-1]) <= features.t_s:
                item = waiting.pop()
                tracker.add_target(item) if isinstance(item, Target) else tracker.set_saliency(item)
            gaze = tracker.process_features(features).gaze
            eye_mm, true_px = (true["eye_x_mm"], true["eye_y_mm"], true["eye_z_mm"]), (true["x_px"], true["y_px"])
            if gaze and true["state"] == "fixation":
                errors_deg.append(self.rig.screen.angle_deg(eye_mm, (gaze.x_px, gaze.y_px), true_px))
            else:
                errors_deg.append(np.nan)
        return np.array(errors_deg)

    def nine_targets(self, stop: int) -> list[Target]:
        """Before that frame, the true fixations nearest to a 3 × 3 grid."""
        truth = self.truth[:stop]
        points_px = np.column_stack([truth["x_px"], truth["y_px"]])
        runs = np.split(np.arange(stop), np.flatnonzero(np.diff(points_px, axis=0).any(axis=1)) + 1)
        runs = [run for run in runs if len(run) >= TARGET_FRAMES and (truth["state"][run] == "fixation").all()]
        targets = []
        for share in ((x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)):
            apart_px = points_px[[run[0] for run in runs]] - np.multiply(share, self.rig.screen.size_px)
            run = runs.pop(int(np.linalg.norm(apart_px, axis=1).argmin()))
            x_px, y_px = points_px[run[0]].tolist()
            targets.append(Target(float(truth["t_s"][run[0]]), float(truth["t_s"][run[-1]]), x_px, y_px))
        return targets


def _due_s(item: Saliency | Target) -> float:
    return item.end_s if isinstance(item, Target) else item.t_s
