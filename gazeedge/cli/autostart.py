"""`gazeedge autostart`."""

import time
from pathlib import Path

import click

from gazeedge.errors import UserError


@click.group()
def command() -> None:
    """Start a study's companion at every login (Linux)."""


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("host_options", nargs=-1, type=click.UNPROCESSED)
def install(file: Path, host_options: tuple[str, ...]) -> None:
    """Run `gazeedge host --study FILE [HOST_OPTIONS]` now and at every login."""
    from gazeedge.cli import host
    from gazeedge.link.pairing import default_pairing_path, load_pairing
    from gazeedge.study import autostart
    from gazeedge.study.file import check_not_ended, check_sharing, read_study

    study = read_study(file)
    check_not_ended(file, study, time.time())
    given = host.command.make_context("gazeedge host", list(host_options)).params
    if given["study"] or given["record"] or given["participant"] or given["browser"]:
        raise click.UsageError("--study, --record, --participant and --browser have no place in a start at login")
    if any(isinstance(value, Path) and not value.is_absolute() for value in given.values()):
        raise click.UsageError("give the options' files as absolute paths, since the unit starts in another folder")
    check_sharing(file, study, given)
    load_pairing(given["pairing"] or default_pairing_path())
    problem = autostart.install(file, list(host_options))
    click.echo(f"Installed {autostart.unit_path()}")
    if problem:
        raise UserError(f"it is to start at the next login, but could not be started now: {problem}")
    click.echo("Started. See `gazeedge status`.")


@command.command()
def remove() -> None:
    """Stop that companion, and start it no more."""
    from gazeedge.study import autostart

    click.echo("Removed." if autostart.remove() else "No start at login was installed.")
