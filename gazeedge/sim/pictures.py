"""Generated landscapes, with a few bright objects that draw the eye."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from gazeedge.sim.rng import generator

Colour = tuple[float, float, float]  # blue, green, red

# The top of the sky, the horizon and the nearest hills.
PALETTES = (
    ((214, 168, 120), (232, 226, 214), (104, 138, 96)),
    ((170, 128, 122), (190, 208, 240), (104, 92, 96)),
    ((196, 176, 132), (208, 228, 236), (120, 160, 184)),
    ((112, 72, 52), (170, 142, 140), (84, 66, 48)),
)
CREAM, WICKER, INK = (236, 246, 252), (48, 78, 116), (52, 44, 44)
RIDGES = 4


@dataclass(frozen=True, slots=True)
class Layout:
    """A picture's objects, in shares of the screen."""

    centres: np.ndarray  # (N, 2), from the top left
    radii: np.ndarray  # of the screen's height
    appeal: np.ndarray  # each one's share of the looks at objects


def layout(seed: int, index: int) -> Layout:
    rng = generator(seed, "layout", index)
    cells = rng.choice(12, rng.integers(2, 6), replace=False)  # of a 4 × 3 grid, so that objects stay apart
    corners = np.column_stack([cells % 4, cells // 4])
    centres = 0.06 + 0.88 * (corners + rng.uniform(0.22, 0.78, corners.shape)) / (4, 3)
    radii = rng.uniform(0.035, 0.06, len(cells))
    return Layout(centres, radii, radii / radii.sum())


def paint(seed: int, index: int, size_px: tuple[int, int]) -> np.ndarray:
    """The picture as 8-bit blue, green and red."""
    rng = generator(seed, "paint", index)
    image = _landscape(rng, size_px)
    objects = layout(seed, index)
    for centre, radius in zip(objects.centres, objects.radii, strict=True):
        red, green, blue = colorsys.hsv_to_rgb(rng.choice([0.0, 0.04, 0.09, 0.13, 0.6, 0.78, 0.93]), 0.85, 235)
        draw = _flower if centre[1] > 0.64 else (_balloon, _balloon, _kite)[rng.integers(3)]
        draw(_Brush(image, centre * size_px, radius * size_px[1]), (blue, green, red))
    return image


def _landscape(rng: np.random.Generator, size_px: tuple[int, int]) -> np.ndarray:
    width, height = size_px
    sky, horizon, land = np.array(PALETTES[rng.integers(len(PALETTES))], float)
    heights = np.clip(np.linspace(0, 1.8, height), 0, 1)[:, None, None]
    image = cv2.resize((sky + (horizon - sky) * heights).astype(np.uint8), size_px, interpolation=cv2.INTER_NEAREST)
    across = np.linspace(0, 1, 160)
    for ridge in range(RIDGES):
        waves = np.array([1.0, 2.3, 5.1]) * rng.uniform(3, 6)
        line = 0.52 + 0.11 * ridge + np.sin(np.outer(across, waves) + rng.uniform(0, 7, 3)) @ (0.035, 0.014, 0.005)
        outline = np.vstack([np.column_stack([across, line]), [(1, 1), (0, 1)]]) * (width, height)
        _Brush(image, np.zeros(2), 1.0).polygon(outline, tuple(horizon + (land - horizon) * (ridge + 1) / RIDGES))
    return image


@dataclass(frozen=True, slots=True)
class _Brush:
    """Fills smooth shapes given in an object's own radii."""

    image: np.ndarray
    centre_px: np.ndarray
    radius_px: float

    def polygon(self, points: np.ndarray | list[tuple[float, float]], colour: Colour) -> None:
        sixteenths = np.rint((self.centre_px + np.asarray(points) * self.radius_px) * 16).astype(np.int32)
        cv2.fillPoly(self.image, [sixteenths], colour, cv2.LINE_AA, shift=4)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        angles = np.linspace(0, 2 * np.pi, 40)
        self.polygon(np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)]), colour)


def _balloon(brush: _Brush, colour: Colour) -> None:
    angles = np.linspace(0, 2 * np.pi, 60)
    drop = np.maximum(np.cos(angles), 0)
    for width, fill in ((0.95, colour), (0.62, CREAM), (0.26, colour)):
        x = width * np.sin(angles) * (1 - 0.45 * drop**2)
        brush.polygon(np.column_stack([x, 0.95 * np.cos(angles) + 0.15 * drop - 0.2]), fill)
    brush.polygon([(-0.18, 1.0), (0.18, 1.0), (0.14, 1.27), (-0.14, 1.27)], WICKER)


def _kite(brush: _Brush, colour: Colour) -> None:
    tips = [(0.25, -1.1), (0.9, -0.1), (-0.3, 1.2), (-0.75, -0.5)]
    for side, fill in enumerate((colour, CREAM, colour, INK)):
        brush.polygon([(0.07, -0.3), tips[side - 1], tips[side]], fill)
    for bow in range(3):
        brush.disc(-0.42 - 0.1 * bow**2, 1.35 + 0.2 * bow, 0.08, colour)


def _flower(brush: _Brush, colour: Colour) -> None:
    brush.polygon([(-0.05, 0), (0.05, 0), (0.16, 1.9), (0.06, 1.9)], (72, 112, 64))
    for angle in np.linspace(0, 2 * np.pi, 7, endpoint=False):
        brush.disc(0.66 * np.cos(angle), 0.66 * np.sin(angle), 0.34, colour)
    brush.disc(0, 0, 0.44, CREAM)
    brush.disc(0, 0, 0.25, WICKER)
