"""One face, from a run of the mesh until the next."""

import math

import numpy as np

from gazeedge.vision.flow import FaceFlow
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.networks import MESH_STEPS, Networks
from gazeedge.vision.region import Region

_WELL_FRAMED = 0.04  # as a `Region.mismatch`; a guess


class Face:
    """A mesh, and where its key points have moved since, in image pixels."""

    def __init__(self, t_s: float, frame: np.ndarray, mesh: Mesh, looked_in: Region) -> None:
        self.mesh, self.mesh_t_s = mesh, t_s
        self.lids_apart = mesh.eyes_open()
        self.anchored_in = mesh.region()
        self.is_well_framed = self.anchored_in.mismatch(looked_in) < _WELL_FRAMED
        self._anchored_keys_px = mesh.key_points()
        self._place(self._anchored_keys_px)
        right, left = mesh.eye_centres_px()
        self._eye_distance_px = math.dist(right, left)
        self._flow = FaceFlow(frame, mesh.steady_skin_px(), (right + left) / 2, self._eye_distance_px)
        self.followed_s, self.speed = t_s, math.inf  # when it was last followed, and at how many eye distances a second

    def follow(self, t_s: float, frame: np.ndarray) -> bool:
        """Bring `keys_px` up to date. False if the face has jumped, gone or been covered."""
        if not self._flow.follow(frame):
            return False
        before_px = self.keys_px[0, :2].tolist()
        self._place(self._flow.moved(self._anchored_keys_px))
        step = math.dist(before_px, self.keys_px[0, :2].tolist()) / self._eye_distance_px
        self.speed, self.followed_s = step / max(t_s - self.followed_s, 1e-3), t_s
        return True

    def _place(self, keys_px: np.ndarray) -> None:
        self.keys_px, self.corners_px = keys_px, keys_px[:4, :2].reshape(2, 2, 2)

    def mesh_now(self) -> Mesh:
        """The mesh, moved with the head to where it was last followed."""
        return Mesh(self._flow.moved(self.mesh.points_px), self.mesh.logit)

    def region_now(self) -> Region:
        """The mesh's region, shifted as the eyes have been."""
        (x, y), (shift_x, shift_y) = self.anchored_in.centre_px, self._flow.shift_px
        return Region((x + shift_x, y + shift_y), self.anchored_in.side_px, self.anchored_in.angle_rad)

    @property
    def motion_since_mesh(self) -> float:
        """How far the head has turned and grown since the mesh, in radians."""
        return self._flow.motion_since_mesh


class MeshRefresh:
    """A run of the mesh on a followed face, spread over several frames so that none of them is long."""

    def __init__(self, face: Face, frame: np.ndarray, networks: Networks) -> None:
        self._face, self._mesh_then = face, face.mesh_now()
        self._steps = networks.mesh_in_steps(frame, self._mesh_then.region())
        self.steps_left = MESH_STEPS

    def step(self) -> Mesh | None:
        """The last step gives the new mesh, moved as the head has moved since the first, if there was a face."""
        self.steps_left -= 1
        mesh = next(self._steps)
        return mesh and Mesh(mesh.points_px + self._face.mesh_now().points_px - self._mesh_then.points_px, mesh.logit)
