"""The researcher's pictures and films, laid on the screen as they were shown."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from gazeedge.analysis.trials import Trial, stimulus_key
from gazeedge.errors import UserError

GREY = 110
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".gif")
FILMS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm")


class Stimuli:
    """`fit` is "stretch", "contain" or "centre". With no folder, or no stimulus, the screen is grey."""

    def __init__(self, folder: Path | None, fit: str) -> None:
        self.folder, self.fit = folder, fit

    def find(self, trial: Trial) -> Path | None:
        """By its path in the folder, or else by its name, with or without its ending. Never outside the folder."""
        if self.folder is None or not trial.stimulus:
            return None
        key = stimulus_key(trial.stimulus)
        found = self._files.get(f"/{key}") or self._files.get(key.rpartition("/")[2], [])
        if len(found) > 1:
            raise UserError(f"{trial.origin}: {trial.stimulus} may be {found[0]} or {found[1]}; name it in full")
        if not found:
            del self._files  # it may be added before the next try
            raise UserError(f"{trial.origin}: there is no picture {trial.stimulus} in {self.folder}")
        return found[0]

    def is_shown(self, path: Path, trials: list[Trial]) -> bool:
        """Whether the file is, by its name, the stimulus of any of these trials."""
        shown = {stimulus_key(trial.stimulus).rpartition("/")[2] for trial in trials}
        in_folder = self.folder is not None and path.resolve().is_relative_to(self.folder.resolve())
        return stimulus_key(path.name) in shown or (in_folder and stimulus_key(path.stem) in shown)

    def still(self, trial: Trial, screen_px: tuple[int, int], since_s: float = 0.0) -> np.ndarray:
        """The screen in BGR. For a film, it is the frame `since_s` into the trial."""
        return next(self.frames(trial, screen_px, since_s, 1.0))

    def frames(self, trial: Trial, screen_px: tuple[int, int], since_s: float, rate_hz: float) -> Iterator[np.ndarray]:
        """The screen at an even rate, without end. A film starts with the trial, and its last frame stays."""
        path = self.find(trial)
        if path and path.suffix.lower() in FILMS:
            return self._film(path, trial, screen_px, since_s, rate_hz)
        return repeat(self._placed(_read_picture(path, trial) if path else None, screen_px))

    def _film(
        self, path: Path, trial: Trial, screen_px: tuple[int, int], since_s: float, rate_hz: float
    ) -> Iterator[np.ndarray]:
        film = cv2.VideoCapture(str(path.resolve()))
        try:
            last_s = (film.get(cv2.CAP_PROP_FRAME_COUNT) - 1) / (film.get(cv2.CAP_PROP_FPS) or 1)
            if min(since_s, last_s) > 0:
                film.set(cv2.CAP_PROP_POS_MSEC, min(since_s, last_s) * 1000)
            more, upcoming = film.read()
            if not more:
                raise UserError(f"{trial.origin}: {path} cannot be read as a film")
            frame = upcoming
            while True:
                while more and film.get(cv2.CAP_PROP_POS_MSEC) / 1000 <= since_s + 1e-6:
                    frame = upcoming
                    more, upcoming = film.read()
                yield self._placed(frame, screen_px)
                since_s += 1 / rate_hz
        finally:
            film.release()

    def _placed(self, picture: np.ndarray | None, screen_px: tuple[int, int]) -> np.ndarray:
        screen = np.full((*screen_px[::-1], 3), GREY, np.uint8)
        if picture is None:
            return screen
        size_px = np.array(picture.shape[1::-1])
        scales = {"stretch": screen_px / size_px, "contain": (screen_px / size_px).min(), "centre": 1}
        width_px, height_px = np.maximum(np.rint(size_px * scales[self.fit]), 1).astype(int).tolist()
        method = cv2.INTER_AREA if width_px < size_px[0] else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (width_px, height_px), interpolation=method)
        _middle(screen, picture.shape)[:] = _middle(picture, screen.shape)
        return screen

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """By a slash and the path in the folder, by name, and by name without its ending."""
        files = defaultdict(list)
        assert self.folder
        for path in sorted(self.folder.rglob("*")):
            if path.suffix.lower() in PICTURES + FILMS:
                for name in (f"/{path.relative_to(self.folder).as_posix()}", path.name, path.stem):
                    files[stimulus_key(name)].append(path)
        return files


def _read_picture(path: Path, trial: Trial) -> np.ndarray:
    """Its transparent parts are grey."""
    content = np.fromfile(path, np.uint8)
    if not len(content) or (picture := cv2.imdecode(content, cv2.IMREAD_COLOR)) is None:
        raise UserError(f"{trial.origin}: {path} cannot be read as a picture")
    whole = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if whole is not None and whole.shape == (*picture.shape[:2], 4) and whole.dtype.kind == "u":
        opacity = whole[..., 3:].astype(np.float32) / (256**whole.itemsize - 1)
        return (picture * opacity + GREY * (1 - opacity)).astype(np.uint8)
    return picture


def _middle(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The middle of `image`, no larger than `shape`."""
    top, left = (max(0, own - other) // 2 for own, other in zip(image.shape[:2], shape[:2], strict=True))
    return image[top : top + shape[0], left : left + shape[1]]
