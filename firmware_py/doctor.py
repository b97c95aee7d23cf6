"""`gazeedge-device doctor`: each part is tried for real on this board, and each fault comes with its remedy."""

import math
import shutil
import statistics
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import StrEnum

from firmware_py.config import DeviceConfig
from firmware_py.hardware.health import BoardHealth, read_health
from firmware_py.hardware.lit_camera import LitCamera
from firmware_py.hardware.panel import Panel, open_panel
from firmware_py.selftest import self_test
from firmware_py.service import check_fit
from firmware_py.sources.cameras import open_camera
from firmware_py.sources.source import Frame, FrameSource
from gazeedge.device_state.folder import StateFolder
from gazeedge.errors import UserError
from gazeedge.records import Features
from gazeedge.rig import Rig
from gazeedge.startup.compiling import compile_kernels, typical_rig
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.vision.pipeline import Vision, open_vision

WATCH_S = 3.0
PICTURE_S, LONGEST_PICTURE_S = 2.0, 6.0  # it goes on while there is no verdict
_MIN_RATE_SHARE = 0.95
_HOT_C = 80.0
_MIN_FREE_BYTES = 100_000_000


class Grade(StrEnum):
    OK = "ok"
    UNKNOWN = "unknown"
    FAILED = "FAILED"


_PICTURES = {
    "ok": (Grade.OK, "the eyes are well lit and in focus"),
    "too_dark": (Grade.FAILED, "too dark, or nobody is there; open the aperture, aim the LEDs, or sit nearer"),
    "too_bright": (Grade.FAILED, "too bright; keep sunlight off the face, or close the aperture"),
    "out_of_focus": (Grade.FAILED, "out of focus; turn the lens's ring, or set camera.focus_mm"),
    "unknown": (Grade.UNKNOWN, "no face was found; sit in front of the camera, and check its aim and focus"),
}


@dataclass(frozen=True)
class Finding:
    subject: str
    grade: Grade
    text: str


def examine(config: DeviceConfig, state: StateFolder) -> Generator[Finding, None, None]:
    use_one_thread()
    yield _disk(state)
    try:
        compile_kernels()
    except UserError as error:
        models_ready = False
        yield Finding("models", Grade.FAILED, str(error))
    else:
        models_ready = True
        yield Finding("models", Grade.OK, "loaded, and the kernels are compiled")
    if state.paused():
        yield Finding("camera", Grade.FAILED, "the device is paused, so nothing is captured; resume it first")
    else:
        yield from _hardware(config, state, models_ready)
    yield from _board(read_health())  # last, when the board has just been under load


def _hardware(config: DeviceConfig, state: StateFolder, models_ready: bool) -> Iterator[Finding]:
    with ExitStack() as stack:
        led_pins = config.lights.pins
        try:
            panel = stack.enter_context(open_panel(config.lights))
        except UserError as error:
            panel, led_pins = stack.enter_context(closing(Panel())), ()
            yield Finding("LEDs", Grade.FAILED, str(error))
        try:
            source = stack.enter_context(closing(open_camera(config.camera)))
            yield Finding("camera", Grade.OK, f"{source.name}, {source.size_px[0]}×{source.size_px[1]}")
            rig = yield from _rig(state, source, config.tracker)
            camera = LitCamera(source, panel, config.lights.nearest_mm)
            camera.start()
            stack.callback(panel.close)  # before the camera closes, which may hang
            yield _frame_rate(camera, config.camera.fps)
            if models_ready:
                assumed = rig or typical_rig(source.size_px)
                vision = open_vision(assumed)
                yield _frame_time(camera, Tracker(assumed, config.tracker, vision), assumed, config.camera.fps)
                yield _picture(camera, vision, assumed)
                if led_pins:
                    yield _leds(camera, vision, rig, led_pins)
        except UserError as error:
            yield Finding("camera", Grade.FAILED, str(error))


def _disk(state: StateFolder) -> Finding:
    free_bytes = shutil.disk_usage(state.folder).free
    text = f"{free_bytes / 1e6:.0f} MB free for {state.folder}"
    if free_bytes < _MIN_FREE_BYTES:
        return Finding("disk", Grade.FAILED, f"{text}; make room, or profiles will not be saved")
    return Finding("disk", Grade.OK, text)


