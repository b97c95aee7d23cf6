"""Pause, resume and forget, whether or not a companion runs, and whether or not the device can be reached.

Pause and forget first write down what the device is owed. A running companion delivers that; otherwise we connect
ourselves.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.pending_commands import CommandSpool, PendingCommand, SpoolSender
from gazeedge.host.presence import NotRunning, find_companion, state_file
from gazeedge.host.recording import redact
from gazeedge.host.recording.database import journals
from gazeedge.host.recording.reader import Recording
from gazeedge.link.commands import Forget, Pause
from gazeedge.link.host import HostLink, RefusedError
from gazeedge.link.pairing import Pairing, default_pairing_path, load_pairing
from gazeedge.study.participant_index import ParticipantIndex

POLL_S = 0.05
ANSWER_S = 2.0  # for a connected device
STOP_TIMEOUT_S = 30.0


class CompanionInfo(Struct, frozen=True):
    """What a running `gazeedge host` is doing. The demo has none."""

    participant: str
    device: str
    study: str | None


class ConnectionOptions(Struct, frozen=True):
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


def own_debts() -> CommandSpool:
    return CommandSpool(state_file("owed"))


def running_duty() -> CompanionInfo | None:
    with suppress(UserError), Client() as client:
        return client.call("duty", reply_type=CompanionInfo)
    return None


def stop_companion() -> None:
    """Returns once it has closed its files."""
    with suppress(UserError), Client() as client:  # it may go before it has answered
        client.call("stop")
    with suppress(NotRunning):
        if not _wait_for(lambda: not find_companion(), STOP_TIMEOUT_S):
            raise UserError("the running companion does not stop; end it, and try again")


def pause(reach: ConnectionOptions) -> Delivery:
    debt = None if _only_a_demo(reach) else own_debts().add(Pause(True))
    with suppress(UserError if debt else NotRunning), Client() as client:  # a companion finds a debt by itself
        client.pause(True)
    return deliver(debt, reach) if debt else Delivery(None, None)


def resume(reach: ConnectionOptions) -> None:
    """Raises `UserError` unless the device has resumed. A pause that it has not heard is taken back all the same."""
    if running_duty() or _only_a_demo(reach):
        resumed = _resume_through_companion(reach.wait_s)
    else:
        own_debts().take_back_pause()
        with suppress(NotRunning), Client() as demo:
            demo.pause(False)
        resumed = _resume_directly(_pairing(reach), reach.wait_s)
    if not resumed:
        raise UserError(
            "the device does not answer. If it is paused, it stays so: run `gazeedge resume` again when it is on"
        )


def forget(last_s: float, reach: ConnectionOptions) -> Forgotten:
    """From every recording that this computer knows of."""
    end_utc_s = time.time()
    start_utc_s = end_utc_s - last_s
    debt = None if _only_a_demo(reach) else own_debts().add(Forget(start_utc_s, end_utc_s))
    paths = {Path(name) for dossier in ParticipantIndex.all() for name in dossier.noted("recording")}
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


def deliver(debt: PendingCommand, reach: ConnectionOptions) -> Delivery:
    """Wait for the device to confirm. If it does not, the debt stays for the next companion or command."""
    debts = own_debts()
    if duty := running_duty():
        confirmed = _wait_for(lambda: debt not in debts.all(), reach.wait_s)
        return Delivery(duty.device, None if confirmed else f"{duty.device} has not confirmed")
    try:
        pairing = _pairing(reach)
    except UserError as error:
        return Delivery(None, str(error))
    problem = asyncio.run(_visit(pairing, reach.wait_s)).get(debt, f"{pairing.address} does not answer")
    return Delivery(pairing.address, problem if debt in debts.all() else None)


def _resume_through_companion(wait_s: float) -> bool:
    with Client() as client:
        _wait_for(lambda: client.state().device, wait_s)
        client.pause(False)
        return bool(client.state().device) and _wait_for(
            lambda: (device := client.state().device) and not device.paused, max(wait_s, ANSWER_S)
        )


def _resume_directly(pairing: Pairing, wait_s: float) -> bool:
    resumed = False

    async def ask(link: HostLink) -> None:
        nonlocal resumed
        while not resumed:
            await asyncio.sleep(POLL_S)
            with suppress(RefusedError):  # it lapses whenever a connection is made
                resumed = not (await link.ask(Pause(False))).refused

    asyncio.run(_visit(pairing, wait_s, ask))
    return resumed


async def _visit(
    pairing: Pairing, wait_s: float, errand: Callable[[HostLink], Awaitable[None]] | None = None
) -> dict[PendingCommand, str]:
    """Connect, to run an errand and deliver every debt. Returns those that were refused, and why."""
    debts, link = own_debts(), HostLink(pairing, lambda _: None, want_gaze=False)
    courier = SpoolSender(debts, link, lambda _: None, pauses=True)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in (courier.run(), link.run())]
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                if errand:
                    await errand(link)
                while set(debts.all()) - set(courier.refusals):
                    await asyncio.sleep(POLL_S)
        for task in tasks:
            task.cancel()
    return courier.refusals


def _wait_for(holds: Callable[[], object], timeout_s: float) -> bool:
    deadline_s = time.monotonic() + timeout_s
    while not holds():
        if time.monotonic() >= deadline_s:
            return False
        time.sleep(POLL_S)
    return True


def _pairing(reach: ConnectionOptions) -> Pairing:
    return load_pairing(reach.pairing or default_pairing_path())


def _only_a_demo(reach: ConnectionOptions) -> bool:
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
    return redact.forget(path, start_utc_s, end_utc_s) if start_utc_s <= end_utc_s else 0
