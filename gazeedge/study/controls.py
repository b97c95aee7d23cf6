"""Pause, resume and forget, whether or not a companion runs, and whether or not the device can be reached.

A companion that answers is given the order. Otherwise the command connects to the device itself, and also delivers
whatever else is owed. Either way the order is in the spool until it is settled.

A computer may have used both a paired device and its webcam. A pause or resume is for the one in use. Forgetting is
for the other too, if that may hold any of the span.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.orders.machine import ForgetRecordings, Order
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.presence import NotRunning
from gazeedge.host.state import OrderKind, OrderReport
from gazeedge.link.commands import Forget, Pause
from gazeedge.link.device_end import LINGER_S
from gazeedge.study.devices import Device, device_in_use, own_orders, turn_to_paired_device, webcam_since_utc_s
from gazeedge.study.removal.forgetting import ForgetOutcome, forget_recordings
from gazeedge.study.running import CompanionInfo, companion_condition, running_companion, wait_for
from gazeedge.study.visit import (
    ANSWER_S,
    ConnectionOptions,
    Delivery,
    Visit,
    delivery_of,
    known_devices,
    on_a_visit,
)

FORGET_TIMEOUT_S = 600.0  # a long recording takes a while to rebuild


class Forgotten(Struct, frozen=True):
    files: ForgetOutcome
    delivery: Delivery


def pause(reach: ConnectionOptions) -> Delivery:
    device, demo_only = _device_meant(reach), _is_only_a_demo(reach)
    if not demo_only:
        with suppress(OSError):  # whoever delivers it gives it again
            own_orders(device).add(Pause(True))
    info, condition = _find_companion()
    if condition == "running":  # a request to a suspended one would take effect whenever it was continued
        with suppress(NotRunning if demo_only else UserError), Client(timeout_s=3 * ANSWER_S) as client:
            client.call("pause", {"on": True})
            if info or demo_only:
                return delivery_of(info.device if info else None, _await_latest(client, "pause", reach.wait_s))
    return on_a_visit(reach, device, lambda visit: visit.deliver(visit.orders.give(Pause(True))))


def resume(reach: ConnectionOptions) -> None:
    """Raises `UserError` unless the device has resumed. A pause that it never heard is taken back all the same."""
    info, condition = _find_companion()
    delivery = None
    if condition == "running":
        with Client(timeout_s=3 * ANSWER_S) as client:
            wait_for(lambda: client.state().device, reach.wait_s)
            with suppress(UserError):  # its outcome is read next
                client.call("pause", {"on": False})
            if info or _is_only_a_demo(reach):
                delivery = delivery_of(
                    info.device if info else None, _await_latest(client, "resume", max(reach.wait_s, ANSWER_S))
                )
    delivery = delivery or on_a_visit(reach, _device_meant(reach), Visit.resume)
    if delivery.problem:
        raise UserError(
            f"the device has not confirmed that it has resumed: {delivery.problem}. "
            "If it is paused, it stays so: resume again when it is on"
        )


def forget(last_s: float, reach: ConnectionOptions) -> Forgotten:
    """From the devices, and from every recording that this computer knows of. What fails is tried again later."""
    end_utc_s = time.time()
    span, device = Forget(end_utc_s - last_s, end_utc_s), _device_meant(reach)
    other = Device.PAIRED if device is Device.WEBCAM else Device.WEBCAM
    if not _may_hold(other, span, reach):
        return _forget_here(span, reach, device)
    order = None
    with suppress(OSError):  # it is then given on the visit
        order = own_orders(other).add(span)

    async def work(visit: Visit) -> Delivery:
        return await visit.deliver(order or visit.orders.give(Forget(*_until_now(span, visit))))

    forgotten = _forget_here(span, reach, device)
    problems = "; ".join(filter(None, [forgotten.delivery.problem, on_a_visit(reach, other, work).problem]))
    return Forgotten(forgotten.files, Delivery(forgotten.delivery.device, problems or None))


def _forget_here(span: Forget, reach: ConnectionOptions, device: Device) -> Forgotten:
    """From the recordings, and from the device in use. The span is in Unix time."""
    info, condition = _find_companion()
    in_demo = 0
    if condition == "running":
        with suppress(UserError), Client(timeout_s=FORGET_TIMEOUT_S) as client:  # if it dies, we do its work
            if info:
                files = client.call("forget-everywhere", {"last_s": time.time() - span.start_s}, ForgetOutcome)
                return Forgotten(files, delivery_of(info.device, _await_latest(client, "forget", reach.wait_s)))
            in_demo = client.call("forget", {"last_s": span.end_s - span.start_s}, int)

    async def work(visit: Visit) -> Forgotten:
        start_s, now_s = _until_now(span, visit)
        order = None if _is_only_a_demo(reach) else visit.orders.give(Forget(start_s, now_s))
        visit.orders.give(ForgetRecordings(start_s, now_s))
        files = FileForgetter(visit.clock)
        samples = await visit.orders.forget_recordings(lambda span: asyncio.to_thread(files.forget, span, None))
        outcome = files.outcome(samples + in_demo, visit.orders)
        return Forgotten(outcome, await visit.deliver(order) if order else Delivery(None, None))

    return on_a_visit(reach, device, work)


def deliver(order: Order, reach: ConnectionOptions, device: Device) -> Delivery:
    """Wait for a device to confirm an order that is in its spool. If it does not, the order stays there."""
    if (info := running_companion()) and info.uses(device):
        with suppress(UserError), Client(timeout_s=ANSWER_S) as client:
            return delivery_of(info.device, _await_latest(client, order.kind, reach.wait_s, order.id))
    return on_a_visit(reach, device, lambda visit: visit.deliver(order))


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

    wait_for(lambda: (report := latest()) and (report.state != "pending" or report.problem), wait_s)
    return latest()


def _find_companion() -> tuple[CompanionInfo | None, str]:
    condition = companion_condition()
    return running_companion() if condition == "running" else None, condition


def _device_meant(reach: ConnectionOptions) -> Device:
    if reach.pairing:
        turn_to_paired_device()
    return device_in_use()


def _may_hold(unused: Device, span: Forget, reach: ConnectionOptions) -> bool:
    """A paired device tracks on for a while after its companion is killed. The webcam costs no wait to ask."""
    since_utc_s = webcam_since_utc_s()
    put_away = since_utc_s is not None and since_utc_s + LINGER_S < span.start_s and not reach.pairing
    return unused in known_devices(reach.pairing) and not put_away


def _until_now(span: Forget, visit: Visit) -> tuple[float, float]:
    """From the start of a span in Unix time, on the visit's clock."""
    now_s = visit.clock()
    return now_s - max(time.time(), span.end_s) + span.start_s, now_s


def _is_only_a_demo(reach: ConnectionOptions) -> bool:
    """Then there is no real device to owe anything."""
    return not known_devices(reach.pairing) and _find_companion() == (None, "running")
