"""Follows one eye through video, starting each frame from the last."""

import math

import cv2
import numpy as np

from gazeedge.eye.optics import CORNEA_RADIUS_MM
from gazeedge.records import EyeFeatures
from gazeedge.rig import Point, Rig, Vector
from gazeedge.vision.ocular.detector import MIN_SHARPNESS, NEW_CONFIDENCE, Eye, PupilFit, cut, examine, pupil_inside
from gazeedge.vision.ocular.glint_matching import NO_GLINTS, GlintMatcher
from gazeedge.vision.ocular.noise import NO_NOISE, noise_in
from gazeedge.vision.ocular.outline import Shape
from gazeedge.vision.ocular.search import search
from gazeedge.vision.ocular.surround import surround_of

# Lengths in millimetres are those of usual eyes. The doubts are fitted to rendered eyes, and the rest are guesses.
SEARCH_REACH_MM = 14.0  # from the predicted centre of the eye
PUPIL_RADII_MM = (0.9, 5.5)  # as the cornea magnifies them, with room for an error in the scale
MEMORY_S = 0.5  # for how long the last pupil says where to look and what to expect
IRIS_RADIUS_MM = 4.2  # a disc this large may be the iris
SURE_CONFIDENCE, CLEARLY_BETTER = 0.7, 0.1
NOISE_PERIOD_S, NOISE_REACH_MM = 2.0, 6.0
RECHECK_S, RETRY_S = 0.3, 0.06  # between searches while the fit is poor, and while they find nothing
MIN_CONTRAST = 0.2
MAX_ERROR_MM = 0.06  # about 0.8° of gaze
CLEAN_ERROR_PX = 0.035  # up to this it is only noise, which the tracker measures for itself
CLEAN_DILUTION = 1.35  # the glints alone cause this much
DOUBT_PER_ERROR, DOUBT_PER_DILUTION, DOUBT_PER_SMEAR, DOUBT_PER_SMOOTHING = 1.8, 0.04, 0.4, 0.08
CLEAR_DILUTION = 1.7  # the pupil's shape is believed only when enough of its edge is in view
STEADINESS = 0.015  # the expected change in that shape, in radii


class PupilTracker:
    """Returns one eye's pupil and glints in each frame, in image pixels, with the doubt in them."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets the eye, as when another face is followed."""
        self._found: PupilFit | None = None
        self._glints = NO_GLINTS
        self._matcher = GlintMatcher()
        self._last: PupilFit | None = None
        self._noise, self._failed_searches = NO_NOISE, 0
        self._last_t_s = self._searched_s = self._noise_s = -math.inf
        self._shape: Shape | None = None

    @property
    def eye(self) -> Eye:
        """All that was found in the latest frame."""
        return self._found.eye(self._glints) if self._found else Eye()

    def follow(
        self, frame: np.ndarray, t_s: float, centre_px: Point, px_per_mm: float, glint_gap_px: Point | None
    ) -> EyeFeatures:
        """The eye near `centre_px`. `glint_gap_px` is the expected step from glint 0 to glint 1; None if unlit."""
        if not 0 <= t_s - self._last_t_s < MEMORY_S:
            self._last, self._shape = None, None
        if not 0 <= t_s - self._noise_s < NOISE_PERIOD_S:
            self._noise, self._noise_s = noise_in(cut(frame, centre_px, NOISE_REACH_MM * px_per_mm)[0]), t_s
        self._found = found = self._find_pupil(frame, t_s, centre_px, float(px_per_mm), glint_gap_px)
        if found is None:
            return EyeFeatures(centre_px=centre_px)
        self._failed_searches = 0
        x, y, radius, stretch, shear = found.ellipse
        first, second = self._glints = (
            self._matcher.match(found.spots, t_s, (x, y), px_per_mm, glint_gap_px) if glint_gap_px else NO_GLINTS
        )
        if first or second or found.confidence > SURE_CONFIDENCE:
            self._last, self._last_t_s = found, t_s
            if found.occlusion_factor < CLEAR_DILUTION:
                self._shape = found.ellipse.shape(STEADINESS)
        diameter_px = 2 * (radius + math.hypot(stretch, shear))
        first_px, second_px = first[:2] if first else None, second[:2] if second else None
        return EyeFeatures(
            (x, y), first_px, second_px, diameter_px, centre_px, _doubt_px(found, self._noise.smoothing_px)
        )

    def _find_pupil(
        self, frame: np.ndarray, t_s: float, centre_px: Point, px_per_mm: float, gap_px: Point | None
    ) -> PupilFit | None:
        """From the last pupil if that fits well, and otherwise by a search.

        A poor fit is searched again now and then too: a wrong outline would otherwise be its own next guess.
        """
        reach_px, last, age_s, quick = SEARCH_REACH_MM * px_per_mm, self._last, t_s - self._last_t_s, None
        if last and math.dist(last.ellipse[:2], centre_px) < reach_px:
            quick = _vetted(
                examine(frame, last.ellipse, px_per_mm, self._shape, gap_px, self._noise), last, age_s, px_per_mm
            )
            needed = max(0.75 * last.confidence, 0.0 if t_s - self._searched_s < RECHECK_S else SURE_CONFIDENCE)
            if quick and quick.confidence > needed:
                return quick
        if self._failed_searches > 1 and 0 <= t_s - self._searched_s < RETRY_S:  # a blink
            return quick
        self._searched_s, self._failed_searches = t_s, self._failed_searches + 1
        window, left, top = cut(frame, centre_px, reach_px)
        rough = next(search(window, PUPIL_RADII_MM[0] * px_per_mm, PUPIL_RADII_MM[1] * px_per_mm), None)
        if rough and rough.radius > IRIS_RADIUS_MM * px_per_mm and not surround_of(window, rough).suits_a_pupil:
            inner = pupil_inside(window, rough)
            rough = inner.ellipse if inner else None
        if rough is None:
            return quick
        rough = rough._replace(x=rough.x + left, y=rough.y + top)
        found = _vetted(examine(frame, rough, px_per_mm, self._shape, gap_px, self._noise), last, age_s, px_per_mm)
        found = found if found and (quick is None or found.confidence > quick.confidence) else quick
        if self._shape and (found is None or found.confidence < SURE_CONFIDENCE):
            free = _vetted(examine(frame, rough, px_per_mm, None, gap_px, self._noise), None, age_s, px_per_mm)
            if free and free.confidence > max(SURE_CONFIDENCE, found.confidence + CLEARLY_BETTER if found else 0.0):
                self._shape = None  # it was the remembered shape that did not fit
                return free
        return found


