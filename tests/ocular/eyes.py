"""Draws eyes whose pupil and glints are known exactly. Lengths are millimetres from the pupil unless named `_px`."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

SUPERSAMPLING = 5


@dataclass(frozen=True)
class DrawnEye:
    px_per_mm: float = 4.0
    shift_px: tuple = (0.3, -0.2)  # of the pupil from the middle of the picture
    pupil_mm: float = 4.0
    aspect: float = 0.95
    tilt_deg: float = 0.0
    glints: tuple = ((1.3, 1.5), (-1.0, 1.5))  # None for one that is hidden
    specks: tuple = ()  # false glints
    glare: tuple = ()  # large reflections
    lid: float = -4.5  # the height of the upper lid's edge; 0 covers half the pupil
    blur_px: float = 0.8
    exposure: float = 1.0
    noise: float = 1.5
    seed: int = 0

    @property
    def size_px(self):
        return round(34 * self.px_per_mm), round(24 * self.px_per_mm)

    @property
    def middle_px(self):
        return self.size_px[0] / 2, self.size_px[1] / 2

    @property
    def pupil_px(self):
        return self.at((0, 0))

    @property
    def glints_px(self):
        return tuple(glint and self.at(glint) for glint in self.glints)

    def at(self, point):
        return tuple(np.add(self.middle_px, self.shift_px) + self.px_per_mm * np.array(point))

    def image(self):
        random = np.random.default_rng(self.seed)
        fine = cv2.GaussianBlur(self._scene(random), (0, 0), self.blur_px * SUPERSAMPLING)
        light = cv2.resize(fine, self.size_px, interpolation=cv2.INTER_AREA)
        rows, columns = np.indices(light.shape)
        sigma_px = math.hypot(self.blur_px, 0.1 * self.px_per_mm)
        peak = 2800 * (self.px_per_mm / 4) ** 2 / (2 * math.pi * sigma_px**2)
        spots = [(point, sigma_px, peak) for point in (*self.glints, *self.specks) if point and point[1] > self.lid]
        for point, sigma, height in spots + [(point, 0.7 * self.px_per_mm, 1200) for point in self.glare]:
            x, y = self.at(point)
            light += height * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
        return (
            np.clip(self.exposure * light + random.normal(0, self.noise, light.shape), 0, 255).round().astype(np.uint8)
        )

    def _scene(self, random):
        x, y = (
            (((np.arange(side * SUPERSAMPLING) + 0.5) / SUPERSAMPLING - 0.5 - origin) / self.px_per_mm).astype("f4")
            for side, origin in zip(self.size_px, self.pupil_px, strict=True)
        )
        x, y = np.meshgrid(x, y)
        cos, sin = math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
        radius = np.hypot(x * cos + y * sin, (y * cos - x * sin) / self.aspect)
        texture = cv2.resize(random.normal(0, 3, (40, 56)).astype("f4"), x.shape[::-1], interpolation=cv2.INTER_CUBIC)
        scene = np.where(radius < self.pupil_mm / 2, 12, np.where(radius < 5.9, 80 + texture, 135))
        upper, lower = self.lid + (5 - self.lid) * 0.6 * (x / 13) ** 2, 5 - 2 * (x / 13) ** 2
        scene[(y < upper) | (y > lower)] = 125
        lashes = (np.sin(4 * x + y) > 0.6) & (y < upper) & (y > upper - 2.2)
        scene[((abs(y - upper + 0.3) < 0.3) | lashes) & (abs(x) < 13)] = 50
        return scene.astype("f4")
