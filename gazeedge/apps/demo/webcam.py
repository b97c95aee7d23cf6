"""`gazeedge demo --webcam`: dots to click, and then your own gaze. You are the service's guest, who is never saved."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from msgspec.structs import replace

from gazeedge.apps.child import DeviceProcess
from gazeedge.apps.demo.device import running_device
from gazeedge.apps.demo.run import Plan
from gazeedge.apps.services import Running, serve
from gazeedge.apps.webcam import LOOKING, assumed_screen, webcam_arguments
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.evidence import Emit, EvidenceState
from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.signals import interrupting_on_signals
from gazeedge.host.web.display.gaze_view import PRACTICE_PAGE
from gazeedge.link.clock import HostClock
from gazeedge.link.host import HostLink
from gazeedge.records import Saliency
from gazeedge.rig import Screen
from gazeedge.vision.models import load_models


class PracticeOnly:
    """The demo's evidence source. The practice page sends its own clicks, so no permission is needed."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock

    async def watch(self, screen: Screen, emit: Emit) -> None:
        emit(EvidenceState("the practice page's clicks"))
        emit(Saliency(self._clock(), "blank"))
        await asyncio.Event().wait()


class WebcamDemo:
    """With no `camera`, one is chosen."""

    def __init__(self, plan: Plan, camera: int | None, say: Callable[[str], None]) -> None:
        plan.check_output()
        self._plan, self._camera, self._say = plan, camera, say

    def run(self) -> None:
        """Until Ctrl-C, or until the time runs out."""
        with ExitStack() as stack:
            stack.enter_context(interrupting_on_signals())
            stack.enter_context(suppress(KeyboardInterrupt))  # once the companion runs, it takes the signals itself
            stack.enter_context(sole_companion())  # first, or it would take the camera from a study
            arguments = [*webcam_arguments(assumed_screen(), self._camera), "--look-now"]
            load_models()
            self._say(LOOKING)
            device = stack.enter_context(running_device(arguments, "webcam"))
            self._say(f"Using {device.camera}, taken to be just above the screen. --camera N chooses another.")
            asyncio.run(self._accompany(device))
        self._plan.report_output(self._say)

    async def _accompany(self, device: DeviceProcess) -> None:
        clock = HostClock()
        connect = partial(HostLink, device.pairing, clock=clock)
        companion = Companion(clock, connect, PracticeOnly(clock), Recorder(clock, self._plan.out))
        await serve(companion, replace(self._plan.options, any_screen=True), partial(self._start, device))

    def _start(self, device: DeviceProcess, running: Running) -> None:
        announce(running.address)
        self._say(f"Live page: {running.address.url()}")
        self._say(f"Dots to click, and then your gaze: {running.address.url(PRACTICE_PAGE)}")
        kept = "Gaze and clicks are recorded" if self._plan.out else "What is learnt goes at the end"
        self._say(f"No video is stored or sent anywhere. {kept}. Ctrl-C stops it.")
        if self._plan.browser:
            running.open_in_browser(PRACTICE_PAGE)
        running.spawn(self._stop_with(device, running.companion))

    async def _stop_with(self, device: DeviceProcess, companion: Companion) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(device.wait(), self._plan.seconds)
        companion.stop()
