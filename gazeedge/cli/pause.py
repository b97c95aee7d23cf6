"""`gazeedge pause`."""

from pathlib import Path

import click

from gazeedge.cli._controls import WAITS, device_options


@click.command()
@device_options
def command(pairing: Path | None, wait_s: float) -> None:
    """Stop the camera, LEDs, clicks and screen sampling.

    The pause lasts through restarts, until `gazeedge resume` or the device's button ends it.
    """
    from gazeedge.study.controls import ConnectionOptions, pause
    from gazeedge.study.devices import WEBCAM_NAME

    delivery = pause(ConnectionOptions(pairing, wait_s))
    if problem := delivery.problem:
        click.echo(f"Paused on this computer: nothing is recorded. The device's camera may still be on: {problem}.")
        click.echo(f"{WAITS} What it sees until then is discarded.")
    else:
        off = "webcam is" if delivery.device == WEBCAM_NAME else "camera and LEDs are"
        click.echo(f"Paused. The {off} off.")
