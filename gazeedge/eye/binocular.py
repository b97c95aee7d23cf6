"""Joining two eyes into one look."""

import math
from typing import NamedTuple

from gazeedge.eye.axes import Axis
from gazeedge.eye.cyclopean import CyclopeanAxis, GainBasis
from gazeedge.eye.screen import angles_to_deg, mm_per_deg, rolled, screen_point_mm
from gazeedge.rig import Point, Rig, Vector

USUAL_SPLIT_DEG = (5.4, 0.0)  # the left eye's κ less the right's: each visual axis lies on the nose's side
USUAL_SPAN_MM = (62.0, 0.0, 0.0)  # from the left eye to the right
SPAN_RANGE_MM = (30.0, 95.0)
AGREEMENT_SD = 6.0  # of one eye's noise
MIN_AGREEMENT_DEG = 1.2
CLEAR_EYE_SD_DEG = 0.15  # against which an eye's doubt is weighed


class BinocularGeometry(NamedTuple):
    """How a person's two eyes sit. It needs no evidence, because both look at the same place."""

    split_alpha_deg: float
    split_beta_deg: float
    interocular_mm: float


class BinocularSample(NamedTuple):
    look: CyclopeanAxis
    eyes: int  # how many it rests on
    disparity_deg: float  # how far each eye is from the look, if they disagree and neither can be preferred
    distance_relative_sd: float
    bias_sd_deg: float
    offsets_deg: tuple[Point, Point]  # right, left: each eye's κ less the look's
    geometry: BinocularGeometry | None


class BinocularCombiner:
    def __init__(self, rig: Rig) -> None:
        self._gain_basis = GainBasis(rig)
        self._interocular_mm: Vector = USUAL_SPAN_MM
        self._last_point_mm: Point = (0.0, 0.0)

    def join(
        self,
        axes: tuple[Axis | None, Axis | None],
        roll_deg: float,
        kappa_difference_deg: Point | None,
        right_share: float,
        noise_deg: float,
    ) -> BinocularSample | None:
        """`right_share` is the part of the split's departure from the usual that is put down to the right eye."""
        right, left = axes
        present = [axis for axis in axes if axis]
        if not present:
            return None
        geometry = None
        if right and left:
            if not SPAN_RANGE_MM[0] < math.dist(right.cornea_mm, left.cornea_mm) < SPAN_RANGE_MM[1]:
                return None
            (right_x, right_y, right_z), (left_x, left_y, left_z) = right.cornea_mm, left.cornea_mm
            self._interocular_mm = (right_x - left_x, right_y - left_y, right_z - left_z)
        offsets_deg = _offsets_deg(kappa_difference_deg or USUAL_SPLIT_DEG, right_share, roll_deg)
        points_mm = [
            screen_point_mm(axis.cornea_mm, axis.theta_deg + offset[0], axis.phi_deg + offset[1])
            for axis, offset in zip(axes, offsets_deg, strict=True)
            if axis
        ]
        (x, y, z), half = present[0].cornea_mm, -0.5 if right else 0.5
        eye_mm = (
            x + half * self._interocular_mm[0],
            y + half * self._interocular_mm[1],
            z + half * self._interocular_mm[2],
        )
        eyes, disparity_deg, bias_sd_deg = 1, 0.0, present[0].bias_sd_deg
        if right and left:
            geometry = _pairing(right, left, _middle(points_mm), roll_deg)
            left_share = 0.5
            if kappa_difference_deg:  # until it is known, only the eyes' mean is unbiased
                right_sd, left_sd = (math.hypot(CLEAR_EYE_SD_DEG, axis.bias_sd_deg) for axis in (right, left))
                left_share = right_sd**2 / (right_sd**2 + left_sd**2)
                left_share, disparity_deg = self._settle(points_mm, left_share, eye_mm, noise_deg)
            (right_x, right_y), (left_x, left_y) = points_mm
            points_mm = [(right_x + left_share * (left_x - right_x), right_y + left_share * (left_y - right_y))]
            bias_sd_deg += left_share * (
                left.bias_sd_deg - bias_sd_deg
            )  # both eyes suffer alike, so it does not average out
            eyes = 2 if 0.2 < left_share < 0.8 else 1
        self._last_point_mm = points_mm[0]
        look = self._gain_basis.look(eye_mm, self._last_point_mm, roll_deg)
        doubt = max(axis.distance_relative_sd for axis in present)
        return BinocularSample(look, eyes, disparity_deg, doubt, bias_sd_deg, offsets_deg, geometry)

    def _settle(
        self, points_mm: list[Point], left_share: float, eye_mm: Vector, noise_deg: float
    ) -> tuple[float, float]:
        """Eyes move together, so if only one has jumped, that one was misread. Gives a share and a quarrel."""
        scale = mm_per_deg(eye_mm, self._last_point_mm)
        agreement_deg = max(MIN_AGREEMENT_DEG, AGREEMENT_SD * noise_deg)
        apart_deg = math.dist(*points_mm) / scale
        if apart_deg < agreement_deg:
            return left_share, 0.0
        steady = min(points_mm, key=lambda point: math.dist(point, self._last_point_mm))
        if math.dist(steady, self._last_point_mm) / scale < agreement_deg / 2:
            return points_mm.index(steady), 0.0
        return left_share, apart_deg * min(left_share, 1 - left_share)


def _middle(points_mm: list[Point]) -> Point:
    return (points_mm[0][0] + points_mm[-1][0]) / 2, (points_mm[0][1] + points_mm[-1][1]) / 2


def _offsets_deg(kappa_difference_deg: Point, right_share: float, roll_deg: float) -> tuple[Point, Point]:
    alpha_deg = -USUAL_SPLIT_DEG[0] / 2 - right_share * (kappa_difference_deg[0] - USUAL_SPLIT_DEG[0])
    beta_deg = -right_share * kappa_difference_deg[1]
    return rolled((alpha_deg, beta_deg), roll_deg), rolled(
        (alpha_deg + kappa_difference_deg[0], beta_deg + kappa_difference_deg[1]), roll_deg
    )


def _pairing(right: Axis, left: Axis, point_mm: Point, roll_deg: float) -> BinocularGeometry:
    right_deg, left_deg = angles_to_deg(right.cornea_mm, point_mm), angles_to_deg(left.cornea_mm, point_mm)
    kappa_difference_deg = (
        (left_deg[0] - left.theta_deg) - (right_deg[0] - right.theta_deg),
        (left_deg[1] - left.phi_deg) - (right_deg[1] - right.phi_deg),
    )
    return BinocularGeometry(*rolled(kappa_difference_deg, -roll_deg), math.dist(right.cornea_mm, left.cornea_mm))
