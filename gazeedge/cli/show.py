import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(no_browser: bool) -> None:
    """Open a full-screen view of the gaze, for the tracked monitor."""
    from gazeedge.cli._browser import open_page
    from gazeedge.host.web.display.gaze_view import PAGE

    open_page(PAGE, no_browser)
