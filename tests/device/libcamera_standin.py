"""What picamera2 uses of libcamera, with a sensor that behaves as a Pi's does.

Rows are padded, controls take two frames, unadvertised ones are absent, a frame with no free buffer is lost silently,
and the timestamp marks the end of the exposure. `install` puts it in libcamera's place.
"""

import json
import mmap
import os
import sys
import threading
import time
import weakref
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tools.picamera2_off_pi import adapt_picamera2

PADDING = 255
CONTROL_DELAY_FRAMES = 2

StreamRole = Enum("StreamRole", "Raw StillCapture VideoRecording Viewfinder")
ControlType = Enum("ControlType", "Float Rectangle Size")
Orientation = Enum("Orientation", [f"Rotate{angle}{flip}" for angle in (0, 90, 180, 270) for flip in ("", "Mirror")])
PixelFormat = str
SensorConfiguration = SimpleNamespace
FrameMetadata = SimpleNamespace(Status=Enum("Status", "Success Error"))


@dataclass(frozen=True)
class Size:
    width: int
    height: int


class Rectangle:
    pass


@dataclass(frozen=True)
class Transform:
    hflip: bool = False
    vflip: bool = False
    transpose: bool = False

    def __str__(self):
        return str(vars(self))


class ColorSpace:
    YcbcrEncoding, Range = Enum("YcbcrEncoding", "Null"), Enum("Range", "Full Limited")

    def __init__(self, name):
        self.primaries = self.transferFunction = self.ycbcrEncoding = self.range = str(name)

    def __str__(self):
        return self.primaries

    Raw = classmethod(lambda cls: cls("RAW"))
    Sycc = classmethod(lambda cls: cls("sYCC"))
    Smpte170m = classmethod(lambda cls: cls("SMPTE170M"))
    Rec709 = classmethod(lambda cls: cls("Rec709"))


@dataclass(frozen=True)
class ControlId:
    name: str
    type: ControlType = ControlType.Float


class _Controls(SimpleNamespace):
    def __getattr__(self, name):
        return ControlId(name)


controls = _Controls(
    AfModeEnum=IntEnum("AfModeEnum", "Manual Auto Continuous", start=0),
    draft=SimpleNamespace(NoiseReductionModeEnum=IntEnum("Mode", "Off Fast HighQuality Minimal", start=0)),
)
_Filter = IntEnum("ColorFilterArrangementEnum", "RGGB GRBG GBRG BGGR RGB MONO", start=0)
properties = SimpleNamespace(draft=SimpleNamespace(ColorFilterArrangementEnum=_Filter))
_libcamera = SimpleNamespace(ColorSpace=ColorSpace, Transform=Transform)


class FrameBuffer:
    Plane = SimpleNamespace

    def __init__(self, planes):
        self.planes = planes
        self.metadata = SimpleNamespace(status=FrameMetadata.Status.Success)
        self.bytes = np.frombuffer(mmap.mmap(planes[0].fd, 0), np.uint8)


@dataclass
class Request:
    Status = Enum("Status", "Pending Complete Cancelled")
    cookie: int
    status: Enum = Status.Pending
    buffers: dict = field(default_factory=dict)
    controls: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def set_control(self, control, value):
        self.controls[control] = value

    def reuse(self):
        self.status, self.controls, self.metadata = self.Status.Pending, {}, {}


