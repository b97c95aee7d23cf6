"""Following a face between runs of the mesh, by the brightness at a few hundred of its landmarks.

The landmarks have depth, so a small rigid motion moves them linearly in six numbers: shift in x and y, growth, turn
in the image, and tilt towards x and y. These are found by Gauss-Newton steps from coarse to fine, with the mean of
both images' gradients (Benhimane & Malis 2004), a free gain and offset, and less weight for what has changed.
"""

import math

import numpy as np
from numba import njit, types

_REACHES = np.array([0.14, 0.055, 0.02])  # how far around a landmark each level looks, in eye distances
_MAX_STEPS = 4
_SETTLED = 0.25  # a step shorter than this many reaches is the last
_MIN_MATCH, _MAX_MATCH_DROP = 0.75, 0.02
_STIFFNESS = np.array([1e-4, 1e-4, 2e-3, 2e-3, 2e-3, 2e-3])  # damps what a plain face leaves undecided

_FRAME = types.Array(types.uint8, 2, "A", readonly=True)
_VECTOR, _TABLE, _LEVELS = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]


class FaceFlow:
    """The motion of a face since the frame in which it was anchored."""

    def __init__(self, frame: np.ndarray, skin_px: np.ndarray, origin_px: np.ndarray, eye_distance_px: float) -> None:
        self._placing = np.array([*origin_px, eye_distance_px])
        self._skin_px = np.ascontiguousarray(skin_px)
        self._motion, self._match = np.zeros(6), 1.0
        self._template = _template(frame, self._skin_px, eye_distance_px)

    def follow(self, frame: np.ndarray) -> bool:
        """Bring the motion up to date. False if the face is no longer to be seen near where it was."""
        for coarsest in (len(_REACHES) - 1, 0):  # a calm head needs the finest level only
            motion = self._motion.copy()
            match, last_shift = _align(frame, self._skin_px, self._placing, self._template, motion, coarsest)
            if last_shift < _SETTLED and match > self._match - _MAX_MATCH_DROP:
                break
        if not (match > _MIN_MATCH and last_shift < 2 * _SETTLED):
            return False
        self._motion, self._match = motion, match
        return True

    def moved(self, points_px: np.ndarray) -> np.ndarray:
        """Where 3D points of the anchored face are now."""
        return _moved(points_px, self._placing, self._motion)

    @property
    def strain(self) -> float:
        """The turn, tilt and growth so far, in radians. The linear model is good to about 0.15."""
        return math.hypot(*self._motion[2:].tolist())


@njit(cache=True, inline="always")
def _level_at(frame: np.ndarray, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), frame.shape[1] - 1.001), min(max(y, 0.0), frame.shape[0] - 1.001)
    column, row = int(x), int(y)
    x, y = x - column, y - row
    upper = frame[row, column] * (1 - x) + frame[row, column + 1] * x
    return upper * (1 - y) + (frame[row + 1, column] * (1 - x) + frame[row + 1, column + 1] * x) * y


@njit(cache=True)
def _probe(frame: np.ndarray, points_px: np.ndarray, reach_px: float, seen: np.ndarray) -> None:
    """Fill `seen` with each point's level, and its slopes in x and y per reach."""
    for i in range(len(points_px)):
        x, y = points_px[i, 0], points_px[i, 1]
        west, east = _level_at(frame, x - reach_px, y), _level_at(frame, x + reach_px, y)
        north, south = _level_at(frame, x, y - reach_px), _level_at(frame, x, y + reach_px)
        seen[0, i], seen[1, i], seen[2, i] = (west + east + north + south) / 4, (east - west) / 2, (south - north) / 2


@njit(_LEVELS(_FRAME, _TABLE, types.float64), cache=True)
def _template(frame: np.ndarray, skin_px: np.ndarray, eye_distance_px: float) -> np.ndarray:
    template = np.empty((len(_REACHES), 3, len(skin_px)))
    for level in range(len(_REACHES)):
        _probe(frame, skin_px, _REACHES[level] * eye_distance_px, template[level])
    return template


