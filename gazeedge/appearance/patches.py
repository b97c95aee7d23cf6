"""Eye patches: rectified by the head's pose, normalised for light, and aligned by the subspace (Sugano et al. §2.1)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazeedge.appearance.subspace import Subspace

WIDTH, HEIGHT = 24, 14  # cells of one eye's patch
MARGIN = 1  # cells by which alignment may shift it
PATCH_SIZE = 2 * WIDTH * HEIGHT
CELLS_BETWEEN_EYES = 44.0  # makes a cell about 1.4 mm
OVERSAMPLING = 3
GLINT_KERNEL = np.ones((5, 5), np.uint8)  # in oversampled pixels: about 2 mm
ALIGN_AFTER = 20  # patches in the subspace


def cut_window(frame: np.ndarray, centre_px: np.ndarray, cell_px: np.ndarray) -> np.ndarray:
    """One eye with a margin, without its highlights. The columns of `cell_px` are a cell's sides in the frame."""
    size = (WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN)
    fine_size = (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING)
    step_px = cell_px / OVERSAMPLING
    origin_px = centre_px - step_px @ ((fine_size[0] - 1) / 2, (fine_size[1] - 1) / 2)
    fine = cv2.warpAffine(
        frame,
        np.column_stack([step_px, origin_px]),
        fine_size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    fine = cv2.morphologyEx(fine, cv2.MORPH_OPEN, GLINT_KERNEL)  # an eye must look the same once its glints are gone
    return cv2.resize(fine.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def aligned_patch(windows: list[np.ndarray], subspace: Subspace) -> np.ndarray:
    """Both eyes as one unit vector, each shifted to where the pair's reconstruction error is least (eq. 1)."""
    shifts = sliding_window_view(np.array(windows), (HEIGHT, WIDTH), axis=(1, 2)).reshape(2, -1, HEIGHT * WIDTH)
    shifts = shifts - shifts.mean(axis=2, keepdims=True)
    shifts /= np.sqrt(2 * (shifts * shifts).sum(axis=2, keepdims=True) + 1e-6)
    if subspace.count < ALIGN_AFTER:
        return shifts[:, shifts.shape[1] // 2].flatten()
    centred = shifts - subspace.mean.reshape(2, 1, -1)
    right, left = centred @ subspace.basis.reshape(-1, 2, HEIGHT * WIDTH).transpose(1, 2, 0)
    energy = (centred * centred).sum(axis=2)
    errors = (energy[0] - (right * right).sum(axis=1))[:, None] + energy[1] - (left * left).sum(axis=1)
    best_right, best_left = divmod(int((errors - 2 * right @ left.T).argmin()), len(left))
    return np.concatenate([shifts[0, best_right], shifts[1, best_left]])
