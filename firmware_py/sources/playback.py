"""A capture or the simulator, played in real time as if it were a camera."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from firmware_py.sources.source import Frame, FrameSource
from gazeedge.captures.capture import open_capture
from gazeedge.files import read_toml
from gazeedge.records import Features
from gazeedge.rig import Rig

Content = np.ndarray | Features
Cue = tuple[float, Content | Callable[[], Content]]  # the source's own time; a callable is spared if the cue is dropped

_MAX_WAIT_S = 0.1
_HICCUP_S = 0.8  # frames this late are still given, to catch up after a busy moment
_CATCH_UP_S = 3.0  # a reader that stays behind for longer is too slow,
_LATE_S = 0.05  # and gets no frame later than this


class Playback(FrameSource):
    """Its time runs from the first `start` and, like the world's, does not wait while it is stopped."""

    def __init__(
        self,
        kind: Literal["simulator", "capture"],
        rig: Rig,
        cues: Iterator[Cue],
        seconds: float = math.inf,
        has_pixels: bool = True,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.kind, self.name, self.size_px, self.has_pixels = kind, kind, rig.camera.size_px, has_pixels
        self.rig = rig
        self._clock, self._sleep = clock, sleep
        first = next(cues)
        self._first_s = first[0]
        self._cues = itertools.takewhile(lambda cue: cue[0] - first[0] < seconds, cues)
        self._cue: Cue | None = first
        self._resumed_s = self._on_time_s = -math.inf

    def start(self) -> None:
        self._on_time_s = self._clock()
        if self.zero_s is None:
            self.zero_s = self._on_time_s - self._first_s
        else:
            self._resumed_s = self._on_time_s

    def read(self) -> Frame | None:
        assert self.zero_s is not None, "read before start"
        give_up_s = self._clock() + _MAX_WAIT_S
        while True:
            self._cue = self._cue or next(self._cues, None)
            if self._cue is None:
                self.ended = True
                return None
            due_s, now_s = self.zero_s + self._cue[0], self._clock()
            if due_s >= self._resumed_s:
                # Past `give_up_s` the source itself is slower than real time, and skipping would never end.
                if now_s - due_s <= self._allowed_lateness_s(now_s) or now_s > give_up_s:
                    return self._deliver(self._cue, due_s, now_s)
                self.dropped_frames += 1
            self._cue = None
            if now_s > give_up_s:
                return None

    def stop(self) -> None:
        """Nothing is decoded or drawn except by `read`."""

    def _allowed_lateness_s(self, now_s: float) -> float:
        return _HICCUP_S if now_s - self._on_time_s < _CATCH_UP_S else _LATE_S

    def _deliver(self, cue: Cue, due_s: float, now_s: float) -> Frame | None:
        if due_s >= now_s:
            self._on_time_s = min(due_s, now_s + _MAX_WAIT_S)
        if due_s > now_s + _MAX_WAIT_S:
            self._sleep(_MAX_WAIT_S / 2)
            return None
        content = cue[1]() if callable(cue[1]) else cue[1]
        self._cue = None
        self._sleep(max(0.0, due_s - self._clock()))
        return Frame(due_s, replace(content, t_s=due_s) if isinstance(content, Features) else content)


def play_capture(folder: Path, seconds: float = math.inf) -> Playback:
    capture = open_capture(folder)
    cues: Iterator[Cue] = capture.frames() if capture.has_frames else ((row.t_s, row) for row in capture.features())
    return Playback("capture", capture.rig, cues, seconds, capture.has_frames)


def play_simulator(
    settings_path: Path | None, seed: int | None, fps: float, lit: Callable[[], tuple[bool, bool]], seconds: float
) -> Playback:
    """`lit` says which LEDs are on, so that the simulated person is lit as a real one would be."""
    from gazeedge.sim import Scenario, Settings
    from gazeedge.sim.render import Renderer

    settings = read_toml(settings_path, Settings) if settings_path else Settings()
    scenario = Scenario(settings if seed is None else replace(settings, seed=seed))
    renderer = Renderer(scenario)
    renderer.frame(0.0)  # loads its kernels

    def draw(t_s: float) -> np.ndarray:
        return renderer.frame(t_s, lights_on=lit())

    cues = ((number / fps, partial(draw, number / fps)) for number in itertools.count())
    return Playback("simulator", msgspec.toml.decode(scenario.rig.toml(), type=Rig), cues, seconds)
