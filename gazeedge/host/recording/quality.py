"""Accuracy, precision and data loss, defined as in ETDQualitizer (doi:10.3758/s13428-026-03039-4)."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from gazeedge.rig import Point, Screen, Vector


class Quality(Struct, frozen=True):
    """A figure is None where there are too few samples, or no target, to give it."""

    accuracy_deg: float | None  # between the target and the mean direction of gaze
    rms_s2s_deg: float | None  # the root mean square of the steps from sample to sample
    std_deg: float | None  # the root of the summed horizontal and vertical variances
    loss_percent: float


def measure(
    screen: Screen,
    eye_mm: Vector,
    gaze_px: ArrayLike,
    target_px: Point | None = None,
    expected_samples: int | None = None,
) -> Quality:
    """The quality of consecutive samples of one look. `gaze_px` is n × 2, with NaN for a lost sample.

    With `expected_samples`, frames that never came count as loss too.
    """
    directions = _directions(screen, eye_mm, gaze_px)
    valid = np.isfinite(directions).all(axis=1)
    found = int(valid.sum())
    if not found:
        return Quality(None, None, None, 100.0)
    angles_deg = _fick_deg(directions)
    steps_deg = np.diff(angles_deg, axis=0)[valid[1:] & valid[:-1]]
    accuracy_deg = None
    if target_px is not None:
        mean, target = directions[valid].mean(axis=0), _directions(screen, eye_mm, target_px)[0]
        accuracy_deg = math.degrees(math.atan2(np.linalg.norm(np.cross(mean, target)), mean @ target))
    return Quality(
        accuracy_deg,
        math.sqrt((steps_deg**2).sum(axis=1).mean()) if len(steps_deg) else None,
        math.sqrt(angles_deg[valid].var(axis=0).sum()) if found > 1 else None,
        100 * (1 - found / max(len(valid), expected_samples or 0)),
    )


def _directions(screen: Screen, eye_mm: Vector, points_px: ArrayLike) -> np.ndarray:
    """Unit vectors from the eye: rightwards, upwards and towards the screen."""
    x_mm, y_mm = screen.to_mm(*np.asarray(points_px, float).reshape(-1, 2).T)
    rays = np.column_stack([x_mm - eye_mm[0], y_mm - eye_mm[1], np.full_like(x_mm, eye_mm[2])])
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _fick_deg(directions: np.ndarray) -> np.ndarray:
    """Azimuth and elevation."""
    right, up, forward = directions.T
    return np.degrees(np.column_stack([np.arctan2(right, forward), np.arcsin(up)]))
