"""The focal length and distortion, from views of the board."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gazeedge.apps.setup import board
from gazeedge.errors import UserError
from gazeedge.rig import Point

EDGES = ("left", "right", "top", "bottom")  # of the board, as its holder sees it while facing the camera

# These limits are guesses, which the tests check on rendered boards.
VIEWS_PER_EDGE = 3
MIN_TILT_DEG = 18.0  # a board that faces the camera says nothing of the focal length
MIN_SQUARE_PX = 12.0
MAX_BLUR_PX = 8.0
MAX_MOVE_SQUARES = 0.3  # since the picture before; a rolling shutter shears a moving board
MIN_APART = 0.1  # of the picture's width, between views with the same edge forward
MAX_RESIDUAL_PX = 0.6
MAX_FOCAL_DOUBT = 0.01  # one standard error, as a share

# A board in a long lens's view fixes no more than the first radial term.
_MODEL = (
    cv2.CALIB_USE_INTRINSIC_GUESS
    | cv2.CALIB_FIX_ASPECT_RATIO
    | cv2.CALIB_FIX_PRINCIPAL_POINT
    | cv2.CALIB_ZERO_TANGENT_DIST
    | cv2.CALIB_FIX_K2
    | cv2.CALIB_FIX_K3
)


class CalibratedLens(Struct, frozen=True, omit_defaults=True):
    size_px: tuple[int, int]
    focal_px: float
    principal_point_px: Point | None = None
    distortion: tuple[float, ...] = ()
    focal_doubt: float | None = None
    residual_px: float | None = None


class View(Struct, frozen=True):
    edge: str  # the one nearest to the camera
    corners_px: list[Point]


class _Fit(NamedTuple):
    focal_px: float
    k1: float
    residuals_px: np.ndarray  # each view's RMS


def wanted(views: Sequence[View]) -> dict[str, int]:
    """How many more views each edge needs."""
    return {edge: VIEWS_PER_EDGE - sum(view.edge == edge for view in views) for edge in EDGES}


def judge_view(grey: np.ndarray, corners_px: np.ndarray, before_px: np.ndarray | None, views: Sequence[View]) -> View:
    """A view worth adding to `views`, or a `UserError` that says what to do with the board."""
    if board.square_px(corners_px) < MIN_SQUARE_PX:
        raise UserError("The squares are too small. Bring the board nearer, or tilt it less.")
    if not board.blur_px(grey, corners_px) <= MAX_BLUR_PX:
        raise UserError("The board is blurred. Hold it still, where the eyes were. Do not refocus.")
    edge, tilt_deg = _tilt(corners_px, (grey.shape[1], grey.shape[0]))
    needs = wanted(views)
    if tilt_deg < MIN_TILT_DEG or not needs[edge]:
        raise UserError(f"Tilt the board's {next(filter(needs.get, EDGES))} edge towards the camera, by about 30°.")
    middles_px = [np.mean(view.corners_px, axis=0) for view in views if view.edge == edge]
    if any(math.dist(middle_px, corners_px.mean(axis=0)) < MIN_APART * grey.shape[1] for middle_px in middles_px):
        raise UserError("Too like a view already taken. Move the board to another part of the picture.")
    reach_px = MAX_MOVE_SQUARES * board.square_px(corners_px)
    if before_px is None or min(np.abs(corners_px - each).max() for each in (before_px, before_px[::-1])) > reach_px:
        raise UserError("Hold it still.")
    return View(edge, [(x, y) for x, y in corners_px.astype(float).round(3).tolist()])


def misfits(views: Sequence[View], size_px: tuple[int, int]) -> list[View]:
    """The views that one lens cannot explain together with the rest, as when the board was bent."""
    kept = list(views)
    while len(kept) > len(EDGES) and (residuals_px := _fit(kept, size_px).residuals_px).max() > MAX_RESIDUAL_PX:
        del kept[residuals_px.argmax()]
    return [view for view in views if view not in kept or len(kept) == len(EDGES)]


def calibrate(views: Sequence[View], size_px: tuple[int, int]) -> CalibratedLens:
    """The doubt is a jackknife's, since a view's errors are not independent from corner to corner.

    The principal point is fitted but not kept: the camera's aim is measured through the middle of its picture.
    """
    focal_px, k1, residuals_px = _fit(views, size_px)
    without_px = [_fit([*views[:n], *views[n + 1 :]], size_px).focal_px for n in range(len(views))]
    doubt = float(np.std(without_px)) * math.sqrt(len(views) - 1) / abs(focal_px)
    if not doubt <= MAX_FOCAL_DOUBT:
        raise UserError(
            f"The views fix the focal length only to ±{doubt:.1%}. Check that the board is flat, and tilt it further."
        )
    residual_px = math.sqrt(np.mean(residuals_px**2))
    return CalibratedLens(size_px, round(focal_px, 1), None, (round(k1, 4), 0.0, 0.0, 0.0), doubt, residual_px)


def _matrix(size_px: tuple[int, int]) -> np.ndarray:
    """A first guess."""
    focal_px = 1.5 * size_px[0]
    return np.array([[focal_px, 0, (size_px[0] - 1) / 2], [0, focal_px, (size_px[1] - 1) / 2], [0, 0, 1]])


def _tilt(corners_px: np.ndarray, size_px: tuple[int, int]) -> tuple[str, float]:
    """Foreshortening gives the tilt even with a guessed focal length, and perspective tells which way."""
    turn = cv2.solvePnP(board.corners_mm(), corners_px, _matrix(size_px), np.zeros(4), flags=cv2.SOLVEPNP_IPPE)[1]
    normal = cv2.Rodrigues(turn)[0][:, 2]
    x, y, z = normal * np.sign(normal[2])  # pointing away, it leans to the side of the picture that is nearer
    edge = ("left" if x > 0 else "right") if abs(x) > abs(y) else ("bottom" if y > 0 else "top")
    return edge, math.degrees(math.acos(min(1.0, z)))


def _fit(views: Sequence[View], size_px: tuple[int, int]) -> _Fit:
    """OpenCV's calibration, refined together with the board's shape: a bow of 0.5 mm would otherwise cost 5%.

    OpenCV 5.1's own method for that, `calibrateCameraRO`, fails an assertion.
    """
    seen_px = np.array([view.corners_px for view in views], np.float32)
    flat_mm = board.corners_mm()
    _, matrix, distortion, turns, shifts = cv2.calibrateCamera(
        [flat_mm] * len(views), list(seen_px), size_px, _matrix(size_px), np.zeros(5), flags=_MODEL
    )
    x, y = ((flat_mm - flat_mm.mean(axis=0)) / np.ptp(flat_mm)).T[:2]
    shapes = np.zeros((5, *flat_mm.shape))  # two bows and a twist; the printer's stretch and skew
    shapes[:3, :, 2], shapes[3:, :, 0] = (x * x, y * y, x * y), (x, y)

    def misses_px(unknowns: np.ndarray) -> np.ndarray:
        (focal_px, k1, *centre_px), shape, poses = np.split(unknowns, [4, 9])
        points_mm = flat_mm + np.tensordot(shape, shapes, 1)
        rotations = Rotation.from_rotvec(poses.reshape(-1, 6)[:, :3]).as_matrix()
        rays = points_mm @ rotations.transpose(0, 2, 1) + poses.reshape(-1, 1, 6)[..., 3:]
        ideal = rays[..., :2] / rays[..., 2:]
        return (focal_px * ideal * (1 + k1 * (ideal**2).sum(axis=2, keepdims=True)) + centre_px - seen_px).ravel()

    poses = np.hstack([np.reshape(turns, (-1, 3)), np.reshape(shifts, (-1, 3))])
    start = np.concatenate([[matrix[0, 0], distortion.ravel()[0]], matrix[:2, 2], np.zeros(len(shapes)), poses.ravel()])
    best = least_squares(misses_px, start, x_scale="jac", max_nfev=30, ftol=1e-5)
    residuals_px = np.sqrt(2 * np.mean(best.fun.reshape(len(views), -1) ** 2, axis=1))
    return _Fit(float(best.x[0]), float(best.x[1]), residuals_px)
