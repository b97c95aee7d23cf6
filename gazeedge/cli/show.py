import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--practice", is_flag=True, help="Start with half a minute of dots to click, which teach.")
def command(no_browser: bool, practice: bool) -> None:
    """Open a full-screen view of the gaze, for the tracked monitor."""
    from gazeedge.cli._browser import open_page
    from gazeedge.host.web.display.gaze_view import PAGE, PRACTICE_PAGE

    open_page(PRACTICE_PAGE if practice else PAGE, no_browser)