def _doubt_px(found: PupilFit, smoothing_px: float) -> float:
    """Neighbouring rays and frames share their errors, so a poor fit is further off than its standard error says.

    And however well the visible edge fits, the hidden part is only guessed from the pupil's shape. Smoothing
    hides the noise from the fit, but does not take it out of the result.
    """
    misfit_px = DOUBT_PER_ERROR * max(0.0, found.error_px - CLEAN_ERROR_PX)
    hidden_px = DOUBT_PER_DILUTION * found.ellipse.radius * min(max(0.0, found.occlusion_factor - CLEAN_DILUTION), 1.0)
    blur_px = DOUBT_PER_SMEAR * found.smear_px + DOUBT_PER_SMOOTHING * smoothing_px
    return round(1000 * math.hypot(misfit_px, hidden_px, blur_px)) / 1000  # as it is recorded


def _vetted(found: PupilFit | None, last: PupilFit | None, age_s: float, px_per_mm: float) -> PupilFit | None:
    """Drops what a blink leaves: a sliver of pupil, a shadow between lashes, the corner of the eye."""
    if found is None or found.error_px > MAX_ERROR_MM * px_per_mm or found.contrast < MIN_CONTRAST:
        return None
    radius = found.ellipse.radius
    if radius < 0.8 * PUPIL_RADII_MM[0] * px_per_mm:
        return None
    if (
        last
        and abs(math.log(radius / last.ellipse.radius)) < 0.06 + 0.5 * age_s
        and found.contrast > 0.75 * last.contrast
    ):
        return found
    if found.spots:
        needed = SURE_CONFIDENCE if last else NEW_CONFIDENCE
    elif found.sharpness > MIN_SHARPNESS:
        needed = SURE_CONFIDENCE
    else:
        return None
    return found if found.confidence > needed else None


def expected_glint_gap_px(rig: Rig, eye_mm: Vector) -> Point | None:
    """The step in the image from glint 0 to glint 1 on an average cornea at `eye_mm`; None if the rig has no lights."""
    if not rig.lights:
        return None
    towards = np.array([rig.camera.position_mm, *(light.position_mm for light in rig.lights)], float) - eye_mm
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    normals = towards[1:] + towards[0]
    glints_mm = eye_mm + CORNEA_RADIUS_MM * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    seen = (glints_mm - rig.camera.position_mm) @ rig.camera.rotation()
    first, second = rig.camera.focal_px * seen[:, :2] / seen[:, 2:]
    return float(second[0] - first[0]), float(second[1] - first[1])


def warm_up() -> None:
    """Compiles the kernels, or loads them from the cache, so that the first frame does not wait."""
    image = np.full((48, 48), 100, np.uint8)
    cv2.circle(image, (24, 24), 8, (10,), cv2.FILLED, cv2.LINE_AA)
    PupilTracker().follow(cv2.GaussianBlur(image, (0, 0), 2), 0.0, (24.0, 24.0), 4.0, (-9.0, 0.0))
