"""From frames to what they show of one person's head and eyes."""

import math

import numpy as np

from gazeedge.eye.timing import LONGEST_BLINK_S
from gazeedge.records import EyeFeatures, Features, HeadPose
from gazeedge.rig import Point, Rig
from gazeedge.vision.face import Face
from gazeedge.vision.face_tracker import FaceTracker
from gazeedge.vision.networks import Networks, open_networks
from gazeedge.vision.ocular.follower import PupilTracker, expected_glint_gap_px, warm_up
from gazeedge.vision.pose import PoseSolver
from gazeedge.vision.result import FaceView, VisionResult
from gazeedge.vision.size import FaceSize

# Glint gaze needs the mesh only to place the eye windows. Gaze from appearance needs fresh corners and irises. Guesses.
_MESH_PERIOD_S, _NO_GLINTS_MESH_PERIOD_S, _NO_LIGHTS_MESH_PERIOD_S = 4.0, 0.2, 0.05


class Vision:
    """Returns each frame's faces, and one person's head pose, pupils and glints.

    Its answers depend only on the frames and times given so far. It keeps no reference to a frame.
    """

    _last_s: float

    def __init__(self, rig: Rig, networks: Networks) -> None:
        self._rig, self._networks, self._pose = rig, networks, PoseSolver(rig.camera)
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far."""
        self._faces = FaceTracker(self._rig.camera, self._networks)
        self._eyes, self._size = (PupilTracker(), PupilTracker()), FaceSize()
        self._face: Face | None = None
        self._glint_gap_px: Point | None = None
        self._pupil_seen_s, self._whole_eyes = [-math.inf, -math.inf], 0
        self._head: HeadPose | None = None
        self._last_s = self._glint_seen_s = -math.inf

    def warm_up(self) -> None:
        """Load the compiled kernels, so that the first frames do not wait for them."""
        if self._rig.lights:
            warm_up()

    def process(self, t_s: float, frame: np.ndarray) -> VisionResult:
        """`frame` is grey, of the rig's size."""
        face = self.find_face(t_s, frame)
        boxes, seat = self._faces.boxes, self._faces.seat
        if face is None:
            return VisionResult(Features(t_s, faces=len(boxes)), None, boxes, seat.handovers)
        is_current = face.followed_s == t_s
        head = self._head = self._head if self._head and not is_current and self._size.is_sure else self.find_head(face)
        right, left = self.find_eyes(t_s, frame, face, head)
        view = FaceView(face.corners_px, face.mesh.points_px, face.mesh_t_s, self._eyes_open(t_s, face), is_current)
        features = Features(t_s, right, left, head, len(boxes), seat.follows_other_person)
        return VisionResult(features, view, boxes, seat.handovers)

    def follow_face(self, x_px: float, y_px: float) -> None:
        """Give the seat to the face at this point of the image. A point on no face changes nothing."""
        self._faces.follow_face((x_px, y_px))

    def release_seat(self) -> None:
        """Forget who had the seat, unless they are in it, as when the next participant is about to come."""
        self._faces.release_seat()

    def find_face(self, t_s: float, frame: np.ndarray) -> Face | None:
        """The first stage of `process`, and the only one that runs networks."""
        if t_s < self._last_s:  # another clock, or a capture begun again
            self.reset()
        self._last_s = t_s
        has_glints = t_s - self._glint_seen_s < LONGEST_BLINK_S
        lit_period_s = _MESH_PERIOD_S if has_glints else _NO_GLINTS_MESH_PERIOD_S
        period_s = lit_period_s if self._rig.lights else _NO_LIGHTS_MESH_PERIOD_S
        face = self._faces.update(t_s, frame, period_s, has_glints, self._whole_eyes == 2)
        if face is None and self._face is not None:
            self._face = None
            self._size.doubt()
            for eye in self._eyes:
                eye.reset()
        return face

    def find_head(self, face: Face) -> HeadPose:
        """The second stage of `process`."""
        return self._pose.solve(face.keys_px, self._size.eye_distance_mm)

    def find_eyes(self, t_s: float, frame: np.ndarray, face: Face, head: HeadPose) -> list[EyeFeatures]:
        """The last stage of `process`: the right eye, then the left.

        With no lights only their centres are given: in visible light the dark disc is the iris, not the pupil.
        """
        centres_px = [((x0 + x1) / 2, (y0 + y1) / 2) for (x0, y0), (x1, y1) in face.corners_px.tolist()]
        if not self._rig.lights:
            return [EyeFeatures(centre_px=centre_px) for centre_px in centres_px]
        is_size_due = face is not self._face or (
            not self._size.is_sure and t_s - face.mesh_t_s < _NO_GLINTS_MESH_PERIOD_S
        )
        expected_gap_px = expected_glint_gap_px(self._rig, head.position_mm) if is_size_due else None
        self._face = face
        if expected_gap_px:
            self._glint_gap_px = self._size.gap_to_seek_px(expected_gap_px)
        px_per_mm = self._rig.camera.focal_px / math.dist(head.position_mm, self._rig.camera.position_mm)
        eyes, self._whole_eyes = [], 0
        for side, centre_px in enumerate(centres_px):
            eye = self._eyes[side].follow(frame, t_s, centre_px, px_per_mm, self._glint_gap_px)
            if eye.pupil_px:
                self._pupil_seen_s[side] = t_s
            if eye.glint0_px and eye.glint1_px:
                self._glint_seen_s, self._whole_eyes = t_s, self._whole_eyes + 1
            eyes.append(eye)
        if expected_gap_px and self._size.learn(eyes, expected_gap_px):
            self._faces.seat.measure(t_s, self._size.eye_distance_mm)
        return eyes

    def _eyes_open(self, t_s: float, face: Face) -> tuple[bool, bool]:
        """A pupil that has vanished since the mesh last ran means a blink. With no lights the mesh is the judge."""
        if not self._rig.lights:
            return face.lids_apart
        if self._pupil_seen_s[0] == self._pupil_seen_s[1] == t_s:
            return True, True
        right, left = (
            seen_s == t_s or (apart and seen_s < face.mesh_t_s - LONGEST_BLINK_S)
            for seen_s, apart in zip(self._pupil_seen_s, face.lids_apart, strict=True)
        )
        return right, left


def open_vision(rig: Rig) -> Vision:
    """Fetches the face models if this is their first use."""
    return Vision(rig, open_networks())
