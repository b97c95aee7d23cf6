"""Fixations, as runs of frames. `gaze_filter` decides where each begins."""

from collections.abc import Iterator
from operator import add

from gazeedge.eye.cyclopean import CyclopeanAxis

MIN_FIXATION_S = 0.1  # anything shorter counts as part of a saccade (Chen & Ji, section VI)
CONFIRMED_AFTER_S = 0.03  # a guess


class Fixation:
    __slots__ = ("_frames", "_sums", "end_s", "number", "start_s")

    def __init__(self, start_s: float, axis: CyclopeanAxis) -> None:
        self.start_s = self.end_s = start_s
        self.number: int | None = None  # given once it has lasted
        self._sums: tuple[float, ...] = axis
        self._frames = 1

    @property
    def axis(self) -> CyclopeanAxis:
        """The mean."""
        return CyclopeanAxis._make([total / self._frames for total in self._sums])

    def extend(self, t_s: float, axis: CyclopeanAxis) -> None:
        self.end_s, self._sums = t_s, tuple(map(add, self._sums, axis))
        self._frames += 1


class FixationCounter:
    """Gathers frames into fixations, and numbers those that last. `current` is a new object when one begins."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.current: Fixation | None = None
        self._numbers = numbers

    def add(self, t_s: float, axis: CyclopeanAxis, begins: bool) -> int | None:
        """Gives the fixation's number, if it has one yet."""
        fixation = self.current
        if begins or fixation is None:
            self.current = Fixation(t_s, axis)
            return None
        fixation.extend(t_s, axis)
        if fixation.number is None and t_s - fixation.start_s >= CONFIRMED_AFTER_S:
            fixation.number = next(self._numbers)
        return fixation.number
