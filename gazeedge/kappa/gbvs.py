"""Graph-based visual saliency (Harel, Koch & Perona 2006), the prior that Chen & Ji used."""

from collections.abc import Iterator

import cv2
import numpy as np

GRAPH_SIDE = 32  # nodes along the longer side; chosen, as `SCALES` is, and not fitted
ACTIVATION_REACH, NORMALISATION_REACH = 0.15, 0.06  # as shares of that side; the defaults of the authors' code
SCALES = (2, 4, 8)


def graph_based_saliency(picture_bgr: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The sum over intensity, colour and orientation of two Markov chains' equilibria, at `size` (columns, rows)."""
    columns, rows = (round(side * GRAPH_SIDE / max(size)) for side in size)
    y, x = np.divmod(np.arange(rows * columns, dtype=np.float32), columns)
    apart2 = (np.subtract.outer(x, x) ** 2 + np.subtract.outer(y, y) ** 2) / GRAPH_SIDE**2
    near, nearer = (np.exp(-np.minimum(apart2 / (2 * r**2), 50)) for r in (ACTIVATION_REACH, NORMALISATION_REACH))
    total = np.zeros(rows * columns, np.float32)
    for feature, weight in _features(picture_bgr.astype(np.float32) / 255):
        nodes = np.log(cv2.resize(feature, (columns, rows), interpolation=cv2.INTER_AREA).ravel() + 0.02)
        # Both chains are reversible, so their equilibria need no iteration: each is its nodes' weighted degree.
        activation = (np.abs(np.subtract.outer(nodes, nodes)) * near).sum(axis=1)
        concentrated = activation * (nearer @ activation)
        total += weight * concentrated / (concentrated.sum() + 1e-6)
    return cv2.GaussianBlur(cv2.resize(total.reshape(rows, columns), size), (0, 0), 1.0) + 1e-9


def _features(picture_bgr: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Non-negative maps, weighted so that each of the three channels counts alike."""
    for scale in SCALES:
        blue, green, red = cv2.split(
            cv2.resize(picture_bgr, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        )
        intensity = np.maximum(np.maximum(blue, green), red)
        yield intensity, 1.0
        for opponents in (red - green, blue - np.minimum(red, green)):
            yield np.abs(opponents) / (intensity + 0.1), 1 / 2
        for angle in np.radians((0, 45, 90, 135)):
            kernels = (cv2.getGaborKernel((9, 9), 1.5, angle, 4.0, 1.0, phase) for phase in (0, np.pi / 2))
            yield np.hypot(*(cv2.filter2D(intensity, -1, kernel - kernel.mean()) for kernel in kernels)), 1 / 4
