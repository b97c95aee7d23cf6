"""Tells a pupil from other dark discs by what lies around it.

A pupil is set in an iris: an even ring that is mostly darker than skin. An iris has lids, lashes and sclera around it,
which are uneven and about as bright as skin. A piece of a spectacle frame or of a shadow stays dark on some side.
A wide pupil leaves only a narrow ring of iris, with the sclera beyond it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazeedge.vision.ocular.outline import Ellipse

_TURNS = np.exp(2j * np.pi * np.arange(48) / 48)
_RADII = np.array([0.2, 0.4, 0.6, 1.11, 1.18, 1.3, 1.4, 1.5, 1.7, 2.0])[:, None]  # in the disc's own radii
_INSIDE, _NARROW_RING, _RING, _OUTSIDE, _SCLERA = slice(0, 3), slice(3, 5), slice(5, 8), slice(5, None), slice(7, 9)
_SIDES = [[-2, -1, 0, 1, 2], [22, 23, 24, 25, 26]]  # the turns within 15° of level
# Fitted to about 430 real pupils and 55 irises, frames and shadows, from three public sets.
_UNEVEN, _UNEVEN_PER_SKIN = 0.22, 0.3
_DARK_TAIL = 0.25
# Fitted to rendered pupils of 7 to 8 mm, and the same irises. Shares of the contrast between the disc and that ring.
_NARROW_UNEVEN, _NARROW_SLOPE, _SCLERA_STEP = 0.22, 0.15, 0.3


class Surround(NamedTuple):
    """Levels are 0 inside the disc and 1 in the ring around it."""

    unevenness: float  # of the ring, leaving out its brightest third, where glints and lids may be
    skin: float  # the level that a quarter of the picture is above
    tail: float  # how bright it gets within a radius of the disc, in the darkest directions
    has_narrow_iris: bool  # an even ring lies close around the disc, and something much brighter beside that

    @property
    def suits_a_pupil(self) -> bool:
        """Whether an iris could be what surrounds the disc, so that the disc may be a pupil."""
        is_even = self.unevenness < _UNEVEN + _UNEVEN_PER_SKIN * max(0.0, self.skin - 1)
        return self.tail > _DARK_TAIL and (is_even or self.has_narrow_iris)


def surround_of(image: np.ndarray, disc: Ellipse) -> Surround:
    """`image` is an 8-bit picture of the whole eye."""
    points = complex(disc.x, disc.y) + _RADII * (disc.radius * _TURNS + complex(disc.stretch, disc.shear) / _TURNS)
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(0.5, disc.radius / 15))
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    levels = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    (dark,), (low, middle, high) = _quantiles(levels[_INSIDE], 0.25), _quantiles(levels[_RING].mean(0), 0.12, 0.5, 0.65)
    (skin,), (tail,) = _quantiles(image[::2, ::2], 0.75), _quantiles(levels[_OUTSIDE].max(0), 0.05)
    contrast = max(middle - dark, 0.5)
    shares = (high - low) / contrast, (skin - dark) / contrast, (tail - dark) / contrast
    return Surround(*shares, _has_narrow_iris(levels, dark))


def _has_narrow_iris(levels: np.ndarray, dark: float) -> bool:
    inner, outer = ring = levels[_NARROW_RING]
    (low, middle, high), (slope,) = _quantiles(ring.mean(0), 0.12, 0.5, 0.65), _quantiles(outer - inner, 0.5)
    step = float((levels[_SCLERA].max(0) - ring.mean(0))[_SIDES].mean(1).max())
    contrast = middle - dark
    is_flat = high - low < _NARROW_UNEVEN * contrast and slope < _NARROW_SLOPE * contrast
    return is_flat and step > _SCLERA_STEP * contrast


def _quantiles(values: np.ndarray, *shares: float) -> list[float]:
    ordered = np.sort(values, axis=None, kind="stable")
    return [float(ordered[int(share * len(ordered))]) for share in shares]
