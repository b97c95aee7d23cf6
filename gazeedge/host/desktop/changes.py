"""Turning a run of screenshots into maps, one for each change."""

import cv2
import numpy as np

from gazeedge.kappa.screen_maps import ScreenMapper
from gazeedge.records import Saliency

THUMBNAIL_PX = (96, 54)
PROBES_PX = (3 * THUMBNAIL_PX[0], 3 * THUMBNAIL_PX[1])
# Guesses.
CELL_CHANGE = 12  # grey levels
REFRESH_FRACTION = 0.001  # of the cells; a blinking caret or a clock changes fewer, and a moving dot more
NEW_PICTURE_FRACTION = 0.2


class ScreenChanges:
    """Keeps nothing of a screenshot but thumbnails, too small to read."""

    def __init__(self) -> None:
        self._mapper = ScreenMapper()
        self._thumbnail: np.ndarray | None = None

    def see(self, image_bgr: np.ndarray, t_s: float) -> Saliency | None:
        """A new map, or None if the last one still holds."""
        probes = cv2.resize(image_bgr, PROBES_PX, interpolation=cv2.INTER_NEAREST)  # reading every pixel costs most
        thumbnail = cv2.resize(probes, THUMBNAIL_PX, interpolation=cv2.INTER_AREA)[..., :3].copy()
        fraction = 1.0
        if self._thumbnail is not None:
            fraction = float((cv2.absdiff(thumbnail, self._thumbnail).max(axis=2) > CELL_CHANGE).mean())
        if fraction < REFRESH_FRACTION and t_s < self._mapper.rest_s:
            return None
        self._thumbnail = thumbnail
        return self._mapper.see(image_bgr, t_s, changed=fraction >= NEW_PICTURE_FRACTION)

    def forget(self) -> None:
        self._mapper, self._thumbnail = ScreenMapper(), None
