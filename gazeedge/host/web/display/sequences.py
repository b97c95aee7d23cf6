"""Which targets a validation shows: dots for people who can follow an instruction, and attention getters for others."""

import itertools
import random
from typing import NamedTuple

from gazeedge.rig import Point


class TargetSequence(NamedTuple):
    """Places are fractions of the screen. The sizes and times are guesses from common practice."""

    teaching: tuple[Point, ...]
    measuring: tuple[Point, ...]
    target_deg: float  # once it has shrunk
    settle_s: float  # for the eyes to get there, and correct their landing


def _grid(*steps: float) -> tuple[Point, ...]:
    return tuple(itertools.product(steps, steps))


DOTS = TargetSequence(_grid(0.15, 0.5, 0.85), _grid(0.1, 0.5, 0.9), target_deg=0.6, settle_s=1.0)
ATTENTION_GETTERS = TargetSequence(
    ((0.5, 0.5), *_grid(0.2, 0.8)), ((0.25, 0.5), (0.75, 0.5), (0.5, 0.2), (0.5, 0.8)), target_deg=1.5, settle_s=1.5
)


def shuffled(places: tuple[Point, ...]) -> list[Point]:
    """The centre first, where the instructions were, and then an order that cannot be foreseen."""
    return sorted(random.sample(places, len(places)), key=lambda place: place != (0.5, 0.5))
