"""Recognising our own pages in a screenshot, by the striped ribbon along their edges.

A page that draws gaze would teach the tracker its own output. Looking for the ribbon needs no window titles or
positions, and is right whichever monitor the page is on and whatever covers it.
"""

import cv2
import numpy as np

COLOURS_RGB = ((45, 212, 191), (251, 191, 36), (167, 139, 250))  # as `--ribbon` in page/static/page.css
TOLERANCE = 48  # a display's colour profile shifts the values
STEP_PX = 3  # half the ribbon's thickness
MIN_CYCLES = 4


def shows_ribbon(image_bgr: np.ndarray) -> bool:
    """Whether some row has several evenly spaced cycles of the three colours, in their order."""
    height, width = image_bgr.shape[:2]
    coarse = cv2.resize(image_bgr, (width // (2 * STEP_PX), height // STEP_PX), interpolation=cv2.INTER_NEAREST)
    coarse = cv2.cvtColor(coarse, cv2.COLOR_BGRA2RGB)
    for rgb in COLOURS_RGB:
        coarse = coarse[_near(coarse, rgb).any(axis=1)]
        if not len(coarse):
            return False
    return any(map(_is_striped, np.stack([_near(coarse, rgb) for rgb in COLOURS_RGB], axis=1)))


def _near(image_rgb: np.ndarray, rgb: tuple[int, int, int]) -> np.ndarray:
    return cv2.inRange(image_rgb, np.subtract(rgb, TOLERANCE), np.add(rgb, TOLERANCE))


def _is_striped(masks: np.ndarray) -> bool:
    columns = np.flatnonzero(masks.any(axis=0))
    colours = masks.argmax(axis=0)[columns]
    steps = np.flatnonzero((np.diff(colours) % len(COLOURS_RGB) == 1) & (np.diff(columns) <= 2))
    even = np.abs(np.diff(columns[steps], 2)) <= 2
    return b"\x01" * (MIN_CYCLES * len(COLOURS_RGB) - 2) in even.tobytes()
