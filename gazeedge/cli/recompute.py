"""`gazeedge recompute`."""

from pathlib import Path

import click


@click.command()
@click.argument("recording", type=click.Path(path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The new recording to write.")
@click.option(
    "--batch/--online",
    default=True,
    show_default=True,
    help="Apply each sitting's final calibration from its first sample, or learn as time passes.",
)
@click.option(
    "--without",
    type=click.Choice(["clicks", "saliency", "centre", "targets"]),
    multiple=True,
    help="Learn nothing from this evidence. Give it again to leave out more.",
)
def command(recording: Path, output: Path, batch: bool, without: tuple[str, ...]) -> None:
    """Compute a RECORDING's gaze again from its stored features. The original is never changed."""
    from gazeedge.analysis.recompute.run import recompute
    from gazeedge.startup.threads import use_one_thread
    from gazeedge.study.participant_index import Outputs

    use_one_thread()
    outputs = Outputs([recording])
    outputs.note("begun", output)
    recompute(recording, output, batch=batch, without=without)
    outputs.note("recording", output)
