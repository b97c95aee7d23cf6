"""Pause, resume and forget, whether or not a companion runs, and whether or not the device can be reached.

A companion that answers is given the order. Otherwise the command connects to the device itself, and also delivers
whatever else is owed. Either way the order is in the spool until it is settled.
"""

import asyncio
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.orders.machine import ForgetRecordings, Order
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.presence import NotRunning, clear_abandoned_scratch, find_companion
from gazeedge.host.state import OrderKind, OrderReport
from gazeedge.link.commands import Forget, Pause
from gazeedge.link.pairing import default_pairing_path
from gazeedge.study.removal.forgetting import ForgetOutcome, forget_recordings
from gazeedge.study.visit import (
    ANSWER_S,
    POLL_S,
    ConnectionOptions,
    Delivery,
    Visit,
    delivery_of,
    on_a_visit,
    own_orders,
)

if TYPE_CHECKING:
    import psutil

STOP_TIMEOUT_S = 30.0
FORGET_TIMEOUT_S = 600.0  # a long recording takes a while to rebuild
NOT_ANSWERING = (
    "a companion is running but does not answer. It may be suspended, as by Ctrl-Z: continue it with `fg`, or end it"
)


class CompanionInfo(Struct, frozen=True):
    """What a running `gazeedge host` is doing. The demo has none."""

    participant: str
    device: str
    study: str | None


class Forgotten(Struct, frozen=True):
    files: ForgetOutcome
    delivery: Delivery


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


def companion_participant() -> str | None:
    """Whom the running companion tracks, even with no paired device, as from a webcam."""
    with suppress(NotRunning), Client(timeout_s=ANSWER_S) as client:
        return client.state().participant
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
        children = process.children()  # Ctrl-Z stops a webcam's tracker too
        process.terminate()
        for each in (*children, process) if sys.platform != "win32" else ():
            each.resume()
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
        if not _wait_for(lambda: not find_companion(), STOP_TIMEOUT_S):
            raise UserError("the running companion does not stop; end it, and try again")


def pause(reach: ConnectionOptions) -> Delivery:
    demo_only = _is_only_a_demo(reach)
    if not demo_only:
        with suppress(OSError):  # whoever delivers it gives it again
            own_orders().add(Pause(True))
    info, condition = _find_companion()
    if condition == "running":  # a request to a suspended one would take effect whenever it was continued
        with suppress(NotRunning if demo_only else UserError), Client(timeout_s=3 * ANSWER_S) as client:
            client.call("pause", {"on": True})
            if info or demo_only:
                return delivery_of(info.device if info else None, _await_latest(client, "pause", reach.wait_s))
    return on_a_visit(reach, lambda visit: visit.deliver(visit.orders.give(Pause(True))))


def resume(reach: ConnectionOptions) -> None:
    """Raises `UserError` unless the device has resumed. A pause that it never heard is taken back all the same."""
    info, condition = _find_companion()
    delivery = None
    if condition == "running":
        with Client(timeout_s=3 * ANSWER_S) as client:
            _wait_for(lambda: client.state().device, reach.wait_s)
            with suppress(UserError):  # its outcome is read next
                client.call("pause", {"on": False})
            if info or _is_only_a_demo(reach):
                delivery = delivery_of(
                    info.device if info else None, _await_latest(client, "resume", max(reach.wait_s, ANSWER_S))
                )
    delivery = delivery or on_a_visit(reach, Visit.resume)
    if delivery.problem:
        raise UserError(
            f"the device has not confirmed that it has resumed: {delivery.problem}. "
            "If it is paused, it stays so: resume again when it is on"
        )


def forget(last_s: float, reach: ConnectionOptions) -> Forgotten:
    """From the device, and from every recording that this computer knows of. What fails is tried again later."""
    end_utc_s = time.time()
    clear_abandoned_scratch()
    info, condition = _find_companion()
    in_demo = 0
    if condition == "running":
        with suppress(UserError), Client(timeout_s=FORGET_TIMEOUT_S) as client:  # if it dies, we do its work
            if info:
                files = client.call("forget-everywhere", {"last_s": last_s + time.time() - end_utc_s}, ForgetOutcome)
                return Forgotten(files, delivery_of(info.device, _await_latest(client, "forget", reach.wait_s)))
            in_demo = client.call("forget", {"last_s": last_s}, int)

    async def work(visit: Visit) -> Forgotten:
        now_s = visit.clock()
        start_s = now_s - max(0.0, time.time() - end_utc_s) - last_s
        order = None if _is_only_a_demo(reach) else visit.orders.give(Forget(start_s, now_s))
        visit.orders.give(ForgetRecordings(start_s, now_s))
        files = FileForgetter(visit.clock)
        samples = await visit.orders.forget_recordings(lambda span: asyncio.to_thread(files.forget, span, None))
        outcome = files.outcome(samples + in_demo, visit.orders)
        return Forgotten(outcome, await visit.deliver(order) if order else Delivery(None, None))

    return on_a_visit(reach, work)


def deliver(order: Order, reach: ConnectionOptions) -> Delivery:
    """Wait for the device to confirm an order that is in the spool. If it does not, the order stays there."""
    if info := running_companion():
        with suppress(UserError), Client(timeout_s=ANSWER_S) as client:
            return delivery_of(info.device, _await_latest(client, order.kind, reach.wait_s, order.id))
    return on_a_visit(reach, lambda visit: visit.deliver(order))


class FileForgetter:
    """Carries out orders to forget in the files that no companion has open. `clock` gives host time."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._samples = 0  # removed by attempts that failed
        self._out_of_reach: list[str] = []

    def forget(self, span: ForgetRecordings, open_file: Path | None) -> int:
        """Returns the number of samples removed, or raises `UserError` if trying again might remove more."""
        utc_less_host_s = time.time() - self._clock()
        outcome = forget_recordings(span.start_s + utc_less_host_s, span.end_s + utc_less_host_s, open_file)
        self._out_of_reach = list(dict.fromkeys(self._out_of_reach + outcome.out_of_reach))
        if outcome.failures:
            self._samples += outcome.samples
            raise UserError("; ".join(dict.fromkeys(outcome.failures)))
        return outcome.samples

    def outcome(self, samples: int, orders: OrderSender) -> ForgetOutcome:
        """Of all that was done since the last call."""
        failures = [order.problem for order in orders.pending() if order.local and order.problem]
        outcome = ForgetOutcome(samples + self._samples, list(dict.fromkeys(failures)), self._out_of_reach)
        self._samples, self._out_of_reach = 0, []
        return outcome


def _await_latest(client: Client, kind: OrderKind, wait_s: float, order_id: str | None = None) -> OrderReport | None:
    """The companion's latest order of that kind, or the one with that ID, once it is settled or has failed."""

    def latest() -> OrderReport | None:
        orders = [each for each in client.state().orders if each.kind == kind and order_id in (None, each.id)]
        return orders[-1] if orders else None

    _wait_for(lambda: (report := latest()) and (report.state != "pending" or report.problem), wait_s)
    return latest()


def _find_companion() -> tuple[CompanionInfo | None, str]:
    condition = companion_condition()
    return running_companion() if condition == "running" else None, condition


def _wait_for(holds: Callable[[], object], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not holds():
        if time.monotonic() >= deadline_s:
            return False
        time.sleep(POLL_S)
    return True


def _is_only_a_demo(reach: ConnectionOptions) -> bool:
    """Then there is no real device to owe anything."""
    if reach.pairing or default_pairing_path().exists():
        return False
    return _find_companion() == (None, "running")
