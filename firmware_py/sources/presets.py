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


_MONO = (
    Preset("ov9281", (1280, 800), 115, "ov9281_mono.json"),
    Preset("imx296", (1456, 1088), 60, "imx296_mono.json"),
)
_COLOUR = (
    Preset("imx296", (1456, 1088), 60, "imx296.json"),
    Preset("imx708_noir", (1536, 864), 120, "imx708_noir.json"),  # the uncropped binned mode stops at 56 fps
)


def choose_preset(attached: list[tuple[str, bool]]) -> Preset:
    """For the first known sensor among the attached ones, each given as its model and whether it is monochrome."""
    for model, mono in attached:
        for preset in _MONO if mono else _COLOUR:
            if preset.model == model:
                return preset
    if not attached:
        raise CameraError(
            "no camera is attached; check its cable with the power off, and that `rpicam-hello --list-cameras` sees it "
            "(an OV9281 needs dtoverlay=ov9281 in /boot/firmware/config.txt)"
        )
    raise CameraError(
        f"the camera is {', '.join(model for model, _ in attached)}; use an OV9281, an IMX296 or a Camera Module 3 "
        'NoIR, or set camera.driver = "usb" for a USB camera'
    )
