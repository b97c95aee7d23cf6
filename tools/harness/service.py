"""A real host link on a thread of its own, and the service as a real process, for tests and the benchmark."""

import asyncio
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from gazeedge.link.commands import Answer, Command
from gazeedge.link.events import Answered, Event, Recorded
from gazeedge.link.host import HostLink
from gazeedge.link.messages import DeviceStatus
from gazeedge.link.pairing import Pairing, device_secret
from gazeedge.records import Sample

T = TypeVar("T")

PATIENCE_S = 90
ROOT = Path(__file__).parents[2]


def eventually(condition: Callable[[], T], what: str = "the condition") -> T:
    give_up_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < give_up_s, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class Host:
    """Paired through the service's own state folder. It keeps every event, with when it arrived."""

    def __init__(self, state: Path, port: int, participant: str | None = None, want_gaze: bool = True) -> None:
        self.port = port
        self.events: list[Event] = []
        self.arrivals_s: list[float] = []
        pairing = Pairing(device_secret(state / "secret.toml"), "127.0.0.1", port)
        self._link = HostLink(pairing, self._receive, participant=participant, want_gaze=want_gaze)
        self._loop, self._leaving = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=lambda: self._loop.run_until_complete(self._run()))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._leaving.set)
        self._thread.join()
        self._loop.close()

    def ask(self, command: Command) -> Answer:
        eventually(lambda: self._link.connected, "the link")
        return asyncio.run_coroutine_threadsafe(self._link.ask(command, PATIENCE_S), self._loop).result()

    def order(self, order_id: str, command: Command) -> Answer:
        eventually(lambda: self._link.connected, "the link")
        start = len(self.events)
        self._loop.call_soon_threadsafe(self._link.send_order, order_id, command)
        return eventually(lambda: self.seen(Answered, start), "the answer")[0].answer

    def tell_in_device_time(self, command: Command) -> None:
        self._loop.call_soon_threadsafe(self._link.send, command, True)

    def seen(self, kind: type[T], start: int = 0) -> list[T]:
        return [event for event in self.events[start:] if isinstance(event, kind)]

    def samples(self) -> list[Sample]:
        return [event.sample for event in self.seen(Recorded)]

    def next(self, kind: type[T], suits: Callable[[T], Any] = lambda _: True) -> T:
        """The first such event from now on."""
        start = len(self.events)
        return eventually(lambda: [event for event in self.seen(kind, start) if suits(event)], kind.__name__)[0]

    def status(self, suits: Callable[[DeviceStatus], Any] = lambda _: True) -> DeviceStatus:
        return self.next(DeviceStatus, suits)

    def _receive(self, event: Event) -> None:
        self.arrivals_s.append(time.monotonic())
        self.events.append(event)

    async def _run(self) -> None:
        running = asyncio.create_task(self._link.run())
        await self._leaving.wait()
        await self._link.finish()
        await running


@contextmanager
def service_process(
    state: Path,
    *options: object,
    module: str = "firmware_py",
    environment: dict[str, str] | None = None,
    stderr: int | None = None,
) -> Iterator[tuple[subprocess.Popen[str], int]]:
    """Yields the process and its port, once it is listening on loopback."""
    command = [sys.executable, "-m", module, "run", "--state", state, "--address", "127.0.0.1", "--port", 0, *options]
    with subprocess.Popen(
        list(map(str, command)),
        cwd=ROOT,
        env=os.environ | (environment or {}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as process:
        try:
            assert process.stdout
            listening = re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", process.stdout.readline())
            assert listening, "the service did not start"
            yield process, int(listening[1])
        finally:
            process.kill()
