"""Following a face between runs of the mesh, by the brightness at about a hundred of its landmarks.

The landmarks have depth, so a small rigid motion moves them linearly in six numbers: shift in x and y, growth, turn
in the image, and tilt towards x and y. These are found by Gauss-Newton steps from coarse to fine, with the mean of
both images' gradients (Benhimane & Malis 2004), a free gain and offset, and less weight for what has changed.
"""

import math

import numpy as np
from numba import njit, types
from numba.extending import register_jitable

from gazeedge.vision.numerics import solve

# Fitted by trial to rendered heads.
_REACHES = (0.14, 0.055, 0.02)  # how far around a landmark each level looks, in eye distances
_MAX_STEPS = 4
_SETTLED = 0.25  # a step shorter than this many reaches is the last
_MIN_MATCH, _MAX_MATCH_DROP = 0.75, 0.02
_STIFFNESS = (1e-4, 1e-4, 2e-3, 2e-3, 2e-3, 2e-3)  # damps what a plain face leaves undecided

_FRAME = types.Array(types.uint8, 2, "A", readonly=True)
_VECTOR, _TABLE, _LEVELS = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
# Kernels are plain loops, since array expressions allocate, and take seconds to compile.
_inner = register_jitable(fastmath=True, error_model="numpy", _nrt=False)


class FaceFlow:
    """The motion of a face since the frame in which it was anchored."""

    def __init__(self, frame: np.ndarray, skin_px: np.ndarray, origin_px: np.ndarray, eye_distance_px: float) -> None:
        self._placing = np.array([*origin_px, eye_distance_px])
        self._skin_px = np.ascontiguousarray(skin_px)
        self._motion, self._trial, self._match = np.zeros(6), np.zeros(6), 1.0
        self._template = np.empty((len(_REACHES), 3, len(skin_px)))
        self._work = np.empty((3, len(skin_px))), np.empty((7, len(skin_px))), np.empty((6, 7))
        for reach, seen in zip(_REACHES, self._template, strict=True):
            _probe(frame, self._skin_px, self._placing, self._motion, reach, seen)

    def follow(self, frame: np.ndarray) -> bool:
        """Bring the motion up to date. False if the face is no longer to be seen near where it was."""
        anchor = self._skin_px, self._placing, self._template
        for coarsest in (len(_REACHES) - 1, 0):  # a calm head needs the finest level only
            match, last_shift = _align(frame, *anchor, coarsest, self._motion, self._trial, *self._work)
            if last_shift < _SETTLED and match > self._match - _MAX_MATCH_DROP:
                break
        if not (match > _MIN_MATCH and last_shift < 2 * _SETTLED):
            return False
        self._motion, self._trial, self._match = self._trial, self._motion, match
        return True

    def moved(self, points_px: np.ndarray) -> np.ndarray:
        """Where 3D points of the anchored face are now."""
        moved_px = np.empty(points_px.shape)
        _move(points_px, self._placing, self._motion, moved_px)
        return moved_px

    @property
    def shift_px(self) -> tuple[float, float]:
        """How far the origin has moved."""
        x, y = (self._motion[:2] * self._placing[3]).tolist()
        return x, y

    @property
    def motion_since_mesh(self) -> float:
        """The turn, tilt and growth so far, in radians. The linear model is good to about 0.15."""
        return math.hypot(*self._motion.tolist()[2:])


@_inner
def _from_origin(points_px: np.ndarray, i: int, placing: np.ndarray) -> tuple[float, float, float]:
    return points_px[i, 0] - placing[0], points_px[i, 1] - placing[1], points_px[i, 2] - placing[2]


@_inner
def _moved(points_px: np.ndarray, i: int, placing: np.ndarray, motion: np.ndarray) -> tuple[float, float, float]:
    x, y, z = _from_origin(points_px, i, placing)
    growth, turn, tilt_x, tilt_y = motion[2], motion[3], motion[4], motion[5]
    return (
        points_px[i, 0] + motion[0] * placing[3] + growth * x - turn * y + tilt_x * z,
        points_px[i, 1] + motion[1] * placing[3] + growth * y + turn * x + tilt_y * z,
        points_px[i, 2] + growth * z - tilt_x * x - tilt_y * y,
    )


@njit(types.void(_TABLE, _VECTOR, _VECTOR, _TABLE), cache=True)
def _move(points_px: np.ndarray, placing: np.ndarray, motion: np.ndarray, moved_px: np.ndarray) -> None:
    for i in range(len(points_px)):
        moved_px[i, 0], moved_px[i, 1], moved_px[i, 2] = _moved(points_px, i, placing, motion)


