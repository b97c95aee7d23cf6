"""Reading a video as timed grey frames."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gazeedge.captures.containers import is_cut, shown_s
from gazeedge.captures.raw_times import raw_frame_times_s
from gazeedge.errors import UserError

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".flv", ".h264", ".mjpeg")

_LOG_ERRORS_ONLY = 2
_TELLING_CONTRAST = 32  # grey levels; a flatter frame could look the same either way by chance
_RAW_PACKETS = -1
_LAST_FRAME_S = 0.5  # for how long a whole video may show its last frame, beyond its longest interval


def stored_frames(path: Path) -> int:
    """How many frames are in the file, counted without decoding. A clip that was trimmed in place shows fewer.

    Raises `UserError` if the file was cut short.
    """
    video = _open(path)
    if is_cut(path):
        raise UserError(f"{path}: truncated or damaged: it ends before its container says that it does")
    video.set(cv2.CAP_PROP_FORMAT, _RAW_PACKETS)
    return sum(iter(video.grab, False))


def read_video(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame, upright, with its time in seconds. Raises `UserError` where the video proves damaged."""
    stored = stored_frames(path)
    raw_times_s = raw_frame_times_s(path, stored)
    video = _open(path, luma=_luma_is_grey(path))
    decoded, last_s, interval_s, longest_s = 0, 0.0, 0.0, 0.0
    try:
        while (read := video.read())[0]:
            t_s = next(raw_times_s) if raw_times_s else video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            t_s = t_s or last_s + interval_s  # the frames that a decoder holds until the end may have no time
            if not t_s >= last_s:
                raise UserError(f"{path}: times are out of order: {t_s:.3f} s follows {last_s:.3f} s")
            yield round(t_s, 6), _grey(read[1])
            decoded, last_s, interval_s = decoded + 1, t_s, t_s - last_s
            longest_s = max(longest_s, interval_s)
        claimed = max(stored, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
        ends_early = decoded < claimed and last_s + longest_s + _LAST_FRAME_S < shown_s(path)
        if not decoded or ends_early or any(video.grab() for _ in range(stored - decoded)):
            raise UserError(f"{path}: truncated or damaged: {decoded} of {claimed} frames can be read")
    finally:
        video.release()


def _grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _luma_is_grey(path: Path) -> bool:
    """Whether the decoder's first plane can stand for the picture, which saves converting to colour and back.

    It cannot in a video with levels from 16 to 235, or more than 8 bits, and OpenCV does not tell the range.
    """
    (has_luma, luma), (has_colour, colour) = (_open(path, luma).read() for luma in (True, False))
    if not (has_luma and has_colour and luma.dtype == np.uint8 and luma.shape == colour.shape[:2]):
        return False
    return bool(np.ptp(luma) > _TELLING_CONTRAST and cv2.norm(luma, _grey(colour), cv2.NORM_INF) <= 1)


def _open(path: Path, luma: bool = False) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # we name the fault ourselves
    logging = getattr(cv2.utils, "logging", cv2)  # OpenCV 5 has it in the one, 4.11 in the other
    logging.setLogLevel(_LOG_ERRORS_ONLY)  # or it also warns that it gives just the first plane
    # FFmpeg's read-ahead threads would be charged to the tracker's time. OpenCV 4.6 has no way to ask.
    options = [cv2.CAP_PROP_N_THREADS, 1] if hasattr(cv2, "CAP_PROP_N_THREADS") else []
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, options)
    if not video.isOpened():
        raise UserError(f"{path}: not a video, or a truncated or damaged one")
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between releases
    if luma:
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return video
