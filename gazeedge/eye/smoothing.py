"""Smoothing gaze without smearing saccades or lagging behind pursuit."""

import math

from gazeedge.rig import Point

# Guesses, tried on simulated pursuit and on real gaze on moving dots (Andersson et al. 2017).
MAX_GAP_S = 0.25
GATE_SD = 3.3
MIN_GATE_DEG = 0.4
DRIFT_DEG2_S = 0.04  # of a fixating eye
PURSUIT_SPEED_DEG_S = 8.0  # SD
PURSUIT_ACCELERATION_DEG2_S3 = 150.0
PURSUIT_CHANCE = 0.08  # after a saccade from a fixation
STARTS_PER_S, STOPS_PER_S = 0.4, 1.5  # of pursuit
CORRELATED_SHARE = 0.15  # of the noise's variance, which no averaging removes
NOISE_RANGE_DEG = (0.03, 8.0)
LONGEST_SACCADE_S = 0.09

_MEDIAN_BEND = math.sqrt(6 * 2 * math.log(2))  # the median length of a second difference, in SDs of the noise


class GazeSmoother:
    """Two Kalman filters, of an eye that stays and of an eye that moves steadily, weighed by how well each predicts.

    A point that neither expects is a saccade: both start afresh there, and it is given back unchanged. Points are on
    the screen, not angles, because the eyes turn to stay on their target while the head moves.
    """

    def __init__(self) -> None:
        self.noise_deg = 0.3  # one eye's, in one frame, along one axis
        self.variance_deg2 = 0.0  # of the last smoothed point, along one axis
        self.restarted = True  # the last point followed a saccade or a gap
        self.pursuit = PURSUIT_CHANCE  # the probability that the eye is moving steadily
        self._t_s = self._steady_s = -math.inf
        self._points = (0j, 0j)  # the last two; a point is x + iy
        self._since_gap = self._since_restart = self._noise_frames = 0
        self._still, self._still_variance = 0j, 0.0
        self._moving, self._velocity, self._covariance = 0j, 0j, (0.0, 0.0, 0.0)

    def add(self, t_s: float, point_mm: Point, mm_per_deg: float, eyes: int) -> Point:
        point, step_s, self._t_s = complex(*point_mm), t_s - self._t_s, t_s
        noise_deg2 = self.noise_deg**2 / eyes
        self._since_gap = self._since_gap + 1 if step_s <= MAX_GAP_S else 0
        smoothed = self._filter(point, step_s, mm_per_deg, noise_deg2) if self._since_gap else None
        self.restarted = smoothed is None
        if smoothed is None:
            self._restart(point, noise_deg2)
            smoothed, self._since_restart = point, 0
        else:
            self._since_restart += 1
        # Restarts that outlast any saccade may mean that the noise is underrated, so they count too.
        if self._since_restart >= 2:
            self._steady_s = t_s
        if self._since_gap >= 2 and (self._since_restart >= 2 or t_s - self._steady_s > LONGEST_SACCADE_S + 2 * step_s):
            self._learn_noise(abs(point - 2 * self._points[1] + self._points[0]) / mm_per_deg, eyes)
        self._points = (self._points[1], point)
        return smoothed.real, smoothed.imag

    def _restart(self, point: complex, noise_deg2: float) -> None:
        """Pursuit goes on after a catch-up saccade, so some of it is kept."""
        kept = 0.8 * self.pursuit if self._since_gap else 0.0
        self.pursuit, self.variance_deg2 = max(kept, PURSUIT_CHANCE), noise_deg2
        self._still, self._still_variance = point, noise_deg2
        self._moving, self._velocity = point, self._velocity * kept
        self._covariance = (noise_deg2, 0.0, PURSUIT_SPEED_DEG_S**2)

    def _filter(self, point: complex, step_s: float, mm_per_deg: float, noise_deg2: float) -> complex | None:
        """None if the point is a saccade's. Positions are in millimetres and variances in degrees."""
        stopped, started = self.pursuit * STOPS_PER_S * step_s, (1 - self.pursuit) * STARTS_PER_S * step_s
        chance = self.pursuit - stopped + started
        (position, shared, speed), just_stopped = self._covariance, stopped / max(1 - chance, 1e-12)
        still = self._still + just_stopped * (self._moving - self._still)
        still_variance = self._still_variance + just_stopped * (position - self._still_variance) + DRIFT_DEG2_S * step_s
        moving, push = self._moving + self._velocity * step_s, PURSUIT_ACCELERATION_DEG2_S3 * step_s
        position += step_s * (2 * shared + step_s * (speed + push / 3))
        shared += step_s * (speed + push / 2)

        still_total, moving_total = still_variance + noise_deg2, position + noise_deg2
        still_deg2, moving_deg2 = (abs(point - still) / mm_per_deg) ** 2, (abs(point - moving) / mm_per_deg) ** 2
        still_misfit, moving_misfit = still_deg2 / still_total, moving_deg2 / moving_total
        misfit = min(still_misfit, moving_misfit) if chance > PURSUIT_CHANCE / 2 else still_misfit
        if misfit > GATE_SD**2 and still_deg2 > MIN_GATE_DEG**2:
            return None
        ratio = still_total / moving_total * math.exp(min(20.0, (still_misfit - moving_misfit) / 2))
        self.pursuit = chance = chance * ratio / (chance * ratio + 1 - chance + 1e-12)

        self._still = still = still + still_variance / still_total * (point - still)
        self._still_variance = still_variance = still_variance * noise_deg2 / still_total
        self._velocity += shared / moving_total * (point - moving)
        self._moving = moving = moving + position / moving_total * (point - moving)
        left = noise_deg2 / moving_total
        self._covariance = (position * left, shared * left, speed + push - shared**2 / moving_total)
        apart_deg2 = chance * (1 - chance) * (abs(moving - still) / mm_per_deg) ** 2 / 2
        variance_deg2 = still_variance + chance * (position * left - still_variance) + apart_deg2
        self.variance_deg2 = variance_deg2 + CORRELATED_SHARE * noise_deg2
        return still + chance * (moving - still)

    def _learn_noise(self, bend_deg: float, eyes: int) -> None:
        """Seek the median of the second differences, which steady motion leaves alone. The first steps are long."""
        self._noise_frames += 1
        step = 1.01 + 3 / (10 + self._noise_frames)
        louder = bend_deg > _MEDIAN_BEND * self.noise_deg / math.sqrt(eyes)
        noise_deg = self.noise_deg * step if louder else self.noise_deg / step
        self.noise_deg = min(max(noise_deg, NOISE_RANGE_DEG[0]), NOISE_RANGE_DEG[1])
