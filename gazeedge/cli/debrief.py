"""`gazeedge debrief`."""

from typing import Any

import click

from gazeedge.cli._controls import erase_options, erase_participant
from gazeedge.errors import UserError


@click.command()
@click.argument("participant")
@click.argument("outcome", type=click.Choice(["keep", "erase"], case_sensitive=False))
@erase_options
def command(participant: str, outcome: str, **options: Any) -> None:
    """Record what a participant chose once they knew the purpose.

    PARTICIPANT is their code or their study file. "keep" releases their recordings for export, and "erase" does what
    `gazeedge erase` does.
    """
    import time

    from gazeedge.host.recording.reader import Recording
    from gazeedge.host.recording.redact import record_debriefing
    from gazeedge.study.removal.inventory import take_inventory

    if outcome == "erase":
        erase_participant(participant, **options)
        return
    found = take_inventory(participant, options["folders"], options["protocol"])
    if not (found.recordings or found.collections):
        raise UserError(f"this computer knows of no recordings of {found.participant}; give --in FOLDER")
    for path in found.recordings:
        with Recording(path) as recording:
            if recording.debriefing == "erase":
                raise UserError(f"{path}: {found.participant} has already asked for this to be erased")
    not_reached = found.amend(lambda path: record_debriefing(path, "keep"))
    click.echo(f"Recordings of {found.participant} released for export: {len(found.recordings)}.")
    for own in found.collections:
        click.echo(f"Collected copies released: {own}")
    for line in not_reached:
        click.echo(f"Not reached: {line}", err=True)
    for path, study in found.studies.items():
        if study.purpose_withheld and time.time() < study.end_utc_s:
            click.echo(
                f"The study goes on. So that later recordings do not wait, set purpose_withheld = false in {path}."
            )
