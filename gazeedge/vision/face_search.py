"""Looking over the whole view for faces: when to look, and a look spread over several frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from gazeedge.rig import Camera
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.networks import Detection, Networks
from gazeedge.vision.region import Region

FACE_REGION_MM = 250.0  # the side of an adult's Mesh.region

_STRONG_SCORE = 0.5  # a weaker candidate is never a second face
_WEAK_PAUSE_S = 3.0  # after a false candidate, before weak ones are checked again: clutter is full of them
_GLANCE_CELLS = (16, 12)
_HEAD_REACH = 0.42  # in sides of its region: a head's half-width, with room to move


@dataclass(frozen=True, slots=True)
class Find:
    mesh: Mesh
    looked_in: Region
    region: Region


class FaceSearch:
    """A look runs the detector on one frame, and then the mesh on one candidate a frame."""

    def __init__(self, camera: Camera, networks: Networks) -> None:
        self._networks = networks
        self._views = _views(camera)
        self._views_left: list[Region] = []
        self._candidates: list[Detection] = []
        self._detect_other_faces: Callable[[], list[Detection]] | None = None
        self._refuted_s = -math.inf
        self.finds: list[Find] = []
        self.started_s = -math.inf

    @property
    def is_looking(self) -> bool:
        return bool(self._candidates or self._detect_other_faces)

    @property
    def has_more_views(self) -> bool:
        """Whether a search has yet to try some part of the frame."""
        return bool(self._views_left)

    def start(self, t_s: float, frame: np.ndarray, followed: Region | None) -> None:
        """Begin a look for any face, or for those besides the followed one."""
        self.started_s, self.finds = t_s, []
        if followed is None:
            view, *self._views_left = self._views_left or self._views
            least = _STRONG_SCORE if t_s - self._refuted_s < _WEAK_PAUSE_S else 0.0
            self._candidates = [found for found in self._networks.detect(frame, view) if found.score > least]
        else:
            self._detect_other_faces = self._networks.detect_later(frame, self._views[-1])  # this frame has other work

    def check_next(self, frame: np.ndarray, followed: Region | None) -> None:
        """Add the next candidate to `finds` if it is a face, and a new one."""
        if self._detect_other_faces and followed:
            strong = (found for found in self._detect_other_faces() if found.score > _STRONG_SCORE)
            self._candidates = [found for found in strong if not found.region.overlaps(followed)]
            self._detect_other_faces = None
            return
        candidate = self._candidates.pop(0)
        mesh = self._networks.mesh(frame, candidate.region)
        if mesh is None or not candidate.is_borne_out(mesh):
            self._refuted_s = self.started_s
            return
        region = mesh.region()
        if not any(known and region.overlaps(known) for known in (followed, *(find.region for find in self.finds))):
            self.finds.append(Find(mesh, candidate.region, region))
            self._candidates = [other for other in self._candidates if other.score > _STRONG_SCORE]

    def abandon(self) -> None:
        self._candidates, self.finds, self._views_left, self.started_s = [], [], [], -math.inf
        self._refuted_s, self._detect_other_faces = -math.inf, None


class ChangeWatch:
    """Tells whether a scene has changed, from a few thousand of its pixels."""

    def __init__(self) -> None:
        self._remembered = np.zeros(_GLANCE_CELLS[::-1], np.float32)
        self._glanced_s = -math.inf

    def remember(self, frame: np.ndarray) -> None:
        self._remembered = _glance(frame)

    def has_changed(self, t_s: float, frame: np.ndarray, period_s: float, beside: Region | None = None) -> bool:
        """Glances at most once a period. With `beside`, it leaves out that head, and the strip above and below it."""
        if t_s - self._glanced_s < period_s:
            return False
        self._glanced_s = t_s
        changed = np.abs(_glance(frame) - self._remembered) > 3 + 0.15 * self._remembered
        if beside:
            changed &= _aside_px(frame, beside) > _HEAD_REACH * beside.side_px
        return int(changed.sum()) >= 2


def _glance(frame: np.ndarray) -> np.ndarray:
    sparse = cv2.resize(frame, (4 * _GLANCE_CELLS[0], 4 * _GLANCE_CELLS[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sparse, _GLANCE_CELLS, interpolation=cv2.INTER_AREA).astype(np.float32)


def _aside_px(frame: np.ndarray, head: Region) -> np.ndarray:
    """How far each cell of a glance is from a head's upright axis."""
    x, y = (
        (np.arange(cells) + 0.5) * size / cells - centre
        for cells, size, centre in zip(_GLANCE_CELLS, frame.shape[::-1], head.centre_px, strict=True)
    )
    return np.abs(x * math.cos(head.angle_rad) + y[:, None] * math.sin(head.angle_rad))


def _views(camera: Camera) -> list[Region]:
    """Where to look, the whole frame last. The detector misses a face that fills its view, or is a speck in it."""
    face_px = FACE_REGION_MM * camera.focal_px / math.dist(camera.position_mm, camera.looks_at_mm)
    (width, height), upright_rad = camera.size_px, -math.radians(camera.roll_deg)
    longest = max(width, height)
    whole = Region(((width - 1) / 2, (height - 1) / 2), min(max(longest, 1.3 * face_px), 1.5 * longest), upright_rad)
    return [Region(camera.centre_px, 2.5 * face_px, upright_rad), whole] if longest > 3.5 * face_px else [whole]
