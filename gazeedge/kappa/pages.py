"""Where people look on a page of text or an interface, given its ink.

Which part of a page a person attends to is their own affair, so the ink is levelled: every neighbourhood with
content is about as likely as any other. What is left to tell κ by is that nobody looks at the
margins or between the blocks, and that a reader stays on the lines.
"""

import math
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from gazeedge.rig import Point

Role = Literal["start", "middle", "end"]  # of a fixation in its line, as the return sweeps tell

# Fitted to three readers (Carr et al. 2022), who stop short of a line's end and undershoot on the way back.
END_SHORTFALL_DEG = 1.0
SWEEP_LANDING_DEG, SWEEP_LAUNCH_DEG = 3.0, 2.5
# Fitted to 47 people on search pages (AdSERP): the mean and SD of the height of gaze, in screen heights from the top.
BROWSING_HEIGHT = (0.39, 0.26)
FIRST_WORDS_DEG, FIRST_WORDS_SD_DEG, FIRST_WORDS_BOOST = 2.0, 1.5, 3.0  # from ten of them

# Guesses.
SWEEP_DEG = 7.0  # a longer saccade against the direction of reading is a return sweep
SAME_LINE_DEG = 0.6
LINE_ODDS = 4.0  # of gaze on a line against chance
NEIGHBOUR_ROWS, NEIGHBOUR_COLUMNS = 7, 5
READING_MEMORY = 10  # saccades
READING_SHARE = 0.66  # of saccades along a line. The three readers had about 0.88, and the searchers about 0.3
LEAST_OVERLAP = 0.3  # of the screen's height, for a scroll to be recognised
SCROLL_CORRELATION = 0.75


class ReadingDetector:
    """Tells sustained reading, and its direction, from the saccades alone. κ has no part in those."""

    def __init__(self) -> None:
        self._along_line = 0.5  # the running share of saccades
        self._rightward = 0.0  # the running mean of their signs
        self._swept = False

    @property
    def reading(self) -> bool:
        return self._along_line > READING_SHARE

    @property
    def rightward(self) -> bool:
        return self._rightward >= 0

    def leave(self, saccade_deg: Point) -> Role:
        """Take the saccade that ends a fixation, and return that fixation's role."""
        right_deg, up_deg = saccade_deg
        forward_deg = right_deg if self.rightward else -right_deg
        landed, self._swept = self._swept, forward_deg < -SWEEP_DEG and abs(up_deg) < -forward_deg / 3
        if not self._swept:
            along = abs(up_deg) < SAME_LINE_DEG < abs(right_deg) + 0.3
            if along or abs(up_deg) >= SAME_LINE_DEG:  # a stare says nothing either way
                self._along_line += (along - self._along_line) / READING_MEMORY
            if along:
                self._rightward += (math.copysign(1, right_deg) - self._rightward) / (3 * READING_MEMORY)
        return "end" if self._swept else "start" if landed else "middle"


