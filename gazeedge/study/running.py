"""Asking what the running companion does, and ending it, even if it is suspended."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.presence import NotRunning, find_companion
from gazeedge.study.devices import Device
from gazeedge.study.visit import ANSWER_S, POLL_S

if TYPE_CHECKING:
    import psutil

STOP_TIMEOUT_S = 30.0
NOT_ANSWERING = (
    "a companion is running but does not answer. It may be suspended, as by Ctrl-Z: continue it with `fg`, or end it"
)


class CompanionInfo(Struct, frozen=True):
    """What a running `gazeedge host` is doing. The demo has none."""

    participant: str
    device: str  # a paired one's address, or the webcam's name
    study: str | None

    def uses(self, device: Device) -> bool:
        return Device.named(self.device) is device


def companion_condition() -> Literal["running", "not_answering", "not_running"]:
    try:
        with Client(timeout_s=ANSWER_S) as client:
            client.call("state")
    except NotRunning:
        return "not_running"
    except UserError:
        return "not_answering"
    return "running"


def running_companion() -> CompanionInfo | None:
    """Asking also makes the companion look in the spool at once."""
    with suppress(UserError), Client(timeout_s=ANSWER_S) as client:
        return client.call("duty", reply_type=CompanionInfo)
    return None


def stop_companion() -> None:
    """Returns once it has closed its files."""
    with suppress(UserError), Client(timeout_s=ANSWER_S) as client:  # it may go before it has answered
        client.call("stop")
    _await_companions_end()


def files_held_by_companion() -> set[Path]:
    with _companion_process() as process:
        return {Path(file.path).resolve() for file in process.open_files()}


def end_suspended_companion() -> None:
    """As a shell's `kill` does: the signal takes effect once the process is continued. It then ends tidily."""
    with _companion_process() as process:
        process.terminate()
        if sys.platform != "win32":
            process.resume()
    _await_companions_end()


@contextmanager
def _companion_process() -> Iterator["psutil.Process"]:
    import psutil

    pid, advice = find_companion().pid, f"{NOT_ANSWERING}. Then run this again"
    if pid is None:
        raise UserError(advice)
    try:
        yield psutil.Process(pid)
    except psutil.Error as error:
        raise UserError(advice) from error


def _await_companions_end() -> None:
    with suppress(NotRunning):
        if not wait_for(lambda: not find_companion(), STOP_TIMEOUT_S):
            raise UserError("the running companion does not stop; end it, and try again")


def wait_for(holds: Callable[[], object], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not holds():
        if time.monotonic() >= deadline_s:
            return False
        time.sleep(POLL_S)
    return True
