"""`gazeedge events`."""

from pathlib import Path

import click

from gazeedge.cli import _analysis


@click.command()
@_analysis.recordings
@_analysis.output("The CSV file to write.")
@_analysis.trials
@_analysis.visitors
@_analysis.participants
@_analysis.jobs
def command(
    recordings: tuple[Path, ...],
    output: Path,
    trial_table: Path | None,
    markers: str | None,
    end_markers: str | None,
    visitors: bool,
    participants: tuple[str, ...],
    jobs: int | None,
) -> None:
    """List the fixations, saccades, pursuit and blinks in a RECORDING, or in a folder of them."""
    from gazeedge.analysis.events.table import write_events

    _analysis.refuse_input(output, trial_table)
    selection = _analysis.select(recordings, participants)
    trials = _analysis.find_trials(selection, trial_table, markers, end_markers)
    with _analysis.noted(selection, output):
        write_events(selection, output, trials, visitors, jobs)
