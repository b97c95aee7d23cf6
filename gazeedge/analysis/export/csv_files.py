"""A recording as a gaze CSV, with its events in a second file beside it."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from gazeedge.analysis.export.events import Event, events
from gazeedge.analysis.export.output import as_text, milliseconds, number
from gazeedge.analysis.export.resampling import Tick, resampled
from gazeedge.analysis.progress import with_progress
from gazeedge.analysis.timeline import Timeline
from gazeedge.captures import gazefile
from gazeedge.files import atomic_file, atomic_folder
from gazeedge.host.recording.database import refuse_as_output
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.release import open_released

EVENT_COLUMNS = ("t_s", "duration_s", "kind", "text", "x_px", "y_px")


def export_csv(source: Path, output: Path, rate_hz: float | None = None) -> None:
    """Write the gaze to `output` and, if there are any, the events to `NAME.events.csv`."""
    refuse_as_output(output)
    with open_released(source) as recording, atomic_file(output) as scratch:
        timeline = Timeline(recording)
        with scratch.open("w", encoding="utf-8", newline="") as file:
            file.writelines(",".join(row) + "\n" for row in _gaze_rows(recording, timeline, rate_hz))
        if scratch != output:  # nothing lies beside a pipe
            _write_events(events(recording, timeline), events_path(output))


def events_path(output: Path) -> Path:
    return output.parent / f"{output.stem}.events.csv"


def export_csv_folder(root: Path, sources: list[Path], output: Path, rate_hz: float | None = None) -> None:
    """Export each recording to the place under `output` that it has under `root`."""
    with atomic_folder(output) as scratch:
        for source in sources:
            target = scratch / source.relative_to(root).with_suffix(".csv")
            target.parent.mkdir(parents=True, exist_ok=True)
            export_csv(source, target, rate_hz)


def _gaze_rows(recording: Recording, timeline: Timeline, rate_hz: float | None) -> Iterator[list[str]]:
    dated = not recording.header.capture_time
    yield [*gazefile.COLUMNS, *["t_ms"] * bool(rate_hz), *["utc_s"] * dated]
    samples = with_progress(recording)
    ticks: Iterator[Tick] = ((stored.t_s, stored.sample) for stored in samples)
    if rate_hz:
        ticks = resampled(samples, timeline.period_s, rate_hz)
    gaps = timeline.gaps()
    gap = next(gaps, None) if rate_hz else None
    for t_s, sample in ticks:
        while gap and gap.end_s < t_s:
            gap = next(gaps, None)
        if sample:
            row = gazefile.cells(sample, t_s)
        else:
            row = _empty_row(t_s, gap.reason if gap and gap.start_s <= t_s + timeline.period_s else GapReason.NO_FRAMES)
        if rate_hz:
            row.append(milliseconds(t_s))
        if dated:
            row.append(f"{recording.utc_s(t_s):.6f}")
        yield row


def _empty_row(t_s: float, reason: GapReason) -> list[str]:
    known = {"t_s": f"{t_s:.6f}", "status": reason.value}
    return [known.get(column, "") for column in gazefile.COLUMNS]


def _write_events(stream: Iterator[Event], path: Path) -> None:
    first = list(islice(stream, 1))
    if not first and not path.exists():  # an earlier export's events must not outlive its gaze
        return
    refuse_as_output(path)
    with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(EVENT_COLUMNS)
        for event in chain(first, stream):
            times = number(event.t_s, 6), number(event.duration_s, 6)
            table.writerow([*times, event.kind, as_text(event.text), number(event.x_px, 2), number(event.y_px, 2)])
