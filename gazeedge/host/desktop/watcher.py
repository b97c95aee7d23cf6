"""The desktop as a source of evidence. All its work is done on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import closing

from gazeedge.host.desktop.exclusion import watch_exclusions
from gazeedge.host.desktop.monitors import TrackedMonitor
from gazeedge.host.desktop.programs import SystemWindows
from gazeedge.host.desktop.sampler import DesktopSampler
from gazeedge.host.desktop.system import SystemMouse, SystemScreen, is_wayland
from gazeedge.host.desktop.wayland.screen import SharedScreen
from gazeedge.host.evidence import Emit, Exclusion, Sensed
from gazeedge.host.recording.entries import StudyTerms
from gazeedge.rig import Screen

POLL_INTERVAL_S = 0.32


class Desktop:
    """The `EvidenceSource` of `gazeedge host`.

    `terms` gives the study's present terms, and `any_shape` whether the rig's screen is simulated or assumed. Both
    are called at every poll, from another thread.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        monitor: str | None,
        terms: Callable[[], StudyTerms],
        any_shape: Callable[[], bool],
    ) -> None:
        self._clock, self._terms, self._any_shape = clock, terms, any_shape
        self._shared = SharedScreen(lambda: terms().pointer) if is_wayland() else None
        self._tracked = TrackedMonitor(None if self._shared else monitor)  # under Wayland the desktop offers the choice
        self._mouse = self._shared or SystemMouse()
        self._in_use = threading.Lock()  # a watch that was cancelled closes the screen before the next one opens it

    async def watch_exclusions(self, emit: Callable[[Exclusion], None]) -> None:
        """Run this for as long as the companion runs."""
        await watch_exclusions(self._clock, lambda: self._terms().excluded_programs, emit, SystemWindows())

    async def watch(self, screen: Screen, emit: Emit) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def deliver(found: list[Sensed]) -> None:
            for item in () if stop.is_set() else found:
                emit(item)

        def work() -> None:
            with (
                self._in_use,
                closing(self._shared or SystemScreen()) as display,
                closing(self._mouse) as mouse,
                closing(SystemWindows()) as windows,
            ):
                sampler = DesktopSampler(self._clock, screen, self._tracked, display, mouse, windows)
                while not stop.is_set():
                    loop.call_soon_threadsafe(deliver, sampler.poll(self._terms(), self._any_shape()))
                    stop.wait(POLL_INTERVAL_S)

        try:
            await asyncio.to_thread(work)
        finally:
            stop.set()
