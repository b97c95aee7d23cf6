"""The picture for aiming and focusing. It is made only when asked for, and is never stored."""

import cv2
import numpy as np

from firmware_py.hardware.exposure import eye_centres_px, window
from gazeedge.records import Features

WIDTH_PX = 640
_ZOOM = 4
_CLOSE_UP_PX = WIDTH_PX // 2
_CLOSE_UP_HEIGHT_PX = 200
_FOUND_BGR, _PARTLY_FOUND_BGR = (120, 220, 60), (40, 170, 255)


def whole_frame_jpeg(pixels: np.ndarray) -> bytes:
    """Full size and unmarked, for calibrating the lens."""
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def eye_view_jpeg(pixels: np.ndarray, features: Features | None) -> bytes:
    """The whole view above two close-ups: of the eyes or, until they are found, of the middle."""
    height, width = pixels.shape
    scale = WIDTH_PX / width
    overview = cv2.cvtColor(cv2.resize(pixels, (WIDTH_PX, round(height * scale))), cv2.COLOR_GRAY2BGR)
    for eye in (features.right, features.left) if features else ():
        if eye.centre_px:
            found = eye.pupil_px and eye.glint0_px and eye.glint1_px
            centre = round(eye.centre_px[0] * scale), round(eye.centre_px[1] * scale)
            cv2.circle(overview, centre, 22, _FOUND_BGR if found else _PARTLY_FOUND_BGR, 1, cv2.LINE_AA)
    half_side_px = _CLOSE_UP_PX // _ZOOM // 2
    centres = eye_centres_px(features)
    if len(centres) != 2:
        centres = [(width / 2 + side * half_side_px, height / 2) for side in (-1, 1)]
    close_ups = np.hstack([_close_up(pixels[window(pixels, centre, half_side_px)]) for centre in centres])
    return cv2.imencode(".jpg", np.vstack([overview, close_ups]), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _close_up(pixels: np.ndarray) -> np.ndarray:
    """Enlarged without smoothing, so that focus can be judged."""
    large = cv2.resize(pixels, (_CLOSE_UP_PX, _CLOSE_UP_PX), interpolation=cv2.INTER_NEAREST)
    top = (_CLOSE_UP_PX - _CLOSE_UP_HEIGHT_PX) // 2
    return cv2.cvtColor(large[top : top + _CLOSE_UP_HEIGHT_PX], cv2.COLOR_GRAY2BGR)