class PagePrior:
    """Densities of gaze over the screen, each made when it is first wanted."""

    def __init__(self, ink: np.ndarray, screen_deg: Point) -> None:
        self.ink = ink.astype(np.float32) / 255
        self._cell_deg = screen_deg[0] / ink.shape[1], screen_deg[1] / ink.shape[0]
        self._reading: dict[tuple[Role, bool], np.ndarray] = {}
        self._browsing: np.ndarray | None = None

    @cached_property
    def left_share(self) -> float:
        """Near one where lines start together on the left, near zero where on the right, and a half if justified."""
        left, right = (
            float((((from_deg > 0) & (from_deg < self._cell_deg[0])).sum(axis=0).astype(float) ** 2).sum()) ** 3
            for from_deg in self._from_ends_deg
        )
        return (left + 1) / (left + right + 2)

    def reading(self, role: Role, rightward: bool) -> np.ndarray:
        if (role, rightward) not in self._reading:
            from_start_deg, from_end_deg = self._from_ends_deg
            if not rightward:
                from_start_deg, from_end_deg = from_end_deg, from_start_deg
            ink = self.ink * np.minimum(1, from_end_deg / END_SHORTFALL_DEG)
            # Thin and bold lines count alike, and so do a text's edge and its middle: a reader may stay on any line.
            fullest = cv2.dilate(self._on_lines(ink), np.ones((NEIGHBOUR_ROWS, NEIGHBOUR_COLUMNS), np.uint8))
            if role == "start":
                ink *= 0.3 + 2 * np.exp(-from_start_deg / SWEEP_LANDING_DEG)
            elif role == "end":
                ink *= 0.3 + 2 * np.exp(-from_end_deg / SWEEP_LAUNCH_DEG)
            fullest = np.maximum(fullest, 0.6 * fullest.max() + 1e-6)
            self._reading[role, rightward] = LINE_ODDS * self._on_lines(ink) / fullest
        return self._reading[role, rightward]

    def browsing(self) -> np.ndarray:
        if self._browsing is None:
            (from_left_deg, from_right_deg), left_share = self._from_ends_deg, self.left_share
            content = self.ink / (self._blurred(self.ink, 1.0, 1.0) + 0.1) ** 0.7
            content *= 1 + left_share * _first_words(from_left_deg) + (1 - left_share) * _first_words(from_right_deg)
            near = 0.6 * self._blurred(content, 0.6, 0.8) + 0.4 * self._blurred(content, 1.2, 1.6)
            height = (np.arange(len(near), dtype=np.float32) + 0.5) / len(near)
            near *= np.exp(-0.5 * ((height - BROWSING_HEIGHT[0]) / BROWSING_HEIGHT[1]) ** 2)[:, None]
            surroundings = self._blurred(near, 3.0, 3.0)
            self._browsing = near / (0.7 * surroundings + 0.3 * near.mean() + 1e-6)
        return self._browsing

    def while_scrolling_to(self, later: "PagePrior", scroll: float) -> np.ndarray:
        """For a fixation at some unknown moment of a scroll: the margins still hold, and the heights are smeared."""
        rows = max(1, round(abs(scroll) * len(self.ink) / 2)) | 1
        return cv2.blur((self.browsing() + later.browsing()) / 2, (1, rows))

    def scroll_to(self, later: "PagePrior") -> float | None:
        """How far the content moved up, in screen heights. None if `later` is another page."""
        if later.ink.shape != self.ink.shape:
            return None
        change = np.abs(later.ink - self.ink).sum(axis=0)
        if change.sum() <= 0.1 * self.ink.sum():
            return 0.0
        moved = change > 0.25 * change.max()  # side bars stay where they are
        before, after = (cv2.blur(page.ink[:, moved], (1, 3)) for page in (self, later))
        before, after = (ink - ink.mean(axis=1, keepdims=True) for ink in (before, after))  # even lines fit anywhere
        rows = np.arange(len(before))
        shifts = (
            np.subtract.outer(rows, rows).ravel() + rows[-1]
        )  # of each pair of rows, counted from the most negative
        products = np.bincount(shifts, (before @ after.T).ravel())
        energy = np.bincount(shifts, np.add.outer((before**2).sum(axis=1), (after**2).sum(axis=1)).ravel()) / 2
        correlation = products / (energy + 0.02 * energy.max() + 1e-9)
        scrolls = (np.arange(len(correlation)) - rows[-1]) / len(rows)
        correlation[np.abs(scrolls) > 1 - LEAST_OVERLAP] = 0
        best = int(correlation.argmax())
        return float(scrolls[best]) if correlation[best] > SCROLL_CORRELATION else None

    def _on_lines(self, ink: np.ndarray) -> np.ndarray:
        return 0.7 * self._blurred(ink, 0.35, 0.1) + 0.3 * self._blurred(ink, 0.8, 0.8)

    def _blurred(self, image: np.ndarray, across_deg: float, down_deg: float) -> np.ndarray:
        across, down = across_deg / self._cell_deg[0], down_deg / self._cell_deg[1]
        if min(across, down) < 3:
            return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)
        small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)  # many times quicker
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), across / 4, sigmaY=down / 4), image.shape[::-1])

    @cached_property
    def _from_ends_deg(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each cell is from its line's left end, and from its right."""
        cell_deg = np.float32(self._cell_deg[0])
        return _run_lengths(self.ink) * cell_deg, _run_lengths(self.ink[:, ::-1])[:, ::-1] * cell_deg


def _run_lengths(ink: np.ndarray) -> np.ndarray:
    """For each cell, the cells from its line's left end to its own middle. Gaps of two cells are between words."""
    inked = cv2.dilate((ink > 0.15).astype(np.uint8), np.ones((3, 1), np.uint8))
    inked = cv2.morphologyEx(inked, cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))
    columns = np.arange(ink.shape[1], dtype=np.float32)
    return np.maximum(columns - np.maximum.accumulate(np.where(inked, -1, columns), axis=1) - 0.5, 0)


def _first_words(from_start_deg: np.ndarray) -> np.ndarray:
    return FIRST_WORDS_BOOST * np.exp(-0.5 * ((from_start_deg - FIRST_WORDS_DEG) / FIRST_WORDS_SD_DEG) ** 2)
