"""A trial played back, with the gaze and its 95% circle."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from gazeedge.analysis.aoi.areas import Area
from gazeedge.analysis.columns import Columns
from gazeedge.analysis.pictures.drawing import BLACK, COLOURS, WHITE, draw_areas, label, outlined_line
from gazeedge.analysis.pictures.stimuli import Stimuli
from gazeedge.analysis.pictures.viewings import Viewing
from gazeedge.analysis.trials import Trial
from gazeedge.errors import UserError

RATE_HZ = 30
TRAIL_S = 0.5

Circle = tuple[float, float, float]  # x, y and radius, in screen pixels


def frame_count(trial: Trial) -> int:
    return max(1, math.ceil((trial.end_s - trial.start_s) * RATE_HZ - 1e-3))


def circles(trial: Trial, pieces: Iterable[Columns]) -> Iterator[Circle | None]:
    """The gaze in the middle of each frame of the playback, or None."""
    done, count = 0, frame_count(trial)
    for samples in pieces:
        stop = min(count, math.ceil((samples["until_s"][-1] - trial.start_s) * RATE_HZ - 0.5))
        at_s = trial.start_s + (np.arange(done, stop) + 0.5) / RATE_HZ
        rows = np.maximum(np.searchsorted(samples["t_s"], at_s, "right") - 1, 0)
        found = np.column_stack([samples[name][rows] for name in ("x_px", "y_px", "radius95_px")])
        known = (samples["t_s"][rows] <= at_s) & (at_s < samples["until_s"][rows]) & np.isfinite(found).all(axis=1)
        yield from (tuple(circle) if has else None for circle, has in zip(found.round(1).tolist(), known, strict=True))
        done = max(done, stop)
    yield from (None for _ in range(done, count))


def write_film(
    path: Path, viewing: Viewing, pieces: Iterable[Columns], stimuli: Stimuli, areas: Sequence[Area]
) -> None:
    """`path` must end in `.mp4`."""
    (source, trial), count = viewing, frame_count(viewing.trial)
    screens = stimuli.frames(trial, source.screen_px, 0.0, RATE_HZ)
    width_px, height_px = (side_px // 2 * 2 for side_px in source.screen_px)  # the codec needs even sides
    film = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE_HZ, (width_px, height_px))
    if not film.isOpened():
        raise UserError("this build of OpenCV cannot write MP4; install opencv-python-headless with pip")
    trail: deque[tuple[int, int]] = deque(maxlen=round(TRAIL_S * RATE_HZ))
    try:
        for index, circle in enumerate(tqdm(circles(trial, pieces), total=count, leave=False, disable=None, delay=1)):
            frame, since_s = next(screens)[:height_px, :width_px].copy(), index / RATE_HZ
            draw_areas(frame, (area for area in areas if (area.start_s or 0) <= since_s < (area.end_s or math.inf)))
            if circle:
                trail.append((round(circle[0]), round(circle[1])))
                outlined_line(frame, list(trail), WHITE, closed=False)
                for radius_px, thickness_px in ((round(circle[2]), 3), (6, -1)):
                    cv2.circle(frame, trail[-1], radius_px, BLACK, abs(thickness_px) + 3, cv2.LINE_AA)
                    cv2.circle(frame, trail[-1], radius_px, COLOURS[0], thickness_px, cv2.LINE_AA)
            else:
                trail.clear()
            caption = f"{source.participant}, trial {trial.number}, {since_s:.2f} s{'' if circle else ', no gaze'}"
            label(frame, caption, (0, height_px - round(width_px / 55)), WHITE)
            film.write(frame)
    finally:
        film.release()
    written = cv2.VideoCapture(str(path))
    whole = written.get(cv2.CAP_PROP_FRAME_COUNT) == count  # OpenCV reports no failure to write
    written.release()
    if not whole:
        raise UserError("the film could not be written whole; the disk may be full")
