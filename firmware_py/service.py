"""The frame loop: camera to tracker to link, and the host's orders in between."""

import math
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from firmware_py import eyeview
from firmware_py.hardware.lit_camera import TOO_CLOSE, LitCamera
from firmware_py.hardware.panel import Panel
from firmware_py.notices import Notices
from firmware_py.notify import Notifier
from firmware_py.reporter import PAUSED_BY_BUTTON, PAUSED_BY_HOST, PAUSED_EARLIER, Reporter
from firmware_py.selftest import self_test
from firmware_py.session import TrackerSession
from firmware_py.sources.source import CameraError, Frame, FrameSource
from gazeedge import __version__
from gazeedge.device_state.folder import StateFolder
from gazeedge.device_state.order_log import BegunOrder, OrderLog
from gazeedge.errors import UserError
from gazeedge.link import commands
from gazeedge.link.commands import Answer
from gazeedge.link.device import DeviceLink, ReceivedCommand
from gazeedge.link.messages import Break, End, Gazed, Hello, Item, LinkGapReason, Scored
from gazeedge.records import Features, Status
from gazeedge.rig import Rig
from gazeedge.snapshots import SnapshotError, encode_snapshot
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings

# All four are guesses.
VIEW_LINGER_S = 2.0  # the camera stays on between one request for the eye view and the next
EMPTY_S = 2.0  # with no face for this long, samples go out a few times a second, in bundles
_IDLE_WAIT_S = 0.1
_LAST_WORDS_S = 0.3  # for the link to deliver why the service is about to exit


def hello(session: TrackerSession, source: FrameSource) -> Hello:
    return Hello(session.rig, msgspec.json.encode(session.settings).decode(), __version__, source.kind, source.zero_s)


def check_fit(rig: Rig, source: FrameSource, settings: TrackerSettings) -> None:
    if rig.camera.size_px != source.size_px:
        raise UserError(
            f"the rig's camera.size_px is {list(rig.camera.size_px)}, but the camera gives {list(source.size_px)}; "
            "correct it, with the focal length for that size"
        )
    Tracker(rig, settings)  # refuses a method that the rig cannot serve


