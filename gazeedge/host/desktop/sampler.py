"""One poll of the desktop: the monitor, the programs on it, its picture, and what the mouse did."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from gazeedge.errors import UserError
from gazeedge.host.desktop.changes import ScreenChanges
from gazeedge.host.desktop.monitors import Monitor, TrackedMonitor, Undecided
from gazeedge.host.desktop.mouse_log import MouseEvent, MouseLog
from gazeedge.host.desktop.programs import SystemWindows, layout
from gazeedge.host.desktop.ribbon import shows_ribbon
from gazeedge.host.desktop.system import OnMove, OnPress
from gazeedge.host.evidence import EvidenceState, Sensed
from gazeedge.host.recording.entries import Programs, StudyTerms, Window
from gazeedge.records import Click, Pointer, Saliency
from gazeedge.rig import Screen

OWN_PAGE = "A gazeedge page is on the tracked screen, so nothing there teaches. Move it to another monitor, or hide it."
NO_PROGRAMS = "Which program is looked at is not recorded. {}"


class Display(Protocol):
    def monitors(self) -> list[Monitor]: ...

    def grab(self, monitor: Monitor, /) -> np.ndarray: ...


class Mouse(Protocol):
    def listen(self, on_press: OnPress, on_move: OnMove | None = None, /) -> None: ...


class DesktopSampler:
    """Each poll reads the monitors' layout afresh, so a click is never mapped through a stale one."""

    def __init__(
        self,
        clock: Callable[[], float],
        screen: Screen,
        tracked: TrackedMonitor,
        display: Display,
        mouse: Mouse,
        desktop: SystemWindows,
    ) -> None:
        self._clock, self._screen, self._tracked = clock, screen, tracked
        self._display, self._mouse, self._desktop = display, mouse, desktop
        self._log, self._changes = MouseLog(clock), ScreenChanges()
        self._monitor: Monitor | None = None
        self._windows: Sequence[layout.DesktopWindow] = ()
        self._shown: tuple[Window, ...] = ()
        self._excluded = self._seen = self._teaching = False
        self._state = EvidenceState()
        self._stand_in: Saliency | None = None

    def poll(self, terms: StudyTerms, any_shape: bool = False) -> list[Sensed]:
        """What is new since the last poll."""
        t_s, (presses, moves) = self._clock(), self._log.take()
        problems: list[str] = []
        last_monitor, last_state, was_teaching = self._monitor, self._state, self._teaching
        self._read_windows(terms, problems)
        saliency = self._see(terms, any_shape, problems)
        try:
            if self._monitor:  # reading the layout has also settled Windows' scaling
                self._mouse.listen(self._log.press, self._log.move if terms.pointer else None)
        except UserError as error:
            problems.append(str(error))
        own_page = OWN_PAGE in problems if self._seen else None
        self._state = EvidenceState(str(self._monitor or "desktop"), tuple(problems), own_page)
        self._teaching = not (own_page or self._excluded)

        found: list[Sensed] = [saliency] if saliency else []
        if self._monitor == last_monitor and self._teaching and was_teaching:
            found += [Pointer(*event) for event in self._on_screen(moves, terms) if terms.pointer]
            found += [Click(*event) for event in self._on_screen(presses, terms)]
        shown: tuple[Window, ...] = ()
        if terms.programs and self._monitor and not self._excluded:
            shown = layout.on_screen(self._windows, terms.excluded_programs, self._monitor, self._screen)
        if shown != self._shown:
            self._shown = shown
            found.append(Programs(t_s, shown))
        return found if self._state == last_state else [*found, self._state]

    def _on_screen(self, events: Sequence[MouseEvent], terms: StudyTerms) -> list[MouseEvent]:
        """In the rig's pixels, without those on another monitor or on an excluded program."""
        placed = []
        for t_s, x, y in events:
            point = self._monitor.to_screen_px(x, y, self._screen) if self._monitor else None
            if point and not layout.on_excluded(self._windows, terms.excluded_programs, x, y):
                placed.append((t_s, *point))
        return placed

    def _read_windows(self, terms: StudyTerms, problems: list[str]) -> None:
        self._windows, self._excluded = (), False
        try:
            if terms.programs or terms.excluded_programs:
                self._windows = self._desktop.windows()
            if terms.excluded_programs:
                self._excluded = layout.excluded_in_front(self._windows, terms.excluded_programs)
        except UserError as error:
            self._excluded = bool(terms.excluded_programs)
            if not self._excluded:  # otherwise `watch_exclusions` reports it
                problems.append(NO_PROGRAMS.format(error))

    def _see(self, terms: StudyTerms, any_shape: bool, problems: list[str]) -> Saliency | None:
        t_s, self._monitor, self._seen, monitors = self._clock(), None, False, None
        if self._excluded:
            return self._instead(Saliency(t_s, "blank"))
        try:
            monitors = self._display.monitors()
            self._monitor = self._tracked.find(monitors, self._screen, any_shape)
            image = self._display.grab(self._monitor)
        except UserError as error:
            problems.append(str(error))
            # "unknown" would teach from the centre prior, which is wrong for a monitor that is unplugged.
            unplugged = monitors is not None and self._monitor is None and not isinstance(error, Undecided)
            return self._instead(Saliency(t_s, "blank" if unplugged else "unknown"))
        self._seen = True
        if shows_ribbon(image):
            problems.append(OWN_PAGE)
            return self._instead(Saliency(t_s, "blank"))
        self._stand_in = None
        return self._changes.see(layout.masked(image, self._monitor, self._windows, terms.excluded_programs), t_s)

    def _instead(self, saliency: Saliency) -> Saliency | None:
        """What stands in for the picture, if that has changed."""
        self._changes.forget()
        last, self._stand_in = self._stand_in, saliency
        return None if last and last.kind == saliency.kind else saliency
