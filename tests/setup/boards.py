"""Pictures of the board through a known lens, drawn with no help from the code under test."""

import functools

import cv2
import numpy as np

SIZE_PX, FOCAL_PX, K1 = (1280, 800), 2667.0, -0.12
SQUARES, SQUARE_MM = (10, 7), 12.0
TILTS = {"left": (0, 1), "right": (0, -1), "top": (1, 0), "bottom": (-1, 0)}  # axes that bring that edge nearer


def pose(edge, at=(0.0, 0.0), tilt_deg=30.0, distance_mm=600.0, spin_deg=0.0):
    """`edge` is as the board's holder sees it: their left is the picture's right. `at` is in millimetres."""
    tilt = cv2.Rodrigues(np.radians(tilt_deg) * np.array([*TILTS[edge], 0.0]))[0]
    return tilt @ cv2.Rodrigues(np.array([0, 0, np.radians(spin_deg)]))[0], np.array([*at, distance_mm])


def good_poses(seed=0, reach=1.0):
    random = np.random.default_rng(seed)
    for edge in TILTS:
        for at in ((-60, -25), (0, 25), (60, -10)):
            yield pose(
                edge, reach * np.array(at), random.uniform(25, 38), random.uniform(570, 630), random.normal(0, 4)
            )


@functools.cache
def _rays(size_px, focal_px, k1, off_centre_px):
    x, y = np.meshgrid(
        *(np.arange(side) - (side - 1) / 2 - off for side, off in zip(size_px, off_centre_px, strict=True))
    )
    shrink = 1.0
    for _ in range(8):
        shrink = 1 / (1 + k1 * (x**2 + y**2) / focal_px**2 * shrink**2)
    return np.dstack([x * shrink / focal_px, y * shrink / focal_px, np.ones_like(x)]).astype(np.float32)


def picture(placed, size_px=SIZE_PX, focal_px=FOCAL_PX, k1=K1, off_centre_px=(0, 0), blur_px=0.8, warp_mm=0.0):
    """`warp_mm` displaces the squares, as a crease does."""
    turn, middle_mm = placed
    to_board = np.linalg.inv(np.column_stack([turn[:, 0], turn[:, 1], middle_mm]))
    u, v, w = cv2.split(cv2.transform(_rays(size_px, focal_px, k1, off_centre_px), to_board))
    u, v = u / w, v / w
    u = u + warp_mm * np.cos(v / 12)
    steepness = np.float32(SQUARE_MM * focal_px / middle_mm[2] / np.pi / 0.7)  # edges a little over a pixel wide
    across, down = (
        np.clip(np.sin((each / SQUARE_MM + count / 2) * np.float32(np.pi)) * steepness, -1, 1)
        for each, count in zip((u, v), SQUARES, strict=True)
    )
    beyond_mm = np.maximum(np.abs(u) - SQUARES[0] * SQUARE_MM / 2, np.abs(v) - SQUARES[1] * SQUARE_MM / 2)
    grey = np.where(beyond_mm < 0, 110 - 80 * across * down, np.where(beyond_mm < 20, 190, 40)).astype(np.float32)
    noise = 3 * np.random.default_rng(0).standard_normal(grey.shape, np.float32)
    grey = (cv2.GaussianBlur(grey, (0, 0), blur_px) + noise).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 95])[1], cv2.IMREAD_GRAYSCALE)
