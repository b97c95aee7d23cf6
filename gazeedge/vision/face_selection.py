"""Which of the faces in view is the participant's. Faces are told apart by where they are, never by how they look."""

import math
from collections.abc import Sequence

from gazeedge.rig import Camera
from gazeedge.vision.face_search import FACE_REGION_MM
from gazeedge.vision.region import Region

_SEAT_KEPT_S = 3.0  # for a participant who is hidden or has turned away, before a bystander may have it
_CLEARLY_NEARER_MM = 40.0
_CHALLENGE_S = 1.5
_DEPTH_WEIGHT = 0.4  # depth is judged from a face's size, which says less than its place does


class FaceSelector:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._seat_range_mm = math.dist(camera.position_mm, camera.looks_at_mm)
        self.bystanders: Sequence[Region] = ()
        self.vacated_s = -math.inf
        self._vacated: Region | None = None
        self._stand_in = False
        self._challenged_s = math.inf

    def vacate(self, t_s: float, region: Region) -> None:
        self.vacated_s, self._vacated, self._challenged_s = t_s, region, math.inf

    def choose(self, t_s: float, faces: Sequence[Region]) -> Region | None:
        """The face to follow, when none is being followed. The others become the bystanders."""
        kept = self._vacated if t_s - self.vacated_s < _SEAT_KEPT_S else None
        if kept:
            chosen = min((face for face in faces if not self.is_bystander(face, kept)), key=kept.mismatch, default=None)
        else:
            chosen = min(faces, key=self._from_seat_mm, default=None)
        if chosen:
            elsewhere = self._vacated is not None and not chosen.overlaps(self._vacated)
            self._stand_in = elsewhere or (self._stand_in and kept is not None)
        if faces or not kept:
            self.bystanders = [face for face in faces if face is not chosen]
        return chosen

    def should_yield(self, t_s: float, followed: Region, others: Sequence[Region], has_glints: bool) -> bool:
        """Note who else is there. True if the followed face is a poster's or a stand-in's, and a better has come."""
        self.bystanders = others
        nearest_mm = min(map(self._from_seat_mm, others), default=math.inf)
        if (has_glints and not self._stand_in) or nearest_mm > self._from_seat_mm(followed) - _CLEARLY_NEARER_MM:
            self._challenged_s = math.inf
            return False
        self._challenged_s = min(self._challenged_s, t_s)
        if t_s - self._challenged_s < _CHALLENGE_S:
            return False
        self._vacated, self._challenged_s = None, math.inf
        return True

    def is_bystander(self, face: Region, participant: Region) -> bool:
        """Whether a face is nearer to where a bystander was than to where the participant was."""
        return any(face.mismatch(bystander) < face.mismatch(participant) for bystander in self.bystanders)

    def _from_seat_mm(self, face: Region) -> float:
        """How far a face is from where the camera is aimed."""
        mm_per_px = FACE_REGION_MM / face.side_px
        aside_mm = math.dist(face.centre_px, self._camera.centre_px) * mm_per_px
        return math.hypot(aside_mm, _DEPTH_WEIGHT * (self._camera.focal_px * mm_per_px - self._seat_range_mm))
