"""`gazeedge draw`."""

from pathlib import Path

import click

from gazeedge.cli import _analysis
from gazeedge.errors import UserError


@click.command()
@_analysis.recordings
@_analysis.output("The PNG or MP4 file to write.")
@click.option("--stimulus", metavar="NAME", help="Draw the trials that show this.")
@click.option("--trial", "number", type=int, metavar="N", help="Draw only the trials with this number.")
@click.option("--kind", type=click.Choice(["heat", "path"]), default="heat", show_default=True, help="For a PNG.")
@_analysis.stimuli
@_analysis.fit
@click.option("--aois", type=_analysis.PATH, help="Outline the areas in this CSV.")
@_analysis.trials
@_analysis.visitors
@_analysis.participants
def command(
    recordings: tuple[Path, ...],
    output: Path,
    stimulus: str | None,
    number: int | None,
    kind: str,
    stimuli: Path | None,
    fit: str,
    aois: Path | None,
    trial_table: Path | None,
    markers: str | None,
    end_markers: str | None,
    visitors: bool,
    participants: tuple[str, ...],
) -> None:
    """Draw a heat map or scan path on a stimulus as PNG, or one trial with its gaze as MP4."""
    from gazeedge.analysis.aoi.areas import read_areas
    from gazeedge.analysis.pictures import drawing
    from gazeedge.analysis.pictures.film import write_film
    from gazeedge.analysis.pictures.stimuli import Stimuli
    from gazeedge.analysis.pictures.viewings import Viewings
    from gazeedge.analysis.text import refuse_other_kind
    from gazeedge.files import atomic_file

    if output.suffix.lower() not in (".png", ".mp4"):
        raise click.UsageError("name the output *.png for a picture, or *.mp4 for a film")
    refuse_other_kind(output, None)
    selection = _analysis.select(recordings, participants)
    viewings = Viewings(selection, _analysis.find_trials(selection, trial_table, markers, end_markers), visitors)
    chosen = viewings.choose(stimulus, number, just_one=output.suffix.lower() == ".mp4")
    (source, trial), library = chosen[0], Stimuli(stimuli, fit)
    if output.exists() and library.is_shown(output, [one.trial for one in viewings.all]):
        raise UserError(f"{output}: is a stimulus, and would be lost; choose another name")
    areas = [area for area in read_areas(aois) if area.is_for(trial.stimulus)] if aois else []
    with _analysis.noted(selection, output), atomic_file(output) as scratch:
        if output.suffix.lower() == ".mp4":
            write_film(scratch, chosen[0], (samples for _, samples in viewings.gaze(chosen)), library, areas)
        else:
            draw = drawing.heat_map if kind == "heat" else drawing.scan_paths
            picture = draw(library.still(trial, source.screen_px), viewings.gaze(chosen))
            drawing.draw_areas(picture, areas)
            scratch.write_bytes(drawing.png(picture))
