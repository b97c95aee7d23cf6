"""Turning a run of screenshots into saliency maps, one for each change."""

import math

import cv2
import numpy as np
from msgspec.structs import replace

from gazeedge.kappa.saliency import saliency_of
from gazeedge.kappa.stimulus_history import FILM_CUTS, FILM_S
from gazeedge.records import Saliency

WORKING_WIDTH_PX = 480
THUMBNAIL_PX = (48, 27)
PROBES_PX = (6 * THUMBNAIL_PX[0], 6 * THUMBNAIL_PX[1])
CELL_CHANGE = 8  # grey levels
REFRESH_FRACTION = 0.005  # of the cells; a blinking caret or a clock changes fewer
NEW_PICTURE_FRACTION = 0.25


class ScreenChanges:
    """Keeps nothing of a screenshot but a thumbnail, too small to read.

    A map costs more than all else in a look, so there is one for each change only while changes are rare.
    """

    def __init__(self) -> None:
        self._thumbnail: np.ndarray | None = None
        self._cut_s = -math.inf
        self._cuts = 0  # each within FILM_S of the last
        self._refreshed = False  # at the last look

    def see(self, image_bgr: np.ndarray, t_s: float) -> Saliency | None:
        """A new map, or None if the last one still holds."""
        probes = cv2.resize(image_bgr, PROBES_PX, interpolation=cv2.INTER_NEAREST)  # reading every pixel costs most
        thumbnail = cv2.resize(probes, THUMBNAIL_PX, interpolation=cv2.INTER_AREA)[..., :3].copy()
        fraction = 1.0
        if self._thumbnail is not None:
            fraction = float((cv2.absdiff(thumbnail, self._thumbnail).max(axis=2) > CELL_CHANGE).mean())
        was_film, cut = self._cuts > FILM_CUTS, fraction >= NEW_PICTURE_FRACTION
        if t_s - self._cut_s >= FILM_S:
            self._cuts = 0
        if cut:
            self._cuts, self._cut_s, self._thumbnail = self._cuts + 1, t_s, thumbnail
        if self._cuts > FILM_CUTS:  # the tracker would use the centre prior whatever the map
            return None if was_film else Saliency(t_s, "unknown")
        changed = cut or was_film
        self._refreshed = not (changed or self._refreshed) and fraction >= REFRESH_FRACTION
        if not (changed or self._refreshed):
            return None
        self._thumbnail = thumbnail
        return replace(saliency_of(_shrink(image_bgr), t_s), changed=changed)

    def forget(self) -> None:
        self._thumbnail, self._cuts = None, 0


def _shrink(image_bgr: np.ndarray) -> np.ndarray:
    """Halving is OpenCV's fast path: several times quicker than one resize by area."""
    while image_bgr.shape[1] >= 2 * WORKING_WIDTH_PX:
        image_bgr = cv2.resize(image_bgr, (image_bgr.shape[1] // 2, image_bgr.shape[0] // 2))
    return cv2.cvtColor(image_bgr, cv2.COLOR_BGRA2BGR)
