"""Choosing the map for each of a run of pictures: of a page, of a scene, or of a film's motion."""

import math
from collections import deque

import cv2
import numpy as np
from msgspec.structs import replace

from gazeedge.kappa import ink, motion
from gazeedge.kappa.motion import FILM_CUTS, FILM_S
from gazeedge.kappa.saliency import SaliencyMethod, page_map, scene_map
from gazeedge.records import Saliency

# Guesses, chosen to keep the companion cheap.
FILM_INTERVAL_S = 0.25  # between the pictures of a film that are used
BUSY_SHARE, BUSY_PAUSE_S = 0.03, 1.5  # when more than a lone thing moves, it teaches little, and is mapped less often
PAGE_CHECK_EVERY = 3  # of a film's pictures, in case it has given way to a page that scrolls
SAME_INK = 0.02  # a page whose ink changed by less than this share, as in typing, needs no new map


class ScreenMapper:
    """Takes each new picture of the screen, and returns its map. Keeps two thumbnails of a film, too small to read."""

    def __init__(self, method: SaliencyMethod = "objects") -> None:
        self._method = method
        self._changed_s = self._wanted_s = -math.inf  # the last picture's time; when a film's next is of use
        self._run = 0  # pictures that were not pages, each within FILM_S of the last
        self._frames: deque[tuple[float, np.ndarray]] = deque(maxlen=2)
        self._last: Saliency | None = None

    @property
    def rest_s(self) -> float:
        """If no other picture comes by then, a film has stopped, and its last picture should be given again."""
        return self._changed_s + FILM_S if self._run > FILM_CUTS else math.inf

    def see(self, image_bgr: np.ndarray, t_s: float, changed: bool = True) -> Saliency | None:
        """None if the last map will do. `changed` is false for a picture that is much like the last."""
        if self._method != "objects":
            return replace(scene_map(image_bgr, t_s, self._method), changed=changed)
        if t_s >= self._changed_s + FILM_S:
            changed, self._run = changed or self._run > FILM_CUTS, 0
        self._changed_s = t_s
        saliency = self._of_still(image_bgr, t_s, changed) if self._run < FILM_CUTS else self._of_film(image_bgr, t_s)
        if saliency is None or (not saliency.changed and self._last and _same_page(self._last, saliency)):
            return None
        self._last = saliency
        return saliency

    def _of_still(self, image_bgr: np.ndarray, t_s: float, changed: bool) -> Saliency:
        grey = ink.working_grey(image_bgr)
        if page := page_map(grey, t_s):
            self._run = 0
            return replace(page, changed=changed)
        self._keep(t_s, grey)
        return replace(scene_map(image_bgr, t_s, self._method), changed=changed)

    def _of_film(self, image_bgr: np.ndarray, t_s: float) -> Saliency | None:
        """A map of motion is for the moment of the picture before this one."""
        if t_s < self._wanted_s:
            self._run = max(self._run, FILM_CUTS + 1)
            return None
        grey, earlier = ink.working_grey(image_bgr), list(self._frames)
        if self._run % PAGE_CHECK_EVERY == 0 and (page := page_map(grey, t_s)):
            self._run = 0
            return page
        after = self._keep(t_s, grey)
        if len(earlier) < 2:
            return None
        (_, before), (then_s, now) = earlier
        density = motion.motion_at(before, now, after)
        subtitles = ink.subtitle_ink(grey, motion.MAP_SIZE)
        if subtitles.any():  # they get as much as all that moves
            density += subtitles * (max(float(density.sum()), 1.0) / float(subtitles.sum()))
        cells = np.rint(density * (255 / max(float(density.max()), 1e-6))).astype(np.uint8)
        if np.count_nonzero(cells) > BUSY_SHARE * cells.size:
            self._wanted_s = t_s + BUSY_PAUSE_S
            self._frames.clear()
        columns, rows = motion.MAP_SIZE
        return Saliency(then_s, "picture", rows, columns, cells.tobytes(), changed=False, content="motion")

    def _keep(self, t_s: float, grey: np.ndarray) -> np.ndarray:
        small = cv2.resize(grey, motion.WORKING_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        self._frames.append((t_s, small))
        self._run, self._wanted_s = self._run + 1, t_s + FILM_INTERVAL_S
        return small


def _same_page(first: Saliency, second: Saliency) -> bool:
    if not first.content == second.content == "page":
        return False
    return cv2.norm(first.grid(), second.grid(), cv2.NORM_L1) < SAME_INK * cv2.norm(first.grid(), cv2.NORM_L1)
