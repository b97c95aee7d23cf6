"""`gazeedge review`."""

import asyncio
from pathlib import Path

import click

from gazeedge.cli import _analysis


@click.command()
@_analysis.recordings
@_analysis.stimuli
@_analysis.fit
@click.option(
    "--aois", type=_analysis.PATH, default="aois.csv", show_default=True, help="The CSV of areas to edit, or to make."
)
@_analysis.trials
@_analysis.visitors
@_analysis.participants
@click.option("--page-port", type=click.IntRange(0, 65535), default=0, help="The page's port. [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def command(
    recordings: tuple[Path, ...],
    stimuli: Path | None,
    fit: str,
    aois: Path,
    trial_table: Path | None,
    markers: str | None,
    end_markers: str | None,
    visitors: bool,
    participants: tuple[str, ...],
    page_port: int,
    no_browser: bool,
) -> None:
    """Look at RECORDINGs in a browser: heat maps, scan paths and playback on your stimuli, and areas drawn by mouse."""
    from gazeedge.analysis.pictures.stimuli import Stimuli
    from gazeedge.analysis.pictures.viewings import Viewings
    from gazeedge.apps.review.calls import Review
    from gazeedge.host.signals import stopping_on_signals
    from gazeedge.host.web.browser import opening_from_command

    selection = _analysis.select(recordings, participants)
    viewings = Viewings(selection, _analysis.find_trials(selection, trial_table, markers, end_markers), visitors)
    review = Review(viewings, Stimuli(stimuli, fit), aois)

    async def serve() -> None:
        done = asyncio.Event()
        async with review.server().serving(page_port) as address:
            with opening_from_command(address.url(), not no_browser), stopping_on_signals(done.set):
                click.echo(address.url())
                _analysis.say(f"Areas are saved in {aois}. Press Ctrl-C to stop.")
                await done.wait()

    asyncio.run(serve())
