"""A model of a feature detector's faults: noise, dropouts and spikes, growing as the image worsens.

It stands in for rendering and vision when hours must be simulated. Only frames show what real vision does.
"""

import math

import numpy as np
from scipy.special import ndtri

from gazeedge.sim.rng import Wander, generator, uniform_at
from gazeedge.sim.settings import USUAL_SKIN_ELECTRONS, Settings, since
from gazeedge.sim.truth import Observed

FEATURE_SD_PX = 0.07
SLOW_SD_PX = 0.025  # of an error that lasts, as when a glint creeps over a pixel or a lash
SLOW_PERIODS_S = (0.4, 1.7)
SPIKE_SD_PX = 2.0
CORNER_SD_PX = 0.5
HEAD_SD = (0.5, 0.5, 3.0, 0.4, 0.4, 0.2)  # millimetres, then degrees
DROPOUT_CHANCE = 0.005  # for each pupil and glint in each frame
SPIKE_CHANCE = 0.002
SPECTACLE_FAULTS = 6.0  # times as many dropouts and spikes


def with_faults(exact: Observed, settings: Settings) -> Observed:
    count = len(exact.t_s)
    draws = uniform_at(settings.seed, exact.t_s, 30)
    luck = draws[:, :6].reshape(count, 2, 3, 1)
    point_errors, size_errors, corner_errors, head_errors = np.split(ndtri(draws[:, 6:]), (12, 14, 18), axis=1)

    severity = _severity(settings)
    faults = severity * np.where(since(settings.spectacles_from_s, exact.t_s), SPECTACLE_FAULTS, 1).reshape(-1, 1, 1, 1)
    sd_px = np.where(luck > 1 - SPIKE_CHANCE * faults, SPIKE_SD_PX, FEATURE_SD_PX * severity)
    points_px = exact.points_px()
    points_px += np.where(luck < DROPOUT_CHANCE * faults, np.nan, sd_px * point_errors.reshape(count, 2, 3, 2))
    slow_errors = Wander(generator(settings.seed, "slow errors"), 12, SLOW_PERIODS_S).at(exact.t_s)
    points_px += SLOW_SD_PX * severity * slow_errors.reshape(count, 2, 3, 2)
    no_pupil = np.isnan(points_px[:, :, 0, 0])
    points_px[no_pupil] = np.nan
    return Observed(
        t_s=exact.t_s,
        pupil_px=points_px[:, :, 0],
        glint_px=points_px[:, :, 1:],
        pupil_diameter_px=np.where(
            no_pupil, np.nan, exact.pupil_diameter_px + 2 * FEATURE_SD_PX * severity * size_errors
        ),
        centre_px=exact.centre_px + settings.noise * CORNER_SD_PX * corner_errors.reshape(count, 2, 2),
        head=exact.head + settings.noise * head_errors * HEAD_SD,
        faces=exact.faces,
    )


def _severity(settings: Settings) -> float:
    """How many times worse than usual features are found."""
    dimness = math.sqrt(max(USUAL_SKIN_ELECTRONS / settings.skin_electrons, 1)) / min(settings.brightness, 1)
    return settings.noise * math.hypot(1, settings.defocus_px) * (1 + settings.sunlight) * dimness
