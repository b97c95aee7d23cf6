"""`gazeedge detect`."""

from pathlib import Path

import click

_images = click.argument("images", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
_output = click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The CSV file to write.")
_draw = click.option(
    "--draw",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also save each picture here, with what was found drawn on it.",
)


@click.group()
def command() -> None:
    """Find faces or pupils in pictures."""


@command.command()
@_images
@_output
@_draw
def face(images: tuple[str, ...], output: Path, draw: Path | None) -> None:
    """Find the eyes' centres and the head's angles, for the largest face in each picture.

    Left and right are the person's own. An empty cell means not found.
    """
    _survey("face", images, output, draw)


@command.command()
@_images
@_output
@_draw
def pupil(images: tuple[str, ...], output: Path, draw: Path | None) -> None:
    """Find the pupil and glints in pictures of one eye.

    An empty cell means not found.
    """
    _survey("pupil", images, output, draw)


def _survey(subject: str, images: tuple[str, ...], output: Path, draw: Path | None) -> None:
    from gazeedge.startup.compiling import compiling_announced

    with compiling_announced():
        from gazeedge.cli._detect import FACES, PUPILS, survey

        found = survey(FACES if subject == "face" else PUPILS, images, output, draw)
    click.echo(f"Found a {subject} in {found} of {len(images)} pictures.", err=True)
