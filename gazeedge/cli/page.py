import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(no_browser: bool) -> None:
    """Open the running companion's live page."""
    from gazeedge.cli._browser import open_page

    open_page("", no_browser)
