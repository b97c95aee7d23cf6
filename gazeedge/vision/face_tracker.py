"""Staying with one face, and spending at most one network run on any frame."""

import math

import numpy as np

from gazeedge.rig import Camera
from gazeedge.vision.face import Face, MeshRefresh
from gazeedge.vision.face_search import ChangeWatch, FaceSearch
from gazeedge.vision.face_selection import FaceSelector
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.networks import MESH_STEPS, Networks
from gazeedge.vision.region import Region

_GAP_S = 0.5  # between frames; after one, nothing known is trusted
_MAX_ROUGH_RUNS = 3  # of the mesh in a row on a badly framed face; some views never settle
_MAX_STRAIN, _STILL_STRAIN = 0.12, 0.05  # see Face.motion_since_mesh
_STILL_PATIENCE = 3  # a head that is still waits this many times as long for the mesh
_COMPANY_PERIOD_S, _STILL_COMPANY_PERIOD_S = 2.0, 8.0
_JUST_LOST_S, _JUST_LOST_PERIOD_S = 1.0, 0.2
_CHANGING_PERIOD_S = 0.4
_STILL_PERIOD_S, _GLANCE_PERIOD_S = 4.0, 0.2


class FaceTracker:
    def __init__(self, camera: Camera, networks: Networks) -> None:
        self._networks = networks
        self._lookout, self._watch, self._seating = FaceSearch(camera, networks), ChangeWatch(), FaceSelector(camera)
        self._face: Face | None = None
        self._renewal: MeshRefresh | None = None
        self._last_s = -math.inf
        self._rough_runs = 0

    @property
    def faces(self) -> int:
        """How many are in view."""
        return (self._face is not None) + len(self._seating.bystanders)

    def update(self, t_s: float, frame: np.ndarray, mesh_period_s: float, has_glints: bool) -> Face | None:
        """The followed face in this frame. At least one frame with none comes between two people's faces."""
        interval_s, self._last_s = t_s - self._last_s, t_s
        face = self._face
        if face is None:
            self._search(t_s, frame)
        elif not face.follow(frame) or interval_s >= _GAP_S or 0 < self._rough_runs <= _MAX_ROUGH_RUNS:
            self._renew_at_once(t_s, frame, face)
        elif self._renewal:
            self._renew_by_a_step(t_s, frame, face, self._renewal)
        elif self._lookout.is_looking or self._is_company_due(t_s, frame, face, has_glints):
            self._look_for_other_faces(t_s, frame, face.mesh_now().region(), has_glints)
        elif _is_mesh_due(t_s - face.mesh_t_s, face.motion_since_mesh, mesh_period_s, has_glints):
            if mesh_period_s > (1 + MESH_STEPS) * interval_s:
                self._renewal = MeshRefresh(face, frame, self._networks)
            else:
                self._renew_at_once(t_s, frame, face)
        return self._face

    def _renew_at_once(self, t_s: float, frame: np.ndarray, face: Face) -> None:
        region = face.mesh_now().region()
        self._adopt(t_s, frame, self._networks.mesh(frame, region), region)

    def _renew_by_a_step(self, t_s: float, frame: np.ndarray, face: Face, renewal: MeshRefresh) -> None:
        mesh = renewal.step()
        if not renewal.steps_left:
            self._adopt(t_s, frame, mesh, face.mesh_now().region())

    def _adopt(self, t_s: float, frame: np.ndarray, mesh: Mesh | None, region: Region) -> None:
        """Follow the mesh that was found in a region, unless it has slid onto someone else."""
        self._renewal = None
        if mesh is None or self._seating.is_bystander(mesh.region(), region):
            self._seating.vacate(t_s, region)
            self._let_go()
        else:
            self._follow(Face(t_s, frame, mesh, region))

    def _follow(self, face: Face) -> None:
        self._face, self._rough_runs = face, 0 if face.is_well_framed else self._rough_runs + 1

    def _let_go(self) -> None:
        self._face, self._rough_runs = None, 0
        self._lookout.abandon()

    def _is_company_due(self, t_s: float, frame: np.ndarray, face: Face, has_glints: bool) -> bool:
        waited_s = t_s - self._lookout.started_s
        if waited_s < _COMPANY_PERIOD_S:
            return False
        if waited_s >= _STILL_COMPANY_PERIOD_S or self._seating.bystanders or not has_glints:
            return True
        return self._watch.has_changed(t_s, frame, _COMPANY_PERIOD_S / 2, face.anchored_in)

    def _look_for_other_faces(self, t_s: float, frame: np.ndarray, followed: Region, has_glints: bool) -> None:
        if self._lookout.is_looking:
            self._lookout.check_next(frame, followed)
        else:
            self._watch.remember(frame)
            self._lookout.start(t_s, frame, followed)
        others = [find.region for find in self._lookout.finds]
        if not self._lookout.is_looking and self._seating.should_yield(t_s, followed, others, has_glints):
            self._let_go()

    def _search(self, t_s: float, frame: np.ndarray) -> None:
        if self._lookout.is_looking:
            self._lookout.check_next(frame, None)
        elif self._is_search_due(t_s, frame):
            self._watch.remember(frame)
            self._lookout.start(t_s, frame, None)
        else:
            return
        if not self._lookout.is_looking:
            self._take_a_find(t_s, frame)

    def _is_search_due(self, t_s: float, frame: np.ndarray) -> bool:
        waited_s = t_s - self._lookout.started_s
        if t_s - self._seating.vacated_s < _JUST_LOST_S:
            return waited_s >= _JUST_LOST_PERIOD_S
        if self._lookout.has_more_views or self._seating.bystanders:
            return waited_s >= _CHANGING_PERIOD_S
        if waited_s < _CHANGING_PERIOD_S:
            return False
        return waited_s >= _STILL_PERIOD_S or self._watch.has_changed(t_s, frame, _GLANCE_PERIOD_S)

    def _take_a_find(self, t_s: float, frame: np.ndarray) -> None:
        finds = {find.region: find for find in self._lookout.finds}
        if chosen := self._seating.choose(t_s, list(finds)):
            self._follow(Face(t_s, frame, finds[chosen].mesh, finds[chosen].looked_in))


def _is_mesh_due(age_s: float, motion_since_mesh: float, period_s: float, has_glints: bool) -> bool:
    is_still = has_glints and motion_since_mesh < _STILL_STRAIN
    return motion_since_mesh > _MAX_STRAIN or age_s >= (_STILL_PATIENCE * period_s if is_still else period_s)
