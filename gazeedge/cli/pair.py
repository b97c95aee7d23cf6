"""`gazeedge pair`."""

import asyncio
from pathlib import Path

import click

from gazeedge.link.pairing import default_pairing_path, parse_code, save_pairing


@click.command()
@click.argument("code", nargs=-1)
@click.option("--file", "path", type=click.Path(path_type=Path), help="Store the pairing here instead.")
@click.option("--check/--no-check", default=True, help="Store the code only if the device accepts it (the default).")
@click.option("--wait", "wait_s", type=click.FloatRange(0, 600), default=10.0, show_default=True, metavar="SECONDS")
def command(code: tuple[str, ...], path: Path | None, check: bool, wait_s: float) -> None:
    """Pair this computer with a device.

    CODE is what `gazeedge-device pair` prints. Leave it out to be asked, which keeps it out of the shell's history.
    """
    from gazeedge.study.devices import turn_to_paired_device

    pairing = parse_code("".join(code) or click.prompt("Pairing code"))
    if check:
        from gazeedge.apps.setup.device import check_pairing

        asyncio.run(check_pairing(pairing, wait_s))
    path = path or default_pairing_path()
    save_pairing(path, pairing)
    turn_to_paired_device()
    click.echo(f"Paired with {pairing.address}. The secret is in {path}. For a new rig, run `gazeedge setup` next.")
