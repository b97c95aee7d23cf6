"""Tells a pupil from other dark discs by what lies around it.

A pupil is set in an iris: an even ring that is mostly darker than skin. An iris has lids, lashes and sclera around it,
which are uneven and about as bright as skin. A piece of a spectacle frame or of a shadow stays dark on some side.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazeedge.vision.ocular.outline import Ellipse

_TURNS = np.exp(2j * np.pi * np.arange(48) / 48)
_RADII = np.array([0.2, 0.4, 0.6, 1.3, 1.4, 1.5, 1.7, 2.0])[:, None]  # in the disc's own radii
_INSIDE, _RING, _OUTSIDE = slice(0, 3), slice(3, 6), slice(3, None)
# Fitted to about 430 real pupils and 55 irises, frames and shadows, from three public sets.
_UNEVEN, _UNEVEN_PER_SKIN = 0.22, 0.3
_DARK_TAIL = 0.25


class Surround(NamedTuple):
    """Levels are 0 inside the disc and 1 in the ring around it."""

    unevenness: float  # of the ring, leaving out its brightest third, where glints and lids may be
    skin: float  # the level that a quarter of the picture is above
    tail: float  # how bright it gets within a radius of the disc, in the darkest directions

    @property
    def suits_a_pupil(self) -> bool:
        """Whether an iris could be what surrounds the disc, so that the disc may be a pupil."""
        return self.tail > _DARK_TAIL and self.unevenness < _UNEVEN + _UNEVEN_PER_SKIN * max(0.0, self.skin - 1)


def surround_of(image: np.ndarray, disc: Ellipse) -> Surround:
    """`image` is an 8-bit picture of the whole eye."""
    points = complex(disc.x, disc.y) + _RADII * (disc.radius * _TURNS + complex(disc.stretch, disc.shear) / _TURNS)
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(0.5, disc.radius / 15))
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    levels = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    (dark,), (low, middle, high) = _quantiles(levels[_INSIDE], 0.25), _quantiles(levels[_RING].mean(0), 0.12, 0.5, 0.65)
    (skin,), (tail,) = _quantiles(image[::2, ::2], 0.75), _quantiles(levels[_OUTSIDE].max(0), 0.05)
    contrast = max(middle - dark, 0.5)
    return Surround((high - low) / contrast, (skin - dark) / contrast, (tail - dark) / contrast)


def _quantiles(values: np.ndarray, *shares: float) -> list[float]:
    ordered = np.sort(values, axis=None, kind="stable")
    return [float(ordered[int(share * len(ordered))]) for share in shares]
