"""Ending tidily on Ctrl-C, SIGTERM or a closed terminal."""

import asyncio
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def stopping_on_signals(stop: Callable[[], None]) -> AbstractContextManager[None]:
    """Unlike the event loop's own signal handlers, these work on Windows too."""
    loop = asyncio.get_running_loop()
    return _handled(lambda *_: loop.call_soon_threadsafe(stop))


def interrupting_on_signals() -> AbstractContextManager[None]:
    """Each raises `KeyboardInterrupt`, so that temporary files and child processes are cleared away."""
    return _handled(signal.default_int_handler)


@contextmanager
def _handled(handler: Callable[..., Any]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
