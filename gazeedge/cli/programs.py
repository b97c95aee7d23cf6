"""`gazeedge programs`."""

from pathlib import Path

import click


@click.command()
@click.option("--study", type=click.Path(dir_okay=False, path_type=Path), help="Mark those that this study excludes.")
def command(study: Path | None) -> None:
    """List the programs that have a window in view, by the names that recordings and study files use."""
    from contextlib import closing

    from gazeedge.host.desktop.programs import SystemWindows
    from gazeedge.study.file import read_study

    excluded = read_study(study).terms.excluded_programs if study else ()
    with closing(SystemWindows()) as desktop:
        windows = desktop.windows()
    lines = [f"{each.program or '(no name)'}{'  (excluded)' * each.is_among(excluded)}" for each in windows]
    click.echo("\n".join(dict.fromkeys(lines)) or "No program has a window in view.")
