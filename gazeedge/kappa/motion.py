"""What moves in a film, from three screenshots in a row."""

import cv2
import numpy as np

WORKING_SIZE = (192, 108)
MAP_SIZE = (64, 36)

# Guesses.
FILM_CUTS, FILM_S = 3, 0.7  # this many changes, each sooner than that after the last, mean a film
NOISE_LEVEL, FULL_LEVEL = 8, 40  # differences in grey, below which nothing moved and above which it surely did
PAN_SHARE = 0.2  # if more of the picture changed, the camera may have moved


def motion_at(before: np.ndarray, now: np.ndarray, after: np.ndarray) -> np.ndarray:
    """What differs from both its neighbours in time, from 0 to 1. That leaves out cuts, and where things were."""
    moved = np.minimum(_difference(now, before), _difference(now, after))
    return cv2.resize(np.clip((moved - NOISE_LEVEL) / FULL_LEVEL, 0, 1), MAP_SIZE, interpolation=cv2.INTER_AREA)


def _difference(now: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Once a pan of the camera has been taken out."""
    plain = cv2.absdiff(now, other)
    if np.mean(plain > NOISE_LEVEL) < PAN_SHARE:
        return plain
    window = cv2.createHanningWindow(now.shape[::-1], cv2.CV_32F)
    (right, down), _ = cv2.phaseCorrelate(other * window, now * window)
    shift = np.array([[1, 0, right], [0, 1, down]])
    aligned = cv2.warpAffine(other, shift, now.shape[::-1], now.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    return np.minimum(plain, cv2.absdiff(now, aligned))
