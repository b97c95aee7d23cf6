"""What one frame shows of where the eyes are aimed."""

import math
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.patches import CELLS_BETWEEN_EYES, aligned_patch, cut_window
from gazeedge.appearance.pose import pose_vector, rotation_matrix
from gazeedge.appearance.subspace import Subspace
from gazeedge.rig import Camera
from gazeedge.vision.sight import Sight

CUES_SIZE = 1


@dataclass(frozen=True, slots=True)
class Look:
    patch: np.ndarray
    pose: np.ndarray
    cues: np.ndarray

    def towards(self, other: "Look", share: float) -> "Look":
        pairs = ((self.patch, other.patch), (self.pose, other.pose), (self.cues, other.cues))
        return Look(*(mine + share * (theirs - mine) for mine, theirs in pairs))


class LookReader:
    def __init__(self, camera: Camera, subspace: Subspace) -> None:
        self._to_screen = camera.rotation()
        self._camera_mm = np.array(camera.position_mm)
        self._subspace = subspace

    def read(self, frame: np.ndarray, sight: Sight) -> Look | None:
        """None without a face with open eyes."""
        face, head = sight.face, sight.features.head
        if face is None or head is None or not any(face.eyes_open):
            return None
        pose = pose_vector(head)
        centres_px = face.corners_px.mean(axis=1)
        across_px = centres_px[1] - centres_px[0]
        cell_px = self._face_axes_px(pose, across_px) / CELLS_BETWEEN_EYES
        patch = aligned_patch([cut_window(frame, centre_px, cell_px) for centre_px in centres_px], self._subspace)
        right, up, _ = self._to_screen[:, :2] @ -across_px
        return Look(patch, pose, np.array([math.atan2(up, right)], np.float32))

    def _face_axes_px(self, pose: np.ndarray, across_px: np.ndarray) -> np.ndarray:
        """Columns: the line between the eyes, and an equally long one down the face, as the camera sees them."""
        ray = (pose[:3] - self._camera_mm) @ self._to_screen
        axes = self._to_screen.T @ rotation_matrix(pose)[:, :2]
        across, down = (complex(*side) for side in (axes[:2] - np.outer(ray[:2] / ray[2], axes[2])).T.tolist())
        down_px = complex(*across_px) * down / across
        return np.array([[across_px[0], down_px.real], [across_px[1], down_px.imag]])
