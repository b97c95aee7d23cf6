"""Turning a run of screenshots into saliency maps, one for each change."""

import cv2
import numpy as np
from msgspec.structs import replace

from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Saliency

WORKING_WIDTH_PX = 480
THUMBNAIL_PX = (48, 27)
PROBES_PX = (6 * THUMBNAIL_PX[0], 6 * THUMBNAIL_PX[1])
CELL_CHANGE = 8  # grey levels
REFRESH_FRACTION = 0.005  # of the cells; a blinking caret or a clock changes fewer
NEW_PICTURE_FRACTION = 0.25


class ScreenChanges:
    """Keeps nothing of a screenshot but a thumbnail, too small to read."""

    def __init__(self) -> None:
        self._thumbnail: np.ndarray | None = None

    def see(self, image_bgr: np.ndarray, t_s: float) -> Saliency | None:
        """A new map, or None if the last one still holds."""
        probes = cv2.resize(image_bgr, PROBES_PX, interpolation=cv2.INTER_NEAREST)  # reading every pixel costs most
        thumbnail = cv2.resize(probes, THUMBNAIL_PX, interpolation=cv2.INTER_AREA)[..., :3].copy()
        fraction = 1.0
        if self._thumbnail is not None:
            fraction = float((cv2.absdiff(thumbnail, self._thumbnail).max(axis=2) > CELL_CHANGE).mean())
        if fraction < REFRESH_FRACTION:
            return None
        self._thumbnail = thumbnail
        return replace(saliency_of(_shrink(image_bgr), t_s), changed=fraction >= NEW_PICTURE_FRACTION)

    def forget(self) -> None:
        self._thumbnail = None


def _shrink(image_bgr: np.ndarray) -> np.ndarray:
    """Halving is OpenCV's fast path: several times quicker than one resize by area."""
    while image_bgr.shape[1] >= 2 * WORKING_WIDTH_PX:
        image_bgr = cv2.resize(image_bgr, (image_bgr.shape[1] // 2, image_bgr.shape[0] // 2))
    return cv2.cvtColor(image_bgr, cv2.COLOR_BGRA2BGR)
