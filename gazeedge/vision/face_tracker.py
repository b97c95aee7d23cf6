"""Staying with one face, and spending at most one network run on any frame."""

import math

import numpy as np

from gazeedge.records import FaceBox
from gazeedge.rig import Camera, Point
from gazeedge.vision.face import Face, MeshRefresh
from gazeedge.vision.face_search import ChangeDetector, FaceSearch
from gazeedge.vision.mesh import MARGIN, Mesh
from gazeedge.vision.networks import MESH_STEPS, Networks
from gazeedge.vision.region import Region
from gazeedge.vision.seat import Seat

# All of these are guesses, which trade time for how soon a change is noticed.
_GAP_S = 0.5  # between frames; after one, nothing known is trusted
# Between the frames in which the face is followed while the glints give the gaze, and how far it may move meanwhile.
_SHORTEST_INTERVAL_S, _LONGEST_INTERVAL_S, _MAX_LAG = 0.022, 0.05, 0.016  # in eye distances: about 1 mm
_MAX_ROUGH_RUNS = 3  # of the mesh in a row on a badly framed face; some views never settle
_MAX_MOTION, _STILL_MOTION = 0.15, 0.05  # see Face.motion_since_mesh
_STILL_FACTOR = 2  # a head that is still waits this many times as long for the mesh
_PLACE_PERIOD_S = 0.25  # between updates of the followed face's place and box
# Between searches for more faces: while the participant is away, usually, and while nothing changes beside the head.
_AWAY_PERIOD_S, _OTHERS_PERIOD_S, _STILL_OTHERS_PERIOD_S = 0.5, 2.0, 8.0
# Between searches while no face is followed.
_JUST_LOST_S, _JUST_LOST_PERIOD_S = 1.0, 0.2
_CHANGING_PERIOD_S, _STILL_PERIOD_S, _CHANGE_CHECK_PERIOD_S = 0.4, 4.0, 0.2


