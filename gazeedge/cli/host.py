import logging
from pathlib import Path
from typing import Any

import click

from gazeedge.cli._companion import service_options


@click.command()
@click.option("--record", type=click.Path(dir_okay=False, path_type=Path), help="Record to this file, or continue it.")
@click.option("--participant", default="default", show_default=True, help="Whose learning the device loads and saves.")
@click.option("--monitor", help="The tracked monitor's number or name.  [default: the one of the rig's size]")
@click.option("--pairing", type=click.Path(dir_okay=False, path_type=Path), help="Another pairing file than the usual.")
@click.option("--browser", is_flag=True, help="Open the live page.")
@service_options
def command(
    record: Path | None, participant: str, monitor: str | None, pairing: Path | None, browser: bool, **options: Any
) -> None:
    """Run the companion: teach the paired device from this desktop, record, and serve the live page."""
    import asyncio

    from gazeedge.host.live import run_host
    from gazeedge.host.recording.entries import StudyTerms
    from gazeedge.host.services import Options, Running
    from gazeedge.link.commands import check_participant_code
    from gazeedge.link.pairing import default_pairing_path, load_pairing
    from gazeedge.threads import use_one_thread

    def on_start(running: Running) -> None:
        click.echo(f"Live page: {running.address.url()}")
        if not record:
            click.echo("Nothing is being recorded; give --record FILE to record.")
        if browser:
            running.open_in_browser()

    use_one_thread()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("gazeedge").setLevel(logging.INFO)
    terms = StudyTerms(check_participant_code(participant))
    paired = load_pairing(pairing or default_pairing_path())
    asyncio.run(run_host(paired, terms, record, monitor, Options(**options), on_start))
