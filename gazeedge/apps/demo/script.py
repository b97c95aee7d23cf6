"""Clicks and pictures from the simulator or a capture, in place of the desktop's."""

import asyncio
import heapq
import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gazeedge.captures.capture import Capture, read_image
from gazeedge.host.evidence import Emit, EvidenceState
from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Click, Saliency
from gazeedge.rig import Screen
from gazeedge.sim import Scenario

POLL_S = 0.03
STALE_CLICK_S = 2.0  # at the end of a pause, older ones were made during it
SIMULATED_SPAN_S = 30.0
SIMULATED_PICTURE_WIDTH_PX = 480

Picture = Callable[[], np.ndarray]
Cue = tuple[float, Click | Picture]  # on the source's own clock
Moment = tuple[float, float]  # the source's own time, and the host's


def capture_cues(capture: Capture) -> Iterator[Cue]:
    pictures = ((t_s, partial(read_image, path, colour=True)) for t_s, path in capture.stimuli())
    return _merged(pictures, ((click.t_s, click) for click in capture.clicks()))


def simulator_cues(scenario: Scenario) -> Iterator[Cue]:
    width_px, height_px = scenario.rig.screen_px
    size_px = SIMULATED_PICTURE_WIDTH_PX, SIMULATED_PICTURE_WIDTH_PX * height_px // width_px
    for span in itertools.pairwise(itertools.count(0.0, SIMULATED_SPAN_S)):
        pictures = ((t_s, partial(scenario.picture, index, size_px)) for t_s, index in scenario.picture_changes(*span))
        clicks = ((click.t_s, Click(click.t_s, click.x_px, click.y_px)) for click in scenario.clicks(*span))
        yield from _merged(pictures, clicks)


def _merged(pictures: Iterator[Cue], clicks: Iterator[Cue]) -> Iterator[Cue]:
    return heapq.merge(pictures, clicks, key=lambda cue: cue[0])


class Script:
    """Keeps pace with the frames, so that no evidence comes before the frame that it goes with."""

    def __init__(self, name: str, cues: Iterator[Cue], last_frame: Callable[[], Moment | None]) -> None:
        self._name, self._cues, self._last_frame = name, cues, last_frame
        self._next = next(cues, None)
        self._showing: tuple[float, Picture] | None = None

    async def watch(self, screen: Screen, emit: Emit) -> None:
        emit(EvidenceState(self._name))
        before, shown, started = self._last_frame(), None, False
        while True:
            await asyncio.sleep(POLL_S)
            if (now := self._last_frame()) is None or now == before:
                continue
            source_s, host_s = now
            for click in self._advance(source_s):
                if started or source_s - click.t_s < STALE_CLICK_S:
                    emit(Click(click.t_s - source_s + host_s, click.x_px, click.y_px))
            if self._showing and self._showing is not shown:
                since_s, picture = shown = self._showing
                resumed = before is not None and not started
                emit(await asyncio.to_thread(_map, picture, host_s if resumed else since_s - source_s + host_s))
            elif not started:
                emit(Saliency(host_s, "unknown"))
            started = True

    def _advance(self, source_s: float) -> list[Click]:
        clicks = []
        while self._next and self._next[0] <= source_s:
            t_s, cue = self._next
            if isinstance(cue, Click):
                clicks.append(cue)
            else:
                self._showing = t_s, cue
            self._next = next(self._cues, None)
        return clicks


def _map(picture: Picture, t_s: float) -> Saliency:
    return saliency_of(picture(), t_s)
