"""Choosing the map for each of a run of pictures: of a page, of a scene, or of a film's motion."""

import math
from collections import deque

import cv2
import numpy as np
from msgspec.structs import replace

from gazeedge.kappa import ink, motion
from gazeedge.kappa.saliency import SaliencyMethod, page_map, scene_map
from gazeedge.kappa.stimulus_history import FILM_CUTS, FILM_S
from gazeedge.records import Saliency

FILM_INTERVAL_S = 0.25  # between the pictures of a film that are used
SAME_INK = 0.02  # a page whose ink changed by less than this share, as in typing, needs no new map
PAGE_CHECK_EVERY = 4  # of those pictures, in case the film has given way to a page that scrolls


class ScreenMapper:
    """Keeps only the last two pictures of a film, in grey and too small to read."""

    def __init__(self, method: SaliencyMethod = "objects") -> None:
        self._method = method
        self._changed_s = -math.inf
        self._last: Saliency | None = None
        self._run = 0  # pictures that were not pages, each within FILM_S of the last
        self._frames: deque[tuple[float, np.ndarray]] = deque(maxlen=2)

    @property
    def rest_s(self) -> float:
        """If no other picture comes by then, a film has stopped, and its last picture should be given again."""
        return self._changed_s + FILM_S if self._run > FILM_CUTS else math.inf

    def see(self, image_bgr: np.ndarray, t_s: float, changed: bool = True) -> Saliency | None:
        """The map for a picture that differs from the last, or None if the last map will do."""
        if t_s >= self._changed_s + FILM_S:
            changed, self._run = changed or self._run > FILM_CUTS, 0
            self._frames.clear()
        self._changed_s = t_s
        in_film = self._run >= FILM_CUTS
        if in_film and t_s - self._frames[-1][0] < FILM_INTERVAL_S:
            self._run = max(self._run, FILM_CUTS + 1)
            return None
        grey = ink.working_grey(image_bgr)
        may_be_page = self._method == "objects" and not (in_film and self._run % PAGE_CHECK_EVERY)
        if saliency := page_map(grey, t_s) if may_be_page else None:
            saliency, self._run = replace(saliency, changed=changed or in_film), 0
        else:
            small = cv2.resize(grey, motion.WORKING_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
            if in_film:
                saliency = self._of_motion(small, ink.subtitle_ink(grey, motion.MAP_SIZE))
            else:
                saliency = replace(scene_map(image_bgr, t_s, self._method), changed=changed)
            self._run += self._method == "objects"
            self._frames.append((t_s, small))
        if not saliency.changed and self._last and _same_page(self._last, saliency):
            return None
        self._last = saliency
        return saliency

    def _of_motion(self, after: np.ndarray, subtitles: np.ndarray) -> Saliency:
        """For the moment of the picture before this one."""
        (_, before), (t_s, now) = self._frames
        density = motion.motion_at(before, now, after)
        if subtitles.any():  # they get as much as all that moves
            density += subtitles * (max(float(density.sum()), 1.0) / float(subtitles.sum()))
        cells = np.rint(density * (255 / max(float(density.max()), 1e-6))).astype(np.uint8)
        columns, rows = motion.MAP_SIZE
        return Saliency(t_s, "picture", rows, columns, cells.tobytes(), changed=False, content="motion")


def _same_page(first: Saliency, second: Saliency) -> bool:
    if not first.content == second.content == "page":
        return False
    return cv2.norm(first.grid(), second.grid(), cv2.NORM_L1) < SAME_INK * cv2.norm(first.grid(), cv2.NORM_L1)
