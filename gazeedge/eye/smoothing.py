"""Smoothing gaze without smearing saccades or lagging behind pursuit.

Two Kalman filters, of an eye that stays and of an eye that moves steadily, are weighed by how well each predicts. A
point that neither expects is a saccade: both start afresh there, and it is given back unchanged. Points are x + iy on
the screen, not angles, because the eyes turn to stay on their target while the head moves.
"""

import math

import numpy as np

from gazeedge.eye.kernels import jitable
from gazeedge.eye.state import Record, records

# Guesses, tried on simulated pursuit and on real gaze on moving dots (Andersson et al. 2017).
MAX_GAP_S = 0.25
GATE_SD = 3.3
MIN_GATE_DEG = 0.4
DRIFT_DEG2_S = 0.04  # of a fixating eye
PURSUIT_SPEED_DEG_S = 8.0  # SD
PURSUIT_ACCELERATION_DEG2_S3 = 150.0
PURSUIT_CHANCE = 0.08  # after a saccade from a fixation
KEPT_BY_SACCADE = 0.8
STARTS_PER_S, STOPS_PER_S = 0.4, 1.5  # of pursuit
CORRELATED_SHARE = 0.15  # of the noise's variance, which no averaging removes
NOISE_RANGE_DEG = (0.03, 8.0)
LONGEST_SACCADE_S = 0.09

_MEDIAN_BEND = math.sqrt(6 * 2 * math.log(2))  # the median length of a second difference, in SDs of the noise


def new_smoother() -> np.ndarray:
    return records(
        1,
        noise_deg=0.3,  # one eye's, in one frame, along one axis
        variance_deg2=0.0,  # of the last smoothed point, along one axis
        pursuit=PURSUIT_CHANCE,  # the probability that the eye is moving steadily
        since_restart=0,  # frames; zero if the last point followed a saccade or a gap
        since_gap=0,
        noise_frames=0,
        t_s=-math.inf,
        steady_s=-math.inf,
        last=0j,
        before_last=0j,
        still=0j,
        still_variance=0.0,
        moving=0j,
        velocity=0j,
        moving_variance=0.0,
        covariance=0.0,
        velocity_variance=0.0,
    )


@jitable
def smooth(state: Record, t_s: float, point: complex, mm_per_deg: float, eyes: int) -> complex:
    """`eyes` is how many eyes' noise the point averages."""
    step_s, state.t_s = t_s - state.t_s, t_s
    noise_deg2 = state.noise_deg**2 / eyes
    state.since_gap = state.since_gap + 1 if step_s <= MAX_GAP_S else 0
    if state.since_gap and _filter(state, point, step_s, mm_per_deg, noise_deg2):
        state.since_restart += 1
    else:
        _restart(state, point, noise_deg2)
    if state.since_restart >= 2:
        state.steady_s = t_s
    # Restarts that outlast any saccade may mean that the noise is underrated, so they count too.
    if state.since_gap >= 2 and (state.since_restart >= 2 or t_s - state.steady_s > LONGEST_SACCADE_S + 2 * step_s):
        _learn_noise(state, abs(point - 2 * state.last + state.before_last) / mm_per_deg, eyes)
    state.before_last, state.last = state.last, point
    return state.still + state.pursuit * (state.moving - state.still)


@jitable
def _restart(state: Record, point: complex, noise_deg2: float) -> None:
    """Pursuit goes on after a catch-up saccade, so some of it is kept."""
    kept = KEPT_BY_SACCADE * state.pursuit if state.since_gap else 0.0
    state.pursuit, state.velocity, state.since_restart = max(kept, PURSUIT_CHANCE), state.velocity * kept, 0
    state.still = state.moving = point
    state.variance_deg2 = state.still_variance = state.moving_variance = noise_deg2
    state.covariance, state.velocity_variance = 0.0, PURSUIT_SPEED_DEG_S**2


@jitable
def _filter(state: Record, point: complex, step_s: float, mm_per_deg: float, noise_deg2: float) -> bool:
    """False if the point is a saccade's. Positions are in millimetres and variances in degrees."""
    stopped, started = state.pursuit * STOPS_PER_S * step_s, (1 - state.pursuit) * STARTS_PER_S * step_s
    chance = state.pursuit - stopped + started
    just_stopped, push = stopped / max(1 - chance, 1e-12), PURSUIT_ACCELERATION_DEG2_S3 * step_s
    still, moving = state.still + just_stopped * (state.moving - state.still), state.moving + state.velocity * step_s
    still_variance = state.still_variance + just_stopped * (state.moving_variance - state.still_variance)
    still_variance += DRIFT_DEG2_S * step_s
    covariance = state.covariance + step_s * (state.velocity_variance + push / 2)
    moving_variance = state.moving_variance + step_s * (state.covariance + covariance - step_s * push / 6)

    still_total, moving_total = still_variance + noise_deg2, moving_variance + noise_deg2
    still_deg2, moving_deg2 = (abs(point - still) / mm_per_deg) ** 2, (abs(point - moving) / mm_per_deg) ** 2
    still_misfit, moving_misfit = still_deg2 / still_total, moving_deg2 / moving_total
    misfit = min(still_misfit, moving_misfit) if chance > PURSUIT_CHANCE / 2 else still_misfit
    if misfit > GATE_SD**2 and still_deg2 > MIN_GATE_DEG**2:
        return False
    ratio = still_total / moving_total * math.exp(min(20.0, (still_misfit - moving_misfit) / 2))
    state.pursuit = chance = chance * ratio / (chance * ratio + 1 - chance + 1e-12)

    state.still = still + still_variance / still_total * (point - still)
    state.still_variance = still_variance * noise_deg2 / still_total
    state.moving = moving + moving_variance / moving_total * (point - moving)
    state.velocity += covariance / moving_total * (point - moving)
    state.moving_variance = moving_variance * noise_deg2 / moving_total
    state.covariance = covariance * noise_deg2 / moving_total
    state.velocity_variance += push - covariance**2 / moving_total
    apart_deg2 = chance * (1 - chance) * (abs(state.moving - state.still) / mm_per_deg) ** 2 / 2
    state.variance_deg2 = state.still_variance + chance * (state.moving_variance - state.still_variance)
    state.variance_deg2 += apart_deg2 + CORRELATED_SHARE * noise_deg2
    return True


@jitable
def _learn_noise(state: Record, bend_deg: float, eyes: int) -> None:
    """Seek the median of the second differences, which steady motion leaves alone. The first steps are long."""
    state.noise_frames += 1
    step = 1.01 + 3 / (10 + state.noise_frames)
    louder = bend_deg > _MEDIAN_BEND * state.noise_deg / math.sqrt(eyes)
    noise_deg = state.noise_deg * step if louder else state.noise_deg / step
    state.noise_deg = min(max(noise_deg, NOISE_RANGE_DEG[0]), NOISE_RANGE_DEG[1])
