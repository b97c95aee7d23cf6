"""Ending the service when the program that started it has gone, or is suspended."""

import math
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress

POLL_S = 0.25
LAST_CHANCE_S = 30.0  # to save the profile, after which a hung driver is taken to be holding the service up


def end_with_parent(silence_s: float = math.inf) -> None:
    """Stop when standard input closes, or when nothing has come on it for that long."""
    threading.Thread(target=_watch, args=(silence_s,), name="parent", daemon=True).start()


def _watch(silence_s: float) -> None:
    silent_polls = 0  # and not the clock, which on Windows runs on while the computer sleeps
    with suppress(OSError):
        while silent_polls * POLL_S < silence_s:
            if not _input_is_ready():
                silent_polls += 1
            elif os.read(0, 4096):
                silent_polls = 0
            else:
                break
    signal.raise_signal(signal.SIGTERM)
    time.sleep(LAST_CHANCE_S)
    os._exit(1)


def _input_is_ready() -> bool:
    if sys.platform == "win32":
        # A read that waits on the pipe locks it, and loading NumPy's libraries then hangs. So the pipe is polled.
        import _winapi
        import msvcrt

        time.sleep(POLL_S)
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0])
    return bool(select.select([0], [], [], POLL_S)[0])
