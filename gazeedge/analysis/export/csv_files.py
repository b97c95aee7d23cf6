"""A recording as a gaze CSV, with its annotations in a second file beside it."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.cells import lines, numbers, words
from gazeedge.analysis.clock import Clock
from gazeedge.analysis.export.annotations import Annotation, annotations
from gazeedge.analysis.export.gaze import ExportOptions, cells, gaze_pages
from gazeedge.analysis.text import as_text, number, quoted, refuse_other_kind, table_kind
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import trial_indexes
from gazeedge.captures import gazefile
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import open_released

TRIAL_COLUMNS = ("participant", "trial", "stimulus")
ANNOTATION_COLUMNS = ("t_s", "duration_s", "kind", "text", "x_px", "y_px", *TRIAL_COLUMNS, "conditions")
_KIND = "an export's markers and gaps"


def export_csv(source: Source, output: Path, options: ExportOptions) -> None:
    """Write the gaze to `output` and, if there are any, the annotations to `NAME.events.csv`."""
    refuse_other_kind(output, "a gaze export")
    with open_released(source.path) as recording, atomic_file(output) as scratch:
        trials, clock = options.trials.trials(source, recording), Clock(recording)
        labels = [quoted(source.participant, str(trial.number), trial.stimulus) for trial in trials]
        ticked, dated = options.rate_hz is not None, not source.capture_time
        header = (*gazefile.COLUMNS, *TRIAL_COLUMNS, *["t_ms"] * ticked, *["utc_s"] * dated)
        with scratch.open("wb") as file:
            file.write(f"{','.join(header)}\n".encode())
            for gaze in gaze_pages(recording, options):
                columns = [cells(gaze, name) for name in gazefile.COLUMNS]
                columns.append(words(trial_indexes(trials, gaze["t_s"]), labels, quoted(source.participant, "", "")))
                if ticked:  # for tools that need whole milliseconds, which seconds times 1000 are not in floating point
                    columns.append(numbers(gaze["t_s"] * 1000, 3))
                if dated:
                    columns.append(numbers(clock.utc_s(gaze["t_s"]), 6))
                file.write(lines(columns))
        if scratch != output:  # nothing lies beside a pipe
            rows = annotations(recording, Timeline(recording), trials, options.visitors)
            _write_annotations(rows, source.participant, annotations_path(output))


def annotations_path(output: Path) -> Path:
    return output.parent / f"{output.stem}.events.csv"


def export_csv_below(name: str, options: ExportOptions, source: Source, parent: Path) -> None:
    """Export to the place in the folder `name` that the recording has in its own folder."""
    output = parent / name / f"{source.stem}.csv"
    output.parent.mkdir(parents=True)
    export_csv(source, output, options)


def _write_annotations(rows: Iterator[Annotation], participant: str, path: Path) -> None:
    first = list(islice(rows, 1))
    if not first and table_kind(path) != _KIND:  # an earlier export's annotations must not outlive its gaze
        return
    refuse_other_kind(path, _KIND)
    with atomic_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(ANNOTATION_COLUMNS)
        for row in chain(first, rows):
            times, place = (number(row.t_s, 6), number(row.duration_s, 6)), (number(row.x_px, 2), number(row.y_px, 2))
            table.writerow(
                [*times, row.kind, as_text(row.text), *place, *map(as_text, (participant, *row.trial_cells()))]
            )
