"""Where a picture draws the eye."""

from typing import Literal

import cv2
import numpy as np

from gazeedge.kappa import ink
from gazeedge.kappa.gbvs import graph_based_saliency
from gazeedge.records import Saliency

SaliencyMethod = Literal["objects", "gbvs"]

MAP_SIDE = 64  # cells along the longer side
BLANK_CONTRAST = 6.0  # grey levels between the map's most different cells


def saliency_of(image_bgr: np.ndarray, t_s: float, method: SaliencyMethod = "objects") -> Saliency:
    """The map of a still picture that fills the screen: its ink if it is a page, or else its saliency."""
    return (method == "objects" and page_map(ink.working_grey(image_bgr), t_s)) or scene_map(image_bgr, t_s, method)


def page_map(working_grey: np.ndarray, t_s: float) -> Saliency | None:
    """None if the picture is no page."""
    cells = ink.page_ink(working_grey)
    if cells is None:
        return None
    return Saliency(t_s, "picture", ink.MAP_ROWS, ink.MAP_COLUMNS, cells.tobytes(), content="page")


def scene_map(image_bgr: np.ndarray, t_s: float, method: SaliencyMethod) -> Saliency:
    """The picture may have a fourth channel, as screenshots do."""
    height, width = image_bgr.shape[:2]
    columns, rows = (max(8, round(MAP_SIDE * side / max(width, height))) for side in (width, height))
    while image_bgr.shape[1] >= 14 * columns and len(image_bgr) > 1:  # OpenCV halves far quicker than it averages
        image_bgr = cv2.resize(image_bgr, (image_bgr.shape[1] // 2, len(image_bgr) // 2))
    picture = cv2.resize(image_bgr, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA)
    picture = cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
    if np.ptp(_shrunk(picture, 4).reshape(-1, 3), axis=0).max() < BLANK_CONTRAST:
        return Saliency(t_s, "blank")
    density = _object_saliency(picture) if method == "objects" else graph_based_saliency(picture, (columns, rows))
    cells = np.rint(density * (255 / density.max())).astype(np.uint8)
    return Saliency(t_s, "picture", rows, columns, cells.tobytes(), content="scene")


def _object_saliency(picture_bgr: np.ndarray) -> np.ndarray:
    """Enclosed, detailed things that differ from their surroundings: faces, text and objects, but not long edges.

    The four powers were fitted by maximum likelihood to fixations on photographs (OSIE; Xu et al. 2014).
    """
    lab = cv2.cvtColor(picture_bgr, cv2.COLOR_BGR2LAB)
    corners, edges = _corners_and_edges(lab[..., 0].astype(np.float32))
    cues = ((_enclosure(_shrunk(lab, 2)), 0.8), (corners, 1.45), (edges, -0.55), (_contrast(_shrunk(lab, 4)), 0.4))
    density = np.ones_like(corners)
    for cue, power in cues:
        density *= (cue / (cue.mean() + 1e-6) + 0.15) ** power
    return density


def _shrunk(image: np.ndarray, times: int) -> np.ndarray:
    return cv2.resize(image, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


def _blurred(image: np.ndarray, sd_cells: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sd_cells, borderType=cv2.BORDER_REFLECT)


def _enclosure(lab: np.ndarray) -> np.ndarray:
    """How often thresholding cuts a place off from the border (Boolean maps; Zhang & Sclaroff 2013)."""
    total = np.zeros(lab.shape[:2], np.float32)
    for channel in cv2.split(_blurred(lab, 0.7)):
        for level in np.linspace(channel.min(), channel.max(), 10)[1:-1].tolist():
            for side in (cv2.THRESH_BINARY, cv2.THRESH_BINARY_INV):
                regions = cv2.copyMakeBorder(
                    cv2.threshold(channel, level, 1, side)[1], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1
                )
                cv2.floodFill(regions, None, (0, 0), 0)
                enclosed = cv2.dilate(regions[1:-1, 1:-1], np.ones((3, 3), np.uint8))
                total += enclosed * np.float32(1 / (cv2.countNonZero(enclosed) ** 0.5 + 3))
    return _blurred(_shrunk(total, 2), 1.2)


def _corners_and_edges(lightness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the structure tensor: change in every direction, and change in one."""
    dx, dy = cv2.Sobel(lightness, -1, 1, 0), cv2.Sobel(lightness, -1, 0, 1)
    xx, yy, xy = (_blurred(_shrunk(product, 4), 0.75) for product in (dx * dx, dy * dy, dx * dy))
    one_way = np.hypot(xx - yy, 2 * xy)
    return _blurred(np.sqrt(np.maximum(xx + yy - one_way, 0)), 1), _blurred(np.sqrt(one_way), 1)


def _contrast(lab: np.ndarray) -> np.ndarray:
    colour = lab * np.array([0.5, 1, 1], np.float32)
    return _blurred(np.linalg.norm(_blurred(colour, 2.5) - _blurred(colour, 10), axis=2), 1.2)
