"""The labelled samples, in arrays that are allocated once."""

from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.clusters import PoseClusters
from gazeedge.appearance.look import CUES_SIZE, Look
from gazeedge.appearance.patches import PATCH_SIZE
from gazeedge.appearance.pose import POSE_SIZE
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.subspace import Subspace
from gazeedge.records import Snapshot
from gazeedge.rig import Point, Screen

GRID = (8, 6)  # eviction keeps these cells of the screen equally filled
PROBATION = 48  # labels; a doubted one is kept this long, in case it is the first sign of a real change
DOUBTED = 0.2


@dataclass(frozen=True, slots=True)
class Label:
    """A look, and where on the screen it is said to be aimed."""

    look: Look
    gaze_mm: Point
    teacher_radius_mm: float = 0.0  # the glints' own 95% radius; zero for a click


class SampleStore:
    """Samples, the subspace that their coefficients are in, and the pose clusters that they form."""

    def __init__(self, screen: Screen, settings: AppearanceSettings) -> None:
        slots = settings.max_samples
        self._screen_mm = np.array(screen.size_mm)
        self.subspace = Subspace(PATCH_SIZE, settings.max_rank)
        self.coefficients = np.zeros((slots, settings.max_rank), np.float32)
        self.cues = np.zeros((slots, CUES_SIZE), np.float32)
        self.poses = np.zeros((slots, POSE_SIZE))
        self.gaze_mm = np.zeros((slots, 2))
        self.teacher_radius_mm = np.zeros(slots)
        self.trust = np.zeros(slots)  # the chance that the label is right
        self.serials = np.zeros(slots, np.int64)  # counts labels from one
        self.clusters = PoseClusters(settings, self.poses)

    def arrays(self) -> Snapshot:
        own = ("coefficients", "cues", "poses", "gaze_mm", "teacher_radius_mm", "trust", "serials")
        return self.subspace.arrays() | self.clusters.arrays() | {name: getattr(self, name) for name in own}

    def held(self) -> np.ndarray:
        """The slots in use. A sample lives as long as some cluster keeps it."""
        return np.flatnonzero(self.clusters.members.any(axis=0))

    def add(self, label: Label, trust: float) -> tuple[int, np.ndarray]:
        """Stores a label, evicting another if need be. Returns its slot and the clusters that changed."""
        used = self.clusters.members.any(axis=0)
        slot = self._most_dispensable() if used.all() else int(used.argmin())
        left = self.clusters.remove(slot)
        self.coefficients[slot] = self.subspace.update(label.look.patch, self.coefficients)
        self.cues[slot] = label.look.cues
        self.poses[slot] = label.look.pose
        self.gaze_mm[slot] = label.gaze_mm
        self.teacher_radius_mm[slot] = label.teacher_radius_mm
        self.trust[slot] = trust
        self.serials[slot] = self.subspace.count
        return slot, np.union1d(left, self.clusters.add(slot))

    def _most_dispensable(self) -> int:
        """A label that proved wrong, or else the oldest of the commonest pose in the fullest part of the screen."""
        wrong = (self.trust < DOUBTED) & (self.serials < self.subspace.count - PROBATION)
        if wrong.any():
            return int(np.where(wrong, self.trust, np.inf).argmin())
        column, row = np.clip((self.gaze_mm / self._screen_mm + 0.5) * GRID, 0, np.subtract(GRID, 1)).astype(int).T
        cells = row * GRID[0] + column
        crowds = self.clusters.members & (cells == np.bincount(cells).argmax())
        candidates = np.flatnonzero(crowds[crowds.sum(axis=1).argmax()])
        return int(candidates[self.serials[candidates].argmin()])
