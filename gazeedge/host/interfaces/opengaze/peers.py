"""Recognising PyGaze and PsychoPy by their first requests, and finding the clock that PsychoPy times its events by."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress


def _switches(groups: str) -> list[str]:
    return [f"ENABLE_SEND_{group}" for group in groups.split()]


PYGAZE_OPENING = _switches("COUNTER CURSOR EYE_LEFT")
PSYCHOPY_OPENING = _switches(
    "POG_LEFT POG_RIGHT PUPIL_LEFT PUPIL_RIGHT POG_FIX POG_BEST EYE_LEFT EYE_RIGHT COUNTER DIAL"
)

IOHUB_SCRIPT = "start_iohub_process.py"
NO_CLOCK = (
    "PsychoPy's clock was not found, so its event times will be wrong if it was given 127.0.0.1 or localhost. "
    "Give it the address 127.1, or run it as this user with gazeedge's `host` extra installed."
)

log = logging.getLogger(__name__)


def psychopy_clock(client_port: int) -> Callable[[], float]:
    """The clock, in seconds, that the PsychoPy connected from this port compares `TIME_TICK` with.

    On Windows that is the performance counter. Elsewhere it counts from the script's start, which no request gives
    away. But the script passes that moment to its ioHub process, which is the one that connects, as its first argument.
    """
    if sys.platform == "win32":
        return time.perf_counter
    zero_s = _iohub_argument(client_port)
    if zero_s is None:
        log.warning("%s", NO_CLOCK)
        return time.perf_counter
    # Psychtoolbox reads the wall clock on Linux. On macOS, and without Psychtoolbox, the clock is the steady one.
    clock = min(time.time, time.perf_counter, key=lambda each: abs(each() - zero_s))
    return lambda: clock() - zero_s


def _iohub_argument(client_port: int) -> float | None:
    try:
        import psutil
    except ImportError:
        return None
    for process in psutil.process_iter():
        with suppress(psutil.Error, ValueError):
            _, script, zero_s, *_ = process.cmdline()
            if script.endswith(IOHUB_SCRIPT) and client_port in (x.laddr.port for x in process.net_connections("tcp4")):
                return float(zero_s)
    return None
