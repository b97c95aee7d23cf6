"""Turns the device's entries, lost, doubled and shuffled, into each sample once and in order, with gaps marked."""

from collections.abc import Callable
from itertools import islice

from gazeedge.link import messages as wire
from gazeedge.link.clock import ClockMap
from gazeedge.link.events import Checked, Ended, Event, Gap, Live, Recorded, StreamPosition
from gazeedge.link.messages import LinkGapReason
from gazeedge.records import Sample

HELD_ENTRIES = 4096  # beyond this, early arrivals are dropped and fetched again in their turn
MAX_BREAKS = 256  # between two samples
MAX_CLOCK_CORRECTION_S = 0.1
_TICK_S = 1e-5  # keeps host times strictly increasing while the clock's estimate moves


class Sequencer:
    """Takes entries in any order. Emits `Live` at once, and `Recorded`, `Checked`, `Gap` and `Ended` in order."""

    def __init__(self, emit: Callable[[Event], None], resume: StreamPosition | None) -> None:
        self._emit = emit
        self.clock = ClockMap()
        self.boot = resume.boot if resume else None
        self._next_seq = self._known_seq = self._live_seq = resume.seq + 1 if resume else 0
        self._oldest_seq = 0
        self._edition = 0
        self._held: dict[int, wire.Entry] = {}
        self._last_host_s = resume.host_s if resume else None
        self._last_live_s = -float("inf")
        self._breaks: list[tuple[float, LinkGapReason]] = []  # since the last sample: when, in host time, and why

    @property
    def caught_up(self) -> bool:
        return self._next_seq >= self._known_seq

    def welcome(self, welcome: wire.Welcome) -> None:
        if welcome.boot != self.boot:
            if self.boot is not None:
                self._close_boot()
            self._next_seq = self._known_seq = self._live_seq = welcome.next_seq if self.boot is None else 0
            self.boot, self.clock, self._oldest_seq = welcome.boot, ClockMap(), 0
        self._edition = welcome.edition
        self.expect(welcome.next_seq)

    def expect(self, next_seq: int) -> None:
        """Note that every entry before `next_seq` exists."""
        self._known_seq = max(self._known_seq, next_seq)

    def missing(self) -> tuple[int, ...]:
        """The next entries to ask for."""
        start = max(self._next_seq, self._oldest_seq)
        span = range(start, min(self._known_seq, start + HELD_ENTRIES))
        return tuple(islice((seq for seq in span if seq not in self._held), wire.MAX_FILL_ENTRIES))

    def add_live(self, entry: wire.Entry) -> None:
        if not self._hold(entry) or entry.seq < self._live_seq:
            return
        self._live_seq = entry.seq + 1
        usable = self.clock.ready and entry.edition <= self._edition
        if usable and isinstance(entry.item, wire.Gazed):
            self._last_live_s = max(self.clock.to_host_s(entry.item.sample.t_s), self._last_live_s + _TICK_S)
            self._emit(Live(self._last_live_s, entry.item.sample))

    def add_filled(self, oldest_seq: int, entries: tuple[wire.Entry, ...]) -> None:
        self._oldest_seq = oldest_seq
        for entry in entries:
            self._hold(entry)

    def release(self) -> None:
        """Hand over all that is next in order."""
        while self.clock.ready:
            entry = self._held.get(self._next_seq)
            if entry and entry.edition <= self._edition:
                self._hand_over(self._held.pop(entry.seq))
            elif not entry and self._next_seq < self._oldest_seq:
                self._note_break(LinkGapReason.OVERFLOW)
                self._next_seq = min([self._oldest_seq, *self._held])
            else:
                return

    def _hold(self, entry: wire.Entry) -> bool:
        if entry.boot != self.boot or entry.seq < self._next_seq:
            return False
        self.expect(entry.seq + 1)
        if entry.seq < max(self._next_seq, self._oldest_seq) + HELD_ENTRIES:
            self._held[entry.seq] = entry
        return True

    def _close_boot(self) -> None:
        """Nothing more will come from it: hand over what is held, if its clock was ever read."""
        held, self._held = self._held, {}
        if self.clock.error_s < MAX_CLOCK_CORRECTION_S:
            for seq in sorted(held):
                if seq != self._next_seq:
                    self._note_break(LinkGapReason.DEVICE_RESTARTED)
                self._hand_over(held[seq])
        self._note_break(LinkGapReason.DEVICE_RESTARTED)

    def _hand_over(self, entry: wire.Entry) -> None:
        self._next_seq = entry.seq + 1
        match entry.item:
            case wire.Gazed(sample):
                self._record(entry, sample)
            case wire.Scored(check):
                self._emit(Checked(self.clock.to_host_s(check.click.t_s), check))
            case wire.Withheld(reason):
                self._note_break(reason)
            case wire.Break(t_s, reason):
                self._note_break(reason, self.clock.to_host_s(t_s))
            case wire.End(t_s):
                host_s = self.clock.to_host_s(t_s)
                self._close_gaps(host_s)
                self._emit(Ended(host_s))

    def _record(self, entry: wire.Entry, sample: Sample) -> None:
        host_s = self.clock.to_host_s(sample.t_s)
        if self._last_host_s is not None:
            if host_s < self._last_host_s - MAX_CLOCK_CORRECTION_S:
                self._note_break(LinkGapReason.HOST_CLOCK)
                return
            host_s = max(host_s, self._last_host_s + _TICK_S)
        self._close_gaps(host_s)
        self._last_host_s = host_s
        self._emit(Recorded(StreamPosition(entry.boot, entry.seq, host_s), sample, self.clock.error_s))

    def _note_break(self, reason: LinkGapReason, host_s: float = -float("inf")) -> None:
        """A break with no time of its own counts only as the first since the last sample."""
        if not self._breaks or (self._breaks[-1][0] < host_s and len(self._breaks) < MAX_BREAKS):
            self._breaks.append((host_s, reason))

    def _close_gaps(self, host_s: float) -> None:
        """Divide the time from the last sample to `host_s` among the breaks. A recording starts with no gap."""
        breaks, self._breaks = self._breaks, []
        start_s = self._last_host_s
        if start_s is None or not breaks:
            return
        ends_s = [min(at_s, host_s) for at_s, _ in breaks[1:]] + [host_s]
        for (_, reason), end_s in zip(breaks, ends_s, strict=True):
            if end_s > start_s:
                self._emit(Gap(start_s, end_s, reason))
                start_s = end_s
