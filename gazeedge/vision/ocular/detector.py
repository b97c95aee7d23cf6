"""Finds the pupil and the reflections around it, in a crop of unknown scale or near a known place in a frame."""

import math
from itertools import islice

import cv2
import numpy as np
from msgspec import Struct
from numba import types

from gazeedge.eye.kernels import typed_kernel
from gazeedge.rig import Point
from gazeedge.vision.ocular import blur
from gazeedge.vision.ocular.glint_matching import Glints, guess_glints
from gazeedge.vision.ocular.noise import NO_NOISE, Noise
from gazeedge.vision.ocular.outline import FINE_REACH, SHAPE_SD, Ellipse, Shape, confidence_in, trace
from gazeedge.vision.ocular.reflections import MAX_SPOTS, Spot, remove_glare, take_spots
from gazeedge.vision.ocular.search import MIN_SIDE_PX, is_inside, search, search_inside
from gazeedge.vision.ocular.surround import surround_of

# Lengths in millimetres are those of usual eyes. The rest are fitted by trial to real and rendered ones.
MIN_CONFIDENCE = 0.4
NEW_CONFIDENCE = 0.5  # needed of a pupil that has not been seen a moment before
MIN_SHARPNESS = 2.0  # with no reflection near it, a softer disc is more likely the shadow of a closed eye
SOFT_CONFIDENCE, EVEN_IRIS = 0.75, 0.25  # unless it is this well outlined, and set in a ring this even
DARK_IRIS = 2.0  # skin at this level of a Surround shows that the ring is no skin itself
INNER_CONFIDENCE = 0.55  # needed of a pupil that only a search inside the iris found
LOST_SUPPORT = 0.4
BLURRED_PX = 3.5  # an edge this wide needs rays that look further out
SOFT_PX = 2.8  # from this width on, faint glints or a small pupil are better modelled than traced
CLEAR_SHARPNESS = 3.5  # on a pupil this large for its blur, glints leave enough of the edge for rays
BLURRED_REACH_MM = 4.0  # from the pupil's centre to the glints' midpoint
MAX_BLURRED_MISFIT, MIN_BLURRED_PEAK = 0.15, 0.3  # as shares of the pupil's contrast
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


class PupilFit(Struct, frozen=True, gc=False):
    """A pupil, and the spots that may be its glints."""

    ellipse: Ellipse
    confidence: float
    contrast: float  # how much darker the pupil is than the iris, as a share of the iris
    sharpness: float  # the radius, in edge widths
    occlusion_factor: float  # how many times less sure the centre is than with the whole edge in view
    error_px: float  # an estimate of the centre's standard error
    spots: list[Spot]
    smear_px: float = 0.0  # by how much the edge was too wide for rays to trace it truly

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
        found = _examine_unscaled(image, rough)
        surround = surround_of(image, found.ellipse if found else rough)
        if not surround.suits_a_pupil:
            found = pupil_inside(image, found.ellipse if found else rough)
        elif found and not (found.spots or found.sharpness > MIN_SHARPNESS):
            is_clear = surround.unevenness < EVEN_IRIS and surround.skin > DARK_IRIS
            found = found if is_clear and found.confidence > SOFT_CONFIDENCE else None
        if found and _leaves_room_for_an_eye(found.ellipse, image.shape):
            px_per_mm = found.ellipse.radius / TYPICAL_PUPIL_RADIUS_MM
            return found.eye(guess_glints(found.spots, found.ellipse[:2], px_per_mm), zoom)
    return Eye()


def pupil_inside(image: np.ndarray, iris: Ellipse) -> PupilFit | None:
    """The pupil in a dark disc that is no pupil itself, if the disc is an iris and its pupil can be seen."""
    for rough in search_inside(image, iris):
        found = _examine_unscaled(image, rough)
        if not (found and found.confidence > INNER_CONFIDENCE and is_inside(found.ellipse, iris)):
            continue
        has_glint = any(math.dist(spot[:2], iris[:2]) < iris.radius for spot in found.spots)
        if has_glint and _is_set_in_an_iris(image, found):  # lashes and shadows have darker middles too, but no glint
            return found
    return None


def _is_set_in_an_iris(image: np.ndarray, found: PupilFit) -> bool:
    surround = surround_of(image, found.ellipse)
    return surround.suits_a_pupil and surround.skin > DARK_IRIS


def _leaves_room_for_an_eye(pupil: Ellipse, shape: tuple[int, ...]) -> bool:
    """Whether it is small enough, and far enough from the picture's edge, for most of an iris to be in view."""
    height, width = shape
    room_px = min(pupil.x, pupil.y, width - pupil.x, height - pupil.y)
    return pupil.radius < min(shape) / 3.5 and room_px > max(1.2 * pupil.radius, 0.12 * min(shape))


def _examine_unscaled(image: np.ndarray, rough: Ellipse) -> PupilFit | None:
    found = examine(image, rough, rough.radius / TYPICAL_PUPIL_RADIUS_MM)
    return found if found and found.confidence > NEW_CONFIDENCE else None


