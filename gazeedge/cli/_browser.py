"""Opening one of the running companion's pages from a command."""

import time

import click

from gazeedge.host.presence import find_companion
from gazeedge.host.web.browser import LAUNCH_S, can_open, opening_from_command


def open_page(page: str, only_print: bool) -> None:
    url = find_companion().url(page)
    click.echo(url)
    if not only_print and can_open():
        click.echo(f"Opening it; waiting {LAUNCH_S:.0f} s for the browser.", err=True)
        with opening_from_command(url):
            time.sleep(LAUNCH_S)