def _rig(state: StateFolder, source: FrameSource, settings: TrackerSettings) -> Generator[Finding, None, Rig | None]:
    try:
        if rig := state.rig():
            check_fit(rig, source, settings)
    except UserError as error:
        yield Finding("rig", Grade.FAILED, str(error))
        return None
    if rig:
        yield Finding("rig", Grade.OK, str(state.rig_path))
    else:
        yield Finding("rig", Grade.UNKNOWN, "none yet; run `gazeedge setup` on the host")
    return rig


def _frames(camera: LitCamera, seconds: float) -> Iterator[Frame]:
    first_s = None
    while not camera.source.ended:
        if frame := camera.read():
            first_s = frame.t_s if first_s is None else first_s
            yield frame
            if frame.t_s - first_s >= seconds:
                return


def _frame_rate(camera: LitCamera, fps: float) -> Finding:
    """In the dark, and with no tracker, so that it is the camera's own."""
    times_s = [frame.t_s for frame in _frames(camera, WATCH_S)]
    rate_hz = (len(times_s) - 1) / (times_s[-1] - times_s[0])
    text = f"{rate_hz:.1f} frames a second of {fps:g}, {camera.source.dropped_frames} dropped"
    if rate_hz < _MIN_RATE_SHARE * fps:
        return Finding("frame rate", Grade.FAILED, f"{text}; close other programs, check the cable or lower camera.fps")
    return Finding("frame rate", Grade.OK, text)


def _frame_time(camera: LitCamera, tracker: Tracker, rig: Rig, fps: float) -> Finding:
    costs_ms, with_face = [], 0
    for frame in _frames(camera, WATCH_S):
        assert not isinstance(frame.content, Features)
        before_s = time.perf_counter()
        features = tracker.process_frame(frame.t_s, frame.content).features
        costs_ms.append(1000 * (time.perf_counter() - before_s))
        with_face += features.faces > 0
        camera.adjust(frame, features, rig, steady=True)
    mean_ms, budget_ms = statistics.fmean(costs_ms), 1000 / fps
    text = f"{mean_ms:.1f} ms on average and {max(costs_ms):.1f} at worst, of {budget_ms:.1f} ms"
    if mean_ms > budget_ms:
        return Finding("time per frame", Grade.FAILED, f"{text}; cool the board, or lower camera.fps")
    if with_face < len(costs_ms) / 2:
        return Finding("time per frame", Grade.UNKNOWN, f"{text}, but with no face; sit in front of the camera")
    return Finding("time per frame", Grade.OK, text)


def _picture(camera: LitCamera, vision: Vision, rig: Rig) -> Finding:
    until_s = math.inf
    for frame in _frames(camera, LONGEST_PICTURE_S):
        assert not isinstance(frame.content, Features)
        camera.adjust(frame, vision.process(frame.t_s, frame.content).features, rig, steady=True)
        until_s = min(until_s, frame.t_s + PICTURE_S)
        if frame.t_s >= until_s and camera.picture != "unknown":
            break
    return Finding("picture", *_PICTURES[camera.picture])


def _leds(camera: LitCamera, vision: Vision, rig: Rig | None, pins: tuple[int, ...]) -> Finding:
    camera.begin_test(self_test(rig, pins))
    for frame in _frames(camera, math.inf):
        assert not isinstance(frame.content, Features)
        if verdict := camera.adjust(frame, vision.process(frame.t_s, frame.content).features, rig):
            return Finding("LEDs", Grade.OK if verdict.passed else Grade.FAILED, verdict.text)
    return Finding("LEDs", Grade.UNKNOWN, "the frames ended first")


def _board(health: BoardHealth) -> Iterator[Finding]:
    if health.temperature_c is None:
        yield Finding("temperature", Grade.UNKNOWN, "this board does not report it")
    elif health.temperature_c >= _HOT_C:
        yield Finding("temperature", Grade.FAILED, f"{health.temperature_c:.0f} °C; fit a fan, or open the case")
    else:
        yield Finding("temperature", Grade.OK, f"{health.temperature_c:.0f} °C")

    if health.throttling is None:
        yield Finding("throttling", Grade.UNKNOWN, "vcgencmd gave no answer; on a Pi, add this user to the group video")
    elif causes := health.throttling or health.throttled_since_boot:
        when = "now" if health.throttling else "since boot"
        remedy = "use the official power supply" if "undervoltage" in causes else "fit a fan"
        yield Finding("throttling", Grade.FAILED, f"{', '.join(causes)} {when}; {remedy}")
    else:
        yield Finding("throttling", Grade.OK, "none since boot")
