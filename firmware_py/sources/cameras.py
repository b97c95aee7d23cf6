"""Opening the configured camera."""

from firmware_py.sources.source import CameraConfig, CameraError, FrameSource
from firmware_py.sources.usb import UsbCamera


def open_camera(config: CameraConfig) -> FrameSource:
    if config.driver == "usb":
        return UsbCamera(config)
    try:
        from firmware_py.sources.pi import PiCamera
    except ImportError as error:
        raise CameraError(
            f"{error}; on a Pi, run `sudo apt install python3-picamera2` and use a virtual environment made with "
            '--system-site-packages. Elsewhere, set camera.driver = "usb", or use --simulate'
        ) from error
    return PiCamera(config)
