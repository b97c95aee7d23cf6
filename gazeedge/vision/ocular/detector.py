"""Finds the pupil and the reflections around it, in a crop of unknown scale or near a known place in a frame."""

import math
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.rig import Point
from gazeedge.vision.ocular.numerics import kernel
from gazeedge.vision.ocular.outline import FINE_REACH, SHAPE_SD, Ellipse, Shape, confidence_in, trace
from gazeedge.vision.ocular.pairing import Glints, guess_glints
from gazeedge.vision.ocular.reflections import MAX_SPOTS, Spot, remove_glare, take_spots
from gazeedge.vision.ocular.search import MIN_SIDE_PX, search

MIN_CONFIDENCE = 0.4
NEW_CONFIDENCE = 0.5  # needed of a pupil that has not been seen a moment before
MIN_SHARPNESS = 2.0  # with no reflection near it, a softer disc is more likely the shadow of a closed eye
LOST_SUPPORT = 0.4
BLURRED_PX = 3.5  # an edge this wide needs rays that look further out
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
    contrast: float  # how much darker the pupil is than the iris, as a share of the iris
    sharpness: float  # the radius, in edge widths
    dilution: float  # how many times less sure the centre is than with the whole edge in view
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
    if min(image.shape) < MIN_SIDE_PX * max(zoom, 1):
        return Eye()
    if zoom > 1:
        image = cv2.resize(image, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    side = min(image.shape)
    for rough in islice(search(image, side / 32, side / 3.5), 2):
        px_per_mm = rough.radius / TYPICAL_PUPIL_RADIUS_MM
        found = examine(image, rough, px_per_mm)
        if found and found.confidence > NEW_CONFIDENCE and (found.spots or found.sharpness > MIN_SHARPNESS):
            return found.eye(guess_glints(found.spots, found.ellipse[:2], px_per_mm), zoom)
    return Eye()


def examine(image: np.ndarray, guess: Ellipse, px_per_mm: float, shape: Shape | None = None) -> Finding | None:
    """Measures the pupil that overlaps most of a guess, and the spots around it."""
    x, y, radius, stretch, shear = guess
    max_glint_radius = max(2.6, MAX_GLINT_RADIUS_MM * px_per_mm)
    reach = max(GLINT_REACH_MM * px_per_mm, 1.3 * radius)
    window, left, top = cut(image, (x, y), reach + 2 * max_glint_radius + 2)
    grey, spots = window.astype(np.float32, order="C"), np.empty((MAX_SPOTS, len(Spot._fields)))
    (x, y, radius, stretch, shear), quality, count = _measure(
        grey,
        (x - left, y - top, radius, stretch, shear),
        shape or guess.shape(SHAPE_SD),
        reach,
        max_glint_radius,
        spots,
    )
    if not quality[0] >= MIN_CONFIDENCE:
        return None
    placed = [Spot(across + left, down + top, *rest) for across, down, *rest in spots[:count].tolist()]
    return Finding(Ellipse(x + left, y + top, radius, stretch, shear), *quality, placed)


@kernel
def _measure(
    grey: np.ndarray, guess: tuple[float, ...], shape: Shape, reach: float, max_glint_radius: float, spots: np.ndarray
) -> tuple[tuple[float, ...], tuple[float, float, float, float, float], int]:
    """Traces the pupil, takes the reflections out of the image, and traces it again.

    Only plain tuples go in and out, because named ones cost microseconds to pass.
    """
    outline, count = trace(grey, Ellipse(*guess), 0.0, 0.35, shape), 0
    if outline.support < LOST_SUPPORT:  # perhaps a saccade
        wide = trace(grey, Ellipse(*guess), 0.0, 0.8, shape)
        outline = wide if wide.support > outline.support else outline
    moved = math.hypot(outline.ellipse.x - guess[0], outline.ellipse.y - guess[1]) > 0.1 * guess[2]
    if outline.support and (moved or outline.edge_width > BLURRED_PX):
        outline = trace(grey, outline.ellipse, outline.edge_width, 0.25, shape)
    if outline.support:
        max_glint_radius = max(max_glint_radius, 0.7 * outline.edge_width)  # defocus widens both
        remove_glare(grey, outline, max_glint_radius)
        count = take_spots(grey, outline, reach, max_glint_radius, spots)
        outline = trace(grey, outline.ellipse, outline.edge_width, FINE_REACH, shape)
    contrast, sharpness = 1 - outline.dark / outline.iris, outline.ellipse.radius / outline.edge_width
    error = 0.5 * outline.scatter * outline.dilution
    return outline.ellipse[:], (confidence_in(outline), contrast, sharpness, outline.dilution, error), count


def cut(image: np.ndarray, centre_px: Point, reach_px: float) -> tuple[np.ndarray, int, int]:
    """As much of a square as lies in the image, with its left and top."""
    x, y = centre_px
    left, top = max(0, int(x - reach_px)), max(0, int(y - reach_px))
    return image[top : max(0, int(y + reach_px) + 2), left : max(0, int(x + reach_px) + 2)], left, top
