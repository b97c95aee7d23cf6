"""The screen, camera and lights, as measured in `rig.toml`.

Millimetres have their origin mid-screen: x to the viewer's right, y up, z towards the viewer.
"""

import hashlib
import math
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field, json

from gazeedge.files import read_toml

Point = tuple[float, float]
Vector = tuple[float, float, float]
Pixels = Annotated[int, Meta(ge=16, le=16384)]

MAX_REACH_MM = 5000.0


def _check_position(name: str, position_mm: Vector) -> None:
    if not all(abs(value) <= MAX_REACH_MM for value in position_mm):
        raise ValueError(f"{name} is {list(position_mm)}; it must be within {MAX_REACH_MM:.0f} mm of mid-screen")


def _check_mounting(position_mm: Vector) -> None:
    _check_position("position_mm", position_mm)
    if math.hypot(*position_mm) < 15:
        raise ValueError("position_mm is in the middle of the screen; give millimetres, not metres")


class Screen(Struct, frozen=True, forbid_unknown_fields=True):
    size_px: tuple[Pixels, Pixels]
    size_mm: Point

    def __post_init__(self) -> None:
        if not all(60 <= side <= MAX_REACH_MM for side in self.size_mm):
            raise ValueError(
                f"size_mm is {list(self.size_mm)}; give millimetres (60 to 5000), not metres, centimetres or inches"
            )
        if not 0.7 < (self.size_mm[0] / self.size_px[0]) / (self.size_mm[1] / self.size_px[1]) < 1.43:
            raise ValueError("size_mm and size_px have different shapes; give both as [width, height]")

    def to_mm(self, x_px: float, y_px: float) -> Point:
        return (x_px / self.size_px[0] - 0.5) * self.size_mm[0], (0.5 - y_px / self.size_px[1]) * self.size_mm[1]

    def to_px(self, x_mm: float, y_mm: float) -> Point:
        return (x_mm / self.size_mm[0] + 0.5) * self.size_px[0], (0.5 - y_mm / self.size_mm[1]) * self.size_px[1]

    @property
    def px_per_mm(self) -> float:
        return max(self.size_px[0] / self.size_mm[0], self.size_px[1] / self.size_mm[1])

    def contains(self, x_px: float, y_px: float) -> bool:
        return 0 <= x_px <= self.size_px[0] and 0 <= y_px <= self.size_px[1]

    def outside_mm(self, point_mm: Point) -> float:
        """How far beyond the nearest edge a point lies; negative on the screen."""
        return max(abs(point_mm[0]) - self.size_mm[0] / 2, abs(point_mm[1]) - self.size_mm[1] / 2)

    def angle_deg(self, eye_mm: Vector, a_px: Point, b_px: Point) -> float:
        """The angle at the eye between two screen points."""
        a, b = (np.subtract((*self.to_mm(*point), 0.0), eye_mm) for point in (a_px, b_px))
        return math.degrees(math.acos(min(1.0, a @ b / math.sqrt((a @ a) * (b @ b)))))


class Camera(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A pinhole camera with lens distortion. Places are in the screen's millimetres, and `looks_at_mm` is its aim."""

    size_px: tuple[Pixels, Pixels]
    focal_px: float
    position_mm: Vector
    looks_at_mm: Vector
    principal_point_px: Point | None = None
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2 and optionally k3
    roll_deg: Annotated[float, Meta(ge=-180, le=180)] = 0.0  # clockwise, seen from behind the camera

    def __post_init__(self) -> None:
        _check_mounting(self.position_mm)
        _check_position("looks_at_mm", self.looks_at_mm)
        if not 100 <= self.focal_px <= 100_000:
            raise ValueError(f"focal_px is {self.focal_px}; give pixels: focal length divided by pixel pitch")
        if self.looks_at_mm[2] - self.position_mm[2] < 100:
            raise ValueError("looks_at_mm must be at least 100 mm in front of the camera; give millimetres, not metres")
        if len(self.distortion) not in (0, 4, 5) or not all(map(math.isfinite, self.distortion)):
            raise ValueError("distortion must be four or five numbers: k1, k2, p1, p2 and optionally k3")
        if not all(0 <= centre <= size for centre, size in zip(self.centre_px, self.size_px, strict=True)):
            raise ValueError("principal_point_px is outside the image")

    @property
    def centre_px(self) -> Point:
        return self.principal_point_px or ((self.size_px[0] - 1) / 2, (self.size_px[1] - 1) / 2)

    def matrix(self) -> np.ndarray:
        """OpenCV's camera matrix."""
        x_px, y_px = self.centre_px
        return np.array([[self.focal_px, 0, x_px], [0, self.focal_px, y_px], [0, 0, 1]])

    def rotation(self) -> np.ndarray:
        """The matrix that turns OpenCV's camera axes (x right, y down, z forward) into the screen's."""
        forward = np.subtract(self.looks_at_mm, self.position_mm, dtype=float)
        forward /= np.linalg.norm(forward)
        right = np.cross(forward, (0.0, 1.0, 0.0))
        right /= np.linalg.norm(right)
        down = np.cross(forward, right)
        cos, sin = math.cos(math.radians(self.roll_deg)), math.sin(math.radians(self.roll_deg))
        return np.column_stack([cos * right + sin * down, cos * down - sin * right, forward])


class Light(Struct, frozen=True, forbid_unknown_fields=True):
    position_mm: Vector

    def __post_init__(self) -> None:
        _check_mounting(self.position_mm)


class Rig(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    screen: Screen
    camera: Camera
    lights: tuple[Light, ...] = field(default=(), name="light")
    version: Annotated[int, Meta(ge=1, le=1)] = 1

    def __post_init__(self) -> None:
        if len(self.lights) not in (0, 2):
            raise ValueError(f"there are {len(self.lights)} [[light]] tables; a rig has two lights, or none")
        if self.lights and math.dist(self.lights[0].position_mm, self.lights[1].position_mm) < 50:
            raise ValueError("the lights' position_mm are under 50 mm apart; give millimetres, not metres")

    def fingerprint(self) -> str:
        """Equal for rigs on which the same learning is valid."""
        return hashlib.sha256(json.encode(self)).hexdigest()[:16]


def read_rig(path: Path) -> Rig:
    return read_toml(path, Rig)
