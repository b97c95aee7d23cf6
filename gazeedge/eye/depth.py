"""Filtering an eye's distance, which one frame's glint gap gives only to a few millimetres."""

import math

ACCELERATION_MM2_S3 = 1500.0  # of a seated head
SPEED_MEMORY_S = 0.5
GATE_SD = 4.5
RESTART_AFTER_S = 0.15  # of glints that all miss the gate
GAP_NOISE_RANGE_PX = (0.03, 0.6)
BORROWED_DRIFT_MM2_S = 4.0  # how fast two eyes' distances part


class DepthFilter:
    """A Kalman filter on distance and speed that learns how noisy the glints are."""

    def __init__(self) -> None:
        self.distance_mm = 0.0
        self.variance_mm2 = math.inf
        self.gap_noise_px = 0.12
        self.measured_s = -math.inf
        self._speed_mm_s = 0.0
        self._covariance = self._speed_variance = 0.0
        self._t_s = -math.inf
        self._missed_since_s: float | None = None

    def advance(self, t_s: float) -> None:
        step_s, self._t_s = min(t_s - self._t_s, 60.0), t_s
        kept = math.exp(-step_s / SPEED_MEMORY_S)
        coast_s = SPEED_MEMORY_S * (1 - kept)
        self.distance_mm += self._speed_mm_s * coast_s
        self._speed_mm_s *= kept
        self.variance_mm2 += coast_s * (2 * self._covariance + coast_s * self._speed_variance)
        self.variance_mm2 += ACCELERATION_MM2_S3 * step_s * coast_s**2 / 3
        self._covariance = kept * (self._covariance + coast_s * self._speed_variance)
        self._speed_variance = kept**2 * self._speed_variance + ACCELERATION_MM2_S3 * SPEED_MEMORY_S * (1 - kept**2) / 2

    def measure(self, distance_mm: float, gap_px: float) -> bool:
        """False if the glints cannot both be true."""
        mm_per_px = distance_mm / gap_px / 2  # the gap shrinks with the square of the distance
        noise_mm2 = (self.gap_noise_px * mm_per_px) ** 2
        surprise_mm, total_mm2 = distance_mm - self.distance_mm, self.variance_mm2 + noise_mm2
        if math.isinf(total_mm2):
            self._restart(distance_mm, noise_mm2)
            return True
        step = 1.01 if surprise_mm**2 > 0.455 * total_mm2 else 1 / 1.01  # seeks the median of χ²
        self.gap_noise_px = min(max(self.gap_noise_px * step, GAP_NOISE_RANGE_PX[0]), GAP_NOISE_RANGE_PX[1])
        if surprise_mm**2 > GATE_SD**2 * total_mm2:
            if self._missed_since_s is None:
                self._missed_since_s = self._t_s
            if self._t_s - self._missed_since_s < RESTART_AFTER_S:
                return False
            self._restart(distance_mm, noise_mm2)
            return True
        self.distance_mm += self.variance_mm2 / total_mm2 * surprise_mm
        self._speed_mm_s += self._covariance / total_mm2 * surprise_mm
        self._speed_variance -= self._covariance**2 / total_mm2
        self._covariance *= noise_mm2 / total_mm2
        self.variance_mm2 *= noise_mm2 / total_mm2
        self.measured_s, self._missed_since_s = self._t_s, None
        return True

    def borrow(self, other: "DepthFilter", offset_mm: float, offset_variance_mm2: float) -> None:
        """Take the other eye's distance, if that is better known than our own."""
        variance_mm2 = other.variance_mm2 + offset_variance_mm2
        if variance_mm2 < self.variance_mm2:
            self.distance_mm, self.variance_mm2 = other.distance_mm + offset_mm, variance_mm2
            self._speed_mm_s, self._covariance = other._speed_mm_s, 0.0

    def _restart(self, distance_mm: float, variance_mm2: float) -> None:
        self.distance_mm, self.variance_mm2 = distance_mm, variance_mm2
        self._speed_mm_s, self._covariance, self._speed_variance = 0.0, 0.0, ACCELERATION_MM2_S3 * SPEED_MEMORY_S / 2
        self.measured_s, self._missed_since_s = self._t_s, None
