"""Ways in which a rig can be wrong and still give sound geometry, weighed by where people look and click."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from numba import float64

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.eye.kernels import typed_kernel
from gazeedge.kappa.planes import PLANE, quick_exp
from gazeedge.kappa.repetition import Repetition
from gazeedge.rig import Point, Rig

MIRRORED = (
    "Gaze moves left when the person looks right: the camera's picture is probably mirrored. "
    "Turn off its horizontal flip."
)
UPSIDE_DOWN = (
    "Gaze moves up when the person looks down: the camera's picture is probably flipped or upside down. "
    "Check its flip settings, and camera.roll_deg in rig.toml."
)
WRONG_SCALE = (
    "Gaze moves much {} than the person looks. Check the lights' position_mm and screen.size_mm in rig.toml, and "
    "that they are in millimetres."
)
WRONG_FOCAL_LENGTH = (
    "The head seems too {} for a person at the rig's distance. Check camera.focal_px in rig.toml: it changes with the "
    "camera's resolution and binning."
)
DISPLACED = (
    "Gaze is far to one side of where the person looks. Check the signs and units of camera.position_mm, "
    "camera.looks_at_mm and the lights' position_mm in rig.toml, and that the camera is on the screen that is used."
)

# All guesses.
KAPPA_SD_DEG = 3.0
SCATTER_DEG = 2.0  # of a click about uncorrected gaze, once κ is allowed for
UNWATCHED_SHARE = 0.35
NONE_WATCHED_CHANCE = 0.05  # someone else has the mouse
SAME_CLICK_SHARE = 0.05  # of the screen's width; nearer clicks repeat one observation
PICTURE_BLUR_DEG, PICTURE_WEIGHT, UNEXPLAINED_SHARE = 1.3, 0.8, 0.2
FIXATIONS_PER_PICTURE = 8
SPREAD_POWER = 0.5  # of the area's scale; one would hold if a map explained every fixation
KEPT_BY_POINT, KEPT_BY_FIXATION = 0.98, 0.995
MOST_FOR_SCALE = 50.0  # how widely people look over a picture varies, so pictures alone give no greater odds
INTEROCULAR_MM = np.array([(0.85, 0.15), (62.0, 50.0), (4.5, 6.0)])  # shares, means and SDs of adults and children
SEAT_LOG_SD = 0.18  # of the distance at which people sit, about the rig's


class _Kind(NamedTuple):
    cause: str | None  # None for a sound rig
    chance: float
    scales: Point
    about_camera: bool = False  # otherwise about mid-screen
    head: Point = (1, 1)  # the scales of the head's size and of its distance


def _too(scale: float) -> str:
    return WRONG_SCALE.format("less" if scale > 1 else "further")


_SCALES = ((0.38, 2e-4), (0.5, 3e-4), (0.68, 1e-3), (1.45, 1e-3), (2, 3e-4), (2.6, 2e-4))
_KINDS = (
    _Kind(None, 0.8, (1, 1)),
    *(_Kind(None, 0.045, scales) for scales in ((0.84, 0.84), (1.17, 1.17), (1, 0.8), (1.05, 1.25))),
    _Kind(MIRRORED, 0.01, (-1, 1), about_camera=True),
    *(_Kind(UPSIDE_DOWN, 0.001, (x, -1)) for x in (1, -1)),
    # The lights' spacing scales gaze about the camera, and the head too. The screen's size scales only gaze.
    *(_Kind(_too(scale), chance, (scale, scale), True, (scale**0.5, scale**0.5)) for scale, chance in _SCALES),
    *(_Kind(_too(scale), chance, (scale, scale)) for scale, chance in _SCALES),
    # The focal length scales the eye's angles and its distance inversely, so gaze on the screen hardly changes.
    _Kind(WRONG_FOCAL_LENGTH.format("small and far"), 0.01, (1, 1), head=(2**0.5, 2**-0.5)),
    _Kind(WRONG_FOCAL_LENGTH.format("large and near"), 0.01, (1, 1), head=(2**-0.5, 2**0.5)),
    _Kind(DISPLACED, 0.002, (1, 1)),
)
_CHANCES = np.array([kind.chance for kind in _KINDS])
_SOUND = np.array([kind.cause is None for kind in _KINDS])
_MIRRORED = np.array([kind.cause == MIRRORED for kind in _KINDS])
_MOST_FROM_PICTURES = np.array([np.inf if kind.cause in (MIRRORED, UPSIDE_DOWN) else MOST_FOR_SCALE for kind in _KINDS])
_HEAD_SCALES, _DISTANCE_SCALES = np.array([kind.head for kind in _KINDS]).T


class RigHypotheses:
    """Each hypothesis scales uncorrected gaze as its kind does, then shifts it.

    `fault_chance` is the probability that the rig is not sound, and `cause` describes the likeliest fault.
    """

    def __init__(self, rig: Rig) -> None:
        self._screen, self._mm_per_deg = rig.screen, math.radians(rig.camera.looks_at_mm[2])
        near_deg, far_deg = _square(7.5, 2.5), _square(33.0, 3.0)
        far_deg = far_deg[abs(far_deg).max(axis=1) > 13]
        near = np.exp(-0.5 * (near_deg**2).sum(axis=1) / KAPPA_SD_DEG**2)
        parts = []
        for number, kind in enumerate(_KINDS):
            shifts_deg, weights = (far_deg, np.ones(len(far_deg))) if kind.cause == DISPLACED else (near_deg, near)
            centre_mm = np.multiply(rig.camera.position_mm[:2], kind.about_camera)
            shifts_mm = shifts_deg * self._mm_per_deg + centre_mm * np.subtract(1, kind.scales)
            part = np.empty((7, len(weights)))  # kind, share, two scales, two shifts, and the logarithm of the spread
            part[0], part[1], part[2], part[3], part[4:6] = number, weights / weights.sum(), *kind.scales, shifts_mm.T
            part[6] = SPREAD_POWER * math.log(abs(math.prod(kind.scales)))
            parts.append(part)
        table = self._table = np.hstack(parts)
        self._kind, self._shares = table[0].astype(int), table[1]
        self._point_logs, self._picture_logs = np.zeros(table.shape[1]), np.zeros(table.shape[1] - len(far_deg))
        self._by_points, self._by_pictures, self._by_pages, self._by_anatomy = np.ones((4, len(_KINDS)))
        self._none_watched_log = 0.0
        self._points_seen_mm: deque[Point] = deque(maxlen=12)
        self._layouts = Repetition()
        self._density: np.ndarray | None = None
        self._blurred, self._fixations = np.ones((1, 1), np.float32), 0
        self._summarise()

    def observe_point(self, point_mm: Point, axes: list[tuple[float, CyclopeanAxis]]) -> None:
        """A click or a target, with each axis that may have been on it and the chance of that."""
        same_mm = SAME_CLICK_SHARE * self._screen.size_mm[0]
        if any(math.dist(point_mm, seen_mm) < same_mm for seen_mm in self._points_seen_mm):
            return
        self._points_seen_mm.append(point_mm)
        variance_mm2 = (SCATTER_DEG * self._mm_per_deg) ** 2
        density = np.full(len(self._kind), UNWATCHED_SHARE / math.prod(self._screen.size_mm))
        for chance, axis in axes:
            _add_scatter(*_uncorrected_mm(axis), *point_mm, variance_mm2, chance, self._table, density)
        self._point_logs = KEPT_BY_POINT * self._point_logs + np.log(density)
        self._none_watched_log = KEPT_BY_POINT * self._none_watched_log - math.log(math.prod(self._screen.size_mm))
        top = max(self._point_logs.max(), self._none_watched_log)
        self._by_points[:] = np.bincount(self._kind, self._shares * np.exp(self._point_logs - top))
        self._by_points += NONE_WATCHED_CHANCE * math.exp(self._none_watched_log - top)
        self._summarise()

    def observe_fixation(self, axis: CyclopeanAxis, density: np.ndarray, layout: np.ndarray | None) -> None:
        """A fixation on a photograph. People also look away from the screen, so it says nothing of a displacement.

        Pictures of one layout count for ever less, or a liking for mouths would pass for an upside-down camera.
        """
        (rows, columns), (width_mm, height_mm) = density.shape, self._screen.size_mm
        if density is not self._density:
            sd_mm = PICTURE_BLUR_DEG * self._mm_per_deg
            blurred = cv2.GaussianBlur(density, (0, 0), sd_mm * columns / width_mm, sigmaY=sd_mm * rows / height_mm)
            padded = cv2.copyMakeBorder(blurred.astype(np.float32, copy=False), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
            self._density, self._fixations, self._blurred = density, 0, np.log(padded + UNEXPLAINED_SHARE)
        self._fixations += 1
        if self._fixations > FIXATIONS_PER_PICTURE or self._screen.outside_mm(axis.point_mm()) > 0:
            return
        weight = PICTURE_WEIGHT if layout is None else self._layouts.add_discounted(layout, PICTURE_WEIGHT)
        weighed = self._table, self._picture_logs, self._by_pictures
        _weigh_by_picture(self._blurred, weight, *_uncorrected_mm(axis), width_mm, height_mm, *weighed)
        self._summarise()

    def set_mirror_odds(self, odds: float) -> None:
        """What pages and films have shown, in all."""
        self._by_pages[_MIRRORED] = odds
        self._summarise()

    def observe_anatomy(self, interocular_mm: float, distance_share: float) -> None:
        """The eyes' measured spacing, and their distance as a share of the rig's."""
        shares, means_mm, sds_mm = INTEROCULAR_MM
        size = np.exp(-0.5 * ((interocular_mm * _HEAD_SCALES[:, None] - means_mm) / sds_mm) ** 2) @ (shares / sds_mm)
        seat = np.exp(-0.5 * (np.log(distance_share * _DISTANCE_SCALES) / SEAT_LOG_SD) ** 2)
        self._by_anatomy = (size * _HEAD_SCALES + 1e-7) * (seat + 0.03)
        self._summarise()

    def displacement_mm(self, axis: CyclopeanAxis) -> float:
        """How far gaze would be from the axis's point under the likeliest fault."""
        best = int(np.argmax((self._point_logs + np.log(self._shares)) - 1e6 * (self._kind != self._likeliest)))
        return math.dist(self._table[2:4, best] * _uncorrected_mm(axis) + self._table[4:6, best], axis.point_mm())

    def _summarise(self) -> None:
        chances = _CHANCES * self._by_points * self._by_pictures * self._by_pages * self._by_anatomy
        faulty = chances * ~_SOUND
        self._likeliest = int(faulty.argmax())
        self.fault_chance, self.cause = float(faulty.sum() / chances.sum()), _KINDS[self._likeliest].cause


