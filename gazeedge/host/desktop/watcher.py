"""The desktop as a source of evidence. All its work is done on a thread of its own."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing

from gazeedge.errors import UserError
from gazeedge.host.desktop.changes import ScreenChanges
from gazeedge.host.desktop.monitors import Monitor, TrackedMonitor, Undecided
from gazeedge.host.desktop.ribbon import shows_ribbon
from gazeedge.host.desktop.system import SystemMouse, SystemScreen
from gazeedge.host.evidence import Emit, EvidenceState
from gazeedge.records import Click, Saliency
from gazeedge.rig import Screen

LOOK_INTERVAL_S = 0.32
MAX_WAITING_CLICKS = 32

OWN_PAGE = "A gazeedge page is on the tracked screen, so nothing there teaches. Move it to another monitor, or hide it."


class Desktop:
    def __init__(self, clock: Callable[[], float], monitor: str | None = None) -> None:
        self._clock, self._tracked, self._mouse = clock, TrackedMonitor(monitor), SystemMouse()

    async def watch(self, screen: Screen, emit: Emit) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def deliver(found: list[Click | Saliency | EvidenceState]) -> None:
            for item in () if stop.is_set() else found:
                emit(item)

        def work() -> None:
            with closing(SystemScreen()) as display, closing(self._mouse) as mouse:
                sampler = DesktopSampler(self._clock, screen, self._tracked, display, mouse)
                while not stop.is_set():
                    loop.call_soon_threadsafe(deliver, sampler.look())
                    stop.wait(LOOK_INTERVAL_S)

        try:
            await asyncio.to_thread(work)
        finally:
            stop.set()


class DesktopSampler:
    """Each look reads the layout afresh, so a click is never mapped through a stale one."""

    def __init__(
        self,
        clock: Callable[[], float],
        screen: Screen,
        tracked: TrackedMonitor,
        display: SystemScreen,
        mouse: SystemMouse,
    ) -> None:
        self._clock, self._screen, self._tracked, self._display, self._mouse = clock, screen, tracked, display, mouse
        self._presses: deque[tuple[float, float, float]] = deque(maxlen=MAX_WAITING_CLICKS)
        self._changes = ScreenChanges()
        self._monitor: Monitor | None = None
        self._seen = False
        self._state = EvidenceState()
        self._stand_in: Saliency | None = None

    def look(self) -> list[Click | Saliency | EvidenceState]:
        """What is new since the last look."""
        presses = [self._presses.popleft() for _ in range(len(self._presses))]
        problems: list[str] = []
        last_monitor, last_state = self._monitor, self._state
        saliency = self._see(problems)
        try:
            if self._monitor:  # reading the layout has also settled Windows' scaling
                self._mouse.listen(self._on_press)
        except UserError as error:
            problems.append(str(error))
        own_page = OWN_PAGE in problems if self._seen else None
        self._state = EvidenceState(str(self._monitor or "desktop"), tuple(problems), own_page)

        found: list[Click | Saliency | EvidenceState] = [saliency] if saliency else []
        if self._monitor and self._monitor == last_monitor and OWN_PAGE not in (*problems, *last_state.problems):
            for t_s, x, y in presses:
                if point := self._monitor.to_screen_px(x, y, self._screen):
                    found.append(Click(t_s, *point))
        return found if self._state == last_state else [*found, self._state]

    def _on_press(self, x: float, y: float, injected: bool) -> None:
        if not injected:
            self._presses.append((self._clock(), x, y))

    def _see(self, problems: list[str]) -> Saliency | None:
        t_s, self._monitor, self._seen, monitors = self._clock(), None, False, None
        try:
            monitors = self._display.monitors()
            self._monitor = self._tracked.find(monitors, self._screen)
            image = self._display.grab(self._monitor)
        except UserError as error:
            problems.append(str(error))
            # Nobody looks at the centre of a monitor that is not there.
            unplugged = monitors is not None and self._monitor is None and not isinstance(error, Undecided)
            return self._instead(Saliency(t_s, "blank" if unplugged else "unknown"))
        self._seen = True
        if shows_ribbon(image):
            problems.append(OWN_PAGE)
            return self._instead(Saliency(t_s, "blank"))
        self._stand_in = None
        return self._changes.see(image, t_s)

    def _instead(self, saliency: Saliency) -> Saliency | None:
        """Say once what stands in for the picture."""
        self._changes.forget()
        last, self._stand_in = self._stand_in, saliency
        return None if last and last.kind == saliency.kind else saliency
