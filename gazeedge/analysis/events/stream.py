"""A recording's samples together with their events, in flat memory."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gazeedge.analysis.columns import Columns, has_status, join, length, pages, take
from gazeedge.analysis.events.labels import MAX_DROPOUT_S, Kind, label
from gazeedge.analysis.events.measures import EYE, RAW, angles_deg, measure
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Status
from gazeedge.rig import Rig

BLOCK_S = 120.0  # blocks start at multiples of this, so a part of a recording gives the same events as the whole
MARGIN_S = 12.0  # what is read to each side of a block

NEEDED = (*RAW, *EYE, "radius95_px", "status", "visitor", "faces", "right_pupil_mm", "left_pupil_mm")


class Stretch(NamedTuple):
    """Consecutive samples, and the events that they make up.

    Besides the stored columns, a sample has `kind`; `event_s`, its event's start; `until_s`, when it stops standing for
    the gaze; `next_s`, the next sample's time; and `look_x_px` and `look_y_px`, the place of its fixation, or its own
    during pursuit.
    """

    samples: Columns
    events: Columns  # as `measures.measure` gives them


def stretches(
    recording: Recording,
    period_s: float,
    names: Iterable[str] = (),
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> Iterator[Stretch]:
    """They cover at least `start_s` to `end_s`. `names` are stored columns that the caller wants besides `NEEDED`."""
    first_s, last_s = np.floor((start_s - MARGIN_S) / BLOCK_S) * BLOCK_S, np.floor(end_s / BLOCK_S + 1) * BLOCK_S
    source = pages(recording, (*NEEDED, *names), first_s - MARGIN_S, last_s + MARGIN_S)
    if (held := next(source, None)) is None:
        return
    done_s, block_s = first_s, first_s - BLOCK_S  # the samples before `done_s` have been given
    while True:
        while held["t_s"][-1] < done_s and (page := next(source, None)):
            held = join([held, page])
        if held["t_s"][-1] < done_s:
            return
        upcoming_s = held["t_s"][np.searchsorted(held["t_s"], done_s)]
        if (block_s := max(block_s + BLOCK_S, upcoming_s // BLOCK_S * BLOCK_S)) >= last_s:
            return
        parts = [take(held, slice(np.searchsorted(held["t_s"], block_s - MARGIN_S), None))]
        while parts[-1]["t_s"][-1] < block_s + BLOCK_S + MARGIN_S and (page := next(source, None)):
            parts.append(page)
        held = join(parts)
        window = take(held, slice(np.searchsorted(held["t_s"], block_s + BLOCK_S + MARGIN_S)))
        stretch = _stretch(window, recording.header.rig, period_s, done_s, block_s + BLOCK_S)
        if length(stretch.samples):
            done_s = np.nextafter(stretch.samples["t_s"][-1], math.inf)
            yield stretch


def _stretch(samples: Columns, rig: Rig, period_s: float, start_s: float, end_s: float) -> Stretch:
    """The events that start from `start_s` until `end_s`. One that runs on for half the margin is cut at `end_s`."""
    t_s = samples["t_s"]
    eyes_mm = np.column_stack([samples[name] for name in EYE])
    known = np.isfinite(eyes_mm).all(axis=1)
    # One eye position serves the block, so that a turn of the head with the gaze held on one point is no movement.
    eye_mm = np.median(eyes_mm[known][::8], axis=0) if known.any() else np.array(rig.camera.looks_at_mm)
    xy_deg = angles_deg(rig.screen, eye_mm, samples["raw_x_px"], samples["raw_y_px"])
    seen = has_status(samples, Status.LEARNING, Status.TRACKING, Status.OFF_SCREEN)
    xy_deg[~np.isfinite(samples["radius95_px"])] = np.nan
    kind, starts, usable = label(t_s, xy_deg, has_status(samples, Status.NO_PUPIL), seen, period_s)

    starts[1:] |= samples["visitor"][1:] != samples["visitor"][:-1]
    first, stop = np.searchsorted(t_s, (start_s, end_s))
    if len(later := np.flatnonzero(starts[stop:] & (t_s[stop:] < end_s + MARGIN_S / 2))):
        stop += later[0]
    starts[[edge for edge in (first, stop) if edge < len(t_s)]] = True
    next_s = np.r_[t_s[1:], t_s[-1] + period_s]
    samples |= {"kind": kind, "next_s": next_s}
    samples["until_s"] = np.where(next_s - t_s > 1.5 * period_s + MAX_DROPOUT_S, t_s + period_s, next_s)

    events = measure(samples, starts, usable, rig.screen, eye_mm)
    event, latest = np.cumsum(starts) - 1, np.maximum.accumulate(np.where(usable, np.arange(len(t_s)), 0))
    samples["event_s"] = events["start_s"][event]
    for axis in "xy":
        pursued_px = np.where(kind == Kind.PURSUIT, samples[f"raw_{axis}_px"][latest], np.nan)
        samples[f"look_{axis}_px"] = np.where(kind == Kind.FIXATION, events[f"{axis}_px"][event], pursued_px)
    firsts = np.flatnonzero(starts)
    wanted = (firsts >= first) & (firsts < stop) & (events["kind"] != Kind.NONE)
    return Stretch(take(samples, slice(first, stop)), take(events, wanted))
