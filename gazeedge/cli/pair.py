"""`gazeedge pair`."""

import asyncio
from contextlib import suppress
from pathlib import Path

import click

from gazeedge.errors import UserError
from gazeedge.link.pairing import Pairing, default_pairing_path, parse_code, save_pairing


@click.command()
@click.argument("code", nargs=-1)
@click.option("--file", "path", type=click.Path(path_type=Path), help="Store the pairing here instead.")
@click.option("--check/--no-check", default=True, help="Store the code only if the device accepts it (the default).")
@click.option("--wait", "wait_s", type=click.FloatRange(0, 600), default=10.0, show_default=True, metavar="SECONDS")
def command(code: tuple[str, ...], path: Path | None, check: bool, wait_s: float) -> None:
    """Pair this computer with a device.

    CODE is what `gazeedge-device pair` prints. Leave it out to be asked, which keeps it out of the shell's history.
    """
    pairing = parse_code("".join(code) or click.prompt("Pairing code"))
    if check:
        asyncio.run(_reach(pairing, wait_s))
    path = path or default_pairing_path()
    save_pairing(path, pairing)
    click.echo(f"Paired with {pairing.address}. The secret is in {path}.")


async def _reach(pairing: Pairing, wait_s: float) -> None:
    from gazeedge.link.events import Connected, Disconnected, Event
    from gazeedge.link.host import HostLink
    from gazeedge.link.host_end import NO_ANSWER

    reached = asyncio.Event()
    reason = NO_ANSWER

    def watch(event: Event) -> None:
        nonlocal reason
        if isinstance(event, Connected):
            reached.set()
        elif isinstance(event, Disconnected):
            reason = event.reason

    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(HostLink(pairing, watch, want_gaze=False).run())
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), wait_s)
        running.cancel()
    if not reached.is_set():
        raise UserError(
            f"{pairing.address}: {reason}. Nothing was stored. Check that the service is running, "
            "put the device's IP address after the @, or give --no-check to pair now and connect later"
        )
