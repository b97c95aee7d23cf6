"""Fixations, as runs of frames. `gaze_filter` decides where each begins."""

from collections.abc import Iterator, Sequence

from gazeedge.eye.cyclopean import CyclopeanAxis

MIN_FIXATION_S = 0.1  # anything shorter counts as part of a saccade (Chen & Ji, section VI)
CONFIRMED_AFTER_S = 0.03  # a guess
MAX_UNSUMMED = 64  # axes are summed together, which is quicker than one at a time


class Fixation:
    __slots__ = ("_frames", "_mean", "_terms", "end_s", "number", "start_s")

    def __init__(self, start_s: float, axis: CyclopeanAxis) -> None:
        self.start_s = self.end_s = start_s
        self.number: int | None = None  # given once it has lasted
        self._terms: list[Sequence[float]] = [axis]  # their sum is that of all the axes
        self._mean: CyclopeanAxis | None = axis
        self._frames = 1

    @property
    def axis(self) -> CyclopeanAxis:
        """The mean."""
        if self._mean is None:
            self._mean = CyclopeanAxis._make([total / self._frames for total in self._sums()])
        return self._mean

    def extend(self, t_s: float, axis: CyclopeanAxis) -> None:
        self.end_s, self._mean = t_s, None
        self._terms.append(axis)
        self._frames += 1
        if len(self._terms) > MAX_UNSUMMED:
            self._sums()

    def _sums(self) -> Sequence[float]:
        self._terms = [list(map(sum, zip(*self._terms, strict=True)))]
        return self._terms[0]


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
