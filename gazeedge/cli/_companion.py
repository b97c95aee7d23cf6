"""The options that `gazeedge host` and `gazeedge demo` share: one for each field of `services.Options`."""

from collections.abc import Callable
from pathlib import Path

import click

_OPTIONS = [
    click.option(
        "--page-port", type=click.IntRange(0, 65535), default=0, help="The live page's port.  [default: a free one]"
    ),
    click.option("--opengaze", is_flag=True, help="Serve Gazepoint's Open Gaze API to this computer, on port 4242."),
    click.option("--opengaze-port", type=click.IntRange(1, 65535), help="Serve it on another port."),
    click.option("--opengaze-teach", is_flag=True, help="Serve it, and let a script's calibration teach the tracker."),
    click.option("--lsl", is_flag=True, help="Open a Lab Streaming Layer outlet. Its ports are open on every network."),
    click.option(
        "--lsl-config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Open it with this lsl_api.cfg, so that other computers can find it.",
    ),
]


def service_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
