"""`gazeedge resume`."""

from pathlib import Path

import click

from gazeedge.cli._controls import device_options


@click.command()
@device_options
def command(pairing: Path | None, wait_s: float) -> None:
    """End a pause. The device must be within reach."""
    from gazeedge.study.controls import ConnectionOptions, resume

    resume(ConnectionOptions(pairing, wait_s))
    click.echo("Resumed. `gazeedge status` says whether a companion is recording.")
