"""`gazeedge demo --webcam` and `gazeedge host --webcam`: this computer is the device, and its webcam the camera.

The device's service runs as a child, with a state folder that is deleted at the end. So it needs no pairing, takes no
order that is owed to a paired device, and keeps nothing of anyone's eyes.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from gazeedge.apps.demo.device import DeviceProcess, running_device
from gazeedge.apps.services import Options, Running, serve
from gazeedge.apps.setup.screens import reported_screens
from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.recording_file import check_folder, last_place
from gazeedge.host.desktop.monitors import TrackedMonitor
from gazeedge.host.desktop.permissions import offer_permissions
from gazeedge.host.desktop.system import SystemScreen, is_wayland
from gazeedge.host.desktop.watcher import Desktop
from gazeedge.host.evidence import Emit, EvidenceState
from gazeedge.host.presence import announce, companion_scratch, sole_companion
from gazeedge.host.recording.entries import StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.host.signals import interrupting_on_signals
from gazeedge.host.web.calls import Nothing
from gazeedge.host.web.display.gaze_view import PRACTICE_PAGE
from gazeedge.link.clock import HostClock
from gazeedge.link.host import HostLink
from gazeedge.records import Saliency
from gazeedge.rig import Screen
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.vision.models import load_models

LAPTOP = Screen((1920, 1080), (344.0, 193.5))  # 15.6 inches


class WebcamPlan(Struct, frozen=True):
    camera: int | None = None  # None to choose one
    terms: StudyTerms | None = None  # None for the demo, which leaves the desktop alone
    monitor: str | None = None
    recording: Path | None = None
    seconds: float | None = None
    browser: bool = False
    options: Options = Options()


def assumed_screen(monitor: str | None = None) -> Screen:
    """That monitor or the main one, as it reports itself. What it does not report is a laptop's."""
    reported = reported_screens()
    if monitor and not is_wayland():
        chosen = TrackedMonitor(monitor).find(SystemScreen().monitors(), LAPTOP, any_shape=True)
        reported = [each for each in reported if each.origin == (chosen.left, chosen.top)]
    if not reported:
        return LAPTOP
    entries = reported[0].entries
    size_px = int(entries["width_px"]), int(entries["height_px"])
    pitch_mm = float(entries["width"]) / size_px[0] if entries["width"] else LAPTOP.size_mm[0] / max(size_px)
    return Screen(size_px, (round(size_px[0] * pitch_mm, 1), round(size_px[1] * pitch_mm, 1)))


class PracticeOnly:
    """The demo's evidence source. The practice page sends its own clicks, so no permission is needed."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    async def watch(self, screen: Screen, emit: Emit) -> None:
        emit(EvidenceState("the practice page's clicks"))
        emit(Saliency(self._clock(), "blank"))
        await asyncio.Event().wait()


class Webcam:
    """Runs the device's service on this computer's camera, with a companion beside it."""

    def __init__(self, plan: WebcamPlan, say: Callable[[str], None]) -> None:
        self._plan, self._say = plan, say

    def run(self) -> None:
        """Until Ctrl-C, or until the time runs out."""
        plan = self._plan
        if plan.recording and plan.recording.exists() and not plan.terms:
            raise UserError(f"{plan.recording}: already exists, and a recording never replaces a file; choose another")
        if plan.recording:
            check_folder(plan.recording)
        with ExitStack() as stack:
            stack.enter_context(interrupting_on_signals())
            stack.enter_context(suppress(KeyboardInterrupt))  # once the companion runs, it takes the signals itself
            stack.enter_context(sole_companion())
            screen = assumed_screen(plan.monitor)
            load_models()
            self._say("Looking for the camera. The first start also compiles the kernels, which takes a while.")
            camera = [] if plan.camera is None else [f"--camera={plan.camera}"]
            source = ["--webcam", *map(str, screen.size_px + screen.size_mm), *camera]
            companion_scratch().mkdir(mode=0o700, exist_ok=True)
            device = stack.enter_context(running_device(source, companion_scratch()))
            self._say(f"Using {device.camera}, taken to be just above the screen. --camera N chooses another.")
            if plan.terms:
                offer_permissions(self._say)
            asyncio.run(self._accompany(device))
        if plan.recording and plan.recording.exists():
            with Recording(plan.recording) as recording:
                self._say(f"{plan.recording} holds {recording.sample_count} samples.")

    async def _accompany(self, device: DeviceProcess) -> None:
        plan, terms = self._plan, self._plan.terms
        resume = last_place(plan.recording, terms) if plan.recording and terms else None
        clock = HostClock(resume.host_s if resume else 0.0)
        if terms:
            note = partial(ParticipantIndex(terms.participant).note, "recording")
            connect = partial(HostLink, device.pairing, participant=terms.participant, resume=resume, clock=clock)
            desktop = Desktop(clock, plan.monitor, lambda: terms, any_shape=lambda: True)
            recorder = Recorder(clock, plan.recording, terms, on_open=note)
            companion = Companion(clock, connect, desktop, recorder, terms.participant)
        else:
            connect = partial(HostLink, device.pairing, clock=clock)
            companion = Companion(clock, connect, PracticeOnly(clock), Recorder(clock, plan.recording))
        await serve(companion, plan.options, partial(self._start, device))

    def _start(self, device: DeviceProcess, running: Running) -> None:
        running.server.calls.add("stop", Nothing, lambda _: running.companion.stop())
        announce(running.address)
        self._say(f"Live page: {running.address.url()}")
        self._say(f"Dots to click, and then your gaze: {running.address.url(PRACTICE_PAGE)}")
        self._say("No picture is stored or sent anywhere, and what is learnt goes at the end. Ctrl-C stops it.")
        if self._plan.terms and not self._plan.recording:
            self._say("Nothing is being recorded; give --record FILE to record.")
        if self._plan.browser:
            running.open_in_browser(PRACTICE_PAGE)
        running.spawn(self._stop_with(device, running.companion))

    async def _stop_with(self, device: DeviceProcess, companion: Companion) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(device.wait(), self._plan.seconds)
        companion.stop()
