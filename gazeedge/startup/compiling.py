"""Numba compiles the kernels once for each installation, and keeps them on disk."""

from collections.abc import Iterator
from contextlib import contextmanager

import click
from numba.core import event

from gazeedge.rig import Camera, Light, Rig, Screen
from gazeedge.startup.loading import kernels_loaded_lightly


class _Announcer(event.Listener):
    _has_spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self._has_spoken:
            click.echo("Compiling the kernels for this computer. This happens once, and may take a minute.", err=True)
        self._has_spoken = True

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Explains the wait, if a kernel that is imported or first called inside is not yet on disk.

    Those that are on disk are loaded without the compiler.
    """
    with event.install_listener("numba:compile", _Announcer()), kernels_loaded_lightly():
        yield


def typical_rig(size_px: tuple[int, int] = (1280, 800)) -> Rig:
    """Stands in before set-up, for warming up and timing. No gaze computed with it is ever published."""
    return Rig(
        Screen((1920, 1080), (530.0, 300.0)),
        Camera(size_px, 2.0 * size_px[0], (0.0, -180.0, 20.0), (0.0, 40.0, 600.0)),
        (Light((-170.0, -180.0, 20.0)), Light((170.0, -180.0, 20.0))),
    )


def compile_kernels() -> None:
    """Fills the caches on disk, and leaves the kernels loaded in this process."""
    with compiling_announced():
        from gazeedge.tracker import Tracker  # some kernels are compiled as they are imported
        from gazeedge.vision.pipeline import open_vision

        Tracker(typical_rig(), vision=open_vision(typical_rig())).warm_up()
