"""Pause, resume and forget, whether or not a companion runs, and whether or not the device can be reached.

A companion that answers is given the order. Otherwise the command connects to the device itself, and also delivers
whatever else is owed. Either way the order is in the spool until it is settled.

A computer may have used both a paired device and its webcam. A pause or resume is then for the running companion's,
or for both if none runs. Forgetting is always for both. Each gets an order of its own.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.orders.machine import ForgetRecordings, Order
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.presence import NotRunning
from gazeedge.host.state import OrderKind, OrderReport
from gazeedge.link.commands import Forget, Pause
from gazeedge.study.devices import Device, own_orders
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
    """On a computer that has no device yet, it holds for whichever comes."""
    demo_only = _is_only_a_demo(reach)
    devices = [] if demo_only else _to_pause(reach) or [Device.WEBCAM, Device.PAIRED]
    for device in devices:
        with suppress(OSError):  # whoever delivers it gives it again
            own_orders(device).add(Pause(True))
    info, condition = _find_companion()
    if condition == "running":  # a request to a suspended one would take effect whenever it was continued
        with suppress(NotRunning if demo_only else UserError), Client(timeout_s=3 * ANSWER_S) as client:
            client.call("pause", {"on": True})
            if info or demo_only:
                return delivery_of(info.device if info else None, _await_latest(client, "pause", reach.wait_s))
    return _worst([on_a_visit(reach, each, lambda it: it.deliver(it.orders.give(Pause(True)))) for each in devices])


def resume(reach: ConnectionOptions) -> None:
    """Raises `UserError` unless the device has resumed. A pause that it never heard is taken back all the same."""
    info, condition = _find_companion()
    delivery, known = None, known_devices(reach.pairing)
    for device in Device:
        if device not in known and own_orders(device).is_paused():  # since before this computer had a device
            on_a_visit(reach, device, Visit.resume)
    if condition == "running":
        with Client(timeout_s=3 * ANSWER_S) as client:
            wait_for(lambda: client.state().device, reach.wait_s)
            with suppress(UserError):  # its outcome is read next
                client.call("pause", {"on": False})
            if info or not known:
                delivery = delivery_of(
                    info.device if info else None, _await_latest(client, "resume", max(reach.wait_s, ANSWER_S))
                )
    devices = known or [Device.PAIRED]
    deliveries = [delivery] if delivery else [on_a_visit(reach, each, Visit.resume) for each in devices]
    if problem := _worst(deliveries).problem:
        done = "".join(f"{each.device} has resumed, but " for each in deliveries if not each.problem)
        raise UserError(
            f"{done}the device has not confirmed that it has resumed: {problem}. "
            "If it is paused, it stays so: resume again when it is on"
        )


def forget(last_s: float, reach: ConnectionOptions) -> Forgotten:
    """From the devices, and from every recording that this computer knows of. What fails is tried again later."""
    end_utc_s = time.time()
    span_utc_s = end_utc_s - last_s, end_utc_s
    info, condition = _find_companion()
    devices = known_devices(reach.pairing) or [Device.PAIRED]
    first = Device.named(info.device) if info else devices[0]
    others = [device for device in devices if device is not first]
    owed = {}
    for device in others:
        with suppress(OSError):  # it is then given on the visit
            owed[device] = own_orders(device).add(Forget(*span_utc_s))

    async def forget_on_device(visit: Visit) -> Delivery:
        now_s = visit.clock()
        return await visit.deliver(visit.orders.give(Forget(now_s - time.time() + span_utc_s[0], now_s)))

    forgotten = _forget_here(span_utc_s, reach, first, info, condition)
    deliveries = [forgotten.delivery]
    for device in others:
        if forgotten.files.failures:  # so that the next companion tries again, whichever device it has
            with suppress(OSError):
                own_orders(device).add(ForgetRecordings(*span_utc_s))
        work = partial(Visit.deliver, order=owed[device]) if device in owed else forget_on_device
        deliveries.append(on_a_visit(reach, device, work))
    return Forgotten(forgotten.files, _worst(deliveries))


def _forget_here(
    span_utc_s: tuple[float, float],
    reach: ConnectionOptions,
    device: Device,
    info: CompanionInfo | None,
    condition: str,
) -> Forgotten:
    """From the recordings, and from that device."""
    in_demo, (start_utc_s, end_utc_s) = 0, span_utc_s
    if condition == "running":
        with suppress(UserError), Client(timeout_s=FORGET_TIMEOUT_S) as client:  # if it dies, we do its work
            if info:
                files = client.call("forget-everywhere", {"last_s": time.time() - start_utc_s}, ForgetOutcome)
                return Forgotten(files, delivery_of(info.device, _await_latest(client, "forget", reach.wait_s)))
            in_demo = client.call("forget", {"last_s": end_utc_s - start_utc_s}, int)

    async def work(visit: Visit) -> Forgotten:
        now_s = visit.clock()
        start_s = now_s - max(time.time(), end_utc_s) + start_utc_s
        order = None if _is_only_a_demo(reach) else visit.orders.give(Forget(start_s, now_s))
        visit.orders.give(ForgetRecordings(start_s, now_s))
        files = FileForgetter(visit.clock)
        samples = await visit.orders.forget_recordings(lambda span: asyncio.to_thread(files.forget, span, None))
        outcome = files.outcome(samples + in_demo, visit.orders)
        return Forgotten(outcome, await visit.deliver(order) if order else Delivery(None, None))

    return on_a_visit(reach, device, work)


def deliver(order: Order, reach: ConnectionOptions, device: Device = Device.PAIRED) -> Delivery:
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


def _to_pause(reach: ConnectionOptions) -> list[Device]:
    devices = known_devices(reach.pairing)
    return [Device.named(info.device)] if len(devices) > 1 and (info := running_companion()) else devices


def _worst(deliveries: list[Delivery]) -> Delivery:
    problems = "; ".join(each.problem for each in deliveries if each.problem)
    return Delivery(deliveries[-1].device if deliveries else None, problems or None)


def _is_only_a_demo(reach: ConnectionOptions) -> bool:
    """Then there is no real device to owe anything."""
    return not known_devices(reach.pairing) and _find_companion() == (None, "running")
