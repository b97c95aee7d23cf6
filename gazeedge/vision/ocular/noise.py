"""The sensor's noise in a picture of an eye. In poor light it mimics glints, and makes a blurred edge look sharp."""

import math
from typing import NamedTuple

import cv2
import numpy as np

# Fitted to rendered eyes, with 50 to 400 electrons on skin and up to 2 px of defocus.
_CLEAN_SHARE = 0.06  # noise of up to this share of the picture's grey needs no smoothing
_SMOOTHING_PX, _MAX_SMOOTHING_PX = 0.8, 1.2  # at twice that share, and at most
_MIN_PEAK_PER_NOISE = 3.0

_SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0])  # along both axes it leaves six times the noise, and little else
_MEDIAN_PER_SD = 0.6745


class Noise(NamedTuple):
    min_peak: float = 0.0  # in grey levels; a fainter spot is noise
    smoothing_px: float = 0.0  # the standard deviation of the blur to apply before measuring


NO_NOISE = Noise()


def noise_sd(window: np.ndarray) -> float:
    """In grey levels, from the median response to a filter that cancels smooth shading (Immerkær 1996)."""
    responses = np.abs(cv2.sepFilter2D(window, cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)).ravel()
    return float(np.partition(responses, len(responses) // 2)[len(responses) // 2]) / (6 * _MEDIAN_PER_SD)


def noise_in(window: np.ndarray) -> Noise:
    if min(window.shape) < len(_SECOND_DIFFERENCE):
        return NO_NOISE
    sd = noise_sd(window)
    excess = max(0.0, sd / (cv2.mean(window)[0] + 1) / _CLEAN_SHARE - 1)
    return Noise(_MIN_PEAK_PER_NOISE * sd, min(_SMOOTHING_PX * math.sqrt(excess), _MAX_SMOOTHING_PX))
