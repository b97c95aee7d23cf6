"""Eye patches: rectified by the head's pose, normalised for light, and aligned by the subspace (Sugano et al. §2.1)."""

import math

import cv2
import numpy as np
from numba import njit, types

from gazeedge.appearance.subspace import Subspace

WIDTH, HEIGHT = 24, 14  # cells of one eye's patch
EYE_SIZE = WIDTH * HEIGHT
PATCH_SIZE = 2 * EYE_SIZE
CELLS_BETWEEN_EYES = 44.0  # makes a cell about 1.4 mm
FINE = 3  # a window has this many pixels along a cell
MARGIN = 6  # window pixels by which alignment may shift an eye
WINDOW_SIZE = (WIDTH * FINE + 2 * MARGIN, HEIGHT * FINE + 2 * MARGIN)
GLINT_KERNEL = np.ones((5, 5), np.uint8)  # about 2 mm
ALIGN_AFTER = 5  # patches in the subspace
ALIGN_RANK = 12  # weaker components would let the subspace explain a misalignment


def cut_window(frame: np.ndarray, centre_px: np.ndarray, cell_px: np.ndarray) -> np.ndarray:
    """One eye with a margin, without its highlights. The columns of `cell_px` are a cell's sides in the frame.

    Each pixel of the result is the mean of the cell around it.
    """
    to_frame = np.empty((2, 3))
    to_frame[:, :2] = cell_px / FINE
    to_frame[:, 2] = centre_px - to_frame[:, :2] @ ((WINDOW_SIZE[0] - 1) / 2, (WINDOW_SIZE[1] - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(frame, to_frame, WINDOW_SIZE, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    window = cv2.morphologyEx(window, cv2.MORPH_OPEN, GLINT_KERNEL)  # an eye must look the same once its glints go
    return cv2.boxFilter(window, cv2.CV_32F, (FINE, FINE))


def aligned_patch(right: np.ndarray, left: np.ndarray, subspace: Subspace) -> np.ndarray:
    """Both windows as one unit vector, each shifted to where the pair's reconstruction error is least (eq. 1)."""
    return _align(right, left, subspace.mean, subspace.basis[:ALIGN_RANK], 2 if subspace.count >= ALIGN_AFTER else 0)


@njit(cache=True, fastmath=True)
def _sample(window: np.ndarray, x: int, y: int, cells: np.ndarray) -> None:
    """Fills `cells` from the window at a shift, without its brightness or contrast."""
    for row in range(HEIGHT):
        for column in range(WIDTH):
            cells[row * WIDTH + column] = window[y + FINE * row + FINE // 2, x + FINE * column + FINE // 2]
    mean = cells.mean()
    energy = 1e-3
    for i in range(EYE_SIZE):
        cells[i] -= mean
        energy += cells[i] * cells[i]
    cells *= np.float32(1 / math.sqrt(2 * energy))


@njit(cache=True, fastmath=True)
def _error(cells: np.ndarray, eye: int, mean: np.ndarray, basis: np.ndarray, shares: np.ndarray) -> float:
    """Eq. 1, less the other eye's constant energy. Writes this eye's share of the coefficients to `shares[eye]`."""
    start = eye * EYE_SIZE
    centred = cells - mean[start : start + EYE_SIZE]
    error = (centred * centred).sum()
    for component in range(len(basis)):
        direction = basis[component, start : start + EYE_SIZE]
        share = np.float32(0)
        for i in range(EYE_SIZE):
            share += direction[i] * centred[i]
        shares[eye, component] = share
        error -= (share + shares[1 - eye, component]) ** 2
    return error


_IMAGE, _VECTOR = types.float32[:, ::1], types.float32[::1]


@njit(_VECTOR(_IMAGE, _IMAGE, _VECTOR, _IMAGE, types.int64), cache=True)
def _align(right: np.ndarray, left: np.ndarray, mean: np.ndarray, basis: np.ndarray, first_step: int) -> np.ndarray:
    """Walks each eye downhill in turn, by ever shorter steps."""
    windows = (right, left)
    patch = np.empty((2, EYE_SIZE), np.float32)
    shares = np.zeros((2, len(basis)), np.float32)
    shifts = np.full((2, 2), MARGIN)
    for eye in range(2):
        _sample(windows[eye], MARGIN, MARGIN, patch[eye])
        _error(patch[eye], eye, mean, basis, shares)
    for step in range(first_step, 0, -1):
        for eye in range(2):
            least = _error(patch[eye], eye, mean, basis, shares)
            for dx, dy in ((step, 0), (-step, 0), (0, step), (0, -step)):
                x, y = shifts[eye, 0] + dx, shifts[eye, 1] + dy
                while 0 <= x <= 2 * MARGIN and 0 <= y <= 2 * MARGIN:
                    _sample(windows[eye], x, y, patch[eye])
                    error = _error(patch[eye], eye, mean, basis, shares)
                    if error >= least:
                        break
                    least, shifts[eye, 0], shifts[eye, 1] = error, x, y
                    x, y = x + dx, y + dy
            _sample(windows[eye], shifts[eye, 0], shifts[eye, 1], patch[eye])
            _error(patch[eye], eye, mean, basis, shares)
    return patch.ravel()
