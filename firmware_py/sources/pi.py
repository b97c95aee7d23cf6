"""A CSI camera, through picamera2."""

from contextlib import ExitStack
from typing import Any

import libcamera
from picamera2 import MappedArray, Picamera2

from firmware_py.sources import source
from firmware_py.sources.presets import Preset, choose_preset
from firmware_py.sources.source import CameraConfig, CameraError, Exposure, Frame, FrameSource, bounded

_FIRST_EXPOSURE = Exposure(0.003, 2.0)
_BUFFERS = 5  # one with the tracker, one waiting, three with the sensor


class PiCamera(FrameSource):
    """Gives grey frames in one pinned sensor mode, with no processing that could move a glint."""

    def __init__(self, config: CameraConfig, preset: Preset | None = None) -> None:
        preset = preset or choose_preset(bounded("identify itself", _attached_sensors), config.fps)
        self.name, self.size_px = preset.model, preset.size_px
        self._config, self._rolling_s = config, preset.rolling_s
        self._exposure = _FIRST_EXPOSURE
        self._lent = ExitStack()  # the buffer behind the latest frame
        self._last_readout_s: float | None = None
        tuning = _plain_tuning(preset)
        self._camera = bounded("open", lambda: Picamera2(config.index, tuning=tuning))
        try:
            bounded("take its settings", lambda: self._configure(preset))
        except CameraError:
            self.close()
            raise

    def start(self) -> None:
        self._last_readout_s = None
        self._set(self._steady_controls())
        self.expose(self._exposure)
        bounded("start", self._camera.start)

    def read(self) -> Frame:
        self._lent.close()
        try:
            wait_s = source.FIRST_FRAME_S if self._last_readout_s is None else source.STALL_S
            request = self._camera.capture_request(wait=wait_s)
        except TimeoutError as error:
            self._camera.cancel_all_and_flush()  # or the abandoned job would stand ahead of `stop` for ever
            raise CameraError(source.STALLED) from error
        self._lent.callback(request.release)
        planes = self._lent.enter_context(MappedArray(request, "main", write=False)).array
        metadata = request.get_metadata()

        readout_s = metadata["SensorTimestamp"] / 1e9  # readout starts when the first row's exposure has ended
        if self._last_readout_s is not None:
            period_s = metadata.get("FrameDuration", 1e6 / self._config.fps) / 1e6
            self.dropped_frames += max(0, round((readout_s - self._last_readout_s) / period_s) - 1)
        self._last_readout_s = readout_s

        luma = planes[: self.size_px[1], : self.size_px[0]]
        exposed_s = readout_s + self._rolling_s / 2  # for the middle row, near which the eyes are
        if "ExposureTime" not in metadata:
            return Frame(exposed_s, luma)
        exposure = Exposure(metadata["ExposureTime"] / 1e6, metadata["AnalogueGain"])
        return Frame(exposed_s - exposure.time_s / 2, luma, exposure)

    def expose(self, exposure: Exposure) -> None:
        # Fixing both stops automatic exposure. AeEnable=False would instead override the first values.
        self._exposure = exposure
        self._set({"ExposureTime": round(exposure.time_s * 1e6), "AnalogueGain": exposure.gain})

    def stop(self) -> None:
        self._lent.close()
        bounded("stop", self._camera.stop)

    def close(self) -> None:
        self._lent.close()
        bounded("close", self._camera.close)

    def _configure(self, preset: Preset) -> None:
        if (model := self._camera.camera_properties["Model"]) != preset.model:
            raise CameraError(f"camera {self._config.index} is {model}; set camera.index to that of the {preset.model}")
        flip = self._config.upside_down
        self._camera.configure(
            self._camera.create_video_configuration(
                main={"format": "YUV420", "size": preset.size_px},
                raw=None,
                sensor={"output_size": preset.size_px, "bit_depth": preset.bit_depth},
                colour_space=libcamera.ColorSpace.Sycc(),  # full-range luma
                transform=libcamera.Transform(hflip=flip, vflip=flip),
                buffer_count=_BUFFERS,
                display=None,
                encode=None,
            )
        )
        granted = self._camera.camera_configuration()
        sizes = {granted["main"]["size"], (granted["sensor"] or {}).get("output_size", preset.size_px)}
        if sizes != {preset.size_px} or granted["main"]["format"] != "YUV420":
            raise CameraError(f"the {model} has no mode of {preset.size_px} pixels here; update Raspberry Pi OS")

    def _steady_controls(self) -> dict[str, Any]:
        period_us = round(1e6 / self._config.fps)
        return {
            "FrameDurationLimits": (period_us, period_us),
            "NoiseReductionMode": libcamera.controls.draft.NoiseReductionModeEnum.Off,  # a Pi 5 would blend frames
            "Sharpness": 0.0,
            "ColourGains": (1.0, 1.0),  # all colours pass infrared about equally; this also stops white balancing
            "AfMode": libcamera.controls.AfModeEnum.Manual,
            "LensPosition": 1000 / self._config.focus_mm,
        }

    def _set(self, controls: dict[str, Any]) -> None:
        """Monochrome sensors and fixed lenses lack some controls, and picamera2 raises on those."""
        advertised = self._camera.camera_ctrl_info
        self._camera.set_controls({name: value for name, value in controls.items() if name in advertised})


def _attached_sensors() -> list[tuple[str, bool]]:
    """libcamera reads the tuning when its manager starts. picamera2 would keep this one alive, so ask directly."""
    mono = libcamera.properties.draft.ColorFilterArrangementEnum.MONO
    described = [
        {key.name: value for key, value in camera.properties.items()}
        for camera in libcamera.CameraManager.singleton().cameras
    ]
    return [(each.get("Model", "unnamed"), each.get("ColorFilterArrangement") == mono) for each in described]


def _plain_tuning(preset: Preset) -> dict[str, Any] | None:
    """The sensor's tuning without defective-pixel correction, which can erase a glint, or adaptive contrast.

    libcamera leaves alone any stage that has no block in the file, and ignores its control, so missing ones are added.
    """
    if preset.tuning is None:
        return None
    try:
        tuning = Picamera2.load_tuning_file(preset.tuning)
    except RuntimeError as error:
        raise CameraError(f"libcamera has no {preset.tuning}; update Raspberry Pi OS") from error
    blocks = {name: block for algorithm in tuning["algorithms"] for name, block in algorithm.items()}
    blocks.setdefault("rpi.dpc", {})["strength"] = 0
    blocks.setdefault("rpi.sharpen", {})["strength"] = 0
    blocks.get("rpi.contrast", {})["ce_enable"] = 0
    tuning["algorithms"] = [{name: block} for name, block in blocks.items()]
    return tuning