class Service:
    """Runs the camera only while a host wants gaze or a picture, and obeys commands between frames."""

    def __init__(
        self,
        *,
        link: DeviceLink,
        camera: LitCamera,
        panel: Panel,
        led_pins: tuple[int, ...],
        learner: TrackerSession,
        state: StateFolder,
        notices: Notices,
        reporter: Reporter,
        notifier: Notifier,
    ) -> None:
        self._link, self._camera, self._source, self._panel = link, camera, camera.source, panel
        self._led_pins, self._session, self._state = led_pins, learner, state
        self._notices, self._reporter, self._notifier = notices, reporter, notifier
        self._paused = PAUSED_EARLIER if state.paused() else None
        self._wanted = self._tracking = self._stopping = self._host_silent = self._had_host = False
        self._recording = state.recording()
        self._order_log = OrderLog(state.orders)
        self._gap: LinkGapReason | None = None
        self._views: list[ReceivedCommand] = []  # both wait for frames; the link limits how many orders are open
        self._tests: list[ReceivedCommand] = []
        self._viewing_until_s = -math.inf
        self._occupied_s = -math.inf

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        """Until stopped, or until a finite source has ended and its host has left."""
        try:
            self._finish_begun_order()
            while not self._stopping and not (self._source.ended and not self._link.gaze_wanted):
                self._turn(time.monotonic())
        except CameraError as error:
            self._panel.close()
            self._notices.add(f"The service restarts: {error}.")
            self._publish(Break(time.monotonic(), LinkGapReason.CAMERA))
            self._reporter.hurry()
            self._report(time.monotonic())
            self._session.save()
            time.sleep(_LAST_WORDS_S)
            raise
        finally:
            self._panel.close()
            self._notifier.stopping()
        self._session.save()

    def _turn(self, now_s: float) -> None:
        self._notifier.feed_watchdog(now_s)
        if self._wanted != self._link.gaze_wanted:
            self._wanted = not self._wanted
            self._reporter.hurry()
        for order in self._link.take_orders():
            self._obey(order, now_s)
        self._follow_host(now_s)
        if self._panel.take_press():
            self._pause(None if self._paused else PAUSED_BY_BUTTON)
        self._run_camera_if_needed(now_s)
        if (rig := self._source.assumed_rig) and rig != self._session.rig:  # ahead of the first frame that it is for
            self._session.set_rig(rig)
            self._link.introduce(hello(self._session, self._source))
        if self._reporter.due(now_s):
            self._report(now_s)
        if not self._camera.running:
            self._link.wait_for_orders(_IDLE_WAIT_S)
        elif frame := self._camera.read():
            self._process(frame, now_s)
        elif self._source.ended:
            self._publish(End(time.monotonic()))

    def _follow_host(self, now_s: float) -> None:
        if (offset_s := self._link.host_offset_s) is not None:
            self._session.host_offset_s = offset_s
        if self._link.host_silent and not self._host_silent:
            self._session.save_soon(now_s)  # the state to go back to, should a pause be given that cannot be heard
        self._host_silent = self._link.host_silent
        self._had_host |= self._wanted  # until then, the marker of a study that this start interrupted stays
        recording = self._wanted and self._session.participant is not None
        if self._had_host and recording != self._recording:
            self._recording = recording
            with suppress(OSError):
                self._state.set_recording(recording)

    def _run_camera_if_needed(self, now_s: float) -> None:
        if obstacle := self._why_no_frames():
            self._answer_all(self._views, Answer(obstacle, refused=True))
            self._answer_all(self._tests, Answer(obstacle, refused=True))
        was_tracking = self._tracking
        self._tracking = self._wanted and self._session.rig is not None and not obstacle
        needed = self._tracking or (not obstacle and bool(self._views or self._tests or now_s < self._viewing_until_s))
        if needed and not self._camera.running:
            self._start_camera()
        elif self._camera.running and not needed:
            self._camera.stop()
        if self._tests and not self._camera.testing:
            self._camera.begin_test(self_test(self._session.rig, self._led_pins))

        gap = LinkGapReason.PAUSED if self._paused else LinkGapReason.SELF_TEST if self._tests else None
        gap = (gap or (LinkGapReason.CAMERA if self._source.problem else None)) if self._wanted else None
        if gap != self._gap:
            self._reporter.hurry()
            if gap:
                self._publish(Break(now_s, gap))
        self._gap = gap
        if was_tracking and not self._tracking:
            self._session.save()

    def _why_no_frames(self) -> str | None:
        if self._paused:
            return f"the camera is off: {self._paused}"
        if self._source.shared and not self._wanted:
            return "the camera is off while no gaze is wanted"
        return f"the {self._source.kind} has ended" if self._source.ended else None

    def _start_camera(self) -> None:
        zero_s = self._source.zero_s
        self._camera.start()
        if self._source.zero_s != zero_s:
            self._link.introduce(hello(self._session, self._source))

    def _process(self, frame: Frame, now_s: float) -> None:
        features: Features | None
        if self._tracking and not self._camera.testing:
            sample, checks = self._session.track(frame)
            if sample.status is not Status.NO_FACE:
                self._occupied_s = now_s
            self._link.publish(Gazed(sample), self._session.participant, urgent=now_s - self._occupied_s < EMPTY_S)
            for check in checks:
                self._publish(Scored(check))
            self._session.save_if_due(now_s)
            features, eye_mm = sample.features, sample.eye_mm
        else:
            features, eye_mm = self._session.measure(frame), None
        self._reporter.count_frame()
        viewing = now_s < self._viewing_until_s
        if verdict := self._camera.adjust(frame, features, self._session.rig, eye_mm=eye_mm, steady=viewing):
            self._answer_all(self._tests, Answer(verdict.text, refused=not verdict.passed))
        if self._views and self._camera.settled(frame):
            self._show(self._views.pop(0), frame, features)

    def _show(self, order: ReceivedCommand, frame: Frame, features: Features | None) -> None:
        assert isinstance(order.command, commands.TakeEyeView) and not isinstance(frame.content, Features)
        whole, pixels = order.command.full, frame.content
        jpeg = eyeview.whole_frame_jpeg(pixels) if whole else eyeview.eye_view_jpeg(pixels, features)
        self._link.answer(order, Answer(payload=jpeg))

    def _obey(self, order: ReceivedCommand, now_s: float) -> None:
        try:
            answer = self._act_once(order, now_s) if order.order_id else self._act(order, now_s)
        except CameraError:
            raise
        except (UserError, SnapshotError) as error:
            answer = Answer(str(error), refused=True)
        except OSError as error:
            answer = Answer(f"the device's disk refused: {error.strerror}", refused=True)
        if order.order_id:
            self._report(now_s)  # so that a host never has a confirmation beside a status from before it
        if answer:
            self._link.answer(order, answer)

    def _act_once(self, order: ReceivedCommand, now_s: float) -> Answer | None:
        order_id, command, log = order.order_id, order.command, self._order_log
        assert order_id
        if log.is_done(order_id):
            return Answer()
        if isinstance(command, commands.Withdraw) or log.is_withdrawn(order_id):
            log.withdraw(order_id)
            return Answer(commands.WITHDRAWN)
        if isinstance(command, commands.Reset | commands.SetRig | commands.Pause) and command != commands.Pause(True):
            log.begin(BegunOrder(order_id, self._session.participant, command))
        try:
            answer = self._act(order, now_s)
            # Scripts freeze around every stimulus, so a freeze must not wait for the card. Repeating one is harmless.
            log.note_done(order_id, on_disk=not isinstance(command, commands.Freeze))
        finally:
            log.end()
        return answer

    def _finish_begun_order(self) -> None:
        if begun := self._order_log.take_begun():
            self._session.select(begun.participant)
            with suppress(UserError, OSError):  # its host will be told that it was not done
                self._act(ReceivedCommand(begun.command), time.monotonic())
                self._order_log.note_done(begun.order_id)
            self._session.select(None)

    def _act(self, order: ReceivedCommand, now_s: float) -> Answer | None:
        """None if the answer has to wait for frames."""
        match command := order.command:
            case commands.AddClick() | commands.AddPointer() | commands.AddTarget() | commands.SetSaliency():
                self._session.teach(command)
                return Answer()
            case commands.TakeSnapshot():
                return Answer(payload=encode_snapshot(self._session.snapshot()))
            case commands.TakeEyeView():
                if not self._source.has_pixels:
                    raise UserError("this capture has no pictures")
                self._views.append(order)
                self._viewing_until_s = now_s + VIEW_LINGER_S
                return None
            case commands.CheckLights():
                if not self._led_pins:
                    raise UserError("this device drives no LEDs")
                self._tests.append(order)
                return None
            case commands.SelectParticipant(participant):
                self._session.select(participant)
                self._gap = None
            case commands.Pause(on):
                self._pause(PAUSED_BY_HOST if on else None)
            case commands.Freeze(on, leased):
                self._session.freeze(on, leased)
            case commands.FollowFace(x_px, y_px):
                self._session.follow_face(x_px, y_px)
            case commands.Reset():
                self._session.reset()
            case commands.Erase(participant):
                self._wanted &= participant != self._session.participant  # or their next frame would pass for a guest's
                self._session.erase(participant)
            case commands.Forget(start_s):
                self._session.forget(start_s, order.host_offset_s)  # the link has emptied its backlog
            case commands.SetRig(rig):
                self._set_rig(rig)
        self._reporter.hurry()
        return Answer()

    def _set_rig(self, rig: Rig) -> None:
        """If it fails, the old rig stays, both in use and on the disk."""
        check_fit(rig, self._source, self._session.settings)
        self._session.set_rig(rig, store=self._state.set_rig)
        self._link.introduce(hello(self._session, self._source))

    def _pause(self, why: str | None) -> None:
        """The camera is off before the disk is touched, and before the host is answered."""
        self._paused = why
        if why and self._camera.running:
            self._camera.stop()
        self._reporter.hurry()
        try:
            self._state.set_paused(why is not None)
        except OSError as error:
            self._notices.add(f"The change to pausing will not survive a restart: {error.strerror}.")

    def _report(self, now_s: float) -> None:
        warnings = [TOO_CLOSE] if self._led_pins and self._camera.too_close(now_s) else []
        warnings += [self._source.problem] if self._source.problem else []
        urgent, self._reporter.picture = self._reporter.hurried, self._camera.picture
        status = self._reporter.status(now_s, self._source.dropped_frames, self._paused, warnings)
        self._link.report(replace(status, camera_lost=self._source.problem is not None), urgent)
        waiting = "waiting for a host" if self._session.rig else "waiting for set-up"
        self._notifier.status("tracking" if self._tracking else self._why_no_frames() or waiting)

    def _publish(self, item: Item) -> None:
        self._link.publish(item, self._session.participant)

    def _answer_all(self, orders: list[ReceivedCommand], answer: Answer) -> None:
        while orders:
            self._link.answer(orders.pop(0), answer)
