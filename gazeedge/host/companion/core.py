"""The companion: it joins the link, the evidence and the recording, and holds the controls.

Use it only from its event loop. Every time is host time, from `clock`.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.companion.alerts import AlertMonitor
from gazeedge.host.companion.evidence_relay import EvidenceRelay
from gazeedge.host.companion.feed import Feed
from gazeedge.host.companion.outages import Outages, Spans
from gazeedge.host.companion.pending_commands import CommandSpool, PendingCommand, SpoolSender
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.remote_flag import RemoteFlag
from gazeedge.host.evidence import EvidenceSource
from gazeedge.host.recording.entries import GapReason, LearningChange, Marker
from gazeedge.host.state import GazeError, State
from gazeedge.link import commands, events
from gazeedge.link.host import HostLink
from gazeedge.link.messages import DeviceStatus, Hello

TICK_S = 1.0
ANSWER_TIMEOUT_S = 10.0
RECENT_ERRORS = 120
RECENT_MARKERS = 20

NO_RIG = "The device has no rig yet. Run `gazeedge setup`."

log = logging.getLogger(__name__)


class Companion:
    def __init__(
        self,
        clock: Callable[[], float],
        connect: Callable[[Callable[[events.Event], None]], HostLink],
        evidence: EvidenceSource,
        recorder: Recorder,
        participant: str | None = None,
        debts: CommandSpool | None = None,
    ) -> None:
        """`connect` makes the link, given the function that takes its events. Only `debts` outlive the process."""
        self.clock, self.recorder, self.participant = clock, recorder, participant
        self.link = connect(self.on_event)
        self.teaching = EvidenceRelay(clock, self.link, evidence, recorder)
        self.hello: Hello | None = None
        self.hours: Callable[[float], bool] = lambda _: True  # whether anything may be sensed at a time
        self.enrolled: Callable[[], bool] = lambda: True  # if not, the device may hold someone else's profile
        self.samples = Feed[events.Live]()
        self.notices: dict[str, str] = {}  # services' warnings, each under a key of its own
        self.markers: deque[Marker] = deque(maxlen=RECENT_MARKERS)
        self.click_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)
        self.true_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)  # only a simulator has them
        self._device: DeviceStatus | None = None
        self._boot: str | None = None
        self._link_problem: str | None = None
        self._paused, self._frozen, self._off_hours = RemoteFlag(), RemoteFlag(), False
        self._gaze_wanted: bool | None = True  # what the link was last told
        self._debts = debts
        self._courier = SpoolSender(debts, self.link, self._on_debt_answered, pauses=False) if debts else None
        self._owed_pause: PendingCommand | None = None
        self._outages = Outages(recorder.add_gap, clock())
        self._last_gaze_s: float | None = None
        self._lookout = AlertMonitor(clock())
        self._logged: tuple[str, ...] = ()
        self._lasting: tuple[str, ...] = ()  # those whose end is logged too: the others go whenever sensing stops
        self._stopping = asyncio.Event()
        self._unwanted = Spans()  # a device that cannot be told to stop goes on, and later offers its backlog
        self._take_up_owed_pause()

    async def run(self) -> None:
        """Work until `stop` is called or a finite source ends; then collect the last samples and close the file."""
        try:
            async with asyncio.TaskGroup() as group:
                chores = [self.teaching.run(), self.recorder.run(), self._keep_time(), self._keep_learner_state()]
                if self._courier:
                    chores.append(self._courier.run())
                tasks = [group.create_task(chore) for chore in chores]
                group.create_task(self.link.run())
                await self._stopping.wait()
                for task in tasks:
                    task.cancel()
                await self.link.finish()
        finally:
            self._outages.update(None, self.clock())
            await self.recorder.close()

    def stop(self) -> None:
        self._stopping.set()

    def pause(self, on: bool) -> None:
        """Clicks and screen sampling stop at once; the device stops as soon as it can be told.

        A resume does not wait for a device that is out of reach.
        """
        self.link.send(commands.Pause(on))
        self._paused.request(on)
        self.tick()
        if self._debts and on:
            self._owed_pause = self._debts.add(commands.Pause(True))
        elif self._debts:
            self._owed_pause = None
            self._debts.take_back_pause()

    async def forget(self, last_s: float) -> int:
        """Remove the last seconds from the open recording and the device. Returns the number of samples removed."""
        now_s = self.clock()
        self.link.send(commands.Forget(now_s - last_s, now_s))
        self.samples.latest = None
        for recent in (self.markers, self.click_errors):
            recent.clear()
        return await self.recorder.forget(now_s - last_s, now_s)

    def freeze(self, on: bool) -> None:
        self._frozen.request(on)
        self.link.send(commands.Freeze(on))
        change = LearningChange(self.clock(), "freeze" if on else "unfreeze")
        self.recorder.write(lambda writer: writer.add_learning_change(change))

    async def reset(self) -> None:
        change = LearningChange(self.clock(), "reset")
        await self.ask(commands.Reset())
        self.click_errors.clear()
        self._lookout.start_afresh()
        self.recorder.write(lambda writer: writer.add_learning_change(change))

    def mark(self, text: str) -> Marker:
        marker = Marker(self.clock(), text)
        self.markers.append(marker)
        self.recorder.write(lambda writer: writer.add_marker(marker))
        return marker

    async def ask(self, command: commands.Command, timeout_s: float = ANSWER_TIMEOUT_S) -> commands.Answer:
        """The device's answer, or a `UserError` if it refuses or cannot be reached."""
        if not self.link.connected:
            raise UserError("the device is not connected")
        try:
            async with asyncio.timeout(timeout_s):
                return await self.link.ask(command)
        except TimeoutError as error:
            raise UserError("the device did not answer") from error

    def state(self) -> State:
        path = self.recorder.destination.path
        return State(
            host_s=self.clock(),
            participant=self.participant,
            connected=self.link.connected,
            hello=self.hello,
            device=self._device,
            paused=self._paused.on,
            frozen=self._frozen.on,
            off_hours=self._off_hours,
            evidence=self.teaching.state,
            recording=str(path) if path else None,
            last_gaze_host_s=self._last_gaze_s,
            notices=self._all_notices(),
        )

    def on_event(self, event: events.Event) -> None:
        match event:
            case (
                events.Live(host_s) | events.Recorded(events.StreamPosition(host_s=host_s)) | events.Checked(host_s)
            ) if host_s in self._unwanted or not self.hours(host_s):
                pass
            case events.Live():
                self.samples.publish(event)
                self._lookout.see(event.sample, bool(self.hello and self.hello.rig and self.hello.rig.lights))
                if event.sample.gaze:
                    self._last_gaze_s = event.host_s
            case events.Recorded():
                self.recorder.add_sample(event)
            case events.Checked():
                self._on_checked(event)
            case events.Gap():
                self._outages.add_reported(event)
            case events.Ended():
                self.stop()
            case events.Disconnected() if self._stopping.is_set():
                pass
            case _:
                self._on_device_news(event)
                self.tick()

    def tick(self) -> None:
        """Bring sensing, the recording's gaps and the log up to date."""
        now_s = self.clock()
        self._off_hours = not self.hours(now_s)
        if not self.link.connected:
            self._paused.on_disconnect()
        outage = self._outage()
        self._outages.update(outage, now_s)
        self._unwanted.update(self._paused.wished_on, now_s)
        self._lookout.update(now_s, gaze_expected=outage not in (GapReason.PAUSED, GapReason.OFF_HOURS))
        # A login that asked for gaze would start the camera before the pause arrived.
        wanted = not self._off_hours and not (self._paused.wished_on and not self.link.connected)
        if wanted != self._gaze_wanted and not self._stopping.is_set():
            self._gaze_wanted = wanted
            self.link.send(commands.WantGaze(wanted))
        # Until the device has reported, its button may have been pressed.
        rig = self.hello.rig if self.hello and self._device and not outage else None
        self.teaching.sense(rig.screen if rig else None)
        notices = self._all_notices()
        for notice in notices:
            if notice not in self._logged:
                log.warning("%s", notice)
        for notice in self._lasting:
            if notice not in notices:
                log.info("No longer: %s", notice)
        self._logged, self._lasting = notices, self._own_notices()

    def _on_device_news(self, event: events.Connected | events.Disconnected | DeviceStatus) -> None:
        match event:
            case events.Connected(boot, hello):
                if self._link_problem or not self.hello:
                    log.info("Connected to the device.")
                self._boot, self.hello, self._link_problem = boot, hello, None
                self.recorder.describe(hello)
            case events.Disconnected(reason):
                self._device, self._link_problem = None, f"No link to the device: {reason}"
            case DeviceStatus():
                self._device = event
                self._paused.report(event.paused is not None, self.clock())
                self._settle_owed_pause(event.paused is not None)
                if event.diagnostics:
                    self._frozen.report(event.diagnostics.frozen, self.clock())
                    self._lookout.count_moves(event.diagnostics.camera_moves)

    def _take_up_owed_pause(self) -> None:
        """One that an earlier companion could not deliver, or that a command has left."""
        if self._debts and (owed := self._debts.pause()) and owed != self._owed_pause:
            self._owed_pause = owed
            self._unwanted.update(True, self.clock() - max(0.0, self._debts.utc() - owed.given_utc_s))
            self._paused.request(True)
            self.link.send(owed.command)

    def _settle_owed_pause(self, paused: bool) -> None:
        if self._debts and self._owed_pause and paused:
            with suppress(OSError):  # it is tried again at the next report
                self._debts.settle(self._owed_pause)
                self._owed_pause = None

    def _on_debt_answered(self, debt: PendingCommand) -> None:
        if isinstance(debt.command, commands.Erase) and debt.command.participant == self.participant:
            self._gaze_wanted = None  # the code has been given out again, and the erasure has stopped its tracking

    def _on_checked(self, event: events.Checked) -> None:
        check = replace(event.check, click=replace(event.check.click, t_s=event.host_s))
        self.recorder.write(lambda writer: writer.add_click_check(check))
        if check.error_deg is not None:
            self.click_errors.append(GazeError(event.host_s, check.error_deg))

    def _outage(self) -> GapReason | None:
        if self._paused.on:
            return GapReason.PAUSED
        if self._off_hours:
            return GapReason.OFF_HOURS
        return GapReason.LINK_LOST if self._link_problem else None

    def _own_notices(self) -> tuple[str, ...]:
        destination = self.recorder.destination
        return tuple(filter(None, (destination.problem, *self._lookout.warnings(destination.free_bytes))))

    def _all_notices(self) -> tuple[str, ...]:
        notices = (
            self._link_problem,
            *self._own_notices(),
            NO_RIG if self.hello and not self.hello.rig else None,
            *(self._courier.refusals.values() if self._courier else ()),
            *((*self._device.notices, *self._device.throttling) if self._device else ()),
            *self.teaching.state.problems,
            *self.notices.values(),
        )
        return tuple(filter(None, notices))

    async def _keep_time(self) -> None:
        while True:
            self._take_up_owed_pause()
            self.tick()
            await asyncio.sleep(TICK_S)

    async def _keep_learner_state(self) -> None:
        """Store what had been learnt at the start of each file, and of each of the device's boots."""
        stored = None
        while True:
            writer = self.recorder.destination.writer
            if writer and self._device and not self._outage() and self.enrolled() and stored != (writer, self._boot):
                with suppress(UserError):  # it is asked for again
                    await self._store_learner_state()
                    stored = writer, self._boot
            await asyncio.sleep(TICK_S)

    async def _store_learner_state(self) -> None:
        t_s, answer = self.clock(), await self.ask(commands.TakeSnapshot())
        self.recorder.write(lambda writer: writer.add_learner_state(t_s, answer.payload))