def _uncorrected_mm(axis: CyclopeanAxis) -> Point:
    return axis.point_mm((-axis.applied_theta_deg, -axis.applied_phi_deg))


@typed_kernel(*[float64] * 6, float64[:, ::1], float64[::1])
def _add_scatter(
    x_mm: float,
    y_mm: float,
    point_x_mm: float,
    point_y_mm: float,
    variance_mm2: float,
    chance: float,
    table: np.ndarray,
    density: np.ndarray,
) -> None:
    """Adds `chance` times the density of a point, under each hypothesis, if it was looked at with this gaze."""
    for i in range(len(density)):
        across_mm, up_mm = table[2, i] * x_mm + table[4, i] - point_x_mm, table[3, i] * y_mm + table[5, i] - point_y_mm
        log = np.float32(-(across_mm**2 + up_mm**2) / variance_mm2 / 2)
        density[i] += chance * quick_exp(log) / (2 * math.pi * variance_mm2)


@typed_kernel(PLANE, float64, float64, float64, float64, float64, float64[:, ::1], float64[::1], float64[::1])
def _weigh_by_picture(
    log_density: np.ndarray,
    weight: float,
    x_mm: float,
    y_mm: float,
    width_mm: float,
    height_mm: float,
    table: np.ndarray,
    logs: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Adds a fixation to the `logs` of all but the displacements, and sets each kind's `odds` against a sound rig.

    The density has a border, which stands for all that is off the screen.
    """
    rows, columns, top = log_density.shape[0] - 2, log_density.shape[1] - 2, -math.inf
    for i in range(len(logs)):
        column = (table[2, i] * x_mm + table[4, i]) * (columns / width_mm) + (columns / 2 + 1)
        row = (table[3, i] * y_mm + table[5, i]) * (-rows / height_mm) + (rows / 2 + 1)
        log = log_density[int(min(row, rows + 1)) if row > 0 else 0, int(min(column, columns + 1)) if column > 0 else 0]
        logs[i] = KEPT_BY_FIXATION * logs[i] + weight * (log + table[6, i])
        top = max(top, logs[i])
    kinds, sound = len(odds) - 1, 0.0
    for kind in range(kinds):
        odds[kind] = 1e-200
    for i in range(len(logs)):
        odds[int(table[0, i])] += table[1, i] * math.exp(logs[i] - top)
    for kind in range(kinds):
        sound = max(sound, odds[kind] * _SOUND[kind])
    for kind in range(kinds):
        odds[kind] = 1.0 if _SOUND[kind] else min(odds[kind] / sound, _MOST_FROM_PICTURES[kind])


def _square(reach: float, step: float) -> np.ndarray:
    steps = np.arange(-reach, reach + step / 2, step)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
