"""Removing a span of time from every closed recording on this computer, and from its copies.

The span is given by today's wall clock, which may have been corrected since the samples were stamped. So wherever a
file was written since the computer last started, the span is placed by the computer's uptime instead.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.files import abandoned_scratch
from gazeedge.host.companion import uptime
from gazeedge.host.companion.recording_file import IN_USE_EVERY_S
from gazeedge.host.companion.uptime import HostMoment
from gazeedge.host.recording import redact
from gazeedge.host.recording.database import Unreadable
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.study.collection import collecting
from gazeedge.study.days import AHEAD_S
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.removal.search import recordings_nearby

MARGIN_S = 1.0  # takes in a file's last sample whatever the rounding, and the clicks after it

Span = tuple[float, float]


@dataclass
class ForgetOutcome:
    samples: int = 0  # each counts once, however many copies held it
    failures: list[str] = field(default_factory=list)  # trying again may mend these
    out_of_reach: list[str] = field(default_factory=list)  # what may still hold that time, and only a person can reach


def forget_recordings(
    start_utc_s: float, end_utc_s: float, skip: Path | None = None, now: HostMoment | None = None
) -> ForgetOutcome:
    """`skip` is the file that this process has open and has already forgotten in, so that it is not rebuilt twice."""
    forgetting = _Forgetting((start_utc_s, end_utc_s), skip.resolve() if skip else None, now or uptime.now())
    for index in ParticipantIndex.all():
        forgetting.in_recordings(index)
        forgetting.in_outputs(index)
    return forgetting.outcome


class _Forgetting:
    def __init__(self, span_utc_s: Span, skip: Path | None, now: HostMoment) -> None:
        self.outcome = ForgetOutcome()
        self._span_utc_s, self._skip, self._now = span_utc_s, skip, now
        self._removed: dict[str, int] = {}  # by identity
        self._done: set[Path] = set()

    def in_recordings(self, index: ParticipantIndex) -> None:
        """A file nearby is a copy if it has the identity of one of ours. It may be another computer's otherwise."""
        entries = index.entries("recording")
        ours = {Path(entry.value) for entry, _ in entries}
        ours |= {path.resolve() for study in index.studies().values() for path in study.day_files()}
        identities = {entry.identity for entry, _ in entries}
        unknown_names = {Path(entry.value).name for entry, _ in entries if not entry.identity}  # noted by version 0.1
        present = {path for path in ours if path.exists()}
        found: set[str] = set()
        for path in (*sorted(present), *sorted(recordings_nearby(index, self._skip) - present)):
            with self._noting_failure(path):
                with Recording(path) as recording:
                    identity, terms = recording.identity, recording.header.study
                renamed = path.name in unknown_names and terms and terms.participant == index.participant
                if path in present or renamed or identity in identities:
                    identities.add(identity)
                    found |= {identity, path.name}
                    if path not in self._done:
                        self._done.add(path)
                        self.in_file(path)
        self.outcome.out_of_reach += [
            f"A recording that has been moved or deleted: {entry.value}"
            for entry, noted_utc_s in entries
            if noted_utc_s + 2 * IN_USE_EVERY_S >= self._span_utc_s[0]
            and Path(entry.value) not in present
            and (entry.identity or Path(entry.value).name) not in found
        ]

    def in_outputs(self, index: ParticipantIndex) -> None:
        start_utc_s = self._span_utc_s[0]
        for path, noted_utc_s in index.exports().items():
            if noted_utc_s >= start_utc_s and path.exists():
                self.outcome.out_of_reach.append(f"An export or report made in that time: {path}")
        for entry, noted_utc_s in index.entries("begun"):
            for scratch in abandoned_scratch(Path(entry.value)) if noted_utc_s >= start_utc_s else ():
                self.outcome.out_of_reach.append(f"The parts of an unfinished export or report: {scratch}")
        for entry, noted_utc_s in index.entries("collection"):
            with self._noting_failure(Path(entry.value)):
                since_utc_s = start_utc_s if noted_utc_s >= start_utc_s else math.inf
                self.outcome.out_of_reach += collecting.refresh(index, Path(entry.value), self.in_file, since_utc_s)

    def in_file(self, path: Path) -> None:
        with Recording(path) as recording:
            spans, placed = place_span(recording, self._span_utc_s, self._now)
            identity = recording.identity
            if path == self._skip:  # its companion cannot place the span in what an earlier one recorded
                spans = [span for span in spans if not _is_forgotten(recording, span)]
        if not placed:
            self.outcome.out_of_reach.append(
                f"A recording dated in the future, so that its last minutes cannot be told from the rest: {path}"
            )
        if spans:
            removed, before = redact.forget(path, spans), self._removed.get(identity, 0)
            self._removed[identity] = max(removed, before)
            self.outcome.samples += max(0, removed - before)

    @contextmanager
    def _noting_failure(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            if path.exists() and path.stat().st_mtime >= self._span_utc_s[0]:
                self.outcome.out_of_reach.append(f"A file that cannot be read: {error}")
        except (UserError, OSError) as error:
            self.outcome.failures.append(str(error))


def place_span(recording: Recording, span_utc_s: Span, now: HostMoment) -> tuple[list[Span], bool]:
    """The span on the clock of the file's own tables, and whether it could be placed in all of the file.

    Each start of a companion begins a stretch of the file, in which the file's clock is steady.
    """
    start_s, end_s = (utc_s - now.utc_s for utc_s in span_utc_s)  # counted from now
    anchors = recording.rows("SELECT t_s, utc_s FROM anchors ORDER BY t_s, rowid")
    stretches = [(-math.inf, "", 0.0), *recording.rows("SELECT t_s, host_boot, uptime_s FROM uptimes ORDER BY t_s")]
    forgotten_until_s = recording.rows("SELECT max(end_s) FROM gaps")[0][0] or 0.0  # by an earlier try
    file_end_s = max(recording.stored_end()[0] + MARGIN_S, forgotten_until_s)
    file_start_s = min([0.0, *(boot.start_s for boot in recording.boots)]) - MARGIN_S
    limits_s = [*(t_s for t_s, _, _ in stretches[1:]), file_end_s]
    spans, placed = [], True
    for (from_s, host_boot, uptime_s), until_s in zip(stretches, limits_s, strict=True):
        if host_boot and host_boot == now.host_boot:
            now_s, from_s = from_s + now.uptime_s - uptime_s, -math.inf  # the backlog that it fetched may be of any age
        elif (host_boot and now.host_boot and -start_s < now.uptime_s) or until_s <= 0:
            continue  # it ended before the computer started, or is no stretch at all
        else:
            anchor_s, anchor_utc_s = next((each for each in reversed(anchors) if each[0] < until_s), anchors[0])
            now_s = anchor_s + now.utc_s - anchor_utc_s
            if any(boot.start_s < until_s and min(boot.end_s, until_s) > now_s + AHEAD_S for boot in recording.boots):
                placed = False
        spans.append((max(now_s + start_s, from_s, file_start_s), min(now_s + end_s, until_s)))
    return _joined([span for span in spans if span[0] <= span[1]]), placed


def _is_forgotten(recording: Recording, span: Span) -> bool:
    query = "SELECT 1 FROM gaps WHERE reason = ? AND start_s <= ? AND end_s >= ?"
    return bool(recording.rows(query, GapReason.FORGOTTEN.value, span[0] + MARGIN_S, span[1] - MARGIN_S))


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1] + MARGIN_S:
            start_s, end_s = joined[-1][0], max(end_s, joined.pop()[1])
        joined.append((start_s, end_s))
    return joined
