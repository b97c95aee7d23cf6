"""Draws what was found in an eye."""

import cv2
import numpy as np

from gazeedge.rig import Point
from gazeedge.vision.ocular.detector import Eye

PUPIL_BGR = (80, 220, 80)
GLINT_BGR = ((60, 60, 255), (255, 140, 0))  # glint 0 is red and glint 1 blue


def draw_eye(canvas: np.ndarray, eye: Eye, zoom: float = 1.0) -> None:
    """Marks the pupil and glints on a colour copy of the image that has been enlarged `zoom` times."""

    def place(point_px: Point) -> Point:
        return (point_px[0] + 0.5) * zoom - 0.5, (point_px[1] + 0.5) * zoom - 0.5

    def cross(point_px: Point, colour: tuple[int, int, int]) -> None:
        x, y = place(point_px)
        cv2.drawMarker(canvas, (round(x), round(y)), colour, cv2.MARKER_CROSS, 2 * round(zoom) + 2)

    if eye.pupil:
        major, minor = eye.pupil.axes_px
        box = place(eye.pupil.centre_px), (major * zoom, minor * zoom), eye.pupil.angle_deg
        cv2.ellipse(canvas, box, PUPIL_BGR, 1, cv2.LINE_AA)
        cross(eye.pupil.centre_px, PUPIL_BGR)
    for glint_px, colour in zip(eye.glints_px, GLINT_BGR, strict=True):
        if glint_px:
            cross(glint_px, colour)
