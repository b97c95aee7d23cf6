"""Samples at an even pace, for tools that expect one."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TypeVar

from msgspec.structs import replace

from gazeedge.host.recording.entries import StoredSample
from gazeedge.records import Estimate, EyeGaze, Sample

MAX_BRIDGE_PERIODS = 1.5  # so a dropped frame is never interpolated
_ROUNDING = 1e-6

Tick = tuple[float, Sample | None]  # None where no frame was taken
Placed = TypeVar("Placed", Estimate, EyeGaze)


def padded(samples: Iterable[StoredSample], period_s: float) -> Iterator[Tick]:
    """The samples as they are, with an empty tick for each missing frame."""
    previous_s = None
    for stored in samples:
        if previous_s is not None:
            steps = round((stored.t_s - previous_s) / period_s)
            yield from ((previous_s + (stored.t_s - previous_s) * step / steps, None) for step in range(1, steps))
        yield stored.t_s, stored.sample
        previous_s = stored.t_s


def resampled(samples: Iterable[StoredSample], period_s: float, rate_hz: float) -> Iterator[Tick]:
    """Ticks at whole multiples of 1 / `rate_hz`.

    Gaze is interpolated between neighbouring frames that both have it. All else is the nearest frame's, and a tick
    with no frame within half a period is empty.
    """
    for before, after in pairwise(chain(samples, [None])):
        assert before is not None
        first = first_tick(before.t_s, rate_hz)
        if after is None:
            if first <= before.t_s * rate_hz + _ROUNDING:
                yield first / rate_hz, before.sample
            return
        for index in range(first, first_tick(after.t_s, rate_hz)):
            yield index / rate_hz, _between(before, after, index / rate_hz, period_s)


def first_tick(t_s: float, rate_hz: float) -> int:
    """The number of the first tick at or after `t_s`."""
    return math.ceil(t_s * rate_hz - _ROUNDING)


def _between(before: StoredSample, after: StoredSample, t_s: float, period_s: float) -> Sample | None:
    near, far = (before, after) if t_s - before.t_s <= after.t_s - t_s else (after, before)
    if after.t_s - before.t_s > MAX_BRIDGE_PERIODS * period_s:
        return near.sample if abs(t_s - near.t_s) <= period_s / 2 else None
    ours, theirs = near.sample, far.sample
    if (ours.visitor, ours.second_face) != (theirs.visitor, theirs.second_face):
        return ours
    share = (t_s - near.t_s) / (far.t_s - near.t_s)
    raw_px = ours.raw_px
    if raw_px and theirs.raw_px:
        raw_px = _mix(raw_px[0], theirs.raw_px[0], share), _mix(raw_px[1], theirs.raw_px[1], share)
    return replace(
        ours,
        gaze=_towards(ours.gaze, theirs.gaze, share),
        raw_px=raw_px,
        right=_towards(ours.right, theirs.right, share),
        left=_towards(ours.left, theirs.left, share),
    )


def _towards(ours: Placed | None, theirs: Placed | None, share: float) -> Placed | None:
    if ours is None or theirs is None:
        return ours
    return replace(ours, x_px=_mix(ours.x_px, theirs.x_px, share), y_px=_mix(ours.y_px, theirs.y_px, share))


def _mix(ours: float, theirs: float, share: float) -> float:
    return ours + share * (theirs - ours)
