"""What vision hands to the tracker."""

from dataclasses import dataclass

import numpy as np

from gazeedge.records import FaceBox, Features


@dataclass(slots=True)
class FaceView:
    """The followed face, in image pixels."""

    corners_px: np.ndarray  # (2, 2, 2): right then left eye; image-left then image-right corner; x, y
    landmarks_px: np.ndarray  # (N, 3), MediaPipe's numbering, as the mesh last saw them; irises when N is 478
    landmarks_t_s: float  # when that was
    eyes_open: tuple[bool, bool]  # right, left
    is_current: bool = True  # False if the corners and the head's pose are from up to 50 ms before


@dataclass(slots=True)
class VisionResult:
    features: Features
    face: FaceView | None
    faces: tuple[FaceBox, ...] = ()  # all those in view
    seat_handovers: int = 0  # how often the seat has been taken from one person and given to another
