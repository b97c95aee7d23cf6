"""`gazeedge collect`."""

from pathlib import Path

import click

from gazeedge.errors import UserError


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option(
    "--study",
    "study_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Only this study's recordings.  [default: all that were made on this computer]",
)
@click.option(
    "--encrypt-to", "keys", multiple=True, metavar="KEY", help="An age public key.  [default: the study file's]"
)
def command(folder: Path | None, study_path: Path | None, keys: tuple[str, ...]) -> None:
    """Copy new recordings, even today's, into FOLDER, and verify the copies.

    Without FOLDER, the study file's `collect_folder` is used.
    """
    from gazeedge.study.collection.collecting import collect, known_participants
    from gazeedge.study.collection.copying import recipient
    from gazeedge.study.file import Study, read_study
    from gazeedge.study.monitoring.status import failing_state

    for key in keys:
        recipient(key)
    participants: list[tuple[str, str, Study | None]]
    if study_path:
        named = read_study(study_path)
        participants = [(named.participant, named.protocol, named)]
    elif not (participants := known_participants()):
        raise UserError("nothing has been recorded on this computer; if it has, give --study FILE")
    failures, places = [], 0
    for participant, protocol, study in participants:
        if place := folder or (study and study.collect_folder):
            places += 1
            try:
                result = collect(participant, protocol, study, Path(place), keys, failing_state(participant))
            except UserError as error:  # the next participant may have another folder
                failures.append(str(error))
                continue
            how = "encrypted and verified" if result.encrypted else "copied and verified"
            click.echo(f"{result.folder}: {len(result.copied)} {how}, {result.unchanged} unchanged.")
            failures += result.failures
    if not places:
        raise click.UsageError("give FOLDER, or set `collect_folder` in the study file")
    if failures:
        raise UserError("\n".join(["not everything was collected:", *dict.fromkeys(failures)]))
