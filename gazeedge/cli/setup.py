"""`gazeedge setup`."""

from contextlib import ExitStack, aclosing, suppress
from pathlib import Path

import click

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--rig", "rig_path", type=_FILE, help="Where to write the rig.  [default: rig.toml beside the pairing]")
@click.option("--from", "start_path", type=_FILE, help="Start from this rig's values, not the device's.")
@click.option("--pairing", "pairing_path", type=_FILE, help="Another pairing file than the usual.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--page-port", type=click.IntRange(0, 65535), default=0, help="The page's port.  [default: a free one]")
def command(
    rig_path: Path | None, start_path: Path | None, pairing_path: Path | None, no_browser: bool, page_port: int
) -> None:
    """Set up a rig, guided by a page: pair, measure, aim, calibrate the lens and test the LEDs.

    Run it again after anything moves. Ctrl-C keeps what was entered for the next run.
    """
    import asyncio

    from gazeedge.apps.setup.guide import Guide
    from gazeedge.apps.setup.screens import reported_screens
    from gazeedge.errors import UserError
    from gazeedge.host.desktop.permissions import offer_permissions
    from gazeedge.host.presence import AlreadyRunning, sole_companion
    from gazeedge.host.signals import stopping_on_signals
    from gazeedge.host.web.browser import opening_from_command
    from gazeedge.host.web.server import STATIC, LoopbackServer
    from gazeedge.link.pairing import default_pairing_path
    from gazeedge.rig import read_rig
    from gazeedge.startup.threads import use_one_thread
    from gazeedge.study.devices import Device, use_device

    use_one_thread()
    pairing = pairing_path or default_pairing_path()
    rig = rig_path or pairing.with_name("rig.toml")
    start = read_rig(start_path) if start_path else None
    rig.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    async def guide_through() -> None:
        async with (
            aclosing(Guide(pairing, rig, start, reported_screens(), click.echo)) as guide,
            LoopbackServer(guide.calls, STATIC / "setup.html").serving(page_port) as address,
        ):
            with opening_from_command(address.url(), not no_browser), stopping_on_signals(guide.finished.set):
                click.echo(f"Set-up page: {address.url()}\nCtrl-C stops, and keeps what you have entered.")
                if guide.editor.note:
                    click.echo(guide.editor.note)
                await guide.finished.wait()
            if guide.editor.draft.has_changes:
                click.echo("Your changes have not been sent to the device. Run `gazeedge setup` to go on.")

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(sole_companion())
        except AlreadyRunning as error:
            raise UserError(
                "a companion, demo or set-up is running for this user. Stop it first: "
                "a companion would learn your eyes as its participant's"
            ) from error
        use_device(Device.PAIRED)
        offer_permissions(click.echo)
        asyncio.run(guide_through())
