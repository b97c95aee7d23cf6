"""The companion: it joins the link, the evidence and the recording, and holds the controls."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager

from msgspec.structs import replace

from gazeedge.errors import UserError
from gazeedge.host.companion.annotations import Annotations
from gazeedge.host.companion.availability import Availability
from gazeedge.host.companion.device_view import DeviceView
from gazeedge.host.companion.evidence_relay import EvidenceRelay
from gazeedge.host.companion.feed import Feed
from gazeedge.host.companion.forgetter import RecordingForgetter
from gazeedge.host.companion.gate import Gate
from gazeedge.host.companion.learner_states import LearnerStates
from gazeedge.host.companion.leases import FreezeLeases
from gazeedge.host.companion.notice_board import NoticeBoard
from gazeedge.host.companion.orders.machine import ForgetRecordings, Order, Phase
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.evidence import EvidenceSource, Exclusion
from gazeedge.host.recording.entries import GapReason, LearningChange, Marker, StudyTerms, Trial
from gazeedge.host.state import GazeError, OrderReport, State
from gazeedge.link import commands, events
from gazeedge.link.host import HostLink
from gazeedge.link.messages import DeviceStatus, Hello
from gazeedge.records import Target

TICK_S = 1.0
CONFIRM_S = 2.0  # a guess: a connected device answers well within it
RECENT_ERRORS = 120


async def _refuse_switch(_who: str) -> None:
    raise UserError("this companion cannot change participant; `gazeedge host` can")


class Companion:
    """Use it only from its event loop. Every time is host time, in seconds, from `clock`.

    An order comes back at once as an `OrderReport`, and `settled` waits for its outcome.
    """

    def __init__(
        self,
        clock: Callable[[], float],
        connect: Callable[[Callable[[events.Event], None]], HostLink],
        evidence: EvidenceSource,
        recorder: Recorder,
        participant: str | None = None,
        spool: OrderSpool | None = None,
    ) -> None:
        """`connect` makes the link, given the function that takes its events. Only `spool` outlives the process."""
        self.clock, self.recorder, self.participant = clock, recorder, participant
        self.link = connect(self.on_event)
        self.ask = self.link.ask
        self.samples = Feed[events.Live]()
        self.click_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)
        self.true_errors: deque[GazeError] = deque(maxlen=RECENT_ERRORS)  # only a simulator has them

        # Whoever runs the companion may replace these.
        self.hours: Callable[[float], bool] = lambda _: True  # whether anything may be sensed at a time
        self.enrolled: Callable[[], bool] = lambda: True  # if not, the device may hold someone else's profile
        self.switch_participant: Callable[[str], Awaitable[None]] = _refuse_switch
        self.switch_needs: str | None = None  # "code" or "study_file": what `switch_participant` takes

        self._gate, self._device = Gate(clock), DeviceView()
        self.teaching = EvidenceRelay(clock, self.link, evidence, recorder, self._gate)
        self.orders = OrderSender(self.link, clock, spool, participant, self._on_order)
        self._availability = Availability(
            clock, lambda t_s: self.hours(t_s), recorder, self.orders, self._gate, self._device
        )
        self._annotations = Annotations(clock, recorder, self._availability.why_not_stored)
        self.markers, self.marker_feed = self._annotations.markers, self._annotations.marker_feed
        self._leases = FreezeLeases(self.orders, clock)
        self._learner_states = LearnerStates(clock, self.link, recorder)
        self.forgetter = RecordingForgetter(recorder, self.orders, self._learner_states)
        self._board = NoticeBoard(clock(), self._device, recorder.destination, self._gate, self.orders, self.teaching)
        self.notices = self._board.from_services
        self._frozen: bool | None = None  # as the device last said
        self._gaze_wanted: bool | None = True  # what the link was last told
        self._last_gaze_s: float | None = None
        self._stopping = asyncio.Event()
        self.orders.poll()

    @property
    def hello(self) -> Hello | None:
        return self._device.hello

    async def run(self) -> None:
        """Work until `stop` is called or a finite source ends; then collect the last samples and close the file."""
        chores = [self.teaching.run(), self.recorder.run()]
        chores += map(_repeat, (self._keep_time, self._tend_file, self.forgetter.run_due, self._store_learner_state))
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(chore) for chore in chores]
                group.create_task(self.link.run())
                await self._stopping.wait()
                for task in tasks:
                    task.cancel()
                await self.link.finish()
        finally:
            self._end_recording()
            await self.orders.store_resets(self.recorder.flush)
            await self.recorder.close()

    def stop(self) -> None:
        self._stopping.set()

    def obey(self, terms: StudyTerms) -> None:
        """Sense and pass on only what these terms allow."""
        self.teaching.terms = terms
        self._gate.require_clear_desktop(bool(terms.excluded_programs))

    def pause(self, on: bool) -> OrderReport:
        """Sensing here stops at once, and the device as soon as it can be told. A resume needs it within reach."""
        return self._give(commands.Pause(on))

    def freeze(self, on: bool) -> OrderReport:
        """The standing freeze, which lasts through restarts. Lifting it leaves any lease in force."""
        return self._give(commands.Freeze(on))

    def freeze_lease(self) -> AbstractContextManager[OrderReport | None]:
        """Learning is frozen while any of these is held."""
        return self._leases.hold()

    def reset(self) -> OrderReport:
        return self._give(commands.Reset())

    async def settled(self, report: OrderReport, timeout_s: float = CONFIRM_S) -> OrderReport:
        """The order as it stands once it is settled, the link is down or the time is up."""
        return await self.orders.settled(report, timeout_s)

    async def forget(self, last_s: float) -> int:
        """Remove the last seconds from the recordings and the device. Returns the number of samples removed.

        Raises `UserError` if some stay in a file. That order is then still pending, and is tried again.
        """
        now_s = self.clock()
        self.orders.give(commands.Forget(now_s - last_s, now_s))
        order = self.orders.give(ForgetRecordings(now_s - last_s, now_s))
        samples = await self.forgetter.run_due()
        if (report := self.orders.report(order)).state == "pending":
            raise UserError(f"{report.problem}")
        return samples

    def mark(self, text: str, t_s: float | None = None) -> Marker:
        """Raises `UserError` if the marker cannot be stored. It goes out on `marker_feed` even then."""
        return self._annotations.mark(text, t_s)

    def start_trial(self, stimulus: str, conditions: Mapping[str, str] | None = None) -> Trial:
        return self._annotations.start_trial(stimulus, conditions)

    def end_trial(self) -> Trial | None:
        return self._annotations.end_trial()

    def target(self, x_px: float, y_px: float, start_s: float, end_s: float) -> Target:
        """Something shown to draw the eye. It teaches once it has ended. Raises `UserError` if it cannot."""
        target = Target(start_s, end_s, x_px, y_px)
        try:
            if self._frozen or self._leases:
                raise UserError("learning is frozen")
            self.teaching.schedule_target(target)
        except UserError as error:
            raise UserError(f"the target cannot teach: {error}") from error
        return target

    async def follow_face(self, x_px: float, y_px: float) -> None:
        """Track the face nearest this point of the camera's image."""
        if not (math.isfinite(x_px) and math.isfinite(y_px)):
            raise UserError("the face's position must be a pair of numbers")
        await self.link.ask(commands.FollowFace(x_px, y_px))

    def exclude(self, exclusion: Exclusion) -> None:
        """News of whether a program that the study excludes is in front."""
        self._availability.notice_stall()
        self._gate.exclude(exclusion)
        self.tick()

    def suspend(self, reason: GapReason | None) -> None:
        """Sense and record nothing, for a reason that counts as a loss. None ends that."""
        self._gate.suspend(reason)

    async def hand_over(self, participant: str, begin: Callable[[], Awaitable[None]]) -> None:
        """Finish with one participant and go on with another. `begin` changes the recording, while nothing is tracked.

        It is refused unless the device confirms that it has stopped: otherwise it would learn the newcomer's eyes into
        the last participant's profile.
        """
        if self._availability.switching:
            raise UserError("the participant is being changed already")
        self._availability.switching = True
        try:
            self.tick()
            if not await self.link.drain():
                raise UserError("the participant was not changed: the device is out of reach")
            self._end_recording()
            await self.orders.store_resets(self.recorder.flush)
            self._start_afresh(participant)
            await begin()
        finally:
            self._availability.switching, self._gaze_wanted = False, None
            self.tick()

    def state(self) -> State:
        path, status = self.recorder.destination.path, self._device.status
        return State(
            host_s=self.clock(),
            participant=self.participant,
            connected=self.link.connected,
            hello=self.hello,
            device=status,
            paused=self.orders.paused,
            frozen=bool(self._frozen),
            off_hours=self._availability.off_hours,
            evidence=self.teaching.state,
            recording=str(path) if path else None,
            last_gaze_host_s=self._last_gaze_s,
            notices=self._board.current(),
            orders=self.orders.reports(),
            versions=self._device.versions,
            freeze_standing=bool(status and status.freeze_standing and status.participant == self.participant),
            freeze_leases=len(self._leases),
            trial=self._annotations.trial,
            excluded=self._gate.reason is GapReason.EXCLUDED,
            outage=self._availability.outage(),
            can_switch_to_code=self.switch_needs == "code",
            can_switch_to_study=self.switch_needs is not None,
        )

    def on_event(self, event: events.Event) -> None:
        self._availability.notice_stall()
        match event:
            case (
                events.Live(host_s) | events.Recorded(events.StreamPosition(host_s=host_s)) | events.Checked(host_s)
            ) if self._gate.bars(host_s) or not self.hours(host_s):
                pass
            case events.Live():
                self.samples.publish(self._as_agreed(event))
                self._board.alerts.see(event.sample, self._device.has_lights)
                if event.sample.gaze:
                    self._last_gaze_s = event.host_s
            case events.Recorded():
                self._gate.admit(event.place.host_s, lambda: self.recorder.add_sample(event))
            case events.Checked():
                self._on_checked(event)
            case events.Gap():
                self._availability.note_devices_gap(event)
            case events.Ended():
                self.stop()
            case _:
                self._on_device_news(event)

    def tick(self) -> None:
        """Bring sensing, the device, the recording's gaps and the log up to date."""
        now_s, switching = self.clock(), self._availability.switching
        outage = self._availability.update()
        self._board.alerts.update(now_s, self._device.status, gaze_expected=outage in (None, GapReason.LINK_LOST))
        self._leases.reconcile()
        wanted = self._availability.wants_gaze(self.link.connected)
        if wanted != self._gaze_wanted and not (self._stopping.is_set() or switching):
            self._gaze_wanted = wanted
            self.link.send(commands.WantGaze(wanted))
        self.teaching.sense(None if outage or switching else self._device.screen)
        self._board.log_changes()

    def _give(self, command: commands.Pause | commands.Freeze | commands.Reset) -> OrderReport:
        order = self.orders.give(command)
        self.tick()
        return self.orders.report(order)

    def _on_order(self, order: Order) -> None:
        match order.command:
            case commands.Pause(on=True):
                self._gate.bar(order.id, order.given_s, order.settled_s)
            case commands.Forget(start_s, end_s):
                self._gate.bar(order.id, start_s, end_s)
                self._learner_states.outdate()
            case ForgetRecordings(start_s, end_s):
                self._annotations.forget(start_s, end_s)
                self.samples.latest = None
                self.click_errors.clear()
            case commands.Erase(self.participant):
                self._gate.bar(order.id, -math.inf, order.given_s)
                self._learner_states.outdate()
                if order.phase is not Phase.SENT:
                    self._gaze_wanted = None  # the code has been given out again, and the erasure stops its tracking
            case commands.Reset() if order.phase is Phase.CONFIRMED and order.participant == self.participant:
                self.click_errors.clear()
                self._board.alerts.note_reset()
                self._note_learning_change(LearningChange(max(order.given_s, self.recorder.span_s[0]), "reset"))

    def _on_device_news(self, event: events.Event) -> None:
        device = self._device
        if isinstance(event, events.Connected):
            if not device.hello and event.hello.source != "capture":  # that has its own zero
                self._availability.note_first_connection()
            if device.hello and device.hello.rig != event.hello.rig:
                self._learner_states.outdate()
            self.recorder.describe(event.hello)
        elif isinstance(event, DeviceStatus) and event.participant == self.participant:
            self._note_frozen(event)
        device.update(event, self._stopping.is_set())
        self.orders.on_event(event)
        self.tick()

    def _as_agreed(self, live: events.Live) -> events.Live:
        """Other programs are told no more of a look beyond the screen than the study allows."""
        terms = self.teaching.terms
        if terms and not terms.off_screen and live.sample.gaze is None and live.sample.direction_deg:
            return replace(live, sample=replace(live.sample, direction_deg=None, right=None, left=None))
        return live

    def _note_frozen(self, status: DeviceStatus) -> None:
        frozen = status.freeze_standing or status.freeze_leased
        if self._frozen is not None and frozen != self._frozen:
            self._note_learning_change(LearningChange(self.clock(), "freeze" if frozen else "unfreeze"))
        self._frozen = frozen
        self._leases.note_device(status.freeze_leased)

    def _note_learning_change(self, change: LearningChange) -> None:
        self.recorder.write(lambda writer: writer.add_learning_change(change))

    def _on_checked(self, event: events.Checked) -> None:
        check = replace(event.check, click=replace(event.check.click, t_s=event.host_s))
        self._gate.admit(event.host_s, lambda: self.recorder.write(lambda writer: writer.add_click_check(check)))
        if check.error_deg is not None:
            self.click_errors.append(GazeError(event.host_s, check.error_deg))

    def _end_recording(self) -> None:
        self._gate.close()
        self._annotations.end_trial()
        self._availability.end_outage()

    def _start_afresh(self, participant: str) -> None:
        self.link.set_participant(participant)
        self.participant = self.orders.participant = participant
        self.orders.clear_history()
        self._leases.end_all()
        self._annotations.clear()
        self._learner_states.outdate()
        self._board.start_afresh(self.clock())
        self.click_errors.clear()
        self.samples.clear()
        self.teaching.saliency.clear()
        self._frozen = self._last_gaze_s = None

    async def _keep_time(self) -> None:
        self.orders.poll()
        self.tick()

    async def _tend_file(self) -> None:
        await self.orders.store_resets(self.recorder.flush)
        await self._annotations.refill()

    async def _store_learner_state(self) -> None:
        unsettled = any(order.kind in ("pause", "forget", "erase", "reset") for order in self.orders.pending())
        interrupted = self._availability.outage() or self._availability.switching
        if self._device.status and self.enrolled() and not (interrupted or unsettled):
            await self._learner_states.store_if_due(self._device.boot)


async def _repeat(chore: Callable[[], Awaitable[object]]) -> None:
    while True:
        await chore()
        await asyncio.sleep(TICK_S)
