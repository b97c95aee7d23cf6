"""How gaze and the pupil change during one fixation.

The eye holds still, so gaze that drifts as the pupil changes shows the pupil-size artefact, and an eye that drifts
while the other stays is the one that squints. Neither needs any evidence from the screen.
"""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis

DRIFT_SD_DEG_S, CORRELATED_NOISE = 0.65, 1.3  # fitted to ray-traced eyes; the second scales the noise's variance
# Guesses.
LEAST_FRAMES = 4
LONGEST_S = 1.0  # a longer fixation is measured in parts
NEIGHBOUR_S = 1.2  # stretches whose middles are further apart give no rate of deviation

Stretch = list[tuple[float, float, CyclopeanAxis]]  # each frame's time, pupil size and axis

_OFFSETS = attrgetter("applied_theta_deg", "applied_phi_deg", "deviation_theta_deg", "deviation_phi_deg")


class Drift(NamedTuple):
    """Rates of change, from straight lines through the frames. Angles are along θ and φ."""

    axis: CyclopeanAxis  # from the middle
    gaze_deg_s: np.ndarray  # corrected by the personal model
    uncorrected_deg_s: np.ndarray
    variance_deg2_s2: float  # of the rate of both eyes' mean, from noise and from their own drift
    deviation_deg_s: np.ndarray  # since the last stretch, which is far less noisy than within this one
    deviation_variance_deg2_s2: float  # of that, from noise
    own_deviation_deg_s: np.ndarray  # within this one
    pupil_mm_s: float  # NaN if a frame had no pupil size
    pupil_variance_mm2_s2: float


class DriftMeter:
    """Gathers a fixation's frames into stretches, and fits each a `Drift`, in degrees and millimetres a second."""

    def __init__(self) -> None:
        self._frames: Stretch = []
        self._last_s, self._last_deviation_deg, self._last_frames = -math.inf, np.zeros(2), 1

    def add(self, t_s: float, axis: CyclopeanAxis, pupil_mm: float, begins: bool) -> Stretch | None:
        """Gives the last stretch when a fixation `begins`, or has gone on long. `pupil_mm` is not smoothed."""
        frames = self._frames
        if not (begins or (frames and t_s - frames[0][0] > LONGEST_S)):
            frames.append((t_s, pupil_mm, axis))
            return None
        self._frames = [(t_s, pupil_mm, axis)]
        return frames if len(frames) >= LEAST_FRAMES and frames[-1][0] > frames[0][0] else None

    def fit(self, frames: Stretch, noise_deg: float) -> Drift:
        middle = frames[len(frames) // 2][2]
        # The pupil is taken at one distance, or noise in the distance would move it and gaze together.
        rows = np.array(
            [
                (t_s, pupil_mm * middle.z_mm / axis.z_mm, *axis.point_mm(), *_OFFSETS(axis))
                for t_s, pupil_mm, axis in frames
            ]
        )
        means = rows.sum(axis=0) / len(rows)
        rows -= means
        products = rows[:, :2].T @ rows
        spread_s2, pupil_spread_mm2 = products.item(0, 0), products.item(1, 1)
        rates = products[0] / spread_s2
        pupil_mm_s, middle_s = rates.item(1), means.item(0)
        pupil_variance = (pupil_spread_mm2 / spread_s2 - pupil_mm_s**2) / (len(rows) - 2)
        # Gaze is taken on the screen, where head movement cancels, and turned into angles here.
        cos_theta, cos_phi = math.cos(math.radians(middle.theta_deg)), math.cos(math.radians(middle.phi_deg))
        deg_per_mm = math.degrees(cos_theta / middle.z_mm)
        gaze_deg_s = rates[2:4] * (deg_per_mm * cos_theta, deg_per_mm * cos_phi**2)
        apart_s = middle_s - self._last_s
        deviation_deg_s = (means[6:] - self._last_deviation_deg) * ((apart_s < NEIGHBOUR_S) / apart_s)
        deviation_variance = CORRELATED_NOISE * 2 * noise_deg**2 * (1 / len(rows) + 1 / self._last_frames) / apart_s**2
        self._last_s, self._last_deviation_deg, self._last_frames = middle_s, means[6:], len(rows)
        variance = DRIFT_SD_DEG_S**2 + CORRELATED_NOISE * noise_deg**2 / 2 / spread_s2
        return Drift(
            middle,
            gaze_deg_s,
            gaze_deg_s - rates[4:6],
            variance,
            deviation_deg_s,
            deviation_variance,
            rates[6:],
            pupil_mm_s,
            pupil_variance,
        )
