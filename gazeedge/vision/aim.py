"""Where a face is against the camera's aim, which set-up points at the participant's eyes."""

import math

from gazeedge.rig import Camera, Point
from gazeedge.vision.region import Region

FACE_REGION_MM = 250.0  # the side of an adult's Mesh.region

_EYES_ABOVE_CENTRE = 0.13  # in sides of a face's region
# Guesses. Ranges are judged from a face's size, so a small child seems up to _CHILD_RANGE times as far as they are.
_CHILD_RANGE, _DEPTH_WEIGHT = 1.8, 0.4
_ONLOOKER_ASIDE_MM, _ONLOOKER_RANGE = 150.0, 1.25
_ONLOOKER_ASIDE_SHARE = 0.3  # of the image's width: a narrow view ends before _ONLOOKER_ASIDE_MM
_SEATED_MM = 90.0


class Aim:
    """Answers in millimetres at the distance of the seat, from a face's region in the image."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._range_mm = math.dist(camera.position_mm, camera.looks_at_mm)

    def distance_mm(self, face: Region) -> float:
        """How far the eyes are from the aim. Depth counts only for a face too small to be a child's in the seat."""
        behind_mm = max(0.0, self._relative_range(face) - _CHILD_RANGE) * self._range_mm
        return math.hypot(*self._offset_mm(face), _DEPTH_WEIGHT * behind_mm)

    def is_seated(self, face: Region) -> bool:
        """Whether the eyes are near the aim or below it. A parent's are above a child's."""
        aside_mm, up_mm = self._offset_mm(face)
        return math.hypot(aside_mm, max(0.0, up_mm)) < _SEATED_MM

    def is_onlooker(self, face: Region, scale: float = 1.0) -> bool:
        """Whether a face is both behind the seat and beside it. `scale` is its real size over an adult's."""
        relative_range, aside_mm = scale * self._relative_range(face), abs(self._offset_mm(face)[0])
        view_mm = self._camera.size_px[0] * self._range_mm / self._camera.focal_px
        is_beside = aside_mm * relative_range > _ONLOOKER_ASIDE_MM or aside_mm > _ONLOOKER_ASIDE_SHARE * view_mm
        return relative_range > _ONLOOKER_RANGE and is_beside

    def _relative_range(self, face: Region) -> float:
        """How many times as far as the seat an adult with this face would be."""
        return self._camera.focal_px * FACE_REGION_MM / face.side_px / self._range_mm

    def _offset_mm(self, face: Region) -> Point:
        """Sideways and upwards, whichever way up the camera is."""
        eyes_px = complex(*face.centre_px) - 1j * _EYES_ABOVE_CENTRE * face.side_px * _turn(face.angle_rad)
        offset_px = (eyes_px - complex(*self._camera.centre_px)) * _turn(math.radians(self._camera.roll_deg))
        offset_mm = offset_px * self._range_mm / self._camera.focal_px
        return offset_mm.real, -offset_mm.imag


def _turn(angle_rad: float) -> complex:
    return complex(math.cos(angle_rad), math.sin(angle_rad))
