"""Follows one eye through video, starting each frame from the last."""

import math

import cv2
import numpy as np

from gazeedge.records import EyeFeatures
from gazeedge.rig import Point, Rig, Vector
from gazeedge.vision.ocular.detector import Eye, Finding, cut, detect_eye, examine
from gazeedge.vision.ocular.outline import ROUND, Ellipse
from gazeedge.vision.ocular.pairing import Glints, match_lone, match_pair
from gazeedge.vision.ocular.search import search

CORNEA_RADIUS_MM = 7.8
SEARCH_REACH_MM = 14.0  # from the predicted centre of the eye
PUPIL_RADII_MM = (0.9, 4.8)  # as the cornea magnifies them
MEMORY_S = 0.5  # for how long the last pupil and glints say where to look
SURE_CONFIDENCE = 0.6
MIN_CONFIDENCE = 0.4
UNLIT_CONFIDENCE = 0.75  # needed of a new pupil with no reflection near it
MIN_CONTRAST = 0.2
MAX_ERROR_MM = 0.06  # about 0.8° of gaze
STEADINESS = 0.02  # the expected change in the pupil's shape between frames, in radii


class EyeFollower:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets the eye, as when another face is followed."""
        self.eye = Eye()
        self._last: Finding | None = None
        self._last_t_s = -math.inf
        self._glints: Glints = (None, None)
        self._glints_t_s = -math.inf
        self._glints_pupil_px: Point = (0.0, 0.0)

    def follow(
        self, frame: np.ndarray, t_s: float, centre_px: Point, px_per_mm: float, glint_gap_px: Point | None
    ) -> EyeFeatures:
        """The eye near `centre_px`. `glint_gap_px` is the expected step from glint 0 to glint 1; None if unlit."""
        found = self._find_pupil(frame, t_s, centre_px, float(px_per_mm))
        if found is None:
            self.eye = Eye()
            return EyeFeatures(centre_px=centre_px)
        if found.confidence > SURE_CONFIDENCE:
            self._last, self._last_t_s = found, t_s
        glints = self._find_glints(found, t_s, px_per_mm, glint_gap_px) if glint_gap_px else (None, None)
        self.eye = found.eye(glints)
        assert self.eye.pupil
        return EyeFeatures(self.eye.pupil.centre_px, *self.eye.glints_px, self.eye.pupil.axes_px[0], centre_px)

    def _find_pupil(self, frame: np.ndarray, t_s: float, centre_px: Point, px_per_mm: float) -> Finding | None:
        age_s, reach_px = t_s - self._last_t_s, SEARCH_REACH_MM * px_per_mm
        last = self._last if 0 <= age_s < MEMORY_S else None
        shape, quick = ROUND, None
        if last and math.dist(last.ellipse[:2], centre_px) < reach_px:
            _, _, radius, stretch, shear = last.ellipse
            shape = (stretch / radius, shear / radius, STEADINESS)
            quick = _vetted(examine(frame, last.ellipse, px_per_mm, shape), last, age_s, px_per_mm)
            if quick and quick.confidence > SURE_CONFIDENCE:
                return quick
        window, left, top = cut(frame, centre_px, reach_px)
        smallest, largest = (radius_mm * px_per_mm for radius_mm in PUPIL_RADII_MM)
        candidates = search(window, smallest, largest)
        if not candidates:
            return quick
        x, y, *size = candidates[0]
        found = examine(frame, Ellipse(x + left, y + top, *size), px_per_mm, shape)
        found = _vetted(found, last, age_s, px_per_mm)
        return found if found and (quick is None or found.confidence > quick.confidence) else quick

    def _find_glints(self, found: Finding, t_s: float, px_per_mm: float, gap_px: Point) -> Glints:
        x, y = pupil_px = found.ellipse[:2]
        glints = match_pair(found.spots, pupil_px, px_per_mm, gap_px, 1.0)
        if not any(glints) and t_s - self._glints_t_s < MEMORY_S:
            shift_px = x - self._glints_pupil_px[0], y - self._glints_pupil_px[1]
            glints = match_lone(found.spots, self._glints, shift_px, gap_px)
        if any(glints):
            self._glints, self._glints_t_s, self._glints_pupil_px = glints, t_s, pupil_px
        return glints


def _vetted(found: Finding | None, last: Finding | None, age_s: float, px_per_mm: float) -> Finding | None:
    """Drops what a blink leaves: a sliver of pupil, a shadow between lashes, the corner of the eye."""
    if found is None or found.error_px > MAX_ERROR_MM * px_per_mm or found.contrast < MIN_CONTRAST:
        return None
    if last is None:
        return found if found.confidence > (SURE_CONFIDENCE if found.spots else UNLIT_CONFIDENCE) else None
    growth = abs(math.log(found.ellipse.radius / last.ellipse.radius))
    alike = growth < 0.06 + 0.5 * age_s and found.contrast > 0.75 * last.contrast
    return found if found.confidence > (MIN_CONFIDENCE if alike else UNLIT_CONFIDENCE) else None


def expected_glint_gap_px(rig: Rig, eye_mm: Vector) -> Point | None:
    """The step in the image from glint 0 to glint 1 on an average cornea at `eye_mm`; None if the rig has no lights."""
    if not rig.lights:
        return None
    towards = np.array([rig.camera.position_mm, *(light.position_mm for light in rig.lights)]) - eye_mm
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
    detect_eye(image)
