"""A real host link on a thread of its own, and the service as a real process, for tests and the benchmark."""

import asyncio
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from gazeedge.link.events import Recorded
from gazeedge.link.host import HostLink
from gazeedge.link.messages import DeviceStatus
from gazeedge.link.pairing import Pairing, device_secret

PATIENCE_S = 90
ROOT = Path(__file__).parents[2]


def eventually(condition, what="the condition"):
    give_up_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < give_up_s, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


class Host:
    def __init__(self, state, port, **options):
        self.events, self.arrivals_s = [], []
        pairing = Pairing(device_secret(state / "secret.toml"), "127.0.0.1", port)
        self.link = HostLink(pairing, self._receive, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._run(),))

    def __enter__(self):
        self._leaving = asyncio.Event()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._leaving.set)
        self._thread.join()
        self._loop.close()

    def ask(self, command):
        return asyncio.run_coroutine_threadsafe(self.link.ask(command), self._loop).result(PATIENCE_S)

    def tell_in_device_time(self, command):
        self._loop.call_soon_threadsafe(self.link.send, command, True)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def samples(self):
        return [event.sample for event in self.seen(Recorded)]

    def next(self, kind, suits=lambda event: True):
        """The first such event from now on."""
        start = len(self.events)
        suitable = lambda: [event for event in self.events[start:] if isinstance(event, kind) and suits(event)]  # noqa: E731
        return eventually(suitable, kind.__name__)[0]

    def status(self, suits=lambda status: True):
        return self.next(DeviceStatus, suits)

    def _receive(self, event):
        self.arrivals_s.append(time.monotonic())
        self.events.append(event)

    async def _run(self):
        running = asyncio.create_task(self.link.run())
        await self._leaving.wait()
        await self.link.finish()
        await running


@contextmanager
def service_process(state, *options, module="firmware_py", environment=None, stderr=None):
    """Yields the process and its port."""
    command = [sys.executable, "-m", module, "run", "--state", state, "--address", "127.0.0.1", "--port", "0", *options]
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
            listening = re.fullmatch(r"listening on 127\.0\.0\.1:(\d+)\n", process.stdout.readline())
            assert listening, "the service did not start"
            yield process, int(listening[1])
        finally:
            process.kill()
