"""What the `gazeedge` and `gazeedge-device` commands share."""

from typing import Any

import click

from gazeedge.errors import UserError


class PlainErrors(click.Group):
    """Prints errors that the user can mend as one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(f"{error.object[:200]!a} cannot be written as {error.encoding}") from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from error
