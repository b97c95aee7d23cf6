"""Pause, resume and forget, whether or not a companion runs, and whether or not the device can be reached.

Each first writes down what the device is owed. A running companion delivers that; otherwise we connect ourselves.
"""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.debts import Courier, Debt, Debts
from gazeedge.host.presence import NotRunning, find_companion, state_file
from gazeedge.host.recording import amend
from gazeedge.host.recording.database import journals
from gazeedge.host.recording.reader import Recording
from gazeedge.host.study.dossier import Dossier
from gazeedge.link.commands import Forget, Pause
from gazeedge.link.host import HostLink
from gazeedge.link.pairing import default_pairing_path, load_pairing

POLL_S = 0.05
STOP_TIMEOUT_S = 30.0


class Duty(Struct, frozen=True):
    """What a running `gazeedge host` is doing. The demo has none."""

    participant: str
    device: str
    study: str | None


class Reach(Struct, frozen=True):
    """How to get at the device."""

    pairing: Path | None
    wait_s: float


class Delivery(Struct, frozen=True):
    device: str | None  # its address, if this computer is paired
    problem: str | None  # why it has not confirmed


class Forgotten(Struct, frozen=True):
    samples: int
    failures: list[str]
    delivery: Delivery


def own_debts() -> Debts:
    return Debts(state_file("owed"))


def running_duty() -> Duty | None:
    with suppress(UserError), Client() as client:
        return client.call("duty", reply_type=Duty)
    return None


def stop_companion() -> None:
    """Returns once it has closed its files."""
    with suppress(UserError), Client() as client:  # it may go before it has answered
        client.call("stop")
    deadline_s = time.monotonic() + STOP_TIMEOUT_S
    with suppress(NotRunning):
        while find_companion():
            if time.monotonic() > deadline_s:
                raise UserError("the running companion does not stop; end it, and try again")
            time.sleep(POLL_S)


def pause(on: bool, reach: Reach) -> Delivery:
    if _only_a_demo(reach):
        with Client() as client:
            client.pause(on)
        return Delivery(None, None)
    debt = own_debts().add(Pause(on))
    with suppress(UserError), Client() as client:  # only for speed: it finds the debt within a second
        client.pause(on)
    return deliver(debt, reach)


def forget(last_s: float, reach: Reach) -> Forgotten:
    """From every recording that this computer knows of."""
    end_utc_s = time.time()
    start_utc_s = end_utc_s - last_s
    debt = None if _only_a_demo(reach) else own_debts().add(Forget(start_utc_s, end_utc_s))
    paths = {Path(name) for dossier in Dossier.all() for name in dossier.noted("recording")}
    samples, failures = 0, []
    try:
        with suppress(NotRunning), Client(timeout_s=600) as client:  # a long recording takes a while to rebuild
            samples += client.call("forget", {"last_s": last_s}, int)
            if open_file := client.state().recording:
                paths.discard(Path(open_file).resolve())
    except UserError as error:
        failures.append(str(error))
    for path in paths:
        try:
            samples += _forget_in(path, start_utc_s, end_utc_s)
        except (UserError, OSError) as error:
            failures.append(str(error))
    return Forgotten(samples, failures, deliver(debt, reach) if debt else Delivery(None, None))


def deliver(debt: Debt, reach: Reach) -> Delivery:
    """Wait for the device to confirm. If it does not, the debt stays for the next companion or command."""
    debts, deadline_s = own_debts(), time.monotonic() + reach.wait_s
    if duty := running_duty():
        while debt in debts.all():
            if time.monotonic() >= deadline_s:
                return Delivery(duty.device, f"{duty.device} has not confirmed")
            time.sleep(POLL_S)
        return Delivery(duty.device, None)
    try:
        pairing = load_pairing(reach.pairing or default_pairing_path())
    except UserError as error:
        return Delivery(None, str(error))

    async def visit() -> str | None:
        link = HostLink(pairing, lambda _: None, want_gaze=False)
        courier = Courier(debts, link, lambda _: None, pauses=True)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (courier.run(), link.run())]
            while set(debts.all()) - set(courier.refusals) and time.monotonic() < deadline_s:
                await asyncio.sleep(POLL_S)
            for task in tasks:
                task.cancel()
        return courier.refusals.get(debt, f"{pairing.address} does not answer") if debt in debts.all() else None

    return Delivery(pairing.address, asyncio.run(visit()))


def _only_a_demo(reach: Reach) -> bool:
    """Then there is no real device to owe anything."""
    with suppress(NotRunning):
        return bool(find_companion()) and not running_duty() and not (reach.pairing or default_pairing_path().exists())
    return False


def _forget_in(path: Path, start_utc_s: float, end_utc_s: float) -> int:
    if not path.exists() or all(
        file.stat().st_mtime < start_utc_s for file in (path, *journals(path)) if file.exists()
    ):
        return 0
    with Recording(path) as recording:
        # A second's margin takes in the last sample whatever the rounding, and the clicks after it.
        start_utc_s, end_utc_s = (
            max(start_utc_s, recording.created_utc_s - 1),
            min(end_utc_s, recording.end_utc_s() + 1),
        )
    return amend.forget(path, start_utc_s, end_utc_s) if start_utc_s <= end_utc_s else 0
