"""The soak's three invariants. Each check gives a line for each breach."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gazeedge.analysis.timeline import Timeline
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.link.channel import IDLE_TIMEOUT_S
from gazeedge.snapshots import decode_snapshot
from tools.soak.device import LEARNT
from tools.soak.story import CODE, Story

NOTICE_S = 8.0  # to notice a trouble or get over it: four of silence, a handshake, and a loaded machine
DELIVERY_S = 0.5  # for a command to reach the companion
LEARNING_S = 1.0 + DELIVERY_S  # a pause that arrives within a second does not take learning back
FLUSH_S = 2.5  # what a killed companion, or a file that is copied and removed, may not have had yet

_LINK = ("link", "device killed", "device asleep", "companion asleep", "companion killed")
# What must have happened, at about that time, for a gap's reason to be true.
CAUSES = {
    GapReason.FORGOTTEN: ("forgotten, perhaps",),
    GapReason.PAUSED: ("paused, perhaps",),
    GapReason.HOST_ASLEEP: ("companion asleep",),
    GapReason.DATE_IN_DOUBT: ("clock",),
    GapReason.WRITE_FAILED: ("moved", "synced"),
    GapReason.COMPANION_STOPPED: ("companion killed",),
    GapReason.DEVICE_RESTARTED: _LINK,  # the backlog of an outage goes with the device
    GapReason.LINK_LOST: _LINK,
    GapReason.NO_FRAMES: ("device asleep",),
}


@dataclass
class Contents:
    """What some recordings hold, in true time."""

    samples_s: list[float] = field(default_factory=list)
    gaps: list[tuple[float, float, GapReason]] = field(default_factory=list)
    learnt_s: list[float] = field(default_factory=list)
    markers: set[str] = field(default_factory=set)
    resets_s: set[float] = field(default_factory=set)

    def read(self, folder: Path) -> "Contents":
        for path in sorted(folder.rglob("*.sqlite")):
            with Recording(path) as recording:
                self._add(recording)
        return self

    def _add(self, recording: Recording) -> None:
        self.samples_s += [each.sample.t_s for each in recording.samples()]
        self.markers |= {marker.text for marker in recording.events(schema.MARKERS)}
        for _, state in recording.events(schema.LEARNER_STATES):
            self.learnt_s += list(decode_snapshot(state)[LEARNT])
        if uptimes := list(recording.events(schema.UPTIMES)):

            def true_s(t_s: float, by_s: float) -> float:
                uptime = next((each for each in reversed(uptimes) if each.t_s <= by_s), uptimes[0])
                return t_s - uptime.t_s + uptime.uptime_s

            for gap in Timeline(recording).gaps():
                self.gaps.append((true_s(gap.start_s, gap.start_s), true_s(gap.end_s, gap.end_s), gap.reason))
            changes = recording.events(schema.LEARNING_CHANGES)
            self.resets_s |= {round(true_s(each.t_s, each.t_s), 1) for each in changes if each.change == "reset"}


class Checks:
    def __init__(self, story: Story) -> None:
        self._story = story
        self.kept = Contents().read(story.recordings)
        self.everywhere = Contents().read(story.recordings).read(story.stick)
        lines = [line.split() for line in story.journal.read_text().splitlines()]
        self.frames_s = np.array([float(line[1]) for line in lines if line[0] == "frame"])
        self.carried_out = Counter(line[2] for line in lines if line[0] == "order")

    def every_second_is_data_or_a_true_gap(self) -> Iterator[str]:
        story, samples_s = self._story, np.array(self.everywhere.samples_s)
        seconds = np.arange(story.started_s, story.ended_s)
        empty = np.array([t_s for t_s in seconds if not np.any(np.abs(samples_s - t_s) < 1.0)])
        explained = self._within(empty, ["moved"], IDLE_TIMEOUT_S + 1, FLUSH_S)  # copied before a gap was noticed
        for start_s, end_s, reason in self.everywhere.gaps:
            explained |= (start_s - 1 <= empty) & (empty <= end_s + 1) & self._within(empty, CAUSES.get(reason, ()))
        yield from _runs("neither data nor a gap with a true reason", empty[~explained])

        lost_s = self.frames_s[~np.isin(self.frames_s, samples_s)]
        lost_s = lost_s[(story.started_s < lost_s) & (lost_s < story.ended_s)]
        meant = self._within(lost_s, ["paused, perhaps", "forgotten, perhaps", "clock"], 0.1, 2.0)
        meant |= self._within(lost_s, ["moved"], FLUSH_S, FLUSH_S)
        for killed_s, _ in story.spans["device killed"]:
            meant |= (self._outage_start_s(killed_s) - FLUSH_S <= lost_s) & (lost_s <= killed_s + 0.1)
        yield from _runs("tracked, and lost for no reason", lost_s[~meant])

        for text, (t_s, accepted) in story.markers.items():
            excused = self._within(np.array([t_s]), ["forgotten, perhaps"], 0.1, 0.1)
            excused |= self._within(np.array([t_s]), ["moved"], FLUSH_S, FLUSH_S)
            excused |= any(0 <= start_s - t_s < FLUSH_S for start_s, _ in story.spans["companion killed"])
            if accepted != (text in self.everywhere.markers) and not (accepted and excused):
                yield f"{text} was {'accepted and lost' if accepted else 'refused and stored'}"

    def every_order_happened_as_reported(self) -> Iterator[str]:
        for report in self._story.reports.values():
            times = self.carried_out[report.id]
            # Repeating a freeze changes nothing, so the device does not remember one through a restart.
            times = min(times, 1) if report.kind in ("freeze", "unfreeze") else times
            expected = report.state == "confirmed" and report.kind != "forget_recordings"
            if report.state == "pending" or times != expected:
                yield f"{report} ({report.id}) The device carried it out {times} times."
        resets = sum(report.kind == "reset" and report.state == "confirmed" for report in self._story.reports.values())
        if len(self.everywhere.resets_s) != resets:
            yield f"{resets} resets were confirmed, and the recordings have {sorted(self.everywhere.resets_s)}"

    def nothing_paused_or_forgotten_is_left(self) -> Iterator[str]:
        files = [path for path in (self._story.state / "profiles").rglob("*") if path.is_file()]
        in_profiles = [t_s for path in files for t_s in decode_snapshot(path.read_bytes())[LEARNT]]
        for what, times_s, forgotten, pause_delay_s in (
            ("samples", self.kept.samples_s, "forgotten", DELIVERY_S),
            ("samples in copies", self.everywhere.samples_s, "forgotten everywhere", DELIVERY_S),
            ("learner states", self.kept.learnt_s, "forgotten", LEARNING_S),
            ("profiles", in_profiles, "forgotten", LEARNING_S),
        ):
            found_s = np.unique(times_s)
            yield from _runs(f"paused, but in {what}", found_s[self._within(found_s, ["paused"], -pause_delay_s, 0.0)])
            yield from _runs(f"forgotten, but in {what}", found_s[self._within(found_s, [forgotten], -0.1, 0.0)])
        stored = b"".join(path.read_bytes() for path in self._story.recordings.iterdir() if path.is_file())
        for text, (t_s, _) in self._story.markers.items():
            if text.encode() in stored and self._within(np.array([t_s]), ["forgotten"], -0.1, -0.1):
                yield f"{text} was forgotten, but is in a file"

    def nothing_erased_is_left(self) -> Iterator[str]:
        story = self._story
        for path in (path for folder in (story.root / "home", story.stick, story.state) for path in folder.rglob("*")):
            content = path.name.encode() + (path.read_bytes() if path.is_file() else b"")
            if any(sign in content for sign in (CODE.encode(), b"SQLite format", b"gazeedge snapshot")):
                yield f"erased, but left: {path}"

    def _within(
        self, times_s: np.ndarray, kinds: Iterable[str], before_s: float = 2.0, after_s: float = NOTICE_S
    ) -> np.ndarray:
        inside = np.zeros(len(times_s), bool)
        for start_s, end_s in (span for kind in kinds for span in self._story.spans[kind]):
            inside |= (start_s - before_s <= times_s) & (times_s <= end_s + after_s)
        return inside

    def _outage_start_s(self, t_s: float) -> float:
        """Since when the companion may have been behind the device, at that time."""
        spans = sorted((span for kind in _LINK for span in self._story.spans[kind]), reverse=True)
        for start_s, end_s in spans:
            if start_s < t_s <= end_s + NOTICE_S:
                t_s = start_s
        return t_s


def _runs(what: str, times_s: Sequence[float] | np.ndarray) -> Iterator[str]:
    times_s = np.asarray(times_s)
    for run in np.split(times_s, np.flatnonzero(np.diff(times_s) > 1.5) + 1) if len(times_s) else ():
        yield f"{what}: {run[0]:.2f} to {run[-1]:.2f}"
