"""Taking over the profiles and maps of version 1, without its overconfidence.

Version 1 summed every picture's evidence alike, and could be 4° wrong after text. Its sums do not say what they were
learnt from, so they join the least trusted channel. Clicks and targets were matched much as they are now, and stay.
"""

import math

import cv2
import numpy as np

from gazeedge.kappa import grid
from gazeedge.kappa.accumulator import EvidenceAccumulator
from gazeedge.kappa.channels import Channel
from gazeedge.kappa.saliency import MAP_SIDE
from gazeedge.records import Saliency, Snapshot
from gazeedge.snapshots import checked

GAINS = 13  # the middle ones of `grid.GAINS`
# The rest are guesses.
FIXATIONS_KEPT = 50  # so that new evidence soon outweighs the old
CLICKS_KEPT = 20
# Version 1 took every click to be of the tightest style, so its sums say nothing of the styles. Logarithms of odds.
STYLE_ODDS = (-2.0, 0.0, -2.0)

# The running correlation between one map's columns and the next's stayed over 0.67 on search pages and text, and was
# mostly 0.1 to 0.7 on photographs. The other two are guesses.
FIRST_LIKENESS, UNLIKE, LIKENESS_MEMORY = 0.75, 0.62, 6
LONGEST_SLIDE_S = 15.0


class SlideShowDetector:
    """Version 1's maps do not say what they show. Pages keep their margins from one to the next, and stay for long.
    A quick run of maps that do neither is of photographs."""

    def __init__(self) -> None:
        self._columns, self._likeness, self._changed_s = np.zeros(0), FIRST_LIKENESS, -math.inf

    def add(self, saliency: Saliency) -> bool:
        """Whether this map is of a photograph."""
        if saliency.changed:
            columns = np.sqrt(saliency.grid().astype(np.float32)).mean(axis=0, keepdims=True)
            columns = (columns - cv2.GaussianBlur(columns, (0, 0), saliency.columns / 8))[0]
            columns /= np.linalg.norm(columns) + 1e-6
            if saliency.t_s - self._changed_s > LONGEST_SLIDE_S or columns.shape != self._columns.shape:
                self._likeness = max(self._likeness, FIRST_LIKENESS)
            else:
                self._likeness += (float(columns @ self._columns) - self._likeness) / LIKENESS_MEMORY
            self._columns, self._changed_s = columns, saliency.t_s
        fine = max(saliency.rows, saliency.columns) >= MAP_SIDE  # a study may have had its maps coarsened
        return fine and self._likeness < UNLIKE and saliency.t_s - self._changed_s < LONGEST_SLIDE_S


def is_version_1(snapshot: Snapshot) -> bool:
    return "saliency_count" in snapshot


def restore(channels: dict[Channel, EvidenceAccumulator], snapshot: Snapshot) -> None:
    """Raises ValueError if the snapshot is damaged, or was learnt with other settings."""
    clicks, targets, centre = channels["clicks"], channels["targets"], channels["centre"]
    gains = GAINS if len(clicks.gains) > 1 else 1
    for name, channel in (("clicks", clicks), ("targets", targets)):
        total, channel.count = _read(snapshot, name, gains, CLICKS_KEPT)
        more = (len(channel.gains) - gains) // 2
        channel.settled[:] = np.pad(total, ((more, more), (0, 0), (0, 0)), mode="edge")
    if clicks.count:
        clicks.settled += np.array(STYLE_ODDS, np.float32)[:, None, None, None]
    for name, planes in (("saliency", gains), ("centre", 1)):
        total, count = _read(snapshot, name, planes, FIXATIONS_KEPT)
        centre.settled += total.max(axis=0)
        centre.count += count


def _read(snapshot: Snapshot, name: str, gains: int, most: int) -> tuple[np.ndarray, int]:
    """A sum that is worth no more than `most` observations, and their number."""
    total = checked(snapshot, name, (gains, grid.SIDE, grid.SIDE)).astype(np.float32)
    count = int(checked(snapshot, f"{name}_count", ()))
    return (total - total.max()) * (most / max(count, most)), count
