"""Eye patches: rectified by the head's pose, normalised for light, and aligned by the subspace (Sugano et al. §2.1)."""

import math

import cv2
import numpy as np
from numba import njit

from gazeedge.appearance.subspace import Subspace

# Guesses. On four real people, larger, smaller and tapered patches did no better.
WIDTH, HEIGHT = 24, 14  # cells of one eye's patch
EYE_SIZE = WIDTH * HEIGHT
PATCH_SIZE = 2 * EYE_SIZE
CELLS_BETWEEN_EYES = 44.0  # makes a cell about 1.4 mm
FINE = 3  # a window has this many pixels along a cell
MARGIN = 6  # window pixels by which alignment may shift an eye
WINDOW_SIZE = (WIDTH * FINE + 2 * MARGIN, HEIGHT * FINE + 2 * MARGIN)
GLINT_KERNEL = np.ones((5, 5), np.uint8)  # about 2 mm
GLARE_KERNEL = np.ones((13, 13), np.uint8)  # about 6 mm, wider than a light's reflection in spectacles
GLARE_RATIO = 1.5  # to the brightest skin
ALIGN_AFTER = 5  # patches in the subspace
ALIGN_RANK = 12  # weaker components would let the subspace explain a misalignment


def cut_window(frame: np.ndarray, centre_px: np.ndarray, cell_px: np.ndarray, lit: bool) -> np.ndarray:
    """One eye with a margin, without its highlights. The columns of `cell_px` are a cell's sides in the frame.

    Each pixel of the result is the mean of the cell around it.
    """
    to_frame = np.empty((2, 3))
    to_frame[:, :2] = cell_px / FINE
    to_frame[:, 2] = centre_px - to_frame[:, :2] @ ((WINDOW_SIZE[0] - 1) / 2, (WINDOW_SIZE[1] - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(frame, to_frame, WINDOW_SIZE, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    window = cv2.morphologyEx(window, cv2.MORPH_OPEN, GLINT_KERNEL)  # an eye must look the same once its glints go
    return cv2.boxFilter(_without_glare(window) if lit else window, cv2.CV_32F, (FINE, FINE))


def _without_glare(window: np.ndarray) -> np.ndarray:
    """Fills in the lights' reflections in spectacles, which move with the head and outshine all that gaze changes.

    Only for infrared, in which skin is about as bright as the white of the eye. In daylight that could pass for glare.
    """
    matt = cv2.morphologyEx(window, cv2.MORPH_OPEN, GLARE_KERNEL)
    glare = window > GLARE_RATIO * float(matt.max())
    return np.where(cv2.dilate(glare.view(np.uint8), GLINT_KERNEL), matt, window) if glare.any() else window


def aligned_patch(right: np.ndarray, left: np.ndarray, subspace: Subspace) -> np.ndarray:
    """Both windows as one unit vector, each shifted to where the pair's reconstruction error is least (eq. 1)."""
    mean, basis = subspace.mean.reshape(2, EYE_SIZE), subspace.basis[:ALIGN_RANK].reshape(-1, 2, EYE_SIZE)
    patch, shares = np.empty((2, EYE_SIZE), np.float32), np.zeros((2, len(basis)), np.float32)
    first_step = 2 if subspace.count >= ALIGN_AFTER else 0
    _align(right, left, mean, basis, first_step, np.full((2, 2), MARGIN, np.int64), shares, patch)
    return patch.ravel()


def load_kernels() -> None:
    """So that the first frame does not wait for them."""
    blank = np.zeros(WINDOW_SIZE[::-1], np.float32)
    aligned_patch(blank, blank, Subspace(PATCH_SIZE, 1))


def mirrored(patches: np.ndarray) -> np.ndarray:
    """Each row as a mirror would show it: the eyes change places, and each is flipped."""
    return patches.reshape(-1, 2, HEIGHT, WIDTH)[:, ::-1, :, ::-1].reshape(patches.shape)


@njit(cache=True, fastmath=True)
def _sample(window: np.ndarray, x: int, y: int, cells: np.ndarray) -> None:
    """Fills `cells` from the window at a shift, without its brightness or contrast."""
    total = np.float32(0)
    for row in range(HEIGHT):
        for column in range(WIDTH):
            cells[row * WIDTH + column] = window[y + FINE * row + FINE // 2, x + FINE * column + FINE // 2]
            total += cells[row * WIDTH + column]
    mean, energy = total / np.float32(EYE_SIZE), np.float32(1e-3)
    for i in range(EYE_SIZE):
        cells[i] -= mean
        energy += cells[i] * cells[i]
    scale = np.float32(1 / math.sqrt(2 * energy))
    for i in range(EYE_SIZE):
        cells[i] *= scale


@njit(cache=True, fastmath=True)
def _error(cells: np.ndarray, eye: int, mean: np.ndarray, basis: np.ndarray, shares: np.ndarray) -> np.float32:
    """Eq. 1, less the other eye's constant energy. Writes this eye's share of the coefficients to `shares[eye]`."""
    error = np.float32(0)
    for i in range(EYE_SIZE):
        error += (cells[i] - mean[eye, i]) * (cells[i] - mean[eye, i])
    for component in range(len(basis)):
        share = np.float32(0)
        for i in range(EYE_SIZE):
            share += basis[component, eye, i] * (cells[i] - mean[eye, i])
        shares[eye, component] = share
        error -= (share + shares[1 - eye, component]) * (share + shares[1 - eye, component])
    return error


@njit(cache=True)
def _align(
    right: np.ndarray,
    left: np.ndarray,
    mean: np.ndarray,
    basis: np.ndarray,
    first_step: int,
    shifts: np.ndarray,
    shares: np.ndarray,
    patch: np.ndarray,
) -> None:
    """Walks each eye's shift downhill in turn, by ever shorter steps, and leaves the result in `patch`."""
    windows = (right, left)
    for eye in range(2):
        _sample(windows[eye], shifts[eye, 0], shifts[eye, 1], patch[eye])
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
