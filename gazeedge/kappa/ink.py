"""Where a page of text or an interface has anything to look at, and whether a picture is such a page.

Nothing here depends on the typeface, the colours or the direction of the script, as long as lines run across.
"""

import cv2
import numpy as np

WORKING_SIDE_PX = 960  # the smallest text of a 1920-pixel screen is still five pixels high
# Lines need fine rows. The columns are wider than a letter of body text, so a map cannot be read.
MAP_COLUMNS, MAP_ROWS = 96, 128

# Guesses, in pixels at the working size. They suit text from about 10 to 60 pixels high on a 1920-pixel screen.
STROKE_CONTRAST = 20  # grey levels between neighbours: above JPEG's ripples, below the palest usable text
WORD_GAP_PX = 15
TALLEST_LINE_PX = 31
SHORTEST_LINE_PX = 31
SENTENCE_PX = 101  # a page has at least one line this long; a label on a thing makes none
FLAT_CONTRAST = 6
LEAST_STROKES_PER_PX = 0.3  # within lines; the outline of a drawing has fewer
LEAST_LINE_SHARE = 0.25  # of the ink. Search pages have 0.29 or more, and 180 photographs 0.19 or less
SUBTITLE_SHARE, SUBTITLE_CONTRAST = 0.3, 100  # of the height; grey levels


def page_ink(grey: np.ndarray) -> np.ndarray | None:
    """The share of each cell that has ink, as bytes, or None if the picture is not mostly text."""
    across = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _box(2, 1))
    strokes = _above(across, STROKE_CONTRAST)
    ends = _above(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _box(1, 3)), STROKE_CONTRAST)
    strokes &= cv2.dilate(ends, _box(3, 7))  # rules and the borders of windows change in one direction only
    ink = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _box(WORD_GAP_PX, 1))
    # A line is a band of ink with plain background above and below it.
    busy = cv2.dilate(_above(across, FLAT_CONTRAST), _box(WORD_GAP_PX, 1))
    thick = cv2.morphologyEx(busy, cv2.MORPH_OPEN, _box(WORD_GAP_PX + 4, TALLEST_LINE_PX))
    lines = cv2.morphologyEx(ink & ~thick, cv2.MORPH_OPEN, _box(SHORTEST_LINE_PX, 3))
    line_px = cv2.countNonZero(lines)
    if line_px <= LEAST_LINE_SHARE * cv2.countNonZero(ink):
        return None
    if cv2.countNonZero(strokes & lines) < LEAST_STROKES_PER_PX * line_px:
        return None
    if not cv2.countNonZero(cv2.erode(lines, _box(SENTENCE_PX, 1))):
        return None
    return cv2.resize(ink, (MAP_COLUMNS, MAP_ROWS), interpolation=cv2.INTER_AREA)


def subtitle_ink(grey: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Lines of strong strokes in the lowest part of a film, from 0 to 1, at `size` (columns, rows)."""
    top = round(size[1] * (1 - SUBTITLE_SHARE))
    low = grey[len(grey) * top // size[1] :]
    strokes = _above(cv2.morphologyEx(low, cv2.MORPH_GRADIENT, _box(3, 1)), SUBTITLE_CONTRAST)
    words = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _box(WORD_GAP_PX, 1))
    lines = cv2.morphologyEx(words, cv2.MORPH_OPEN, _box(2 * SHORTEST_LINE_PX + 1, 5))
    cells = cv2.resize(lines, (size[0], size[1] - top), interpolation=cv2.INTER_AREA)
    return np.pad(cells, ((top, 0), (0, 0))).astype(np.float32) / 255


def _box(width_px: int, height_px: int) -> np.ndarray:
    return np.ones((height_px, width_px), np.uint8)


def _above(image: np.ndarray, level: int) -> np.ndarray:
    return cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1]
