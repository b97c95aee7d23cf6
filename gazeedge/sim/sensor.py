"""The image sensor's black level, read noise and shot noise."""

import numpy as np
from numba import njit

from gazeedge.sim.rng import generator
from gazeedge.sim.settings import Settings

SKIN_GREY = 133.0  # of average skin in the usual exposure
READ_NOISE_ELECTRONS = 4.0
BLACK_LEVEL = 6.0
SHIFTS_PX = 128
STEPS_PER_SD = 32  # of the noise sheet's bytes


class Sensor:
    """Adds noise whose variance grows with the light. Each frame takes another part of one sheet of random numbers."""

    def __init__(self, settings: Settings) -> None:
        self._seed = settings.seed
        shape = [side + SHIFTS_PX for side in settings.chosen_rig().image_px[::-1]]
        sheet = STEPS_PER_SD * generator(settings.seed, "sensor").standard_normal(shape, np.float32)
        self._sheet = np.clip(np.rint(sheet), -127, 127).astype(np.int8)
        grey_per_electron = SKIN_GREY / settings.skin_electrons
        read_sd = settings.noise * grey_per_electron * READ_NOISE_ELECTRONS
        variances = np.array([read_sd**2, settings.noise**2 * grey_per_electron]) / STEPS_PER_SD**2
        self._model = np.array([max(BLACK_LEVEL, 2.5 * read_sd) + 0.5, *variances], np.float32)

    def read_out(self, frame: np.ndarray, t_s: float) -> None:
        """Turn a noiseless 8-bit image into what the sensor gives, in place."""
        left, top = generator(self._seed, "noise", round(t_s * 1e6)).integers(SHIFTS_PX, size=2).tolist()
        _add_noise(frame, self._sheet, left, top, self._model)


@njit(cache=True, fastmath=True)
def _add_noise(frame: np.ndarray, sheet: np.ndarray, left: int, top: int, model: np.ndarray) -> None:
    offset, dark_variance, variance_per_grey = model[0], model[1], model[2]
    black, white = np.float32(0), np.float32(255)
    for y in range(frame.shape[0]):
        row, draws = frame[y], sheet[top + y, left:]
        for x in range(len(row)):
            light = np.float32(row[x])
            grey = light + offset + np.float32(draws[x]) * np.sqrt(dark_variance + variance_per_grey * light)
            row[x] = np.uint8(white if light == white else min(max(grey, black), white))
