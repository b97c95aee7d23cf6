"""Passing evidence to the device and the recording, and sensing it only when that is allowed."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gazeedge.errors import UserError
from gazeedge.host.companion.feed import Feed
from gazeedge.host.companion.gate import Gate
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.recording_file import Write
from gazeedge.host.evidence import EvidenceSource, EvidenceState, Sensed
from gazeedge.host.recording.data_minimisation import coarsened
from gazeedge.host.recording.entries import Programs, StudyTerms
from gazeedge.link.commands import AddClick, AddPointer, AddTarget, SetSaliency
from gazeedge.link.host import HostLink
from gazeedge.link.outbox import TEACHING_LIFETIME_S
from gazeedge.records import Click, Pointer, Saliency, Target
from gazeedge.rig import Screen

MAX_TARGET_LEAD_S = 600.0
MAX_WAITING_TARGETS = 1024
_TARGET_POLL_S = 0.05


class EvidenceRelay:
    """`terms` says what may be passed on. With None, as in the demo, everything may."""

    def __init__(
        self,
        clock: Callable[[], float],
        link: HostLink,
        evidence: EvidenceSource,
        recorder: Recorder,
        gate: Gate,
    ) -> None:
        self.state = EvidenceState()
        self.saliency = Feed[Saliency]()
        self.terms: StudyTerms | None = None
        self._clock, self._link, self._evidence, self._recorder = clock, link, evidence, recorder
        self._gate = gate
        self._screen: Screen | None = None
        self._own_displays = 0
        self._windows_known = False
        self._targets: list[Target] = []  # those that have not ended yet
        self._watching: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()

    def sense(self, screen: Screen | None) -> None:
        """Sense evidence for that screen or, with None, stop."""
        if screen != self._screen:
            self._screen = screen
            self._targets.clear()
            self._start_afresh()

    @contextmanager
    def own_display(self) -> Iterator[None]:
        """Hold this while we draw on the tracked screen. The desktop then teaches nothing; what is added here does."""
        self._own_displays += 1
        self._start_afresh()
        try:
            yield
        finally:
            self._own_displays -= 1
            self._start_afresh()

    def add_click(self, click: Click) -> None:
        if self._screen and not (self.terms and "clicks" in self.terms.not_stored):
            self._link.send(AddClick(click))
            self._record(click.t_s, lambda writer: writer.add_click(click))

    def add_target(self, target: Target) -> None:
        """One that has ended."""
        if self._screen:
            self._link.send(AddTarget(target))
            self._record(target.end_s, lambda writer: writer.add_target(target))

    def schedule_target(self, target: Target) -> None:
        """Teach with it once it has ended. Raises `UserError` if it cannot teach."""
        now_s = self._clock()
        if self._screen is None:
            raise UserError("the device is not tracking")
        if not self._screen.contains(target.x_px, target.y_px):
            raise UserError("it is not on the screen, which is {} × {} pixels".format(*self._screen.size_px))
        if not now_s - MAX_TARGET_LEAD_S <= target.start_s < target.end_s:
            raise UserError("it must start before it ends, with both times on the clock of the samples")
        if not now_s - TEACHING_LIFETIME_S <= target.end_s <= now_s + MAX_TARGET_LEAD_S:
            raise UserError(f"it must end between {TEACHING_LIFETIME_S:.0f} s ago and {MAX_TARGET_LEAD_S:.0f} s ahead")
        if len(self._targets) >= MAX_WAITING_TARGETS:
            raise UserError(f"{MAX_WAITING_TARGETS} targets are waiting already")
        self._targets.append(target)
        self._send_ended_targets()
        self._changed.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), _TARGET_POLL_S if self._targets else None)
                self._changed.clear()
                self._send_ended_targets()
                if self._screen and not self._own_displays and not self._watching:
                    self._watching = group.create_task(self._evidence.watch(self._screen, self._emit))

    def _send_ended_targets(self) -> None:
        for target in [each for each in self._targets if each.end_s <= self._clock()]:
            self._targets.remove(target)
            self.add_target(target)

    def _start_afresh(self) -> None:
        if self._watching:  # the picture and the windows may change while nobody is watching
            self._watching.cancel()
            self._emit(Saliency(self._clock(), "blank"))
            if self._windows_known:
                self._emit(Programs(self._clock()))
        self._watching, self.state = None, EvidenceState()
        self._changed.set()

    def _emit(self, item: Sensed) -> None:
        match item:
            case _ if self._watching is None:
                pass
            case Click():
                self.add_click(item)
            case Pointer() if self.terms is None or self.terms.pointer:
                self._link.send(AddPointer(item))
                self._record(item.t_s, lambda writer: writer.add_pointer(item))
            case Saliency():
                self._link.send(SetSaliency(item))
                self._record(item.t_s, lambda writer: writer.add_saliency(item), always=item.kind == "blank")
                coarse = self.terms and not self.terms.fine_maps
                self.saliency.publish(coarsened(item, self._screen) if coarse and self._screen else item)
            case Programs() if self.terms is None or self.terms.programs:
                self._windows_known = bool(item.windows)
                self._record(item.t_s, lambda writer: writer.add_programs(item), always=not item.windows)
            case EvidenceState():
                self.state = item

    def _record(self, t_s: float, write: Write, always: bool = False) -> None:
        """`always` is for news that nothing is known any more, which tells nothing of the participant."""
        if always:
            self._recorder.write(write)
        else:
            self._gate.admit(t_s, lambda: self._recorder.write(write))
