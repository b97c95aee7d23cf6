"""`gazeedge export`."""

from functools import partial
from pathlib import Path

import click

from gazeedge.cli import _analysis


@click.command()
@_analysis.recordings
@click.option(
    "--format",
    "kind",
    type=click.Choice(["csv", "parquet", "bids"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@_analysis.output("The file or folder to write.")
@click.option(
    "--resample",
    "rate_hz",
    type=click.IntRange(1, 2000),
    metavar="HZ",
    help="Give rows at this even rate. 50 suits tools that need whole milliseconds.",
)
@click.option("--task", default="freeviewing", show_default=True, help="The task's name in BIDS file names.")
@click.option("--real-dates", is_flag=True, help="Do not shift the dates in BIDS.")
@click.option(
    "--visitors/--no-visitors",
    default=None,
    help="Keep the measurements in rows flagged as a visitor's. [default: only in CSV]",
)
@_analysis.trials
@_analysis.participants
@_analysis.jobs
def command(
    recordings: tuple[Path, ...],
    kind: str,
    output: Path,
    rate_hz: int | None,
    task: str,
    real_dates: bool,
    visitors: bool | None,
    trial_table: Path | None,
    markers: str | None,
    end_markers: str | None,
    participants: tuple[str, ...],
    jobs: int | None,
) -> None:
    """Export a RECORDING, or a folder of them, as CSV, Parquet or BIDS.

    CSV is one gaze file for each recording, with any trials, markers, gaps and clicks in NAME.events.csv beside it.
    Parquet and BIDS are one folder for them all. Repeat the command to go on after a stop, or to add new recordings.
    """
    from gazeedge.analysis.batch.folder import OutputFolder
    from gazeedge.analysis.batch.outputs import Task
    from gazeedge.analysis.batch.workers import progress_bar
    from gazeedge.analysis.export import csv_files
    from gazeedge.analysis.export.gaze import ExportOptions

    selection = _analysis.select(recordings, participants)
    trials = _analysis.find_trials(selection, trial_table, markers, end_markers)
    options = ExportOptions(trials, rate_hz, kind == "csv" if visitors is None else visitors)
    if kind == "bids":
        from gazeedge.analysis.export.bids import export_bids

        with _analysis.noted(selection, output) as note:
            export_bids(selection, output, task, options, real_dates, jobs, note)
    elif kind == "csv" and selection.single:
        _analysis.refuse_input(output, trial_table)
        (source,) = selection.sources
        with _analysis.noted(selection, output, csv_files.annotations_path(output)), progress_bar(source.frames):
            csv_files.export_csv(source, output, options)
    else:
        name, export, beside = output.resolve().name, csv_files.export_csv_below, None
        if kind == "parquet":
            from gazeedge.analysis.export.parquet import ANNOTATIONS_ENDING, export_parquet_below

            selection.refuse_doubles()
            export, beside = export_parquet_below, output.resolve().with_name(name + ANNOTATIONS_ENDING)
        folder = OutputFolder(selection, Task(partial(export, name, options), (kind, options), jobs), output)
        with _analysis.noted(selection, output, beside) as note:
            folder.fill(note)
