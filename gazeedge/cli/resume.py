"""`gazeedge resume`."""

from pathlib import Path

import click

from gazeedge.cli._controls import WAITS, device_options


@click.command()
@device_options
def command(pairing: Path | None, wait_s: float) -> None:
    """End a pause."""
    from gazeedge.host.study.controls import Reach, pause

    if problem := pause(False, Reach(pairing, wait_s)).problem:
        click.echo(f"Resumed on this computer, but not yet on the device: {problem}. {WAITS}")
    else:
        click.echo("Resumed. `gazeedge status` says whether a companion is recording.")
