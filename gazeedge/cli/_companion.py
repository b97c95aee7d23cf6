"""The options that `gazeedge host` and `gazeedge demo` share: one for each field of `services.Options`."""

from collections.abc import Callable

import click

_OPTIONS = [
    click.option(
        "--page-port", type=click.IntRange(0, 65535), default=0, help="The live page's port.  [default: a free one]"
    ),
]


def service_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
