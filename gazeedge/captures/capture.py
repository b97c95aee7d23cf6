"""Reading a capture: a folder with a rig, frames or features, and optional clicks, pointer, targets and pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gazeedge.captures.tables import CsvTable
from gazeedge.captures.video import VIDEO_SUFFIXES, read_video, stored_frames
from gazeedge.errors import UserError
from gazeedge.records import Click, EyeFeatures, Features, Pointer, Target
from gazeedge.rig import Rig, read_rig

VIDEO, FRAMES, FEATURES = "video.mp4", "frames.csv", "features.csv"
CLICKS, POINTER, TARGETS, STIMULI = "clicks.csv", "pointer.csv", "targets.csv", "stimuli.csv"
MAX_IMAGE_BYTES = 200_000_000
MAX_FACES = 100

_SENSOR_BITS = (10, 12, 14, 16)

_EYE_POINTS = [[f"{eye}_{part}" for part in ("pupil", "glint0", "glint1")] for eye in ("right", "left")]
_FEATURE_COLUMNS = [f"{point}_{axis}" for eye in _EYE_POINTS for point in eye for axis in "xy"]
_PUPIL_COLUMNS = ("right_pupil_px", "left_pupil_px")


def read_image(path: Path, colour: bool = False) -> np.ndarray:
    """A picture as 8-bit grey, or as OpenCV's blue, green and red."""
    try:
        if path.stat().st_size > MAX_IMAGE_BYTES:
            raise UserError(f"{path}: larger than {MAX_IMAGE_BYTES // 1_000_000} MB, the limit for a picture")
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise UserError(f"{path}: not a picture, or a damaged one")
    if image.dtype == np.uint16:  # a sensor's 10 or 12 bits are often saved as the low bits of 16
        brightest = int(image.max())
        return np.right_shift(image, min(bits for bits in _SENSOR_BITS if brightest < 2**bits) - 8).astype(np.uint8)
    if image.dtype != np.uint8:
        raise UserError(f"{path}: its pixels are {image.dtype}; save it with 8 or 16 bits")
    return image


@dataclass(frozen=True)
class Capture:
    """Each method streams its part from the start, and raises `UserError` where the part is bad."""

    folder: Path
    rig: Rig
    source: Path  # the video, or the table of frames or features
    frame_count: int  # a trimmed video may show fewer

    @property
    def has_frames(self) -> bool:
        return self.source.name.lower() != FEATURES

    def frames(self) -> Iterator[tuple[float, np.ndarray]]:
        if self.source.suffix.lower() in VIDEO_SUFFIXES:
            for t_s, frame in read_video(self.source):
                yield t_s, self._checked(frame, self.source)
        else:
            for t_s, path in _listed_files(self.source):
                yield t_s, self._checked(read_image(path), path)

    def features(self) -> Iterator[Features]:
        table = CsvTable(self.source, _FEATURE_COLUMNS, optional=(*_PUPIL_COLUMNS, "faces"))
        for t_s in table:
            right, left = (
                EyeFeatures(table.point(pupil), table.point(glint0), table.point(glint1), _pupil_px(table, size))
                for (pupil, glint0, glint1), size in zip(_EYE_POINTS, _PUPIL_COLUMNS, strict=True)
            )
            seen = right != EyeFeatures() or left != EyeFeatures()
            yield Features(t_s, right, left, faces=max(int(seen), _faces(table)))

    def clicks(self) -> Iterator[Click]:
        if path := _find(self.folder, CLICKS):
            table = CsvTable(path, ("x_px", "y_px"))
            for t_s in table:
                yield Click(t_s, table.number("x_px"), table.number("y_px"))

    def pointer(self) -> Iterator[Pointer]:
        if path := _find(self.folder, POINTER):
            table = CsvTable(path, ("x_px", "y_px"))
            for t_s in table:
                yield Pointer(t_s, table.number("x_px"), table.number("y_px"))

    def targets(self) -> Iterator[Target]:
        """In the order of their starts."""
        if path := _find(self.folder, TARGETS):
            table = CsvTable(path, ("end_s", "x_px", "y_px"), time="start_s")
            for start_s in table:
                if (end_s := table.number("end_s")) <= start_s:
                    raise table.error(f"end_s {end_s} is not after start_s {start_s}")
                yield Target(start_s, end_s, table.number("x_px"), table.number("y_px"))

    def stimuli(self) -> Iterator[tuple[float, Path]]:
        if path := _find(self.folder, STIMULI):
            yield from _listed_files(path)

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
    names = [*(f"video{suffix}" for suffix in VIDEO_SUFFIXES), FRAMES, FEATURES]
    source = next((path for name in names if (path := _find(folder, name))), None)
    if source is None:
        raise UserError(f"{folder}: has none of {VIDEO}, {FRAMES} and {FEATURES}")
    capture = Capture(folder, rig, source, _count_frames(source))
    if capture.frame_count <= 0:
        raise UserError(f"{source}: has no frames")
    if not capture.has_frames and not rig.lights:
        raise UserError(
            f"{folder / 'rig.toml'}: has no [[light]], and {FEATURES} cannot be used without the two lights"
        )
    for part in (capture.clicks(), capture.pointer(), capture.targets(), capture.stimuli()):
        for _ in part:
            pass
    return capture


def _pupil_px(table: CsvTable, column: str) -> float | None:
    """Many trackers write zero for a pupil that was not found."""
    size_px = table.optional_number(column)
    if size_px is not None and size_px < 0:
        raise table.error(f"{column} is {size_px:g}; leave it empty where no pupil was found")
    return size_px or None


def _faces(table: CsvTable) -> int:
    faces = table.optional_number("faces") or 0
    if faces not in range(MAX_FACES + 1):
        raise table.error(f"faces is {faces:g}, not a whole number from 0 to {MAX_FACES}")
    return int(faces)


def _find(folder: Path, name: str) -> Path | None:
    """The file of that name in any letter case."""
    return min(folder.glob("".join(f"[{letter}{letter.upper()}]" for letter in name)), default=None)


def _listed_files(listing: Path) -> Iterator[tuple[float, Path]]:
    table = CsvTable(listing, ("file",))
    for t_s in table:
        path = listing.parent / table.text("file").replace("\\", "/")
        if not path.is_file():
            raise table.error(f"the picture {path} is missing")
        yield t_s, path


def _count_frames(source: Path) -> int:
    if source.suffix.lower() in VIDEO_SUFFIXES:
        return stored_frames(source)
    return sum(
        1 for _ in (_listed_files(source) if source.name.lower() == FRAMES else CsvTable(source, _FEATURE_COLUMNS))
    )
