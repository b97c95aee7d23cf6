"""One channel of evidence, summed on the grid."""

import math

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa import grid, planes
from gazeedge.kappa.channels import EvidenceModel
from gazeedge.kappa.repetition import Repetition, fixation_features
from gazeedge.records import Snapshot
from gazeedge.snapshots import checked, nested, part

# Guesses. The chance that a preference has made the evidence altogether wrong falls as the cube of its variety.
# One drawn face has a variety of 3, and a minute of photographs about 80.
UNVARIED_MISLEADING, MOST_MISLEADING = 8.0, 0.5
ONE_LAYOUT_VARIETY, LAYOUT_POWER = 3.0, 1.4  # the most variety that a number of unlike layouts can have
# Numbers of unlike layouts, and the further bias with so few. Fitted: landscapes share a horizon and a frame, stay at
# about 9, and leave people up to 0.9° off. Photographs of objects pass 13 in a minute.
FEW_LAYOUTS_BIAS_DEG = ((4.0, 9.0, 13.0), (0.8, 0.42, 0.0))
LAYOUT_DEG = 10.0  # a preference across a layout of this size passes for a gain
LEAST_SAVED = -1000.0  # of a log-likelihood, so that it fits a 16-bit float


class EvidenceAccumulator:
    """A sum of log-likelihoods over the person's style, gain, β and α.

    `recent` evidence is kept apart from the `settled` until it has shown that κ is still the same.
    """

    def __init__(self, gains: np.ndarray, model: EvidenceModel) -> None:
        gains = grid.NO_GAIN if model.gain_bias is None else gains
        self.gains, self.model = gains, model
        self.settled = np.zeros((len(model.biases_deg), len(gains), grid.SIDE, grid.SIDE), np.float32)
        self.recent = np.zeros(self.settled.shape, np.float32)  # takes no memory until it is used
        self.count = self.recent_count = 0
        self._recent_weight = 0.0
        self._repetitions = {name: Repetition() for name in ("fixations", "layouts") if model.preference_deg}
        self._jacobian = model.spread_power * np.log1p(gains)
        self._style_chances = np.full(len(self.settled), 1 / len(self.settled), np.float32)
        self._lone_click: tuple[np.ndarray, CyclopeanAxis] | None = None  # weighted, if nothing else is recent
        self._factors: dict[bool, np.ndarray] = {}

    def add(
        self,
        log_likelihood: np.ndarray,
        axis: CyclopeanAxis,
        weight: float,
        believed_gain: float,
        layout: np.ndarray | None,
    ) -> None:
        """Eq. 14, or with no drift eq. 7. Takes one map over the axis's corrections, or one for each style."""
        gains = self.gains + believed_gain if self.model.gain_bias is None else self.gains
        if self._repetitions:
            weight = self._repetitions["fixations"].add_discounted(fixation_features(log_likelihood), weight)
            if layout is not None:
                self._repetitions["layouts"].add(layout, weight)
        for style, total in enumerate(self.recent):
            by_correction = log_likelihood[style] if log_likelihood.ndim == 3 else log_likelihood
            grid.add_over_kappa(total, by_correction, axis, gains, weight, self._jacobian)
        is_lone_click = log_likelihood.ndim == 3 and not self.recent_count
        self._lone_click = (weight * log_likelihood, axis) if is_lone_click else None
        self.count += 1
        self.recent_count += 1
        self._recent_weight += weight
        self._factors.clear()

    def drift(self, sd_deg: float) -> None:
        """Eq. 12: κ may have moved since all of this was seen."""
        for total, count in ((self.settled, self.count - self.recent_count), (self.recent, self.recent_count)):
            if count:
                np.exp(np.maximum(total - total.max(), planes.LEAST_LOG), out=total)
                for plane in total.reshape(-1, grid.SIDE, grid.SIDE):
                    grid.blur(plane, sd_deg)
                np.log(total, out=total)
        self._lone_click = None
        self._factors.clear()

    def settle(self) -> None:
        if self.recent_count:
            kept = math.exp(-self._recent_weight / self.model.memory)
            self.settled *= kept
            self.settled += self.recent
            self.settled -= self.settled.max()
            for repetition in self._repetitions.values():
                repetition.settle(kept)
            self._drop_recent()

    def split_off_recent(self) -> "EvidenceAccumulator":
        """An accumulator that has the recent evidence alone, as settled. This one is left with what was settled."""
        other = EvidenceAccumulator(self.gains, self.model)
        other.settled, other.count = self.recent - self.recent.max(), self.recent_count
        other._repetitions = {name: each.split_off_recent() for name, each in self._repetitions.items()}
        self.count -= self.recent_count
        self._drop_recent()
        return other

    def factor(self, recent_only: bool = False) -> np.ndarray:
        """The evidence, blurred by its shared bias, as a factor of the posterior with a mean of one."""
        recent_only &= self.count > self.recent_count  # with nothing settled, the two are one
        if recent_only not in self._factors:
            self._factors[recent_only] = self._believed(recent_only)
        return self._factors[recent_only]

    def over_styles(self, by_style: np.ndarray) -> np.ndarray:
        """One observation's log-likelihood, with its styles weighed as they were in the last whole `factor`."""
        return np.log(np.tensordot(self._style_chances, np.exp(by_style), axes=1))

    def snapshot(self, name: str, with_recent: bool, compact: bool) -> Snapshot:
        saved = np.broadcast_to(np.float32(0), self.settled.shape)  # most channels are empty
        if self.count:
            saved = self.settled + self.recent if with_recent else self.settled.copy()
            saved -= saved.max()
            np.maximum(saved, LEAST_SAVED, out=saved)
        if compact:
            saved = saved.astype(np.float16) if self.count else np.zeros(saved.shape, np.float16)
        arrays: Snapshot = {
            name: saved,
            f"{name}.count": np.array(self.count if with_recent else self.count - self.recent_count, np.int64),
        }
        for of, repetition in self._repetitions.items():
            arrays |= nested(f"{name}.{of}", repetition.snapshot(with_recent))
        return arrays

    def restore(self, snapshot: Snapshot, name: str) -> None:
        saved = checked(snapshot, name, self.settled.shape)
        self.count = int(checked(snapshot, f"{name}.count", ()))
        if self.count:
            self.settled[:] = saved
        self._repetitions = {of: Repetition(part(f"{name}.{of}", snapshot) or {}) for of in self._repetitions}

    def variety(self, recent_only: bool = False) -> float:
        """The number of unlike fixations that the evidence is worth."""
        fixations, layouts = (each.variety(recent_only) for each in self._repetitions.values())
        return min(fixations or 1.0, ONE_LAYOUT_VARIETY * layouts**LAYOUT_POWER if layouts else math.inf)

    def _drop_recent(self) -> None:
        self.recent[:], self.recent_count, self._recent_weight, self._lone_click = 0, 0, 0.0, None
        self._factors.clear()

    def _believed(self, recent_only: bool) -> np.ndarray:
        preference_deg, misleading = 0.0, self.model.misleading
        if self._repetitions:
            variety = self.variety(recent_only)
            preference_deg = self.model.preference_deg / max(variety, 2.5)
            # The test for a change leaves this out, since the recent and the settled evidence share it.
            if not recent_only and (layouts := self._repetitions["layouts"].variety(False)):
                preference_deg = math.hypot(preference_deg, np.interp(layouts, *FEW_LAYOUTS_BIAS_DEG))
            misleading += min(MOST_MISLEADING, UNVARIED_MISLEADING / variety**3)
        sds_deg = np.hypot(self.model.biases_deg, preference_deg)
        if recent_only and self._lone_click:
            factor = self._likelihood_of_one(*self._lone_click, sds_deg)
        else:
            factor = self._likelihood(sds_deg, recent_only)
        if self.model.gain_bias:
            gain_sd = math.hypot(self.model.gain_bias, preference_deg / LAYOUT_DEG)
            spread = np.exp(-0.5 * np.minimum((np.subtract.outer(self.gains, self.gains) / gain_sd) ** 2, 40))
            spread /= spread.sum(axis=1, keepdims=True)
            factor = (spread @ factor.reshape(len(factor), -1)).reshape(factor.shape)
        factor *= (1 - misleading) * factor.size / grid.total(factor)
        factor += max(misleading, 1e-9)
        return factor

    def _likelihood(self, sds_deg: np.ndarray, recent_only: bool) -> np.ndarray:
        """Over gain, β and α, with each style blurred by its row of SDs."""
        shape, sds = (*self.recent.shape[:2], -1), sds_deg / grid.STEP_DEG
        total, masses = np.zeros(self.recent.shape[1:], np.float32), np.empty(shape[:2], np.float32)
        settled, recent = (self.recent if recent_only else self.settled).reshape(shape), self.recent.reshape(shape)
        room = planes.room_to_blur(grid.SIDE, sds.max())
        planes.sum_likelihoods(settled, not recent_only, recent, sds, total.reshape(shape[1:]), masses, room)
        if not recent_only:
            self._style_chances = masses.sum(axis=1) / masses.sum()
        return total

    def _likelihood_of_one(self, by_style: np.ndarray, axis: CyclopeanAxis, sds_deg: np.ndarray) -> np.ndarray:
        """Most clicks are settled one by one. Each gain then only shifts one map, so that is blurred just once."""
        maps = np.exp(np.maximum(by_style - by_style.max(), planes.LEAST_LOG), dtype=np.float32)
        mixed = np.sum([grid.blur(each, *sds) for each, sds in zip(maps, sds_deg, strict=True)], axis=0)
        total = np.zeros(self.recent.shape[1:], np.float32)
        grid.add_over_kappa(total, mixed, axis, self.gains, 1.0, np.zeros_like(self.gains))
        return total
