"""One face, from a run of the mesh until the next."""

import math

import numpy as np

from gazeedge.vision.flow import FaceFlow
from gazeedge.vision.mesh import Mesh
from gazeedge.vision.pose import key_points
from gazeedge.vision.region import Region

_WELL_FRAMED = 0.04  # as a Region.mismatch
_MAX_STRAIN = 0.12


class Face:
    def __init__(self, t_s: float, frame: np.ndarray, mesh: Mesh, looked_in: Region) -> None:
        self.mesh, self.mesh_t_s = mesh, t_s
        self.lids_apart = mesh.eyes_open()
        self.keys_px = self._anchored_keys_px = key_points(mesh)
        self._well_framed = mesh.region().mismatch(looked_in) < _WELL_FRAMED
        right, left = mesh.eye_centres_px()
        self._flow = FaceFlow(frame, mesh.steady_skin_px(), (right + left) / 2, math.dist(right, left))

    def follow(self, frame: np.ndarray) -> bool:
        """Bring `keys_px` up to date. False if the face has jumped, gone or been covered."""
        if not self._flow.follow(frame):
            return False
        self.keys_px = self._flow.moved(self._anchored_keys_px)
        return True

    def region(self) -> Region:
        return Mesh(self._flow.moved(self.mesh.points_px), self.mesh.logit).region()

    @property
    def is_rough(self) -> bool:
        """Whether the mesh had a poor view, or the head has since turned far."""
        return not self._well_framed or self._flow.strain > _MAX_STRAIN

    @property
    def corners_px(self) -> np.ndarray:
        return self.keys_px[:4, :2].reshape(2, 2, 2)
