"""What the commands for a participant's controls share."""

from collections.abc import Callable
from pathlib import Path

import click

Command = Callable[..., None]

WAITS = "It will be told when a companion or one of these commands next reaches it."


def device_options(command: Command) -> Command:
    """Adds `pairing` and `wait_s`."""
    pairing = click.option(
        "--pairing", type=click.Path(dir_okay=False, path_type=Path), help="Another pairing file than the usual."
    )
    wait = click.option(
        "--wait",
        "wait_s",
        type=click.FloatRange(0, 600),
        default=10.0,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the device.",
    )
    return pairing(wait(command))


def participant_options(command: Command) -> Command:
    """Adds `folders` and `protocol`."""
    folders = click.option(
        "--in",
        "folders",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        multiple=True,
        help="Also search this folder, for recordings that were copied or moved.",
    )
    protocol = click.option("--protocol", help="Which study's participant, if several have that code.")
    return folders(protocol(command))


def erase_options(command: Command) -> Command:
    """Adds `yes`, `receipt`, and the options for the device and the participant."""
    yes = click.option("--yes", is_flag=True, help="Erase without asking.")
    receipt = click.option(
        "--receipt", type=click.Path(dir_okay=False, path_type=Path), help="Also write the receipt to this new file."
    )
    return participant_options(yes(receipt(device_options(command))))


def erase_participant(
    who: str,
    folders: tuple[Path, ...],
    protocol: str | None,
    yes: bool,
    receipt: Path | None,
    pairing: Path | None,
    wait_s: float,
) -> None:
    from gazeedge.errors import UserError
    from gazeedge.study.controls import ConnectionOptions
    from gazeedge.study.removal.erasure import erase
    from gazeedge.study.removal.inventory import take_inventory

    if receipt and (receipt.exists() or not receipt.parent.is_dir()):
        raise UserError(f"{receipt}: give a new file in an existing folder for the receipt")
    found = take_inventory(who, folders, protocol)
    files = [*found.studies, *found.recordings, *found.remains, *found.collections]
    if not files:
        click.echo(
            f"This computer knows of no files of {found.participant}. Check the code, or give --in FOLDER.", err=True
        )
    if not yes:
        click.echo("".join(f"{path}\n" for path in files), nl=False, err=True)
        question = f"Erase {len(files)} files of {found.participant}, and their profile on the device, for good?"
        click.confirm(question, abort=True, err=True)
    outcome = erase(lambda: take_inventory(who, folders, protocol), ConnectionOptions(pairing, wait_s))
    click.echo(outcome)
    if receipt:
        receipt.write_text(f"{outcome}\n", encoding="utf-8")
    if not outcome.finished:
        raise UserError("the erasure is not complete; see what was not reached")
