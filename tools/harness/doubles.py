"""A companion on a hand-moved clock, with a link and evidence that the test drives."""

import asyncio
import functools
import itertools
import threading
import time
from contextlib import asynccontextmanager, contextmanager

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.recording.reader import Recording
from gazeedge.host.web.server import PageServer
from gazeedge.link import commands, events
from gazeedge.link.messages import DeviceStatus, Hello
from gazeedge.records import Estimate, Features, Sample, Status
from gazeedge.rig import Camera, Rig, Screen

RIG = Rig(Screen((1920, 1080), (528.0, 297.0)), Camera((1456, 1088), 2319.0, (0.0, -165.0, 20.0), (0.0, 40.0, 600.0)))
HELLO = Hello(RIG, "{}", "test", "camera")
START_S = 1_800_000_000.0
PATIENCE_S = 90.0


def in_loop(test):
    return functools.wraps(test)(lambda *args, **kwargs: asyncio.run(test(*args, **kwargs)))


def wait_for(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.03)
    return result


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.005)


def stored(path, table):
    with Recording(path) as recording:
        return list(recording.events(table))


def stored_samples(path):
    with Recording(path) as recording:
        return list(recording.samples())


class FakeLink:
    """A device that obeys orders at once, unless `deaf`. Inside a running loop, its answer comes on the next turn."""

    def __init__(self, on_event):
        self.connected = self.deaf = False
        self.sent = []
        self.payloads = {commands.TakeSnapshot: b"learnt"}
        self.status = DeviceStatus(participant="P01")
        self._on_event = on_event

    def send(self, command):
        self.sent.append(command)

    def send_order(self, order_id, command):
        self.sent.append(command)
        if not self.deaf:
            asyncio.get_running_loop().call_soon(self.obey, order_id, command)

    def obey(self, order_id, command):
        match command:
            case commands.Pause(on):
                self.status = replace(self.status, paused="paused from a host" if on else None)
            case commands.Freeze(on, leased):
                self.status = replace(self.status, **{"freeze_leased" if leased else "freeze_standing": on})
        if self.connected:
            self._on_event(self.status)
            text = commands.WITHDRAWN if command == commands.Withdraw() else ""
            self._on_event(events.Answered(order_id, commands.Answer(text)))

    async def ask(self, command):
        if not self.connected:
            raise UserError("the device is not connected")
        self.sent.append(command)
        return commands.Answer(payload=self.payloads.get(type(command), b""))

    async def drain(self):
        return self.connected

    def set_participant(self, participant):
        self.status = DeviceStatus(participant=participant)

    async def run(self):
        pass

    async def finish(self):
        pass

    def of(self, kind):
        return [command for command in self.sent if isinstance(command, kind)]


class FakeEvidence:
    """`emit` is None except while the companion is sensing."""

    emit = None

    async def watch(self, _screen, emit):
        self.emit = emit
        try:
            await asyncio.Event().wait()
        finally:
            self.emit = None


class Bench:
    def __init__(self, path=None, study=None, spool=None, start_s=START_S):
        self.now_s, self.utc_step_s = start_s, 0.0
        self.evidence = FakeEvidence()
        self.recorder = Recorder(self.clock, path, study, utc=lambda: self.now_s + self.utc_step_s)
        self.companion = Companion(self.clock, FakeLink, self.evidence, self.recorder, "P01", spool)
        self.link = self.companion.link
        self._numbers = itertools.count()

    def clock(self):
        return self.now_s

    def connect(self, hello=HELLO, **status):
        self.link.connected = True
        self.companion.on_event(events.Connected("boot", hello))
        self.report(**status)

    def disconnect(self):
        self.link.connected = False
        self.companion.on_event(events.Disconnected("no answer"))

    def report(self, **status):
        kept = {name: getattr(self.link.status, name) for name in ("participant", "freeze_standing", "freeze_leased")}
        self.link.status = DeviceStatus(**kept | status)
        self.companion.on_event(self.link.status)

    def wait(self, seconds):
        for _ in range(seconds):
            self.now_s += 1
            self.companion.tick()

    def frame(self, x_px=960.0, host_s=None):
        """One sample, a sixtieth of a second on. With no `x_px`, nobody is in view."""
        self.now_s += 1 / 60
        host_s = host_s or self.now_s
        features = Features(host_s - START_S, faces=int(x_px is not None))
        sample = Sample(features, Status.NO_FACE)
        if x_px is not None:
            sample = Sample(features, Status.TRACKING, Estimate(x_px, 540.0, 42.0), eye_mm=(0, 40, 600), fixation=1)
        self.companion.on_event(events.Live(host_s, sample))
        self.companion.on_event(
            events.Recorded(events.StreamPosition("boot", next(self._numbers), host_s), sample, 0.001)
        )

    @asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self.companion.run())
        try:
            yield self
        finally:
            self.companion.stop()
            await task


@contextmanager
def served(bench):
    """Run the bench and its server on a thread. Gives the bench `address`, and `do(work)` to act on its loop."""
    ready = threading.Event()

    async def on_loop(work):
        return work()

    async def main():
        loop = asyncio.get_running_loop()
        bench.do = lambda work: asyncio.run_coroutine_threadsafe(on_loop(work), loop).result(PATIENCE_S)
        async with PageServer(bench.companion).serving() as bench.address:
            bench.connect()
            ready.set()
            await bench.companion.run()

    thread = threading.Thread(target=asyncio.run, args=(main(),))
    thread.start()
    assert ready.wait(PATIENCE_S)
    try:
        yield bench
    finally:
        bench.do(bench.companion.stop)
        thread.join()
