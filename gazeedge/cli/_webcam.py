"""The options that `demo` and `host` share for a PC's own camera."""

from collections.abc import Callable

import click


def webcam_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `webcam` and `camera`."""
    webcam = click.option("--webcam", is_flag=True, help="Track with this computer's own camera, and no device.")
    camera = click.option(
        "--camera",
        type=click.IntRange(0, 63),
        metavar="N",
        help="Which camera, counting from 0. It implies --webcam.  [default: the first with a colour picture]",
    )
    return webcam(camera(command))
