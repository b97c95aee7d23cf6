"""Telling whoever runs a job how far it has come, in frames."""

from collections.abc import Callable

_listener: Callable[[int], None] | None = None


def listen(listener: Callable[[int], None] | None) -> None:
    """There is one for each process. It may raise, to stop the job."""
    global _listener
    _listener = listener


def advance(frames: int) -> None:
    if _listener:
        _listener(frames)
