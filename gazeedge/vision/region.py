"""Turned squares of a frame, and cutting them out for a network."""

import math

import cv2
import numpy as np
from msgspec import Struct

from gazeedge.rig import Point

# Guesses.
_BRIGHT_SHARE = 0.02  # of a crop, left to glints and lamps when its gain is set
_BRIGHT_LEVEL = 0.85
_MAX_GAIN = 12.0


class Region(Struct, frozen=True):
    centre_px: Point
    side_px: float
    angle_rad: float = 0.0  # of its top edge, clockwise in the image

    def to_frame(self, size: int) -> np.ndarray:
        """The affine map from the pixels of a `size` × `size` crop to the frame's."""
        cos, sin = (self.side_px / size * turn(self.angle_rad) for turn in (math.cos, math.sin))
        (x, y), middle = self.centre_px, (size - 1) / 2
        return np.array([[cos, -sin, x - (cos - sin) * middle], [sin, cos, y - (sin + cos) * middle]])

    def mismatch(self, other: "Region") -> float:
        """How far apart two regions are in place and size, in sides."""
        apart_px = math.dist(self.centre_px, other.centre_px) + abs(self.side_px - other.side_px) / 2
        return apart_px / max(self.side_px, other.side_px)

    def towards(self, other: "Region", share: float) -> "Region":
        """The region that lies this share of the way to another in place and size."""
        (x, y), (other_x, other_y) = self.centre_px, other.centre_px
        side_px = self.side_px + share * (other.side_px - self.side_px)
        return Region((x + share * (other_x - x), y + share * (other_y - y)), side_px, other.angle_rad)

    def overlaps(self, other: "Region") -> bool:
        """Whether the two are too close to frame different faces."""
        return math.dist(self.centre_px, other.centre_px) < 0.3 * max(self.side_px, other.side_px)


def upright_box(points: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, size and axes (as rows) of the box around 2D points whose top edge runs along `across`."""
    cos, sin = across / math.hypot(*across)
    axes = np.array([[cos, sin], [-sin, cos]])
    turned = axes @ points.T
    low, high = turned.min(axis=1), turned.max(axis=1)
    return (low + high) / 2 @ axes, high - low, axes


def cut(frame: np.ndarray, region: Region, size: int) -> np.ndarray:
    """The region at `size` × `size`. It reads a bounded number of pixels, however large the frame is."""
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    fine = 2 * size if region.side_px > 1.5 * size else size
    crop = cv2.warpAffine(frame, region.to_frame(fine), (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)


def exposed(crop: np.ndarray, metered: np.ndarray | None = None) -> np.ndarray:
    """A crop as levels from 0 to 1, with it or the `metered` pixels as bright as the networks' photographs were."""
    darker = np.bincount((crop[::3, ::3] if metered is None else metered).ravel(), minlength=256).cumsum()
    bright = int(np.searchsorted(darker, (1 - _BRIGHT_SHARE) * darker[-1]))
    gain = _BRIGHT_LEVEL / max(bright, 255 / _MAX_GAIN)
    return cv2.LUT(crop, np.minimum(np.arange(256, dtype=np.float32) * gain, 1))
