"""The last few seconds as a list of steady looks, so that a click finds the one that it belongs to."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.look import Look

CAPACITY = 256
LONGEST_S = 0.4  # a longer fixation is split, since the head drifts
GAP_S = 0.25  # frames further apart than this are not of one dwell
JUMP = 2.5  # a patch that moves this many times the usual squared step has made a saccade
LEAD_S, LEAD_SD_S = 0.3, 0.15  # gaze is on a click's place about this long before the press
MIN_TIMELINESS = 0.03
FRAME_S = 0.03  # the time that one frame stands for


@dataclass(slots=True)
class Dwell:
    start_s: float
    end_s: float
    look: Look  # the mean over its frames
    fixation: int | None
    frames: int = 1

    def timeliness(self, click_s: float) -> float:
        """The chance that the look at a click's place fell within this dwell."""
        early, late = (
            math.erf((t_s - click_s + LEAD_S) / (LEAD_SD_S * math.sqrt(2)))
            for t_s in (self.start_s - FRAME_S / 2, self.end_s + FRAME_S / 2)
        )
        return (late - early) / 2


class Dwells:
    def __init__(self) -> None:
        self._dwells: deque[Dwell] = deque(maxlen=CAPACITY)
        self._usual_step = 0.01  # a running median of the squared distance from a dwell to the next patch

    def add(self, t_s: float, look: Look, fixation: int | None) -> None:
        """Averages a look into the current dwell, or starts another if the eyes have moved."""
        last = self._dwells[-1] if self._dwells else None
        if (
            last
            and 0 < t_s - last.end_s < GAP_S
            and self._is_steady(last, look)
            and t_s - last.start_s < LONGEST_S + FRAME_S
        ):
            last.frames += 1
            last.end_s = t_s
            last.look = last.look.towards(look, 1 / last.frames)
        else:
            self._dwells.append(Dwell(t_s, t_s, look, fixation))

    def extend(self, t_s: float, fixation: int) -> bool:
        """Lengthens the current dwell without a new look. False if it is not of this glint fixation, or is full."""
        last = self._dwells[-1] if self._dwells else None
        if last is None or last.fixation != fixation or not 0 < t_s - last.end_s < GAP_S:
            return False
        if t_s - last.start_s > LONGEST_S:
            return False
        last.end_s = t_s
        return True

    def before(self, click_s: float) -> list[tuple[Look, float]]:
        """The looks that a click may belong to, each with its timeliness."""
        near = (dwell for dwell in self._dwells if dwell.start_s <= click_s < dwell.end_s + 1)
        return [(dwell.look, chance) for dwell in near if (chance := dwell.timeliness(click_s)) > MIN_TIMELINESS]

    def _is_steady(self, dwell: Dwell, look: Look) -> bool:
        step = float(np.square(look.patch - dwell.look.patch).sum())
        self._usual_step = max(1e-4, self._usual_step * (1.05 if step > self._usual_step else 1 / 1.05))
        return step < JUMP * self._usual_step
