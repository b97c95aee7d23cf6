"""A study's files join up, one for each calendar day: time in which no companion ran is written in afterwards."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from gazeedge.host.companion.bookmark import Bookmark, read_bookmark
from gazeedge.host.companion.outages import gaps_by_reason
from gazeedge.host.companion.recording_file import last_place
from gazeedge.host.recording import redact
from gazeedge.host.recording.database import Unreadable, journals
from gazeedge.host.recording.entries import Anchor, Gap, GapReason, Header
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.series import last_and_following
from gazeedge.host.recording.writer import MIN_ABSENCE_S, RecordingWriter
from gazeedge.link.events import StreamPosition
from gazeedge.study.file import Study, day_span_utc_s
from gazeedge.study.participant_index import ParticipantIndex

Span = tuple[float, float]  # in Unix time

AHEAD_S = 60.0  # a file that ends later than this from now was written under another date


def last_place_today(study: Study, now_utc_s: float) -> StreamPosition | None:
    moved = _moved_bookmark(study, now_utc_s)
    if (
        moved
        and moved.header.study == study.terms
        and moved.end_utc_s >= day_span_utc_s(date.fromtimestamp(now_utc_s))[0]
    ):
        return moved.place
    with suppress(Unreadable):  # the day goes on in another file
        return last_place(study.day_file(date.fromtimestamp(now_utc_s)), study.terms)
    return None


def explain_absence(
    study: Study, now_utc_s: float, awake_since_utc_s: float, reason: GapReason, paused: Sequence[Span] = ()
) -> None:
    """Fill the time from the end of the last file until now, making the files of the days between.

    In the spans that were `paused` it is that, and otherwise `off_hours` outside the recording hours. Inside, it is
    `host_off` until the computer was switched on, and then `reason`. Before a study's first file there is nothing to
    join on to. What a file that has been moved away accounted for is not written again.
    """
    _take_back_future(study, now_utc_s)
    used = set(map(Path, ParticipantIndex(study.participant).noted("recording")))
    until_s = min(now_utc_s, study.end_utc_s)
    last, moved = _last_file(study, date.fromtimestamp(until_s)), _moved_bookmark(study, now_utc_s)
    if moved and (last is None or moved.end_utc_s > last[2]):
        last = date.fromtimestamp(moved.end_utc_s), moved.header, moved.end_utc_s
    else:
        moved = None
    if last is None:
        return
    day, header, from_s = last
    while day <= study.agreed_until and (span_s := day_span_utc_s(day))[0] <= until_s:
        start_s, end_s = max(from_s, span_s[0]), min(until_s, span_s[1])
        path, following = last_and_following(study.day_file(day), used)
        moved_away = following != last_and_following(study.day_file(day))[1]
        if (moved or not moved_away) and (path is None or end_s - start_s > MIN_ABSENCE_S):
            # With Unix time for the steady clock, as nothing steadier spans a shutdown.
            anchor = Anchor(start_s, start_s)
            if path and day == last[0] and not moved:
                writer = RecordingWriter.resume(path, header, anchor)
            else:
                writer = RecordingWriter.create(following, replace(header, study=study.terms), anchor)
            with writer:
                for gap in _gaps(study, start_s, end_s, awake_since_utc_s, reason, paused):
                    writer.note_time_zone(Anchor(gap.start_s, gap.start_s))
                    writer.add_gap(gap)
        day += timedelta(days=1)


def _moved_bookmark(study: Study, now_utc_s: float) -> Bookmark | None:
    """Where the file last written ended, if that file is no longer there to say."""
    bookmark = read_bookmark(ParticipantIndex(study.participant).bookmark_path)
    if bookmark is None or Path(bookmark.recording).exists() or bookmark.end_utc_s > now_utc_s + AHEAD_S:
        return None
    return bookmark if bookmark.header.study and bookmark.header.study.protocol == study.protocol else None


def _take_back_future(study: Study, now_utc_s: float) -> None:
    """While the date was wrongly ahead, time that has not yet come was written in as absence. Observations stay."""
    today = date.fromtimestamp(now_utc_s)
    for path in (path for path, day in study.day_files().items() if day >= today):
        with suppress(Unreadable):
            with Recording(path) as recording:
                terms, empty = recording.header.study, recording.is_empty()
                starts_ahead = recording.created_utc_s > now_utc_s + AHEAD_S
                ends_ahead = recording.end_utc_s() > now_utc_s + AHEAD_S
            if not (terms and terms.protocol == study.protocol and ends_ahead):
                continue
            if empty and starts_ahead:
                for file in (path, *journals(path)):
                    file.unlink(missing_ok=True)
            else:
                redact.cut_gaps(path, now_utc_s)


def _last_file(study: Study, today: date) -> tuple[date, Header, float] | None:
    """The day, header and end of the last one that can be read."""
    for day in sorted({day for day in study.day_files().values() if day <= today}, reverse=True):
        if path := last_and_following(study.day_file(day))[0]:
            with suppress(Unreadable), Recording(path) as recording:
                same = recording.header.study and recording.header.study.protocol == study.protocol
                return (day, recording.header, recording.end_utc_s()) if same else None
    return None


def _gaps(
    study: Study, start_s: float, end_s: float, awake_since_s: float, reason: GapReason, paused: Sequence[Span]
) -> Iterator[Gap]:
    def why(part: Span) -> GapReason:
        if any(from_s <= part[0] < until_s for from_s, until_s in paused):
            return GapReason.PAUSED
        if not study.records_at(part[0]):
            return GapReason.OFF_HOURS
        return GapReason.HOST_OFF if part[0] < awake_since_s else reason

    edges_s = (*range(int(start_s // 60) * 60, int(end_s) + 1, 60), awake_since_s, study.start_utc_s, *chain(*paused))
    return gaps_by_reason(start_s, end_s, edges_s, why)
