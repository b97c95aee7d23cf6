"""Searching the whole view for faces, over several frames, and noticing when the view has changed."""

import math
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.rig import Camera
from gazeedge.vision.aim import FACE_REGION_MM
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.networks import Detection, Networks
from gazeedge.vision.region import Region

# All of these are guesses.
_SAME_FACE = 0.3  # between the centres of two meshes' regions, in sides of the smaller
_STRONG_SCORE = 0.5  # clutter is full of weaker candidates
_REFUTED_S, _REFUTED_MISMATCH = 10.0, 0.15  # for how long, and how near a false one, a weak candidate is passed over
_CELLS, _SAMPLES = (16, 12), 8  # of the grid in which changes are sought, and pixels read along each cell's side
_CHANGE_LEVELS, _CHANGE_SHARE = 1.5, 0.15  # a cell has changed by these grey levels plus this share of its own
_HEAD_REACH = 0.42  # in sides of its region: a head's half-width, with room to move


class FoundFace(Struct, frozen=True):
    mesh: Mesh
    looked_in: Region
    region: Region


class FaceSearch:
    """A search runs the detector on one frame, then the mesh on one candidate a frame, and leaves faces in `found`."""

    def __init__(self, camera: Camera, networks: Networks) -> None:
        self._networks = networks
        self._views, self._views_for_others = _views(camera)
        self._views_left: list[Region] = []
        self._candidates: list[Detection] = []
        self._detections: list[Callable[[], list[Detection]]] = []  # cut from a frame, and yet to be run
        self._refuted: deque[tuple[float, Region]] = deque(maxlen=8)
        self.found: list[FoundFace] = []
        self.started_s = -math.inf

    @property
    def is_running(self) -> bool:
        return bool(self._candidates or self._detections)

    @property
    def has_more_views(self) -> bool:
        """Whether some part of the frame has yet to be tried."""
        return bool(self._views_left)

    def start(self, t_s: float, frame: np.ndarray, followed: Region | None) -> None:
        """Begin a search for any face, or for those besides the followed one."""
        self.started_s, self.found = t_s, []
        if followed is None:
            view, *self._views_left = self._views_left or self._views
            self._candidates = self._worth_checking(self._networks.detect(frame, view))
        else:  # this frame has other work
            self._detections = [self._networks.detect_later(frame, view, followed) for view in self._views_for_others]

    def check_next(self, frame: np.ndarray, followed: Region | None) -> None:
        """Add the next candidate to `found` if it is a face, and a new one."""
        if self._detections and followed:
            others = [other for other in self._detections.pop()() if not other.region.overlaps(followed)]
            self._candidates += self._worth_checking(others)
            return
        candidate = self._candidates.pop(0)
        mesh = self._networks.mesh(frame, candidate.region)
        region = mesh.region() if mesh and candidate.is_borne_out(mesh) else None
        known = [*([followed] if followed else []), *(found.region for found in self.found)]
        if mesh and region and not any(_is_same_face(region, other) for other in known):
            self.found.append(FoundFace(mesh, candidate.region, region))
            self._candidates = [other for other in self._candidates if not other.region.overlaps(region)]
        else:
            self._refuted.append((self.started_s, candidate.region))

    def abandon(self) -> None:
        self._candidates, self.found, self._views_left, self.started_s = [], [], [], -math.inf
        self._detections = []
        self._refuted.clear()

    def _worth_checking(self, candidates: list[Detection]) -> list[Detection]:
        refuted = [region for t_s, region in self._refuted if self.started_s - t_s < _REFUTED_S]
        return [
            each
            for each in candidates
            if each.score > _STRONG_SCORE or all(each.region.mismatch(false) > _REFUTED_MISMATCH for false in refuted)
        ]


class ChangeDetector:
    """Tells whether a scene has changed, from a few thousand of its pixels."""

    def __init__(self) -> None:
        self._remembered = np.zeros(_CELLS[::-1], np.float32)
        self._checked_s = -math.inf

    def remember(self, frame: np.ndarray) -> None:
        self._remembered = _cell_means(frame)

    def has_changed(self, t_s: float, frame: np.ndarray, period_s: float, beside: Region | None = None) -> bool:
        """Checks at most once a period. With `beside`, it leaves out that head, and the strip above and below it."""
        if t_s - self._checked_s < period_s:
            return False
        self._checked_s = t_s
        changed = np.abs(_cell_means(frame) - self._remembered) > _CHANGE_LEVELS + _CHANGE_SHARE * self._remembered
        if beside:
            changed &= _aside_px(frame, beside) > _HEAD_REACH * beside.side_px
        return int(changed.sum()) >= 2


def _is_same_face(one: Region, other: Region) -> bool:
    """Stricter than `Region.overlaps`, so that someone who comes back in front of a smaller face is found."""
    return math.dist(one.centre_px, other.centre_px) < _SAME_FACE * min(one.side_px, other.side_px)


def _cell_means(frame: np.ndarray) -> np.ndarray:
    sparse = cv2.resize(frame, (_SAMPLES * _CELLS[0], _SAMPLES * _CELLS[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sparse.astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)


def _aside_px(frame: np.ndarray, head: Region) -> np.ndarray:
    """How far each cell is from a head's upright axis."""
    x, y = (
        (np.arange(cells) + 0.5) * size / cells - centre
        for cells, size, centre in zip(_CELLS, frame.shape[::-1], head.centre_px, strict=True)
    )
    return np.abs(x * math.cos(head.angle_rad) + y[:, None] * math.sin(head.angle_rad))


def _views(camera: Camera) -> tuple[list[Region], list[Region]]:
    """Where to search for any face, and for others. The detector misses one that fills its view or is small in it."""
    face_px = FACE_REGION_MM * camera.focal_px / math.dist(camera.position_mm, camera.looks_at_mm)
    (width, height), upright_rad = camera.size_px, -math.radians(camera.roll_deg)
    longest = max(width, height)
    whole = Region(((width - 1) / 2, (height - 1) / 2), min(max(longest, 1.3 * face_px), 1.5 * longest), upright_rad)
    if longest < 2.5 * face_px:
        return [whole], [whole]
    side_px = max(0.6 * longest, min(width, height))
    ends = (
        [(side_px / 2, height / 2), (width - side_px / 2, height / 2)]
        if width >= height
        else [(width / 2, side_px / 2), (width / 2, height - side_px / 2)]
    )
    halves = [Region(centre_px, side_px, upright_rad) for centre_px in ends] if side_px < 0.9 * longest else []
    return [Region(camera.centre_px, 2.5 * face_px, upright_rad), whole, *halves], halves or [whole]
