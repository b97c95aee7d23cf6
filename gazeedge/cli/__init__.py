"""The `gazeedge` command. Each subcommand is the `command` of a module here, imported only when it is used.

A module's name is its subcommand's. It holds the options and the printing, and imports the code that does the work
inside `command`, so that `--help` is quick. Modules that begin with `_` are not subcommands.
"""

import importlib
import pkgutil

import click

from gazeedge import __version__
from gazeedge.startup.commands import PlainErrors


class _Subcommands(PlainErrors):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command


@click.group(cls=_Subcommands)
@click.version_option(__version__)
def main() -> None:
    """Track gaze with no calibration."""
