"""Putting the demo together."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from gazeedge.apps.child import DeviceProcess
from gazeedge.apps.demo.device import running_device
from gazeedge.apps.demo.progress import report_progress
from gazeedge.apps.demo.script import Moment, Script, capture_cues, simulator_cues
from gazeedge.apps.services import Options, Running, serve
from gazeedge.captures.capture import open_capture
from gazeedge.errors import UserError
from gazeedge.host.companion.core import Companion
from gazeedge.host.companion.recorder import Recorder
from gazeedge.host.companion.recording_file import check_folder
from gazeedge.host.presence import AlreadyRunning, announce, sole_companion
from gazeedge.host.recording.reader import Recording
from gazeedge.host.signals import interrupting_on_signals
from gazeedge.link.clock import HostClock
from gazeedge.link.host import HostLink
from gazeedge.records import Target
from gazeedge.sim import Scenario, Settings
from gazeedge.vision.models import load_models

OVERTIME_POLL_S = 0.25


class Plan(Struct, frozen=True):
    capture: Path | None = None  # None for the simulator
    seed: int = 1
    seconds: float | None = None
    out: Path | None = None
    browser: bool = False
    options: Options = Options()

    def device_arguments(self) -> list[str]:
        source = [f"--capture={self.capture}"] if self.capture else ["--simulate", f"--seed={self.seed}"]
        return [*source, f"--seconds={self.seconds}"] if self.seconds else source

    def check_output(self) -> None:
        if self.out and self.out.exists():
            raise UserError(f"{self.out}: already exists, and a recording never replaces a file; choose another name")
        if self.out:
            check_folder(self.out)

    def report_output(self, say: Callable[[str], None]) -> None:
        if self.out and self.out.exists():
            with Recording(self.out) as recording:
                say(f"Recorded {recording.sample_count} samples in {self.out}")


class Demo:
    """Starts a device and a companion on loopback, as its `Plan` says, and runs them to the end."""

    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        """Refuses a bad capture or output before anything is started."""
        plan.check_output()
        self._plan, self._say = plan, say
        self._clock = HostClock()
        self._scenario: Scenario | None = None
        self._announcing = True
        if plan.capture:
            capture = open_capture(plan.capture)
            self._script = Script("from the capture", capture_cues(capture), self._last_frame, self._add_target)
            self._needs_models = capture.has_frames
        else:
            self._scenario = Scenario(Settings(seed=plan.seed))
            self._script = Script(
                "from the simulator", simulator_cues(self._scenario), self._last_frame, self._add_target
            )
            self._needs_models = True

    def run(self) -> None:
        """Until the source or the time runs out, or Ctrl-C."""
        with ExitStack() as stack:
            stack.enter_context(interrupting_on_signals())
            stack.enter_context(suppress(KeyboardInterrupt))  # once the companion runs, it takes the signals itself
            if self._needs_models:
                load_models()
            self._say("Starting the device's service. The first start compiles its kernels, which takes a while.")
            device = stack.enter_context(running_device(self._plan.device_arguments()))
            try:
                stack.enter_context(sole_companion())
            except (AlreadyRunning, OSError) as error:
                self._announcing = False
                self._say(f"Scripts will not find this demo: {error}")
            asyncio.run(self._accompany(device))
        self._plan.report_output(self._say)

    async def _accompany(self, device: DeviceProcess) -> None:
        connect = partial(HostLink, device.pairing, clock=self._clock)
        self._companion = Companion(self._clock, connect, self._script, Recorder(self._clock, self._plan.out))
        await serve(self._companion, self._plan.options, partial(self._start, device))

    def _start(self, device: DeviceProcess, running: Running) -> None:
        if self._announcing:
            announce(running.address)
        self._say(f"Live page: {running.address.url()}")
        source = "A simulated person looks at pictures" if self._scenario else f"Playing {self._plan.capture}"
        self._say(f"{source}, and the tracker starts from nothing learnt. Ctrl-C stops it.")
        if self._plan.browser:
            running.open_in_browser()
        running.spawn(report_progress(self._companion, self._scenario, self._say))
        running.spawn(self._stop_with(device))
        if self._plan.seconds:
            running.spawn(self._stop_if_paused_after(self._plan.seconds))

    async def _stop_with(self, device: DeviceProcess) -> None:
        await device.wait()
        self._companion.stop()

    async def _stop_if_paused_after(self, seconds: float) -> None:
        """The device ends the demo at its last frame, but a paused one takes no frames."""
        with self._companion.samples.subscribe() as subscription:
            await subscription.take()
        await asyncio.sleep(seconds)
        while not self._companion.state().paused:
            await asyncio.sleep(OVERTIME_POLL_S)
        self._companion.stop()

    def _add_target(self, target: Target) -> None:
        self._companion.teaching.add_target(target)

    def _last_frame(self) -> Moment | None:
        live, hello = self._companion.samples.latest, self._companion.hello
        if live is None or hello is None or hello.source_zero_s is None:
            return None
        return live.sample.t_s - hello.source_zero_s, live.host_s
