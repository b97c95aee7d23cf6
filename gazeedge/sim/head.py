"""Where the head is and how it is turned."""

import numpy as np

from gazeedge.sim.rigs import SimRig
from gazeedge.sim.rng import Wander, generator
from gazeedge.sim.settings import Settings

# Standard deviations of x, y and z in millimetres, then of yaw, pitch and roll in degrees.
SWAY = {"still": (0.0,) * 6, "natural": (16.0, 8.0, 18.0, 4.0, 2.5, 2.0), "wide": (40.0, 22.0, 45.0, 11.0, 6.0, 5.0)}
SWAY_PERIODS_S = (3.5, 11.0, 31.0, 97.0)
SLOUCH_S = 3600.0
SLOUCH_PER_MM = (0.0, -0.8, 0.6, 0.0, 0.06, 0.0)  # down and back, with the chin rising


class HeadMotion:
    def __init__(self, settings: Settings, rig: SimRig, who: str) -> None:
        camera_mm, aim = np.array(rig.camera_mm), np.subtract(rig.looks_at_mm, rig.camera_mm)
        on_axis_mm = camera_mm + aim * (settings.distance_mm - camera_mm[2]) / aim[2]
        self._rest = np.concatenate([on_axis_mm + np.append(settings.head_offset_mm, 0), settings.head_angles_deg])
        self._sway = np.array(SWAY[settings.head_motion])
        self._slouch = settings.slouch_mm * np.array(SLOUCH_PER_MM)
        self._wander = Wander(generator(settings.seed, f"{who} head"), 6, SWAY_PERIODS_S)

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """Rows of the point midway between the eyes, then yaw, pitch and roll."""
        slouched = np.clip(times_s / SLOUCH_S, 0, 1)[:, None]
        return self._rest + self._sway * self._wander.at(times_s) + self._slouch * slouched
