"""The real companion, scheduler, sequencer, backlog and files on a fast clock, without QUIC or the tracker."""

import asyncio
import itertools
from functools import partial

from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.presence import state_file
from gazeedge.link import commands, events
from gazeedge.link import messages as wire
from gazeedge.link.backlog import Backlog
from gazeedge.link.clock import QUICK_PROBES
from gazeedge.link.device_end import LINGER_S
from gazeedge.link.sequencer import Sequencer
from gazeedge.study.dates import StudyClock
from gazeedge.study.days import last_place_today
from gazeedge.study.file import read_study
from gazeedge.study.scheduler import StudyScheduler
from tests.recording.made import looking
from tools.harness.doubles import HELLO, FakeEvidence

STEP_S = 20  # between frames, and between ticks


class Device:
    boots = itertools.count()

    def __init__(self, now_s, paused=False):
        self.boot, self.zero_s, self.paused = f"boot{next(self.boots)}", now_s, paused
        self.backlog = Backlog(self.boot, int(LINGER_S / STEP_S) + 4)
        self.wanted_until_s = self.released_s = None
        self.obeyed = []

    def want(self, on, now_s):
        if on and self.released_s is not None:
            self._publish(wire.Break(self.released_s - self.zero_s, wire.LinkGapReason.NOT_WANTED))
        if on or self.wanted_until_s is not None:
            self.wanted_until_s, self.released_s = (now_s + LINGER_S, None) if on else (None, now_s)

    def obey(self, command, now_s):
        self.obeyed.append((now_s, command))
        match command:
            case commands.Pause(on):
                self.paused = on
                if on:
                    self._publish(wire.Break(now_s - self.zero_s, wire.LinkGapReason.PAUSED))
            case commands.Forget(start_s, end_s):
                self.backlog.forget(start_s - self.zero_s, end_s - self.zero_s)

    def look(self, now_s):
        """Whether it took a frame."""
        if self.wanted_until_s is not None and now_s >= self.wanted_until_s:
            self.want(False, now_s)
        if on := self.wanted_until_s is not None and not self.paused:
            self._publish(wire.Gazed(looking(now_s - self.zero_s)))
        return on

    def _publish(self, item):
        self.backlog.append(item, None, 0)


class Link:
    def __init__(self, clock, resume, on_event):
        self.clock, self.connected, self.wants_gaze = clock, False, True
        self._on_event, self._sequencer, self._waiting = on_event, Sequencer(on_event, resume), []
        self._device, self._down = None, False

    def send(self, command):
        if isinstance(command, commands.WantGaze):
            self.wants_gaze = command.on
        self._waiting.append((None, command))

    def send_order(self, order_id, command):
        self._waiting.append((order_id, command))

    async def ask(self, command):
        if not self.connected:
            raise UserError("the device is not connected")
        self.send(command)
        return commands.Answer()

    async def run(self):
        pass

    async def finish(self):
        pass

    def tell(self, device):
        """`device` is None while it cannot be reached."""
        now_s = self.clock()
        if device is not self._device or not (device or self._down):
            self._device, self.connected, self._down = device, device is not None, device is None
            if device is None:
                self._waiting = [(order_id, command) for order_id, command in self._waiting if order_id is None]
                self._on_event(events.Disconnected("no answer"))
                return
            self._sequencer.welcome(wire.Welcome(device.boot, device.backlog.next_seq, 0, HELLO))
            for _ in range(QUICK_PROBES):
                self._sequencer.clock.add(now_s, now_s - device.zero_s, now_s)
            self._on_event(events.Connected(device.boot, HELLO))
            self._report(device)
        if device:
            while self._waiting:
                order_id, command = self._waiting.pop(0)
                device.obey(command, now_s)
                if order_id:
                    self._report(device)
                    text = commands.WITHDRAWN if command == commands.Withdraw() else ""
                    self._on_event(events.Answered(order_id, commands.Answer(text)))
            device.want(self.wants_gaze, now_s)
            if device.paused:
                self._report(device)

    def _report(self, device):
        self._on_event(wire.DeviceStatus(paused="by command" if device.paused else None))

    def fetch(self):
        if self._device:
            self._sequencer.expect(self._device.backlog.next_seq)
            while seqs := self._sequencer.missing():
                filled = self._device.backlog.fill(seqs, None)
                self._sequencer.add_filled(filled.oldest_seq, filled.entries)
                self._sequencer.release()


class Desk:
    """A computer and a device. Change the attributes, and then call `step`."""

    def __init__(self, path, now_s):
        self.path, self.now_s, self.awake_since_s = path, now_s, now_s
        self.device = Device(now_s)
        self.companion = self._scheduler = self.task = None
        self.linked, self.asleep, self.powered = True, False, True
        self.wall_clock_ahead_s = 0.0
        self.frames_s = []
        self.orders = OrderSpool(state_file("orders"), self.utc, self.clock)

    def clock(self):
        return self.now_s

    def utc(self):
        return self.now_s + self.wall_clock_ahead_s

    async def start(self):
        study = read_study(self.path)
        dates = StudyClock(self.utc, self.clock, self.path.with_name("date"))
        resume = last_place_today(study, dates())
        self.evidence = FakeEvidence()
        recorder = Recorder(self.clock, utc=dates)
        connect = partial(Link, self.clock, resume)
        self.companion = Companion(self.clock, connect, self.evidence, recorder, study.participant, self.orders)
        self._scheduler = StudyScheduler(self.companion, self.path, study, dates, self.awake_since_s)
        await self._scheduler.step()
        self.task = asyncio.create_task(self.companion.run())
        await asyncio.sleep(0)

    async def stop(self, goodbye=True):
        if goodbye and self.companion.link.connected:
            self.device.want(False, self.now_s)
        self.companion.stop()
        await self.task
        self.companion = None

    async def step(self):
        running = self.companion and not self.asleep
        if running:
            await self._scheduler.step()
            self.companion.tick()
            self.companion.link.tell(self.device if self.linked and self.powered else None)
        if self.powered and self.device.look(self.now_s):
            self.frames_s.append(self.now_s)
        if running:
            self.companion.link.fetch()
        self.now_s += STEP_S

    async def run(self, seconds):
        for _ in range(int(seconds / STEP_S)):
            await self.step()
            await asyncio.sleep(0)
        await self.companion.recorder.flush()
