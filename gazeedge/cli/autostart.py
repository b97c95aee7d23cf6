"""`gazeedge autostart`."""

import io
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import click

from gazeedge.errors import UserError
from gazeedge.study.autostart.job import FORGET_MINUTES, MENU

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def command() -> None:
    """Start a study's companion at every login, and put its controls in the desktop's menu."""


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=_FILE)
@click.argument("host_options", nargs=-1, type=click.UNPROCESSED)
def install(file: Path, host_options: tuple[str, ...]) -> None:
    """Run `gazeedge host --study FILE [HOST_OPTIONS]` now and at every login."""
    from gazeedge.cli import host
    from gazeedge.host.desktop.permissions import ASKING, desktop_asks
    from gazeedge.host.desktop.programs import WAYLAND
    from gazeedge.host.desktop.system import is_wayland
    from gazeedge.link.pairing import default_pairing_path, load_pairing
    from gazeedge.study import autostart
    from gazeedge.study.autostart.job import Job
    from gazeedge.study.file import check_not_ended, read_study

    study = read_study(file)
    check_not_ended(file, study, time.time())
    given = host.command.make_context("gazeedge host", list(host_options)).params
    if any(given[name] for name in ("study", "record", "participant", "browser")):
        raise click.UsageError("--study, --record, --participant and --browser have no place in a start at login")
    if any(isinstance(value, Path) and not value.is_absolute() for value in given.values()):
        raise click.UsageError("give the options' files as absolute paths, since it starts in another folder")
    host.check_options(file, study, given)
    if study.webcam:
        from gazeedge.vision.models import load_models

        load_models()  # they are fetched now, while someone is there to see it fail
    else:
        load_pairing(given["pairing"] or default_pairing_path())
    if study.terms.excluded_programs and is_wayland():
        raise UserError(f"{file}: excludes some programs, so nothing would be recorded here. {WAYLAND}")
    problem = autostart.install(Job(file.resolve(), study.end_utc_s, host_options, given["pairing"]))
    click.echo(f"Installed {autostart.unit_path()}")
    click.echo(f"The desktop's menu has these under gazeedge: {', '.join(MENU.values())}.")
    if problem:
        raise UserError(f"it is to start at the next login, but could not be started now: {problem}")
    if desktop_asks():
        click.echo(ASKING)
    click.echo("It is starting. Before you leave, check with `gazeedge status` that it records.")


@command.command()
def remove() -> None:
    """Stop that companion, start it no more, and take its controls out of the menu."""
    from gazeedge.study import autostart

    click.echo("Removed." if autostart.remove() else "No start at login was installed.")


@command.command(hidden=True)
@click.argument("action", type=click.Choice(list(MENU)))
@click.option("--pairing", type=_FILE)
def menu(action: str, pairing: Path | None) -> None:
    """What an entry of the desktop's menu runs: that command, with its report shown on the desktop."""
    from gazeedge.cli import main
    from gazeedge.host.desktop.message import show_message

    words = [
        action,
        *([str(FORGET_MINUTES)] if action == "forget" else []),
        *([f"--pairing={pairing}"] if pairing else []),
    ]
    report, failed = io.StringIO(), True
    try:
        with redirect_stdout(report), redirect_stderr(report):
            failed = bool(main(words, standalone_mode=False))
    except click.ClickException as error:
        report.write(f"It is not done: {error.message}")
    except SystemExit as end:
        failed = bool(end.code)
    except Exception as error:  # noqa: BLE001 - with no terminal, silence would be taken for success
        report.write(f"It is not done, because of a fault in gazeedge: {error!r}")
    click.echo(report.getvalue().strip())
    show_message(f"gazeedge: {MENU[action]}", report.getvalue().strip(), failed)
    raise SystemExit(failed)
