"""Where the irises and lids lie in the face, and how the face is turned from the camera.

Unlike a patch, these numbers mean much the same in every face and every light, so they predict gaze before many labels
have come. They need a mesh of the present moment, which only a rig with no lights keeps.
"""

import cv2
import numpy as np

from gazeedge.vision.mesh import CORNERS, IRISES, Mesh
from gazeedge.vision.result import FaceView
from gazeedge.vision.size import ADULT_EYE_DISTANCE_MM

# The measures, in order: the irises' x, the yaw, the irises' y, the upper lids, the lower lids and the pitch.
# Lengths are in millimetres of an adult's face, rightwards and downwards in the image from the middle of the eyes'
# corners. Turns are in tenths of a radian, which move an iris about as much.
MEASURES = 6

_UPPER_LIDS, _LOWER_LIDS = [160, 159, 158, 157, 384, 385, 386, 387], [144, 145, 153, 373, 374, 380]
_IRIS_RADIUS_MM = 5.8  # half the usual visible diameter
_PIXEL_MM, _SIDE = 0.6, 36  # of the window in which an iris is sought
_SOFTNESS = 0.1  # a shift that scores this share under the best has 1/e of its weight; fitted to four real people
_MEASURED_SHARE = 0.8  # the result lies this far from the mesh's iris towards the measured one; fitted to the same

_ARC = np.linspace(-0.5, 1.3, 9)  # radians below the horizontal: the upper lid hides the rest of the rim
_RIM = np.concatenate([np.exp(1j * _ARC), -np.exp(-1j * _ARC)])
_SHIFTS = (np.linspace(-3, 3, 13) + 1j * np.linspace(-3, 3, 13)[:, None]).ravel()  # in the window's pixels


def _circle_map(radius_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The x and y for `cv2.remap`: a row of points on the rim for each shift."""
    points = (_SIDE - 1) / 2 * (1 + 1j) + _SHIFTS[:, None] + radius_px * _RIM
    return points.real.astype(np.float32), points.imag.astype(np.float32)


_INSIDE, _OUTSIDE = (_circle_map(_IRIS_RADIUS_MM / _PIXEL_MM + step) for step in (-1, 1))


def measure_eyes(frame: np.ndarray, face: FaceView) -> np.ndarray | None:
    """The `MEASURES` numbers; None if the landmarks have no irises."""
    if len(face.landmarks_px) <= IRISES.max():
        return None
    points_px = face.landmarks_px[:, :2] @ (1, 1j)
    right_px, left_px = points_px[CORNERS].mean(axis=1)
    points_mm = (points_px - (right_px + left_px) / 2) / (left_px - right_px) * ADULT_EYE_DISTANCE_MM

    right_px, left_px = face.corners_px.mean(axis=1) @ (1, 1j)  # the head may have moved since the mesh ran
    mm_px = (left_px - right_px) / ADULT_EYE_DISTANCE_MM
    irises_mm = points_mm[IRISES].mean(axis=1)
    shifts_mm = [_iris_shift_mm(frame, (right_px + left_px) / 2 + mm_px * iris_mm, mm_px) for iris_mm in irises_mm]
    iris_mm = irises_mm.mean() + _MEASURED_SHARE * sum(shifts_mm) / 2

    right, left, upper, lower = Mesh(face.landmarks_px, 0.0).key_points()[4:]
    yaw, pitch = (10 * step[2] / (np.linalg.norm(step) + 1e-9) for step in (left - right, upper - lower))
    upper_mm, lower_mm = points_mm[_UPPER_LIDS].imag.mean(), points_mm[_LOWER_LIDS].imag.mean()
    return np.array([iris_mm.real, yaw, iris_mm.imag, upper_mm, lower_mm, pitch])


def _iris_shift_mm(frame: np.ndarray, centre_px: complex, mm_px: complex) -> complex:
    """From a guess to the centre of the dark disc near it. `mm_px` is a millimetre along the eyes, in the frame."""
    step = _PIXEL_MM * mm_px
    corner = centre_px - step * (_SIDE - 1) / 2 * (1 + 1j)
    to_frame = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(frame, to_frame, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    window = cv2.GaussianBlur(window.astype(np.float32), (0, 0), 1.2)
    outside, inside = (cv2.remap(window, *points, cv2.INTER_LINEAR) for points in (_OUTSIDE, _INSIDE))
    scores = (outside - inside).sum(axis=1)
    weights = np.exp((scores - scores.max()) / (_SOFTNESS * abs(scores.max()) + 1e-3))
    return complex(weights @ _SHIFTS / weights.sum() * _PIXEL_MM)
