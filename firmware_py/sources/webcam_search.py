"""Finding a PC's own webcam, and saying why there is none.

OpenCV says only that a camera failed. So the system is asked about permission, and a camera that exists but gives no
frames is taken to be busy.
"""

import ctypes
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from firmware_py.sources import source
from firmware_py.sources.source import CameraConfig, CameraError
from firmware_py.sources.usb import open_device

WANTED = CameraConfig(driver="usb", fps=30.0, usb_size_px=(1280, 720))
MAX_CAMERAS = 8
BLACK_LEVEL = 24  # a guess: a closed shutter gives noise around video black, which is 16
PERMISSION_WAIT_S = 120.0

NO_CAMERA = "no camera was found. Plug one in, or switch the laptop's on, and close any program that may be using it"
BUSY = "the camera gives no picture, so another program is probably using it. Close any video call or camera app"
BLACK = "the camera's picture is black. Open its shutter or privacy switch, and light your face"
_REFUSED = "gazeedge is not allowed to use the camera. "
_HOW_TO_ALLOW = {
    "win32": "In Settings > Privacy & security > Camera, turn on camera access, also for desktop apps",
    "darwin": "In System Settings > Privacy & Security > Camera, allow gazeedge or your terminal, and start it again",
    "linux": "Run `sudo usermod -aG video $USER`, and log in again",
}

_V4L2_CLASS, _DEVICES = Path("/sys/class/video4linux"), Path("/dev")
_WINDOWS_CONSENT = r"Software\Microsoft\Windows\CurrentVersion\CapabilityAccessManager\ConsentStore\webcam"
_MACOS_NOT_ASKED, _MACOS_ALLOWED = 0, 3  # of AVAuthorizationStatus


def ask_permission() -> None:
    """Have macOS ask, if it never has, and await the answer. It opens no camera. Call it on the main thread."""
    if sys.platform == "darwin" and _macos_permission() == _MACOS_NOT_ASKED:
        open_device(WANTED)  # OpenCV has macOS ask, and fails without waiting for the answer
        deadline_s = time.monotonic() + PERMISSION_WAIT_S
        while _macos_permission() == _MACOS_NOT_ASKED and time.monotonic() < deadline_s:
            time.sleep(0.2)


def find_webcam(index: int | None = None) -> CameraConfig:
    """That camera, or else the first one with a colour picture. It turns each on for a moment."""
    nodes = {number: node for number, node in _linux_cameras().items() if index in (None, number)}
    _check_permission(list(nodes.values()))
    problems, grey = [], []
    for number in [index] if index is not None else sorted(nodes) or range(MAX_CAMERAS):
        device = open_device(replace(WANTED, index=number))
        picture = _first_picture(device) if device else None
        if picture is None:
            problems += [BUSY] if device or number in nodes else []
        elif _is_black(picture):
            problems.append(BLACK)
        else:
            found = replace(WANTED, index=number, usb_size_px=(picture.shape[1], picture.shape[0]))
            if np.ptp(picture, axis=2).any():
                return found
            grey.append(found)
    if grey and not problems:  # otherwise it is probably the infrared camera for face login, beside the real one
        return grey[0]
    missing = NO_CAMERA if index is None else f"there is no camera {index}. Leave out --camera, and one is chosen"
    raise CameraError(problems[0] if problems else missing)


def find_again(index: int, name: str) -> int:
    """The number that a camera has now. Linux numbers them as they appear, so there it is known by its name."""
    nodes = {number: node for number, node in _linux_cameras().items() if camera_name(number) == name}
    _check_permission(list(nodes.values()))
    if name and not nodes:
        raise CameraError(f"{name} is not there. Plug it in, or choose another with --camera N")
    return min(nodes) if name and index not in nodes else index


def camera_name(index: int) -> str:
    """Empty where the system does not say."""
    with suppress(OSError):
        return (_V4L2_CLASS / f"video{index}" / "name").read_text(encoding="utf-8", errors="replace").strip()
    return ""


def _first_picture(device: cv2.VideoCapture) -> np.ndarray | None:
    """Waits out the black frames of a camera that is waking, and releases it."""
    deadline_s, picture = time.monotonic() + source.FIRST_FRAME_S, device.read()[1]
    while (picture is None or _is_black(picture)) and time.monotonic() < deadline_s:
        got, frame = device.read()
        if got:
            picture = frame
        else:
            time.sleep(0.05)
    device.release()
    return picture


def _is_black(picture: np.ndarray) -> bool:
    return bool(np.percentile(picture[::8, ::8], 99) < BLACK_LEVEL)


def _linux_cameras() -> dict[int, Path]:
    """Each camera's first node. Its others carry metadata, not pictures."""
    firsts = []
    for each in _V4L2_CLASS.glob("video*/index"):
        with suppress(OSError):  # it has just been unplugged
            firsts += [each.parent.name] if each.read_text().strip() == "0" else []
    return {int(name.removeprefix("video")): _DEVICES / name for name in firsts if (_DEVICES / name).exists()}


def _check_permission(linux_nodes: list[Path]) -> None:
    if _permission_refused(linux_nodes):
        raise CameraError(_REFUSED + _HOW_TO_ALLOW[sys.platform])


def _permission_refused(linux_nodes: list[Path]) -> bool:
    if sys.platform == "win32":
        import winreg

        machine, user = winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER
        for root, below in ((machine, ""), (user, ""), (user, r"\NonPackaged")):
            with suppress(FileNotFoundError), winreg.OpenKey(root, _WINDOWS_CONSENT + below) as key:
                if winreg.QueryValueEx(key, "Value")[0] == "Deny":
                    return True
        return False
    if sys.platform == "darwin":
        return _macos_permission() != _MACOS_ALLOWED
    return bool(linux_nodes) and not any(os.access(node, os.R_OK | os.W_OK) for node in linux_nodes)


def _macos_permission() -> int:
    """`[AVCaptureDevice authorizationStatusForMediaType: AVMediaTypeVideo]`."""
    framework = ctypes.CDLL("/System/Library/Frameworks/AVFoundation.framework/AVFoundation")
    objc, pointer = ctypes.CDLL("/usr/lib/libobjc.A.dylib"), ctypes.c_void_p
    objc.objc_getClass.restype = objc.sel_registerName.restype = pointer
    objc.objc_msgSend.argtypes, objc.objc_msgSend.restype = [pointer] * 3, ctypes.c_long
    method = objc.sel_registerName(b"authorizationStatusForMediaType:")
    return objc.objc_msgSend(
        objc.objc_getClass(b"AVCaptureDevice"), method, pointer.in_dll(framework, "AVMediaTypeVideo")
    )