@register_jitable(forceinline=True, _nrt=False)
def _level_at(frame: np.ndarray, x: float, y: float) -> float:
    """The nearest edge stands for all that is outside the frame, NaN included."""
    x = min(x, frame.shape[1] - 1.001) if x > 0 else 0.0
    y = min(y, frame.shape[0] - 1.001) if y > 0 else 0.0
    left, top, one = np.uint64(int(x)), np.uint64(int(y)), np.uint64(1)  # unsigned indices skip the test for wrapping
    x, y = x - int(x), y - int(y)
    upper = frame[top, left] * (1 - x) + frame[top, left + one] * x
    return upper * (1 - y) + (frame[top + one, left] * (1 - x) + frame[top + one, left + one] * x) * y


@njit(types.void(_FRAME, _TABLE, _VECTOR, _VECTOR, types.float64, _TABLE), cache=True)
def _probe(
    frame: np.ndarray, skin_px: np.ndarray, placing: np.ndarray, motion: np.ndarray, reach: float, seen: np.ndarray
) -> None:
    """Fill `seen` with each moved point's level, and its slopes in x and y per reach."""
    reach_px = reach * placing[3]
    for i in range(len(skin_px)):
        x, y, _ = _moved(skin_px, i, placing, motion)
        west, east = _level_at(frame, x - reach_px, y), _level_at(frame, x + reach_px, y)
        north, south = _level_at(frame, x, y - reach_px), _level_at(frame, x, y + reach_px)
        seen[0, i], seen[1, i], seen[2, i] = (west + east + north + south) / 4, (east - west) / 2, (south - north) / 2


@_inner
def _compare(then: np.ndarray, now: np.ndarray, errors: np.ndarray) -> tuple[float, float, float]:
    """Fill `errors` with what the best gain and offset leave. Returns their mean size, the gain and the correlation."""
    then_mean = now_mean = mean_error = 0.0
    for i in range(len(then)):
        then_mean += then[i] / len(then)
        now_mean += now[i] / len(then)
    then_power, now_power, shared = 1e-6, 1e-6, 0.0
    for i in range(len(then)):
        before, after = then[i] - then_mean, now[i] - now_mean
        then_power, now_power, shared = then_power + before * before, now_power + after * after, shared + before * after
    gain = math.sqrt(then_power / now_power)
    for i in range(len(then)):
        errors[i] = then[i] - then_mean - gain * (now[i] - now_mean)
        mean_error += abs(errors[i]) / len(then)
    return mean_error, gain, shared / math.sqrt(then_power * now_power)


@_inner
def _step(
    skin_px: np.ndarray, placing: np.ndarray, then: np.ndarray, now: np.ndarray, rows: np.ndarray, system: np.ndarray
) -> float:
    """Set `system` for the change of motion, in reaches, that best explains the differences. Gives the correlation."""
    mean_error, gain, match = _compare(then[0], now[0], rows[6])
    for i in range(len(skin_px)):
        x, y, z = _from_origin(skin_px, i, placing)
        x, y, z = x / placing[3], y / placing[3], z / placing[3]
        surprise = rows[6, i] / (2 * mean_error + 0.25)
        weight = 1 / math.sqrt(1 + surprise * surprise)
        dx, dy = weight * (then[1, i] + gain * now[1, i]) / 2, weight * (then[2, i] + gain * now[2, i]) / 2
        rows[0, i], rows[1, i], rows[2, i], rows[3, i] = dx, dy, dx * x + dy * y, dy * x - dx * y
        rows[4, i], rows[5, i], rows[6, i] = dx * z, dy * z, weight * rows[6, i]
    for row in range(6):
        for column in range(7):
            total = 0.0
            for i in range(len(skin_px)):
                total += rows[row, i] * rows[column, i]
            system[row, column] = total
    texture = system[0, 0] + system[1, 1] + 1.0
    for row in range(6):
        system[row, row] += _STIFFNESS[row] * texture
    return match


@njit((_FRAME, _TABLE, _VECTOR, _LEVELS, types.int64, _VECTOR, _VECTOR, _TABLE, _TABLE, _TABLE), cache=True)
def _align(
    frame: np.ndarray,
    skin_px: np.ndarray,
    placing: np.ndarray,
    template: np.ndarray,
    coarsest: int,
    start: np.ndarray,
    motion: np.ndarray,
    now: np.ndarray,
    rows: np.ndarray,
    system: np.ndarray,
) -> tuple[float, float]:
    """Fill `motion`, searching from `start`. Returns the finest level's correlation, and the last shift in reaches."""
    match = shift = 0.0
    for k in range(6):
        motion[k] = start[k]
    for level in range(coarsest, len(_REACHES)):
        for _ in range(_MAX_STEPS):
            _probe(frame, skin_px, placing, motion, _REACHES[level], now)
            match = _step(skin_px, placing, template[level], now, rows, system)
            solve(system)
            for k in range(6 if level else 2):
                motion[k] += _REACHES[level] * system[k, 6]
            shift = math.hypot(system[0, 6], system[1, 6])
            if shift < _SETTLED:
                break
    return match, shift
