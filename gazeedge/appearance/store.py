"""The labelled samples, in arrays that are allocated once."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gazeedge.appearance.clusters import SEED_VARIANCE, PoseClusters
from gazeedge.appearance.eyes import MEASURES
from gazeedge.appearance.observation import SHAPE_SIZE, Observation
from gazeedge.appearance.patches import PATCH_SIZE
from gazeedge.appearance.pose import POSE_SIZE
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.subspace import Subspace
from gazeedge.records import Snapshot
from gazeedge.rig import Point, Screen

# All of these are guesses.
GRID = np.array([8, 6])  # eviction keeps these cells of the screen equally filled
PROBATION = 48  # labels; a doubted one is kept this long, in case it is the first sign of a real change
DOUBTED = 0.2
SPOT, SPOT_SAMPLES = 0.02, 8  # at most this many samples lie within this share of the screen's diagonal of a new one


class Label(Struct, frozen=True):
    """An observation, and where on the screen it is said to be aimed."""

    observation: Observation
    gaze_mm: Point
    teacher_radius_mm: float = 0.0  # the glints' own 95% radius; zero for a click


class SampleStore:
    """Samples, the subspace that their coefficients are in, and the pose clusters that they form."""

    def __init__(self, screen: Screen, settings: AppearanceSettings) -> None:
        slots = settings.max_samples
        self._screen_mm = np.array(screen.size_mm)
        self._spot_mm = SPOT * math.hypot(*screen.size_mm)
        self.subspace = Subspace(PATCH_SIZE, settings.max_rank)
        self.coefficients = np.zeros((slots, settings.max_rank), np.float32)
        self.shapes = np.zeros((slots, SHAPE_SIZE))
        self.tilts_rad = np.zeros(slots)
        self.eyes, self.has_eyes = np.zeros((slots, MEASURES)), np.zeros(slots, bool)
        self.poses = np.zeros((slots, POSE_SIZE))
        self.gaze_mm = np.zeros((slots, 2))
        self.teacher_radius_mm = np.zeros(slots)
        self.trust = np.zeros(slots)  # the chance that the label is right
        self.serials = np.zeros(slots, np.int64)  # counts labels from one; zero for a repeat
        self.clusters = PoseClusters(settings, self.poses)

    def arrays(self) -> Snapshot:
        own = ("coefficients", "shapes", "tilts_rad", "poses", "gaze_mm", "teacher_radius_mm", "trust", "serials")
        arrays = {name: getattr(self, name) for name in (*own, "eyes", "has_eyes")}
        return self.subspace.arrays() | self.clusters.arrays() | arrays

    def held(self) -> np.ndarray:
        """The slots in use. A sample lives as long as some cluster keeps it."""
        return np.flatnonzero(self.clusters.members.any(axis=0))

    def comparable(self) -> np.ndarray:
        """The slots to fit: those with measures of the eyes once they are most of the store, and until then all."""
        slots = self.held()
        return slots[self.has_eyes[slots]] if self.has_eyes[slots].mean() > 0.5 else slots

    def repeated_by(self, label: Label) -> int | None:
        """If the label's spot is full, the slot there that it should take: the nearest in pose."""
        slots = self.held()
        slots = slots[np.square(self.gaze_mm[slots] - label.gaze_mm).sum(axis=1) < self._spot_mm**2]
        if len(slots) < SPOT_SAMPLES:
            return None
        return int(slots[(np.square(self.poses[slots] - label.observation.pose) / SEED_VARIANCE).sum(axis=1).argmin()])

    def add(self, label: Label, trust: float, slot: int | None = None) -> tuple[int, np.ndarray]:
        """Stores a label in `slot`, or else wherever it can. Returns its slot and the clusters that changed."""
        if slot is None:
            used = self.clusters.members.any(axis=0)
            slot = self._most_dispensable() if used.all() else int(used.argmin())
        self.coefficients[slot] = self.subspace.update(label.observation.patch, self.coefficients)
        self.serials[slot] = self.subspace.count
        return slot, self._place(slot, label, trust)

    def renew(self, label: Label, trust: float, slot: int) -> tuple[int, np.ndarray]:
        """Like `add`, but the subspace does not turn and the sample counts as old, so it overrules no other."""
        self.serials[slot] = 0
        self.coefficients[slot] = self.subspace.project(label.observation.patch)[0]
        return slot, self._place(slot, label, trust)

    def _place(self, slot: int, label: Label, trust: float) -> np.ndarray:
        left = self.clusters.remove(slot).tolist()
        self.shapes[slot] = label.observation.shape
        self.tilts_rad[slot] = label.observation.tilt_rad
        self.has_eyes[slot] = label.observation.eyes is not None
        self.eyes[slot] = 0.0 if label.observation.eyes is None else label.observation.eyes
        self.poses[slot] = label.observation.pose
        self.gaze_mm[slot] = label.gaze_mm
        self.teacher_radius_mm[slot] = label.teacher_radius_mm
        self.trust[slot] = trust
        return np.array(sorted({*left, *self.clusters.add(slot).tolist()}))

    def shift(self, shift_mm: np.ndarray, spared: Sequence[int]) -> None:
        """Moves every label but those in the `spared` slots, which are in the right place and so are trusted."""
        old = ~np.isin(np.arange(len(self.trust)), spared)
        self.gaze_mm[old] += shift_mm
        self.trust[~old] = 0.5

    def cells_covered(self) -> int:
        """How many parts of the screen have a trusted label."""
        slots = self.held()
        return len(set(self._cells()[slots[self.trust[slots] > DOUBTED]].tolist()))

    def spread_out(self, count: int) -> np.ndarray:
        """Up to `count` slots: the newest of each part of the screen, then the second newest, and so on."""
        slots = self.held()
        slots = slots[np.lexsort((-self.serials[slots], self._cells()[slots]))]
        cells = self._cells()[slots]
        places = np.arange(len(slots)) - np.searchsorted(cells, cells)
        return slots[np.argsort(places, kind="stable")[:count]]

    def _cells(self) -> np.ndarray:
        column, row = np.clip((self.gaze_mm / self._screen_mm + 0.5) * GRID, 0, GRID - 1).astype(int).T
        return row * GRID[0] + column

    def _most_dispensable(self) -> int:
        """A label that proved wrong, or else the oldest of the commonest pose in the fullest part of the screen.

        When most new labels seem wrong it is more likely the old ones that are, so then the doubted are not picked on.
        """
        doubted, new = self.trust < DOUBTED, self.serials > self.subspace.count - PROBATION
        if (doubted & ~new).any() and (doubted & new).sum() < PROBATION / 2:
            return int(np.where(new, np.inf, self.trust).argmin())
        cells = self._cells()
        crowds = self.clusters.members & (cells == np.bincount(cells).argmax())
        candidates = np.flatnonzero(crowds[crowds.sum(axis=1).argmax()])
        return int(candidates[self.serials[candidates].argmin()])
