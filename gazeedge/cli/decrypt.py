"""`gazeedge decrypt`."""

from pathlib import Path

import click

from gazeedge.errors import UserError


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--key", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=True, help="The private key's file."
)
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True)
def command(folder: Path, key: Path, output: Path) -> None:
    """Decrypt what is new in a collected FOLDER, for analysis."""
    from gazeedge.study.collection.decrypting import decrypt_folder

    result = decrypt_folder(folder, key, output)
    click.echo(f"{output}: {result.written} written, {result.unchanged} unchanged.")
    for plain in result.gone:
        click.echo(f"{plain} is no longer in {folder}. If its participant was erased, erase this copy too.", err=True)
    if result.failures:
        raise UserError("\n".join(["not everything was decrypted:", *result.failures]))
