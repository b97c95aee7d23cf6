"""Passing evidence to the device and the recording, and sensing it only when that is allowed."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gazeedge.host.companion.feed import Feed
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.evidence import EvidenceSource, EvidenceState
from gazeedge.link.commands import AddClick, AddTarget, SetSaliency
from gazeedge.link.host import HostLink
from gazeedge.records import Click, Saliency, Target
from gazeedge.rig import Screen


class EvidenceRelay:
    def __init__(
        self, clock: Callable[[], float], link: HostLink, evidence: EvidenceSource, recorder: Recorder
    ) -> None:
        self.state = EvidenceState()
        self.saliency = Feed[Saliency]()
        self.use_clicks = True
        self._clock, self._link, self._evidence, self._recorder = clock, link, evidence, recorder
        self._screen: Screen | None = None
        self._own_displays = 0
        self._watching: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    def sense(self, screen: Screen | None) -> None:
        """Sense evidence for that screen or, with None, stop."""
        if screen != self._screen:
            self._screen = screen
            self._start_afresh()

    @contextmanager
    def own_display(self) -> Iterator[None]:
        """Hold this while we draw on the tracked screen: clicks and saliency then teach nothing. Targets still do."""
        self._own_displays += 1
        self._start_afresh()
        try:
            yield
        finally:
            self._own_displays -= 1
            self._start_afresh()

    def add_target(self, target: Target) -> None:
        if self._screen:
            self._link.send(AddTarget(target))
            self._recorder.write(lambda writer: writer.add_target(target))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                await self._changed.wait()
                self._changed.clear()
                if self._screen and not self._own_displays:
                    self._watching = group.create_task(self._evidence.watch(self._screen, self._emit))

    def _start_afresh(self) -> None:
        if self._watching:
            self._watching.cancel()
            self._emit(Saliency(self._clock(), "blank"))  # the last picture may go while nobody is watching
        self._watching, self.state = None, EvidenceState()
        self._changed.set()

    def _emit(self, item: Click | Saliency | EvidenceState) -> None:
        if self._watching is None or (isinstance(item, Click) and not self.use_clicks):
            return
        if isinstance(item, Click):
            self._link.send(AddClick(item))
            self._recorder.write(lambda writer: writer.add_click(item))
        elif isinstance(item, Saliency):
            self._link.send(SetSaliency(item))
            self._recorder.write(lambda writer: writer.add_saliency(item))
            self.saliency.publish(item)
        else:
            self.state = item