@njit(_TABLE(_TABLE, _VECTOR, _VECTOR), cache=True)
def _moved(points_px: np.ndarray, placing: np.ndarray, motion: np.ndarray) -> np.ndarray:
    shift_x, shift_y, growth, turn, tilt_x, tilt_y = motion
    moved = np.empty_like(points_px)
    for i in range(len(points_px)):
        x, y, z = points_px[i, 0] - placing[0], points_px[i, 1] - placing[1], points_px[i, 2] - placing[2]
        moved[i, 0] = points_px[i, 0] + shift_x * placing[3] + growth * x - turn * y + tilt_x * z
        moved[i, 1] = points_px[i, 1] + shift_y * placing[3] + growth * y + turn * x + tilt_y * z
        moved[i, 2] = points_px[i, 2] + growth * z - tilt_x * x - tilt_y * y
    return moved


@njit(cache=True)
def _compare(then: np.ndarray, now: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Fill `errors` with the differences left by the best gain and offset. Returns the gain and the correlation."""
    then_mean, now_mean = then.mean(), now.mean()
    then_power = now_power = shared = 1e-6
    for i in range(len(then)):
        then_power += (then[i] - then_mean) ** 2
        now_power += (now[i] - now_mean) ** 2
        shared += (then[i] - then_mean) * (now[i] - now_mean)
    gain = math.sqrt(then_power / now_power)
    for i in range(len(then)):
        errors[i] = then[i] - then_mean - gain * (now[i] - now_mean)
    return gain, (shared - 1e-6) / math.sqrt(then_power * now_power)


@njit(cache=True)
def _solve(system: np.ndarray) -> np.ndarray:
    """Gauss-Jordan on a positive definite matrix with its right-hand side appended; LAPACK is slow to load."""
    for pivot in range(len(system)):
        for row in range(len(system)):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, len(system) + 1):
                    system[row, column] -= factor * system[pivot, column]
    return np.array([system[row, -1] / system[row, row] for row in range(len(system))])


@njit(cache=True, fastmath=True)
def _step(skin_px: np.ndarray, placing: np.ndarray, then: np.ndarray, now: np.ndarray) -> tuple[np.ndarray, float]:
    """The change of motion, in reaches, that best explains the differences; and the correlation before it."""
    rows = np.empty((7, len(skin_px)))
    errors = rows[6]
    gain, match = _compare(then[0], now[0], errors)
    usual_error = 2 * np.abs(errors).mean() + 0.25
    for i in range(len(skin_px)):
        x, y, z = skin_px[i, 0] - placing[0], skin_px[i, 1] - placing[1], skin_px[i, 2] - placing[2]
        x, y, z = x / placing[3], y / placing[3], z / placing[3]
        weight = 1 / math.sqrt(1 + (errors[i] / usual_error) ** 2)
        dx, dy = weight * (then[1, i] + gain * now[1, i]) / 2, weight * (then[2, i] + gain * now[2, i]) / 2
        rows[0, i], rows[1, i], rows[2, i], rows[3, i] = dx, dy, dx * x + dy * y, dy * x - dx * y
        rows[4, i], rows[5, i], rows[6, i] = dx * z, dy * z, weight * errors[i]
    system = np.empty((6, 7))
    for row in range(6):
        for column in range(7):
            total = 0.0
            for i in range(len(skin_px)):
                total += rows[row, i] * rows[column, i]
            system[row, column] = total
    texture = system[0, 0] + system[1, 1] + 1.0
    for row in range(6):
        system[row, row] += _STIFFNESS[row] * texture
    return _solve(system), match


@njit(types.UniTuple(types.float64, 2)(_FRAME, _TABLE, _VECTOR, _LEVELS, _VECTOR, types.int64), cache=True)
def _align(
    frame: np.ndarray, skin_px: np.ndarray, placing: np.ndarray, template: np.ndarray, motion: np.ndarray, coarsest: int
) -> tuple[float, float]:
    """Improve `motion` in place. Returns the correlation at the finest level, and the last step's shift in reaches."""
    now, match, shift = np.empty((3, len(skin_px))), 0.0, 0.0
    for level in range(coarsest, len(_REACHES)):
        reach = _REACHES[level]
        for _ in range(_MAX_STEPS):
            _probe(frame, _moved(skin_px, placing, motion), reach * placing[3], now)
            step, match = _step(skin_px, placing, template[level], now)
            for k in range(6 if level else 2):
                motion[k] += reach * step[k]
            shift = math.hypot(step[0], step[1])
            if shift < _SETTLED:
                break
    return match, shift
