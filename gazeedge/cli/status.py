"""`gazeedge status`."""

from pathlib import Path

import click


@click.command()
@click.option("--study", type=click.Path(dir_okay=False, path_type=Path), help="[default: the one that ran last]")
@click.option("--json", "as_json", is_flag=True, help="Print numbers, booleans and fixed words, for programs.")
def command(study: Path | None, as_json: bool) -> None:
    """Say whether gaze is being recorded, and what needs attention.

    The exit status is 1 if it should be recording and is not.
    """
    import msgspec

    from gazeedge.study.monitoring.status import find_status

    status = find_status(study)
    click.echo(msgspec.json.encode(status.health) if as_json else status)
    if not status.health.ok:
        raise SystemExit(1)
