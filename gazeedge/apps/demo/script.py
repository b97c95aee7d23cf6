"""Clicks, the pointer, targets and pictures from the simulator or a capture, in place of the desktop's."""

import asyncio
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from gazeedge.captures.capture import Capture, read_image
from gazeedge.host.evidence import Emit, EvidenceState
from gazeedge.kappa.screen_maps import ScreenMapper
from gazeedge.records import Click, Pointer, Saliency, Target
from gazeedge.rig import Screen
from gazeedge.sim import Scenario

POLL_S = 0.03
STALE_S = 2.0  # at the end of a pause, older events happened during it
SIMULATED_SPAN_S = 30.0
SIMULATED_PICTURE_WIDTH_PX = 960  # the width at which a page's ink is found

Picture = Callable[[], np.ndarray]
Event = Click | Pointer | Target
Cue = tuple[float, Event | Picture]  # on the source's own clock
Moment = tuple[float, float]  # the source's own time, and the host's


def capture_cues(capture: Capture) -> Iterator[Cue]:
    pictures = ((t_s, partial(read_image, path, colour=True)) for t_s, path in capture.stimuli())
    clicks, moves = (((each.t_s, each) for each in events) for events in (capture.clicks(), capture.pointer()))
    targets = sorted(((target.end_s, target) for target in capture.targets()), key=lambda cue: cue[0])
    return _merged(pictures, moves, clicks, targets)


def simulator_cues(scenario: Scenario) -> Iterator[Cue]:
    width_px, height_px = scenario.rig.screen_px
    size_px = SIMULATED_PICTURE_WIDTH_PX, SIMULATED_PICTURE_WIDTH_PX * height_px // width_px
    for span in itertools.pairwise(itertools.count(0.0, SIMULATED_SPAN_S)):
        pictures = ((t_s, partial(scenario.picture, index, size_px)) for t_s, index in scenario.picture_changes(*span))
        clicks = ((click.t_s, Click(click.t_s, click.x_px, click.y_px)) for click in scenario.clicks(*span))
        moves = ((t_s, Pointer(t_s, x_px, y_px)) for t_s, x_px, y_px in scenario.pointer(*span).tolist())
        yield from _merged(pictures, moves, clicks)


def _merged(*streams: Iterable[Cue]) -> Iterator[Cue]:
    return heapq.merge(*streams, key=lambda cue: cue[0])


class Script:
    """An `EvidenceSource` that keeps pace with the frames, so that no evidence comes before its frame."""

    def __init__(
        self,
        name: str,
        cues: Iterator[Cue],
        last_frame: Callable[[], Moment | None],
        on_target: Callable[[Target], None],
    ) -> None:
        self._name, self._cues, self._last_frame, self._on_target = name, cues, last_frame, on_target
        self._next = next(cues, None)
        self._showing: tuple[float, Picture] | None = None

    async def watch(self, screen: Screen, emit: Emit) -> None:
        emit(EvidenceState(self._name))
        before, shown, started, mapper = self._last_frame(), None, False, ScreenMapper()
        while True:
            await asyncio.sleep(POLL_S)
            if (now := self._last_frame()) is None or now == before:
                continue
            source_s, host_s = now
            offset_s = host_s - source_s
            for event in self._advance(source_s, -math.inf if started else source_s - STALE_S):
                if isinstance(event, Target):
                    self._on_target(replace(event, start_s=event.start_s + offset_s, end_s=event.end_s + offset_s))
                else:
                    emit(replace(event, t_s=event.t_s + offset_s))
            if self._showing and (self._showing is not shown or host_s >= mapper.rest_s):
                is_new = self._showing is not shown and (started or before is None)  # not after a pause or a film
                since_s, picture = shown = self._showing
                t_s = since_s + offset_s if is_new else host_s
                if saliency := await asyncio.to_thread(_map, mapper, picture, t_s):
                    emit(saliency)
            elif not started:
                emit(Saliency(host_s, "unknown"))
            started = True

    def _advance(self, source_s: float, since_s: float) -> list[Event]:
        """The events after `since_s` that are now due."""
        events = []
        while self._next and self._next[0] <= source_s:
            t_s, cue = self._next
            if callable(cue):
                self._showing = t_s, cue
            elif t_s > since_s:
                events.append(cue)
            self._next = next(self._cues, None)
        return events


def _map(mapper: ScreenMapper, picture: Picture, t_s: float) -> Saliency | None:
    return mapper.see(picture(), t_s)
