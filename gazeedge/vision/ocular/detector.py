"""Finds the pupil and the reflections around it, in a crop of unknown scale or near a known place in a frame."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.rig import Point
from gazeedge.vision.ocular.outline import Ellipse, Outline, trace
from gazeedge.vision.ocular.pairing import Glints, guess_glints
from gazeedge.vision.ocular.reflections import MAX_SPOTS, Spot, remove_glare, take_spots
from gazeedge.vision.ocular.seeds import find_seeds

MIN_CONFIDENCE = 0.3
MIN_SEED_RADIUS_PX = 2.6
MAX_CROP_SIDE_PX = 320  # larger crops are shrunk to this
TYPICAL_PUPIL_RADIUS_MM = 2.0
GLINT_REACH_MM = 5.5  # from the pupil's centre
MAX_GLINT_RADIUS_MM = 0.7


class Pupil(Struct, frozen=True):
    centre_px: Point
    axes_px: Point  # the full lengths of the major and minor axes
    angle_deg: float  # of the major axis, clockwise from the image's x axis
    confidence: float  # 0 to 1


class Eye(Struct, frozen=True):
    pupil: Pupil | None = None
    glints_px: tuple[Point | None, Point | None] = (None, None)


class Finding(NamedTuple):
    """A pupil, and the spots that may be its glints."""

    ellipse: Ellipse
    confidence: float
    error_px: float  # an estimate of the centre's standard error
    spots: list[Spot]

    def eye(self, glints: Glints, zoom: float = 1.0) -> Eye:
        """The result, in the pixels of an image `zoom` times the size of the one searched."""
        x, y, radius, stretch, shear = self.ellipse
        excess, shift = math.hypot(stretch, shear), (zoom - 1) / 2
        axes_px = 2 * zoom * (radius + excess), 2 * zoom * (radius - excess)
        angle_deg = math.degrees(math.atan2(shear, stretch)) / 2
        first, second = ((spot.x * zoom + shift, spot.y * zoom + shift) if spot else None for spot in glints)
        return Eye(Pupil((x * zoom + shift, y * zoom + shift), axes_px, angle_deg, self.confidence), (first, second))


def detect_eye(image: np.ndarray) -> Eye:
    """The pupil and glints in an 8-bit grey picture of one eye. Of two glints, the image's left one comes first."""
    zoom = math.ceil(max(image.shape) / MAX_CROP_SIDE_PX)
    if min(image.shape) < 12 * max(zoom, 1):
        return Eye()
    if zoom > 1:
        image = cv2.resize(image, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    side = min(image.shape)
    rough = search(image, max(MIN_SEED_RADIUS_PX, side / 40), side / 3.5)
    if rough is None:
        return Eye()
    px_per_mm = rough.radius / TYPICAL_PUPIL_RADIUS_MM
    found = examine(image, rough, px_per_mm)
    return found.eye(guess_glints(found.spots, found.ellipse[:2], px_per_mm), zoom) if found else Eye()


def search(image: np.ndarray, min_radius_px: float, max_radius_px: float) -> Ellipse | None:
    """Roughly, the likeliest pupil anywhere in an image: the darkest of the well-formed discs."""
    grey = image.astype(np.float32, order="C")
    best, highest = None, 0.0
    for _, x, y, radius in find_seeds(image, min_radius_px, max_radius_px):
        outline = trace(grey, Ellipse(x, y, radius), 0.6, 3)
        merit = _confidence(outline) * (outline.iris - outline.dark) / (outline.dark + 3) ** 1.5
        if merit > highest and outline.ellipse.radius < 1.4 * max_radius_px:
            best, highest = outline.ellipse, merit
    return best


def examine(image: np.ndarray, guess: Ellipse, px_per_mm: float) -> Finding | None:
    """Measures the pupil that overlaps most of a guess, and the spots around it."""
    max_glint_radius = max(2.6, MAX_GLINT_RADIUS_MM * px_per_mm)
    reach = max(GLINT_REACH_MM * px_per_mm, 1.3 * guess.radius)
    window, left, top = cut(image, guess[:2], reach + 2 * max_glint_radius)
    grey = window.astype(np.float32, order="C")
    outline = trace(grey, Ellipse(guess.x - left, guess.y - top, *guess[2:]), 0.4, 1)
    if not outline.support:
        return None
    remove_glare(grey, outline, max_glint_radius)
    table = np.empty((MAX_SPOTS, len(Spot._fields)))
    count = take_spots(grey, outline, reach, max_glint_radius, table)
    outline = trace(grey, outline.ellipse, 0.2, 1)
    confidence = _confidence(outline)
    if confidence < MIN_CONFIDENCE:
        return None
    x, y, *shape = outline.ellipse
    spots = [Spot(spot_x + left, spot_y + top, *rest) for spot_x, spot_y, *rest in table[:count].tolist()]
    return Finding(Ellipse(x + left, y + top, *shape), confidence, 0.5 * outline.scatter * outline.dilution, spots)


def cut(image: np.ndarray, centre_px: Point, reach_px: float) -> tuple[np.ndarray, int, int]:
    """As much of a square as lies in the image, with its left and top."""
    x, y = centre_px
    left, top = max(0, int(x - reach_px)), max(0, int(y - reach_px))
    return image[top : max(0, int(y + reach_px) + 2), left : max(0, int(x + reach_px) + 2)], left, top


def _confidence(outline: Outline) -> float:
    """The share of the edge that was seen, marked down if the shape is too flat for a pupil."""
    ellipse = outline.ellipse
    flatness = math.hypot(ellipse.stretch, ellipse.shear) / ellipse.radius
    return outline.support * min(1.0, max(0.0, (0.35 - flatness) / 0.2))
