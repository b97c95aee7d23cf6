"""The sensors that the Pi driver knows."""

from dataclasses import dataclass

from firmware_py.sources.source import CameraError


@dataclass(frozen=True)
class Preset:
    model: str  # as libcamera names it
    size_px: tuple[int, int]  # of the pinned sensor mode, and of the frames: nothing is scaled or cropped further
    max_fps: float
    tuning: str | None  # None leaves libcamera's own choice
    bit_depth: int = 10  # the OV9281's 8-bit mode fails on a Pi 5
    rolling_s: float = 0.0  # from the first row's exposure to the last's; none with a global shutter


_MONO = (
    Preset("ov9281", (1280, 800), 115, "ov9281_mono.json"),
    Preset("ov9281", (1280, 720), 137, "ov9281_mono.json"),
    Preset("imx296", (1456, 1088), 60, "imx296_mono.json"),
)
_COLOUR = (
    Preset("imx296", (1456, 1088), 60, "imx296.json"),
    # The uncropped binned mode stops at 56 fps. The kernel's driver gives this one 5,216 clocks a row at 566.4 MHz.
    Preset("imx708_noir", (1536, 864), 120, "imx708_noir.json", rolling_s=864 * 5216 / 566.4e6),
)


def choose_preset(attached: list[tuple[str, bool]], fps: float = 60.0) -> Preset:
    """The first known sensor's largest mode that is fast enough. Each is its model and whether it is monochrome."""
    for model, mono in attached:
        if modes := [preset for preset in (_MONO if mono else _COLOUR) if preset.model == model]:
            if fps > modes[-1].max_fps:
                raise CameraError(f"camera.fps is {fps:g}, but the {model} gives at most {modes[-1].max_fps:g}")
            return next(preset for preset in modes if fps <= preset.max_fps)
    if not attached:
        raise CameraError(
            "no camera was found. An OV9281 is never detected by itself: in /boot/firmware/config.txt, set "
            "camera_auto_detect=0 and dtoverlay=ov9281, adding ,cam0 on a Pi 5's connector 0 and ,arducam for an "
            "Arducam module, and reboot. If `rpicam-hello --list-cameras` still sees none, check its cable with the "
            "power off"
        )
    raise CameraError(
        f"the camera is {', '.join(model for model, _ in attached)}; use an OV9281, an IMX296 or a Camera Module 3 "
        'NoIR, or set camera.driver = "usb" for a USB camera'
    )
