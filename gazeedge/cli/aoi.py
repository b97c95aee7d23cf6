"""`gazeedge aoi`."""

from pathlib import Path

import click

from gazeedge.cli import _analysis
from gazeedge.errors import UserError


@click.command()
@_analysis.recordings
@click.option("--aois", type=_analysis.PATH, help="A CSV of areas: stimulus, name, x_px, y_px, width_px, height_px.")
@click.option("--programs", is_flag=True, help="Take each program's windows as an area.")
@_analysis.output("The CSV file to write.")
@click.option(
    "--bins",
    "bin_s",
    type=click.FloatRange(0.01, 1e6),
    metavar="SECONDS",
    help="Give a time course: a row for each bin of this length.",
)
@_analysis.trials
@_analysis.visitors
@_analysis.participants
@_analysis.jobs
def command(
    recordings: tuple[Path, ...],
    aois: Path | None,
    programs: bool,
    output: Path,
    bin_s: float | None,
    trial_table: Path | None,
    markers: str | None,
    end_markers: str | None,
    visitors: bool,
    participants: tuple[str, ...],
    jobs: int | None,
) -> None:
    """Measure the looks at areas of interest, for each participant and trial in RECORDINGs or folders of them."""
    from gazeedge.analysis.aoi.areas import read_areas
    from gazeedge.analysis.aoi.table import DwellOptions, write_dwell

    if not (aois or programs):
        raise click.UsageError("give --aois, --programs or both")
    _analysis.refuse_input(output, aois, trial_table)
    areas = read_areas(aois) if aois else []
    if aois and not areas:
        raise UserError(f"{aois}: has no areas")
    selection = _analysis.select(recordings, participants)
    trials = _analysis.find_trials(selection, trial_table, markers, end_markers)
    with _analysis.noted(selection, output):
        write_dwell(selection, output, DwellOptions(tuple(areas), trials, programs, bin_s, visitors), jobs)
