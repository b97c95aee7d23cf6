"""`gazeedge models`."""

from pathlib import Path

import click


@click.group()
def command() -> None:
    """Get the face models."""


@command.command()
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, path_type=Path),
    help="MediaPipe 0.10.21's wheel, or the folder that holds it, for a computer with no network.",
)
def fetch(source: Path | None) -> None:
    """Download, check, convert and cache the face models, and compile the kernels.

    Commands that need them do this on first use. Set GAZEEDGE_MODELS to keep the models in another folder.
    """
    from gazeedge.startup.compiling import compile_kernels
    from gazeedge.vision.models import cache_path, fetch_models, load_models

    if source:
        fetch_models(source)
    else:
        load_models()
    compile_kernels()
    click.echo(f"The face models are ready in {cache_path()}")
