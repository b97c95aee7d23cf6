"""The companion: it joins the link, the evidence and the recording, and holds the controls.

Use it only from its event loop. Every time is host time, from `clock`.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.evidence import Evidence
from gazeedge.host.feed import Feed
from gazeedge.host.outages import Outages, Spans
from gazeedge.host.recorder import Recorder
from gazeedge.host.recording.entries import GapReason, LearningChange, Marker
from gazeedge.host.state import GazeError, State
from gazeedge.host.switch import Switch
from gazeedge.host.teaching import Teaching
from gazeedge.link import commands, events
from gazeedge.link.host import HostLink
from gazeedge.link.messages import DeviceStatus, Hello

TICK_S = 1.0
ANSWER_TIMEOUT_S = 10.0
NO_GAZE_WARNING_S = 3600.0
RECENT_ERRORS = 120
RECENT_MARKERS = 20

NO_RIG = "The device has no rig yet. Run `gazeedge setup`."
NO_GAZE = "There has been no gaze for over an hour. If the participant is there, check the aim in the eye view."

log = logging.getLogger(__name__)


class Companion:
    def __init__(
        self,
        clock: Callable[[], float],
        connect: Callable[[Callable[[events.Event], None]], HostLink],
        evidence: Evidence,
        recorder: Recorder,
        participant: str | None = None,
        pause_memo: Path | None = None,
    ) -> None:
        """`connect` makes the link, given the function that takes its events."""
        self.clock, self.recorder, self.participant = clock, recorder, participant
        self.link = connect(self.on_event)
        self.teaching = Teaching(clock, self.link, evidence, recorder)
        self.hello: Hello | None = None
        self.samples = Feed[events.Live]()
        self.notices: dict[str, str] = {}  # services' warnings, each under a key of its own
        self.markers: deque[Marker] = deque(maxlen=RECENT_MARKERS)
        self.click_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)
        self.true_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)  # only a simulator has them
        self._device: DeviceStatus | None = None
        self._boot: str | None = None
        self._link_problem: str | None = None
        self._paused, self._frozen, self._off_hours = Switch(pause_memo), Switch(), False
        self._outages = Outages(recorder.add_gap, clock())
        self._last_gaze_s: float | None = None
        self._gaze_expected_since_s = clock()
        self._logged: tuple[str, ...] = ()
        self._stopping = asyncio.Event()
        self._unwanted = Spans()  # a device that cannot be told to stop goes on, and later offers its backlog
        if pause_memo and self._paused.on:
            self._unwanted.update(True, min(clock(), pause_memo.stat().st_mtime))
            self.link.send(commands.Pause(True))

    async def run(self) -> None:
        """Work until `stop` is called or a finite source ends; then collect the last samples and close the file."""
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.link.run())
                chores = (self.teaching.run(), self.recorder.run(), self._keep_time(), self._keep_learner_state())
                tasks = [group.create_task(chore) for chore in chores]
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
        """Clicks and screen sampling stop at once; the device stops as soon as it can be told."""
        self.link.send(commands.Pause(on))
        try:
            self._paused.wish(on)
        finally:
            self.tick()

    def freeze(self, on: bool) -> None:
        self._frozen.wish(on)
        self.link.send(commands.Freeze(on))
        change = LearningChange(self.clock(), "freeze" if on else "unfreeze")
        self.recorder.write(lambda writer: writer.add_learning_change(change))

    def set_off_hours(self, on: bool) -> None:
        """Sense nothing, as in a pause, but leave the participant's own pause as it is."""
        if on != self._off_hours:
            self._off_hours = on
            self.link.send(commands.WantGaze(not on))
            self.tick()

    async def reset(self) -> None:
        change = LearningChange(self.clock(), "reset")
        await self.ask(commands.Reset())
        self.click_errors.clear()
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
            case events.Live(host_s) | events.Recorded(events.Place(host_s=host_s)) if host_s in self._unwanted:
                pass
            case events.Live():
                self.samples.publish(event)
                if event.sample.gaze:
                    self._last_gaze_s = self._gaze_expected_since_s = event.host_s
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
        now_s, outage = self.clock(), self._outage()
        self._outages.update(outage, now_s)
        self._unwanted.update(self._paused.wished_on or self._off_hours, now_s)
        if outage in (GapReason.PAUSED, GapReason.OFF_HOURS):
            self._gaze_expected_since_s = now_s
        # Until the device has reported, its button may have been pressed.
        rig = self.hello.rig if self.hello and self._device and not outage else None
        self.teaching.sense(rig.screen if rig else None)
        notices = self._all_notices()
        for notice in notices:
            if notice not in self._logged:
                log.warning("%s", notice)
        self._logged = notices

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
                if event.diagnostics:
                    self._frozen.report(event.diagnostics.frozen, self.clock())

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

    def _all_notices(self) -> tuple[str, ...]:
        notices = (
            self._link_problem,
            self.recorder.destination.problem,
            NO_RIG if self.hello and not self.hello.rig else None,
            NO_GAZE if self.clock() - self._gaze_expected_since_s > NO_GAZE_WARNING_S else None,
            *((*self._device.notices, *self._device.throttling) if self._device else ()),
            *self.teaching.state.problems,
            *self.notices.values(),
        )
        return tuple(filter(None, notices))

    async def _keep_time(self) -> None:
        while True:
            self.tick()
            await asyncio.sleep(TICK_S)

    async def _keep_learner_state(self) -> None:
        """Store what had been learnt at the start of each file, and of each of the device's boots."""
        stored = None
        while True:
            writer = self.recorder.destination.writer
            if writer and self._device and not self._outage() and stored != (writer, self._boot):
                with suppress(UserError):  # it is asked for again
                    await self._store_learner_state()
                    stored = writer, self._boot
            await asyncio.sleep(TICK_S)

    async def _store_learner_state(self) -> None:
        t_s, answer = self.clock(), await self.ask(commands.TakeSnapshot())
        self.recorder.write(lambda writer: writer.add_learner_state(t_s, answer.payload))
