"""What one frame shows of where the eyes are aimed."""

import math

import numpy as np
from msgspec import Struct

from gazeedge.appearance.eyes import measure_eyes
from gazeedge.appearance.patches import CELLS_BETWEEN_EYES, aligned_patch, cut_window
from gazeedge.appearance.pose import pose_vector, rotation_matrix
from gazeedge.appearance.subspace import Subspace
from gazeedge.rig import Rig
from gazeedge.vision.mesh import CORNERS
from gazeedge.vision.result import VisionResult

# On the nose, brow and cheeks, which speech leaves still. Seen from the eyes, they measure the head's turn closely.
SHAPE_POINTS = [1, 4, 6, 10, 98, 168, 234, 327, 454]
SHAPE_SIZE = 2 * len(SHAPE_POINTS)
_LANDMARKS = np.array([*CORNERS.ravel(), *SHAPE_POINTS])


class Observation(Struct, frozen=True):
    patch: np.ndarray  # both eyes
    pose: np.ndarray  # see pose.py
    shape: np.ndarray  # SHAPE_POINTS, in the frame of the eyes and in units of their distance
    tilt_rad: float  # of the line between the eyes, anticlockwise on the screen
    eyes: np.ndarray | None = None  # see eyes.py

    def towards(self, other: "Observation", share: float) -> "Observation":
        """The observation that lies this share of the way to another."""
        return Observation(
            self.patch + share * (other.patch - self.patch),
            self.pose + share * (other.pose - self.pose),
            self.shape + share * (other.shape - self.shape),
            self.tilt_rad + share * (other.tilt_rad - self.tilt_rad),
            None if self.eyes is None or other.eyes is None else self.eyes + share * (other.eyes - self.eyes),
        )


class ObservationExtractor:
    """Returns the `Observation` in a frame, given what vision found there."""

    def __init__(self, rig: Rig, subspace: Subspace) -> None:
        self._to_screen = rig.camera.rotation()
        self._camera_mm = np.array(rig.camera.position_mm)
        self._lit = bool(rig.lights)
        self._subspace = subspace

    def read(self, frame: np.ndarray, found: VisionResult) -> Observation | None:
        """None unless there is a face with an eye open."""
        face, head = found.face, found.features.head
        if face is None or head is None or not any(face.eyes_open):
            return None
        pose = pose_vector(head)
        right_px, left_px = (face.corners_px[:, 0] + face.corners_px[:, 1]) / 2
        across_px = left_px - right_px
        cell_px = self._face_axes_px(pose, across_px) / CELLS_BETWEEN_EYES
        right, left = (cut_window(frame, centre_px, cell_px, self._lit) for centre_px in (right_px, left_px))
        patch = aligned_patch(right, left, self._subspace)
        rightwards, upwards = (self._to_screen[:2, :2] @ -across_px).tolist()
        eyes = None if self._lit else measure_eyes(frame, face)
        return Observation(patch, pose, _shape(face.landmarks_px), math.atan2(upwards, rightwards), eyes)

    def _face_axes_px(self, pose: np.ndarray, across_px: np.ndarray) -> np.ndarray:
        """Columns: the line between the eyes, and an equally long one down the face, as the camera sees them."""
        x, y, z = ((pose[:3] - self._camera_mm) @ self._to_screen).tolist()
        axes = (rotation_matrix(pose).T @ self._to_screen)[:2].tolist()
        across, down = (complex(dx - dz * x / z, dy - dz * y / z) for dx, dy, dz in axes)
        down_px = complex(*across_px) * down / across
        return np.array([[across_px[0], down_px.real], [across_px[1], down_px.imag]])


def _shape(landmarks_px: np.ndarray) -> np.ndarray:
    points = landmarks_px[_LANDMARKS, :2] @ (1, 1j)
    right, left = points[0] + points[1], points[2] + points[3]
    return ((2 * points[4:] - (right + left) / 2) / (left - right)).view(float)
