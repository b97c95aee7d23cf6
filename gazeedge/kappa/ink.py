"""Where a page of text or an interface has anything to look at, and whether a picture is such a page.

Nothing here depends on the typeface, the colours or the direction of the script, as long as lines run across.
"""

import cv2
import numpy as np

WORKING_SIDE_PX = 960  # the smallest text of a 1920-pixel screen is still five pixels high
# Lines need fine rows. The columns are wider than a letter of body text, so a map cannot be read.
MAP_COLUMNS, MAP_ROWS = 96, 128

# Guesses, in pixels at the working size. They suit text from about 10 to 60 pixels high on a 1920-pixel screen.
# Once the strokes are found, widths are halved for speed; the widths here are of those narrowed pictures.
STROKE_CONTRAST = 20  # grey levels between neighbours: above JPEG's ripples, below the palest usable text
FLAT_CONTRAST = 4
WORD_PX, WORD_GAP_PX = 25, 7
TALLEST_LINE_PX = 31
SHORTEST_LINE_PX = 15
SENTENCE_PX = 75  # a page has at least one line this long; a label on a thing makes none
SUBTITLE_SHARE, SUBTITLE_CONTRAST = 0.3, 100  # of the height; grey levels
# Fitted to search pages, passages, eight typefaces and 120 photographs.
LINE_RATIO = 2.5
LEAST_STROKES_PER_PX = 0.3  # within lines; the outline of a drawing has fewer
LEAST_LINE_SHARE = 0.3  # of the ink. Search pages have 0.5 or more, and photographs 0.23 or less
MUCH_TEXT = 0.03  # of the screen: with this much in lines it is a page, whatever pictures it also has


def working_grey(image_bgr: np.ndarray) -> np.ndarray:
    """The picture in grey, with `WORKING_SIDE_PX` along its longer side."""
    scale = WORKING_SIDE_PX / max(image_bgr.shape[:2])
    size = [max(8, round(side * scale)) for side in image_bgr.shape[1::-1]]
    return cv2.cvtColor(cv2.resize(image_bgr, size), cv2.COLOR_BGR2GRAY)


def page_ink(grey: np.ndarray) -> np.ndarray | None:
    """The share of each cell that has ink, as bytes, or None if the picture is no page."""
    across = _contrast_across(grey)
    ends = _narrowed(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _box(1, 2)))
    # Rules and the borders of windows change in one direction only.
    strokes = _above(across, STROKE_CONTRAST) & cv2.dilate(_above(ends, STROKE_CONTRAST), _box(3, 7))
    ink = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _box(WORD_GAP_PX, 1))
    # A line is a band with far more contrast than the rows above and below it.
    by_row = cv2.blur(across, (WORD_PX, 1))
    between = cv2.morphologyEx(by_row, cv2.MORPH_OPEN, _box(1, TALLEST_LINE_PX))
    bands = cv2.compare(by_row, cv2.convertScaleAbs(between, alpha=LINE_RATIO, beta=FLAT_CONTRAST), cv2.CMP_GT)
    lines = cv2.morphologyEx(cv2.bitwise_and(ink, bands), cv2.MORPH_OPEN, _box(SHORTEST_LINE_PX, 2))
    line_px = cv2.countNonZero(lines)
    if line_px <= min(LEAST_LINE_SHARE * cv2.countNonZero(ink), MUCH_TEXT * ink.size):
        return None
    if cv2.countNonZero(strokes & lines) < LEAST_STROKES_PER_PX * line_px:
        return None
    sentences = cv2.erode(cv2.dilate(lines[::2], _box(2 * WORD_GAP_PX + 1, 1)), _box(SENTENCE_PX, 1))
    if not cv2.countNonZero(sentences):
        return None
    return cv2.resize(ink, (MAP_COLUMNS, MAP_ROWS), interpolation=cv2.INTER_AREA)


def subtitle_ink(grey: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Lines of strong strokes in the lowest part of a film, from 0 to 1, at `size` (columns, rows)."""
    top = round(size[1] * (1 - SUBTITLE_SHARE))
    strokes = _above(_contrast_across(grey[len(grey) * top // size[1] :]), SUBTITLE_CONTRAST)
    words = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _box(WORD_GAP_PX, 1))
    lines = cv2.morphologyEx(words, cv2.MORPH_OPEN, _box(2 * SHORTEST_LINE_PX + 1, 5))
    cells = np.zeros(size[::-1], np.float32)
    cells[top:] = cv2.resize(lines, (size[0], size[1] - top), interpolation=cv2.INTER_AREA) / 255
    return cells


def _contrast_across(grey: np.ndarray) -> np.ndarray:
    return _narrowed(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _box(2, 1)))


def _narrowed(image: np.ndarray) -> np.ndarray:
    """The greater of each two neighbours."""
    pairs = image[:, : image.shape[1] // 2 * 2].reshape(len(image), -1, 2)
    return cv2.max(*cv2.split(pairs))


def _box(width_px: int, height_px: int) -> np.ndarray:
    return np.ones((height_px, width_px), np.uint8)


def _above(image: np.ndarray, level: int) -> np.ndarray:
    return cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1]
