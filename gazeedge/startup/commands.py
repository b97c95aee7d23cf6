"""What the `gazeedge` and `gazeedge-device` commands share."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from gazeedge.errors import UserError


class PlainErrors(click.Group):
    """Prints errors that the user can mend as one message, with no traceback."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        _write_any_character()
        return super().main(*args, **kwargs)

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


@contextmanager
def starting_up() -> Iterator[None]:
    """Import the tracker and warm it up inside this.

    Imports make many objects that live on. Collecting would walk them again and again, and later stall frames.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy and SciPy load, or each starts a pool that spins
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with _hidden("scipy", "yaml"):  # Numba would import both, for a version number and an optional file
            from gazeedge.startup.compiling import compiling_announced

        with compiling_announced():
            yield
        gc.freeze()
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def _hidden(*packages: str) -> Iterator[None]:
    """Inside, importing any of these fails, unless it has been imported already."""
    absent = [package for package in packages if package not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for package in absent:
            del sys.modules[package]


def _write_any_character() -> None:
    """Windows gives a pipe or file its old code page, which lacks κ. We write UTF-8, unless told otherwise."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if chosen else "utf-8", errors="backslashreplace")
