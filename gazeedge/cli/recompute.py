"""`gazeedge recompute`."""

from functools import partial
from pathlib import Path

import click

from gazeedge.cli import _analysis
from gazeedge.errors import UserError
from gazeedge.startup.commands import starting_up


@click.command()
@_analysis.recordings
@_analysis.output("The new recording to write, or the folder for several.")
@click.option(
    "--batch/--online",
    default=True,
    show_default=True,
    help="Apply each sitting's final calibration from its first sample, or learn as time passes.",
)
@click.option(
    "--without",
    type=click.Choice(["clicks", "saliency", "centre", "targets", "pointer"]),
    multiple=True,
    help="Learn nothing from this evidence. Give it again to leave out more.",
)
@click.option("--cold", is_flag=True, help="Start from nothing learnt, and not from what the device knew at the start.")
@_analysis.participants
@_analysis.jobs
def command(
    recordings: tuple[Path, ...],
    output: Path,
    batch: bool,
    without: tuple[str, ...],
    cold: bool,
    participants: tuple[str, ...],
    jobs: int | None,
) -> None:
    """Compute the gaze of a RECORDING, or a folder of them, again from the stored features. No original is changed."""
    with starting_up():
        from gazeedge.analysis.batch.folder import OutputFolder
        from gazeedge.analysis.batch.outputs import Task
        from gazeedge.analysis.batch.workers import progress_bar
        from gazeedge.analysis.recompute.run import RecomputeOptions, recompute, recompute_below
        from gazeedge.startup.threads import use_one_thread
        from gazeedge.study.participant_index import Outputs

        use_one_thread()
    if inside := [path for path in recordings if path.is_dir() and output.resolve().is_relative_to(path.resolve())]:
        raise UserError(
            f"{output}: is inside {inside[0]}, where each day would then count twice; choose another folder"
        )
    selection = _analysis.select(recordings, participants)
    options = RecomputeOptions(batch, tuple(sorted(set(without))), cold)
    outputs = Outputs(source.path for source in selection.sources)
    outputs.note("begun", output)
    if selection.single:
        with progress_bar(selection.sources[0].frames):
            recompute(selection.sources[0].path, output, options)
        outputs.note("recording", output)
    else:
        task = Task(partial(recompute_below, output.resolve().name, options), ("recompute", options), jobs)
        OutputFolder(selection, task, output).fill(lambda source, path: Outputs([source.path]).note("recording", path))
        _analysis.say_left_out(selection, output)
