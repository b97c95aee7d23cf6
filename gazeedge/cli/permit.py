"""`gazeedge permit`."""

import click


@click.command()
@click.option("--again", is_flag=True, help="Under Wayland, choose the monitor afresh.")
def command(again: bool) -> None:
    """Have macOS or a Wayland desktop ask whether gazeedge may see the screen. Set-up does this too."""
    from gazeedge.host.desktop.permissions import ASKING, desktop_asks, request_permissions
    from gazeedge.host.desktop.wayland.screen import forget_permission

    if again:
        forget_permission()
    if desktop_asks():
        click.echo(ASKING, err=True)
    click.echo(request_permissions())
