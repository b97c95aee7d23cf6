"""Reading a capture: a folder with a rig, frames or features, and optional clicks and pictures."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gazeedge.errors import UserError
from gazeedge.records import Click, EyeFeatures, Features
from gazeedge.rig import Rig, read_rig
from gazeedge.tables import Table

VIDEO, FRAMES, FEATURES = "video.mp4", "frames.csv", "features.csv"
MAX_IMAGE_BYTES = 200_000_000

_LOG_ERRORS_ONLY = 2
_TELLING_CONTRAST = 32  # grey levels; a flatter frame could look the same either way by chance

_EYE_POINTS = [[f"{eye}_{part}" for part in ("pupil", "glint0", "glint1")] for eye in ("right", "left")]
_FEATURE_COLUMNS = [f"{point}_{axis}" for eye in _EYE_POINTS for point in eye for axis in "xy"]


def read_image(path: Path, colour: bool = False) -> np.ndarray:
    """A picture as grey, or as OpenCV's blue, green and red."""
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise UserError(f"{path}: larger than {MAX_IMAGE_BYTES // 1_000_000} MB, the limit for a picture")
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise UserError(f"{path}: not a picture, or a damaged one")
    return image


@dataclass(frozen=True)
class Capture:
    """Each method streams its part from the start, and raises `UserError` where the part is bad."""

    folder: Path
    rig: Rig
    source: Path  # the video, or the table of frames or features
    frame_count: int

    @property
    def has_frames(self) -> bool:
        return self.source.name.lower() != FEATURES

    def frames(self) -> Iterator[tuple[float, np.ndarray]]:
        if self.source.name.lower() == VIDEO:
            yield from self._video_frames()
        else:
            for t_s, path in _listed_files(self.source):
                yield t_s, self._checked(read_image(path), path)

    def features(self) -> Iterator[Features]:
        table = Table(self.source, _FEATURE_COLUMNS)
        for t_s in table:
            right, left = (EyeFeatures(table.point(p), table.point(g0), table.point(g1)) for p, g0, g1 in _EYE_POINTS)
            yield Features(t_s, right, left, faces=int(right != EyeFeatures() or left != EyeFeatures()))

    def clicks(self) -> Iterator[Click]:
        if path := _find(self.folder, "clicks.csv"):
            table = Table(path, ("x_px", "y_px"))
            for t_s in table:
                yield Click(t_s, table.number("x_px"), table.number("y_px"))

    def stimuli(self) -> Iterator[tuple[float, Path]]:
        if path := _find(self.folder, "stimuli.csv"):
            yield from _listed_files(path)

    def _video_frames(self) -> Iterator[tuple[float, np.ndarray]]:
        video = _open_video(self.source, luma=_luma_is_grey(self.source))
        decoded, last_s = 0, 0.0
        try:
            while (read := video.read())[0]:
                image, t_s = read[1], video.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if t_s < last_s:
                    raise UserError(f"{self.source}: times are out of order: {t_s:.3f} s follows {last_s:.3f} s")
                yield round(t_s, 6), self._checked(_grey(image), self.source)
                decoded, last_s = decoded + 1, t_s
        finally:
            video.release()
        if decoded < self.frame_count:
            raise UserError(f"{self.source}: truncated or damaged: {decoded} of {self.frame_count} frames can be read")

    def _checked(self, frame: np.ndarray, path: Path) -> np.ndarray:
        height, width = frame.shape
        if (width, height) != self.rig.camera.size_px:
            raise UserError(
                f"{path}: its size is {width}×{height}, but rig.toml has camera.size_px {list(self.rig.camera.size_px)}"
            )
        return frame


def open_capture(folder: Path) -> Capture:
    """Check all that can be checked without decoding, so that a long run does not fail at its end."""
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder; a capture is a folder with rig.toml in it")
    rig = read_rig(_find(folder, "rig.toml") or folder / "rig.toml")
    source = _find(folder, VIDEO) or _find(folder, FRAMES) or _find(folder, FEATURES)
    if source is None:
        raise UserError(f"{folder}: has none of {VIDEO}, {FRAMES} and {FEATURES}")
    capture = Capture(folder, rig, source, _count_frames(source))
    if capture.frame_count <= 0:
        raise UserError(f"{source}: has no frames")
    if not capture.has_frames and not rig.lights:
        raise UserError(
            f"{folder / 'rig.toml'}: has no [[light]], and {FEATURES} cannot be used without the two lights"
        )
    for part in (capture.clicks(), capture.stimuli()):
        for _ in part:
            pass
    return capture


def _find(folder: Path, name: str) -> Path | None:
    """The file of that name in any letter case."""
    return min(folder.glob("".join(f"[{letter}{letter.upper()}]" for letter in name)), default=None)


def _listed_files(listing: Path) -> Iterator[tuple[float, Path]]:
    table = Table(listing, ("file",))
    for t_s in table:
        path = listing.parent / table.text("file").replace("\\", "/")
        if not path.is_file():
            raise table.error(f"the picture {path} is missing")
        yield t_s, path


def _count_frames(source: Path) -> int:
    if source.name.lower() == VIDEO:
        return int(_open_video(source).get(cv2.CAP_PROP_FRAME_COUNT))
    return sum(1 for _ in (_listed_files(source) if source.name.lower() == FRAMES else Table(source, _FEATURE_COLUMNS)))


def _grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _luma_is_grey(path: Path) -> bool:
    """Whether the decoder's first plane can stand for the picture, which saves converting to colour and back.

    It cannot in a video with levels from 16 to 235, or more than 8 bits, and OpenCV does not tell the range.
    """
    (has_luma, luma), (has_colour, colour) = (_open_video(path, luma).read() for luma in (True, False))
    if not (has_luma and has_colour and luma.dtype == np.uint8 and luma.shape == colour.shape[:2]):
        return False
    return bool(np.ptp(luma) > _TELLING_CONTRAST and cv2.norm(luma, _grey(colour), cv2.NORM_INF) <= 1)


def _open_video(path: Path, luma: bool = False) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # we name the fault ourselves
    # FFmpeg's read-ahead threads would be charged to the tracker's time. OpenCV 4.6 has no way to ask.
    options = [cv2.CAP_PROP_N_THREADS, 1] if hasattr(cv2, "CAP_PROP_N_THREADS") else []
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, options)
    if not video.isOpened():
        raise UserError(f"{path}: not a video, or a truncated or damaged one")
    if luma:
        logging = getattr(cv2.utils, "logging", cv2)  # OpenCV 5 has it in the one, 4.11 in the other
        logging.setLogLevel(_LOG_ERRORS_ONLY)  # or it warns that it gives just the first plane
        video.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return video