def examine(
    image: np.ndarray,
    guess: Ellipse,
    px_per_mm: float,
    shape: Shape | None = None,
    gap_px: Point | None = None,
    noise: Noise = NO_NOISE,
) -> PupilFit | None:
    """Measures the pupil that overlaps most of a guess, and the spots around it.

    Given the expected step from glint 0 to glint 1, it also measures an eye that is badly out of focus.
    With `noise`, the picture is smoothed first and faint spots are left out.
    """
    max_glint_radius = max(2.6, MAX_GLINT_RADIUS_MM * px_per_mm)
    reach = max(GLINT_REACH_MM * px_per_mm, 1.3 * guess.radius)
    window, left, top = cut(image, guess[:2], reach + 2 * max_glint_radius + 2)
    if noise.smoothing_px and window.size:
        window = cv2.GaussianBlur(window, (0, 0), noise.smoothing_px)
    shape, spots = shape or guess.shape(SHAPE_SD), np.empty((MAX_SPOTS, 5))
    ellipse, levels, quality, count = _measure(window, left, top, guess[:], shape, reach, max_glint_radius, spots)
    confidence, contrast, sharpness, occlusion_factor, error_px = quality
    edge_width, smear_px = levels[2], 0.0
    if edge_width > SOFT_PX:
        smear_px = edge_width - BLURRED_PX if edge_width > BLURRED_PX and sharpness < CLEAR_SHARPNESS else 0.0
        if gap_px and (smear_px or count < 2 or sharpness < MIN_SHARPNESS):
            grey, model = window.astype(np.float32, order="C"), np.empty(blur.NUMBERS)
            rough = (ellipse[0] - left, ellipse[1] - top, *ellipse[2:], *levels)
            misfit, fit_error_px = blur.fit_blurred(grey, rough, shape, gap_px, BLURRED_REACH_MM * px_per_mm, model)
            if misfit < MAX_BLURRED_MISFIT and (
                found := _modelled(model, left, top, misfit, occlusion_factor, fit_error_px)
            ):
                return found
    if not confidence >= MIN_CONFIDENCE:
        return None
    placed = [tuple.__new__(Spot, row) for row in spots[:count].tolist() if row[3] > noise.min_peak]
    if sharpness < MIN_SHARPNESS:  # glints that melt into the edge make it seem narrow, but are as wide as the blur
        smear_px = max([smear_px, *(spot.sigma / blur.SIGMA_PER_WIDTH - SOFT_PX for spot in placed)])
    pupil = tuple.__new__(Ellipse, ellipse)
    return PupilFit(pupil, confidence, contrast, sharpness, occlusion_factor, error_px, placed, smear_px)


def _modelled(
    model: np.ndarray, left: int, top: int, misfit: float, occlusion_factor: float, error_px: float
) -> PupilFit | None:
    """What a model of a blurred eye says, if its spots are bright and alike enough to be glints."""
    x, y, radius, stretch, shear, edge_sigma, dark, iris, _, _, sigma, x0, y0, peak0, x1, y1, peak1 = model.tolist()
    if not min(peak0, peak1) > max(MIN_BLURRED_PEAK * (iris - dark), 0.5 * max(peak0, peak1)):
        return None
    return PupilFit(
        Ellipse(x + left, y + top, radius, stretch, shear),
        confidence=1 - 0.5 * misfit / MAX_BLURRED_MISFIT,
        contrast=1 - dark / iris,
        sharpness=radius * blur.SIGMA_PER_WIDTH / edge_sigma,
        occlusion_factor=occlusion_factor,
        error_px=error_px,
        spots=[Spot(x0 + left, y0 + top, sigma, peak0, misfit), Spot(x1 + left, y1 + top, sigma, peak1, misfit)],
    )


_WINDOW = types.Array(types.uint8, 2, "A", readonly=True)
_FIVE, _THREE = types.UniTuple(types.float64, 5), types.UniTuple(types.float64, 3)


@typed_kernel(_WINDOW, types.intp, types.intp, _FIVE, _THREE, types.float64, types.float64, types.float64[:, ::1])
def _measure(
    window: np.ndarray,
    left: int,
    top: int,
    guess: tuple[float, ...],
    shape: Shape,
    reach: float,
    max_glint_radius: float,
    spots: np.ndarray,
) -> tuple[tuple[float, ...], tuple[float, float, float], tuple[float, float, float, float, float], int]:
    """Traces the pupil, takes the reflections out of a copy of the window, and traces it again.

    Places are in the frame's pixels. Only plain tuples go in and out, because named ones cost microseconds to pass.
    """
    grey = np.empty(window.shape, np.float32)
    for row in range(window.shape[0]):
        for column in range(window.shape[1]):
            grey[row, column] = window[row, column]
    guess = (guess[0] - left, guess[1] - top, guess[2], guess[3], guess[4])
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
    error = 0.5 * outline.scatter * outline.occlusion_factor
    for i in range(count):
        spots[i, 0], spots[i, 1] = spots[i, 0] + left, spots[i, 1] + top
    x, y, radius, stretch, shear = outline.ellipse
    quality = confidence_in(outline), contrast, sharpness, outline.occlusion_factor, error
    return (x + left, y + top, radius, stretch, shear), (outline.dark, outline.iris, outline.edge_width), quality, count


def cut(image: np.ndarray, centre_px: Point, reach_px: float) -> tuple[np.ndarray, int, int]:
    """As much of a square as lies in the image, with its left and top."""
    x, y = centre_px
    left, top = max(0, int(x - reach_px)), max(0, int(y - reach_px))
    return image[top : max(0, int(y + reach_px) + 2), left : max(0, int(x + reach_px) + 2)], left, top
