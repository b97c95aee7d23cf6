"""What the two estimators have in common."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from msgspec import Struct

from gazeedge.appearance.observation import Observation
from gazeedge.records import Snapshot
from gazeedge.rig import Point


class Prediction(Struct, frozen=True):
    gaze_mm: Point
    sd_mm: float  # along one axis, as the estimator believes before calibration
    reliability: float  # 0 to 1: how well the stored samples describe the observation


class Estimator(Protocol):
    """Learning is written as generators, which yield whenever they have done one frame's share of work."""

    def arrays(self) -> Snapshot:
        """The state that is not in the store, as the live arrays."""

    def absorb(self, slot: int, changed: np.ndarray) -> Iterator[None]:
        """Follows the store's adding a sample, which changed these clusters."""

    def refit(self) -> Iterator[None]:
        """Catches up with the whole store, which must not change meanwhile."""

    def predict(self, observation: Observation) -> Prediction | None: ...
