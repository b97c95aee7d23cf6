"""`gazeedge erase`."""

from typing import Any

import click

from gazeedge.cli._controls import erase_options, erase_participant


@click.command()
@click.argument("participant")
@erase_options
def command(participant: str, **options: Any) -> None:
    """Erase a participant from this computer and the device.

    PARTICIPANT is their code or their study file. Their recordings, log and study file are deleted, and a receipt says
    what could not be reached.
    """
    erase_participant(participant, **options)
