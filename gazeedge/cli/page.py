import time

import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(no_browser: bool) -> None:
    """Open the running companion's live page."""
    from gazeedge.host.page.browser import LAUNCH_S, can_open, opening
    from gazeedge.host.presence import find_companion

    url = find_companion().url()
    click.echo(url)
    if not no_browser and can_open():
        click.echo(f"Opening it; waiting {LAUNCH_S:.0f} s for the browser.", err=True)
        with opening(url):
            time.sleep(LAUNCH_S)
