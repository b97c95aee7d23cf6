"""Exposure from the eye region. A camera's own metering would expose for the dark room and burn out the face."""

import numpy as np

from firmware_py.sources.source import Exposure
from gazeedge.records import Features
from gazeedge.rig import Point

# These are guesses, tried on a simulated sensor.
METER_EVERY_S = 0.25  # a new exposure takes a few frames to arrive
TARGET_LEVEL = 140.0  # for the skin round the eye: pupil and iris stay apart, and glints stand clear above
SHORTEST_S, LONGEST_S = 0.0001, 0.006  # a longer exposure smears saccades and does not fit 120 Hz, so gain takes over
MAX_GAIN = 8.0
_TOLERANCE = 0.12
_RESPONSE = 1.5  # below the picture's gamma of about 2.2, so that the loop cannot overshoot
_MAX_STEP = 3.0
_EYE_HALF_SIDE = 0.03  # of the frame's width
_SEARCH_SHARES, _SEARCH_TURN_S = (0.98, 0.85, 0.6), 4.0


def eye_centres_px(features: Features | None) -> list[Point]:
    eyes = (features.right, features.left) if features else ()
    return [centre for eye in eyes if (centre := eye.centre_px or eye.pupil_px)]


def window(pixels: np.ndarray, centre_px: Point, half_side_px: int) -> tuple[slice, slice]:
    """The rows and columns of a square about a point, moved inwards if it would cross the frame's edge."""
    left, top = (
        max(0, min(round(centre) - half_side_px, size - 2 * half_side_px))
        for centre, size in zip(centre_px, pixels.shape[::-1], strict=True)
    )
    return slice(top, top + 2 * half_side_px), slice(left, left + 2 * half_side_px)


def metered_level(pixels: np.ndarray, features: Features | None, unseen_s: float) -> float:
    """The skin round the eyes. While none have been seen for `unseen_s`, ever darker parts of the frame take turns.

    The brightest part is usually whatever is near the LEDs, but may be a window.
    """
    half_side_px = max(4, round(pixels.shape[1] * _EYE_HALF_SIDE))
    eyes = [pixels[window(pixels, centre, half_side_px)][::2, ::2] for centre in eye_centres_px(features)]
    if eyes:
        return _quantile(np.concatenate(eyes), 0.7)
    return _quantile(pixels[::16, ::16], _SEARCH_SHARES[int(unseen_s / _SEARCH_TURN_S) % len(_SEARCH_SHARES)])


def corrected(used: Exposure, level: float) -> Exposure | None:
    """What should follow a frame that reached `level`, or None if that will do."""
    ratio = TARGET_LEVEL / max(level, 1.0)
    if abs(ratio - 1) < _TOLERANCE:
        return None
    light_s = used.time_s * used.gain * min(max(ratio**_RESPONSE, 1 / _MAX_STEP), _MAX_STEP)
    time_s = min(max(light_s, SHORTEST_S), LONGEST_S)
    return Exposure(time_s, min(max(light_s / time_s, 1.0), MAX_GAIN))


def at_its_limit(used: Exposure) -> bool:
    """Whether no more light can be had. A sensor rounds what it is asked for."""
    return used.time_s * used.gain > 0.9 * LONGEST_S * MAX_GAIN


def _quantile(levels: np.ndarray, share: float) -> float:
    return float(np.searchsorted(np.bincount(levels.ravel()).cumsum(), share * levels.size))