class FaceTracker:
    """Returns the followed face in each frame. `seat` says whose it is, and `boxes` lists all the faces in view."""

    def __init__(self, camera: Camera, networks: Networks) -> None:
        self.seat = Seat(camera)
        self.boxes: tuple[FaceBox, ...] = ()
        self._networks = networks
        self._search, self._changes = FaceSearch(camera, networks), ChangeDetector()
        self._face: Face | None = None
        self._refresh: MeshRefresh | None = None
        self._next: Region | None = None  # a face to change to
        self._updated_s = self._lost_s = self._placed_s = -math.inf
        self._rough_runs = 0

    def update(
        self, t_s: float, frame: np.ndarray, mesh_period_s: float, has_glints: bool, is_sure: bool
    ) -> Face | None:
        """The followed face in this frame. At least one frame with none comes between two people's faces.

        `has_glints` says that there were glints lately, and `is_sure` that both eyes had both in the last frame.
        """
        face = self._face
        if face and has_glints and not self._next and self._can_wait(t_s - face.followed_s, face.speed, is_sure):
            return face
        previous_s, interval_s, self._updated_s = self._updated_s, t_s - self._updated_s, t_s
        if self._next:
            self._change_face(t_s, frame, self._next)
        elif face is None:
            self._search_for_any_face(t_s, frame)
        elif not face.follow(t_s, frame) or interval_s >= _GAP_S or 0 < self._rough_runs <= _MAX_ROUGH_RUNS:
            self._refresh_at_once(t_s, frame, face)
        elif self._refresh:
            self._refresh_by_a_step(t_s, frame, face, self._refresh)
        elif self._search.is_running and face.mesh_t_s < min(previous_s, t_s - 2 * mesh_period_s):
            self._refresh_at_once(t_s, frame, face)  # a long search must not leave a webcam's irises stale
        elif self._search.is_running or self._is_search_for_others_due(t_s, frame, face, has_glints):
            self._search_for_other_faces(t_s, frame, face.region_now())
        elif _is_mesh_due(t_s - face.mesh_t_s, face.motion_since_mesh, mesh_period_s, has_glints):
            if mesh_period_s > (1 + MESH_STEPS) * interval_s:
                self._refresh = MeshRefresh(face, frame, self._networks)
            else:
                self._refresh_at_once(t_s, frame, face)
        if self._face is not face or t_s - self._placed_s >= _PLACE_PERIOD_S:
            self._place(t_s)
        return self._face

    def _can_wait(self, waited_s: float, speed: float, is_sure: bool) -> bool:
        """The eyes are followed for themselves, so a head that moves slowly need not be in every frame."""
        if waited_s < _SHORTEST_INTERVAL_S:
            return True
        is_idle = not (self._refresh or self._search.is_running or self._rough_runs)
        return is_sure and is_idle and waited_s < _LONGEST_INTERVAL_S and speed * waited_s < _MAX_LAG

    def follow_face(self, point_px: Point) -> None:
        self._next = self.seat.assign(self._updated_s, point_px) or self._next
        self._placed_s = -math.inf

    def release_seat(self) -> None:
        if self.seat.follows_other_person or self._face is None:
            self._next = None
            self._let_go()
        self.seat.release()

    def _place(self, t_s: float) -> None:
        self._placed_s = t_s
        self.boxes = tuple(_box(region, False) for region in self.seat.other_faces)
        if followed := self._face.region_now() if self._face else self._next:
            self.seat.follow(t_s, followed)
            self.boxes = (_box(followed, not self.seat.follows_other_person), *self.boxes)

    def _change_face(self, t_s: float, frame: np.ndarray, region: Region) -> None:
        if self._face:
            self._let_go()
        else:
            self._next = None
            self._adopt(t_s, frame, self._networks.mesh(frame, region), region)

    def _refresh_at_once(self, t_s: float, frame: np.ndarray, face: Face) -> None:
        region = face.mesh_now().region()
        self._adopt(t_s, frame, self._networks.mesh(frame, region), region)

    def _refresh_by_a_step(self, t_s: float, frame: np.ndarray, face: Face, refresh: MeshRefresh) -> None:
        mesh = refresh.step()
        if not refresh.steps_left:
            self._adopt(t_s, frame, mesh, face.mesh_now().region())

    def _adopt(self, t_s: float, frame: np.ndarray, mesh: Mesh | None, region: Region) -> None:
        """Follow the mesh that was found in a region, unless it has slid onto someone else."""
        self._refresh = None
        face = Face(t_s, frame, mesh, region) if mesh else None
        if face is None or self.seat.is_another_face(face.anchored_in, region):
            self._lost_s = t_s
            self.seat.lose()
            self._let_go()
        else:
            self._follow(face)

    def _follow(self, face: Face) -> None:
        self._face, self._rough_runs = face, 0 if face.is_well_framed else self._rough_runs + 1

    def _let_go(self) -> None:
        self._face, self._refresh, self._rough_runs = None, None, 0
        self._search.abandon()

    def _is_search_for_others_due(self, t_s: float, frame: np.ndarray, face: Face, has_glints: bool) -> bool:
        waited_s = t_s - self._search.started_s
        if waited_s < _OTHERS_PERIOD_S:
            return waited_s >= _AWAY_PERIOD_S and self.seat.follows_other_person
        if waited_s >= _STILL_OTHERS_PERIOD_S or not has_glints or self.seat.had_company(t_s):
            return True
        return self._changes.has_changed(t_s, frame, _OTHERS_PERIOD_S / 2, face.anchored_in)

    def _search_for_other_faces(self, t_s: float, frame: np.ndarray, followed: Region) -> None:
        if self._search.is_running:
            self._search.check_next(frame, followed)
        else:
            self._changes.remember(frame)
            self._search.start(t_s, frame, followed)
        if not self._search.is_running:
            self._next = self.seat.review(t_s, followed, [found.region for found in self._search.found])
            self._placed_s = -math.inf
            if self._next:
                self._let_go()

    def _search_for_any_face(self, t_s: float, frame: np.ndarray) -> None:
        if self._search.is_running:
            self._search.check_next(frame, None)
        elif self._is_search_due(t_s, frame):
            self._changes.remember(frame)
            self._search.start(t_s, frame, None)
        else:
            return
        if not self._search.is_running:
            faces = {found.region: found for found in self._search.found}
            self._placed_s = -math.inf
            if chosen := self.seat.choose(t_s, list(faces)):
                self._follow(Face(t_s, frame, faces[chosen].mesh, faces[chosen].looked_in))
                self._search.abandon()  # so that a search for others comes next, which sees dimmer faces

    def _is_search_due(self, t_s: float, frame: np.ndarray) -> bool:
        waited_s = t_s - self._search.started_s
        if t_s - self._lost_s < _JUST_LOST_S:
            return waited_s >= _JUST_LOST_PERIOD_S
        if waited_s < _CHANGING_PERIOD_S:
            return False
        if self._search.has_more_views or waited_s >= _STILL_PERIOD_S:
            return True
        return self._changes.has_changed(t_s, frame, _CHANGE_CHECK_PERIOD_S)


def _is_mesh_due(age_s: float, motion_since_mesh: float, period_s: float, has_glints: bool) -> bool:
    is_still = has_glints and motion_since_mesh < _STILL_MOTION
    return motion_since_mesh > _MAX_MOTION or age_s >= (_STILL_FACTOR * period_s if is_still else period_s)


def _box(face: Region, has_seat: bool) -> FaceBox:
    (x_px, y_px), side_px = face.centre_px, face.side_px / MARGIN
    return FaceBox(x_px - side_px / 2, y_px - side_px / 2, side_px, side_px, has_seat)
