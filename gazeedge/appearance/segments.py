"""The last few seconds as a list of steady observations, so that a click finds the one that it belongs to."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.observation import Observation
from gazeedge.eye.timing import click_look_probability

# All of these are guesses.
CAPACITY = 256
LONGEST_S = 0.45  # a longer fixation is split, since the head drifts
LONGEST_FRAME_S = 0.4  # however rare frames are, one stands for no more time than this
JUMP = 2.5  # a patch that moves this many times the usual squared step has made a saccade
MIN_SEEN = 0.25  # a click teaches nothing if the eyes were seen for less than this share of the time of its look
CANDIDATES = 3
REACTION_S = 0.3  # from a target's onset until the eyes are on it


@dataclass(slots=True)
class Segment:
    start_s: float
    end_s: float
    observation: Observation  # the mean over its frames
    frame_s: float  # the time that each of them stands for
    frames: int = 1

    def timeliness(self, click_s: float) -> float:
        """The chance that the look at a click's place fell within this segment."""
        return click_look_probability(click_s, self.start_s - self.frame_s / 2, self.end_s + self.frame_s / 2)

    def overlap_s(self, start_s: float, end_s: float) -> float:
        return min(end_s, self.end_s + self.frame_s / 2) - max(start_s, self.start_s - self.frame_s / 2)


class RecentSegments:
    """Averages consecutive like observations, and returns those that a click or a target may belong to."""

    def __init__(self) -> None:
        self._segments: deque[Segment] = deque(maxlen=CAPACITY)
        self._usual_step = 0.01  # a running median of the squared distance from a segment to the next patch

    def add(self, t_s: float, previous_s: float, observation: Observation) -> None:
        """Averages it into the current segment, or starts another. `previous_s` is the time of the frame before."""
        last, frame_s = self._segments[-1] if self._segments else None, min(t_s - previous_s, LONGEST_FRAME_S)
        if last and last.end_s == previous_s and t_s - last.start_s < LONGEST_S and self._is_steady(last, observation):
            last.frames += 1
            last.end_s, last.frame_s, last.observation = (
                t_s,
                frame_s,
                last.observation.towards(observation, 1 / last.frames),
            )
        else:
            self._segments.append(Segment(t_s, t_s, observation, frame_s))

    def before(self, click_s: float) -> list[tuple[Observation, float]]:
        """The few observations that a click most likely belongs to, each with its timeliness."""
        near = [segment for segment in self._segments if segment.start_s <= click_s < segment.end_s + 1]
        return _likeliest([(segment.observation, segment.timeliness(click_s)) for segment in near])

    def during(self, start_s: float, end_s: float) -> list[tuple[Observation, float]]:
        """The few that filled most of a target's time once the eyes could have reached it, with their shares."""
        start_s = min(start_s + REACTION_S, (start_s + end_s) / 2)
        timed = [
            (segment.observation, segment.overlap_s(start_s, end_s) / (end_s - start_s + 1e-9))
            for segment in self._segments
        ]
        return _likeliest([pair for pair in timed if pair[1] > 0])

    def _is_steady(self, segment: Segment, observation: Observation) -> bool:
        step = float(np.square(observation.patch - segment.observation.patch).sum())
        self._usual_step = max(1e-4, self._usual_step * (1.05 if step > self._usual_step else 1 / 1.05))
        return step < JUMP * self._usual_step


def _likeliest(timed: list[tuple[Observation, float]]) -> list[tuple[Observation, float]]:
    is_seen = sum(share for _, share in timed) >= MIN_SEEN
    return sorted(timed, key=lambda pair: -pair[1])[:CANDIDATES] if is_seen else []
