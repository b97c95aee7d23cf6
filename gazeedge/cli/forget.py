"""`gazeedge forget`."""

from pathlib import Path

import click

from gazeedge.cli._controls import WAITS, device_options
from gazeedge.errors import UserError

MAX_MINUTES = 7 * 24 * 60
ASK_ABOVE_MINUTES = 60


@click.command()
@click.argument("minutes", type=click.FloatRange(0, MAX_MINUTES, min_open=True))
@click.option("--yes", is_flag=True, help=f"Do not ask, even for over {ASK_ABOVE_MINUTES} minutes.")
@device_options
def command(minutes: float, yes: bool, pairing: Path | None, wait_s: float) -> None:
    """Delete the last MINUTES from the recordings and the device."""
    from gazeedge.study.controls import ConnectionOptions, forget

    if not minutes > 0:
        raise click.BadParameter("it must be a number", param_hint="MINUTES")
    if minutes > ASK_ABOVE_MINUTES and not yes:
        click.confirm(f"Delete the last {minutes / 60:.1f} hours for good?", abort=True)
    forgotten = forget(minutes * 60, ConnectionOptions(pairing, wait_s))
    files, device_problem = forgotten.files, forgotten.delivery.problem
    if not (files.failures or files.out_of_reach):
        where = " from this computer" if device_problem else ""
        what = f"{files.samples} samples, with their clicks, maps and markers"
        click.echo(f"Forgot the last {minutes:g} min{where}: {what}.")
    if device_problem:
        click.echo(f"The device may still hold that time, and what it learnt from it: {device_problem}. {WAITS}")
        click.echo("None of it will be recorded.")
    left = [*files.failures, *files.out_of_reach]
    if files.failures:
        left.append("A running companion, or else the next one, tries again until it succeeds.")
    if left:
        raise UserError("\n".join([f"not everything was forgotten, though {files.samples} samples were:", *left]))
