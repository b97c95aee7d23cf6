"""Putting the service together, and taking it apart in a safe order."""

import gc
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from firmware_py.config import DeviceConfig
from firmware_py.hardware.health import HealthMonitor
from firmware_py.hardware.lit_camera import LitCamera
from firmware_py.hardware.panel import Panel
from firmware_py.notices import Notices
from firmware_py.notify import Notifier
from firmware_py.reporter import Reporter
from firmware_py.service import Service, check_fit, hello
from firmware_py.session import TrackerSession
from firmware_py.sources.source import FrameSource
from gazeedge.device_state.folder import StateFolder
from gazeedge.errors import UserError
from gazeedge.link.device import DeviceLink
from gazeedge.rig import Rig
from gazeedge.startup.compiling import compile_kernels, compiling_announced
from gazeedge.startup.loading import release_pages_of
from gazeedge.startup.threads import use_one_thread
from gazeedge.vision.pipeline import open_vision

EVERY_LIBRARY = ".so"

log = logging.getLogger(__name__)


@contextmanager
def assembled(
    config: DeviceConfig, state: StateFolder, source: FrameSource, panel: Panel, rig: Rig | None, notifier: Notifier
) -> Iterator[tuple[Service, int]]:
    """A service whose first frame will cost no more than any other, and its port. With no `rig`, the stored one."""
    notices = Notices()
    with ExitStack() as outermost, ExitStack() as stack:
        learner = TrackerSession(config.tracker, state, notices, open_vision if source.has_pixels else lambda _: None)
        stack.callback(learner.close)
        if rig := rig or _stored_rig(state, source, learner):
            with compiling_announced():
                learner.set_rig(rig)
                learner.warm_up()
        else:
            compile_kernels()
        if source.shared:  # only now, so that commands can work on the folder through all of the slow start
            outermost.enter_context(state.lock())
            stack.callback(source.stop)  # whoever gets the lock next takes the camera to be off

        link = DeviceLink(
            state.secret(),
            hello(learner, source),
            address=config.link.address,
            port=config.link.port,
            frame_rate_hz=config.camera.fps,
        )
        service = Service(
            link=stack.enter_context(link),
            camera=LitCamera(source, panel, config.lights.nearest_mm),
            panel=panel,
            led_pins=() if source.kind == "capture" else config.lights.pins,
            learner=learner,
            state=state,
            notices=notices,
            reporter=Reporter(learner, notices, stack.enter_context(closing(HealthMonitor()))),
            notifier=notifier,
        )
        yield service, link.port


def _stored_rig(state: StateFolder, source: FrameSource, learner: TrackerSession) -> Rig | None:
    """A bad one is no reason to exit: set-up can mend it, but only if the service runs."""
    try:
        if rig := state.rig():
            check_fit(rig, source, learner.settings)
    except UserError as error:
        learner.why_no_rig = f"The stored rig cannot be used: {error}. Run `gazeedge setup` on the host."
        log.warning("%s", learner.why_no_rig)
        return None
    return rig


def serve(config: DeviceConfig, state: StateFolder, source: FrameSource, panel: Panel, rig: Rig | None = None) -> None:
    """Run as the process's main job, until a signal or the end of the source."""
    use_one_thread()
    release_pages_of(EVERY_LIBRARY)  # those of the imports, to keep the peak low
    notifier = Notifier(os.environ)
    with assembled(config, state, source, panel, rig, notifier) as (service, port):
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: service.stop())
        release_pages_of(EVERY_LIBRARY)  # starting touches some 100 MB of them that are not run again
        gc.freeze()  # a full collection would otherwise walk every imported module, and take several frames
        print(f"listening on {config.link.address or '*'}:{port}", flush=True)
        notifier.ready()
        service.run()