class CameraConfiguration(list):
    Status = Enum("Status", "Valid Adjusted Invalid")
    sensor_config = None
    at = list.__getitem__

    def validate(self):
        for stream in self:
            stream.stride = (stream.size.width // 64 + 1) * 64
            stream.frame_size = stream.stride * stream.size.height * 3 // 2
        return self.Status.Valid


class Camera:
    """`scene(exposure_us * gain)` gives the luma. Clear `flowing` to pull the cable, `responsive` to hang `stop`."""

    def __init__(self, model, modes, mono=True, motorised=False):
        self.id = f"/base/i2c/{model}"
        self.properties = {
            ControlId("Model"): model,
            ControlId("ColorFilterArrangement"): int(_Filter.MONO if mono else _Filter.RGGB),
        }
        names = ["ExposureTime", "AnalogueGain", "AeEnable", "FrameDurationLimits", "NoiseReductionMode", "Sharpness"]
        names += ["AwbEnable", "ColourGains"] * (not mono) + ["AfMode", "LensPosition"] * motorised
        self.controls = {ControlId(name): SimpleNamespace(min=0, max=1, default=0) for name in names}
        self.scene = lambda light: 100
        self.flowing, self.responsive = threading.Event(), threading.Event()
        self.flowing.set()
        self.responsive.set()
        self.acquired = self.streaming = False
        self.settings, self.readouts_ns = {}, []
        self._modes, self._format = [Size(*mode) for mode in modes], "R10_CSI2P" if mono else "SRGGB10_CSI2P"
        self._queued = deque()

    def acquire(self):
        if self.acquired:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.acquired = True

    def release(self):
        self.acquired = False

    def generate_configuration(self, roles):
        formats = SimpleNamespace(pixel_formats=[self._format], sizes=lambda _: self._modes)
        return CameraConfiguration(SimpleNamespace(stream=object(), formats=formats) for _ in roles)

    def configure(self, configuration):
        self.configuration = configuration

    def create_request(self, cookie):
        return Request(cookie)

    def queue_request(self, request):
        self._queued.append(request)

    def start(self, initial):
        self.settings = {"ExposureTime": 10_000, "AnalogueGain": 1.0} | _by_name(initial)
        self.streaming = True
        self._sensor = threading.Thread(target=self._stream, daemon=True)
        self._sensor.start()

    def stop(self):
        self.responsive.wait()
        self.streaming = False
        self._sensor.join()
        self._queued.clear()

    def _stream(self):
        period_ns, start_ns = self.settings["FrameDurationLimits"][0] * 1000, time.monotonic_ns()
        delayed = deque([{}] * CONTROL_DELAY_FRAMES)
        while self.streaming:
            wait_ns = period_ns - ((now_ns := time.monotonic_ns()) - start_ns) % period_ns
            time.sleep(wait_ns / 1e9)
            if self._queued and self.flowing.is_set():
                request = self._queued.popleft()
                delayed.append(_by_name(request.controls))
                self.settings |= delayed.popleft()
                self._fill(request, now_ns + wait_ns, period_ns)

    def _fill(self, request, readout_ns, period_ns):
        stream, exposure_us, gain = self.configuration[0], self.settings["ExposureTime"], self.settings["AnalogueGain"]
        rows = request.buffers[stream.stream].bytes.reshape(-1, stream.stride)
        rows[:] = PADDING
        rows[: stream.size.height, : stream.size.width] = self.scene(exposure_us * gain)
        request.metadata = {
            controls.SensorTimestamp: readout_ns,
            controls.ExposureTime: exposure_us,
            controls.AnalogueGain: gain,
            controls.FrameDuration: period_ns // 1000,
        }
        request.status = Request.Status.Complete
        self.readouts_ns.append(readout_ns)
        CameraManager.singleton().complete(request)


class CameraManager:
    """As in libcamera, there is one while anybody holds it, and it reads the tuning only when it starts."""

    cameras = ()
    tuning = None
    _instance = staticmethod(lambda: None)

    def __init__(self):
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)
        weakref.finalize(self, os.close, self.event_fd)
        self._ready, self._lock = [], threading.Lock()
        path = Path(os.environ.get("LIBCAMERA_RPI_TUNING_FILE", ""))
        CameraManager.tuning = json.loads(path.read_text()) if path.is_file() else None

    @classmethod
    def singleton(cls):
        manager = cls._instance() or cls()
        cls._instance = weakref.ref(manager)
        return manager

    def complete(self, request):
        with self._lock:
            self._ready.append(request)
            os.eventfd_write(self.event_fd, 1)

    def get_ready_requests(self):
        with self._lock:
            ready, self._ready = self._ready, []
            if ready:
                os.eventfd_read(self.event_fd)
        return ready


def _by_name(values):
    return {control.name: value for control, value in values.items()}


def install():
    sys.modules["libcamera"] = sys.modules[__name__]
    adapt_picamera2()


def write_tunings(home):
    """In the first folder where picamera2 looks."""
    folder = home / "libcamera/src/ipa/rpi/vc4/data"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("ov9281_mono", "imx296_mono", "imx296", "imx708_noir"):
        algorithms = [{"rpi.contrast": {"ce_enable": 1, "gamma_curve": [0, 0, 65535, 65535]}}]
        algorithms += [] if name == "ov9281_mono" else [{"rpi.dpc": {}}, {"rpi.sharpen": {"limit": 0.5}}]
        (folder / f"{name}.json").write_text(json.dumps({"version": 2.0, "name": name, "algorithms": algorithms}))


def ov9281():
    return Camera("ov9281", [(640, 400), (1280, 720), (1280, 800)])
