"""How much light falls on the scene, in grey levels on a white surface that faces it."""

import math
from dataclasses import dataclass

import numpy as np

from gazeedge.sim.raster import shade
from gazeedge.sim.rigs import SimRig
from gazeedge.sim.settings import Lights, Settings

FULL_LIGHT = 215.0  # at the set distance, with every light on
STRAY_SHARE = 0.05  # what a room adds in the infrared
WALL_ALBEDO = 0.35
SUN_MM = (-2500.0, 1200.0, -1500.0)  # a window, ahead and to the left
ROOM_LAMP_MM = (300.0, 900.0, -1500.0)
GLINT_LIGHT = 190.0  # a glint's grey levels, summed over a square millimetre's worth of pixels


@dataclass(frozen=True, slots=True)
class Lighting:
    lamps: np.ndarray  # rows of a position and the light one millimetre from it
    ambient: float
    leds_mm: np.ndarray  # those that are on
    glint: float  # GLINT_LIGHT, as exposed
    sun_glint: float

    @property
    def background(self) -> int:
        return min(round(WALL_ALBEDO * self.ambient), 255)

    def on_surface(self, point_mm: np.ndarray, normal: np.ndarray) -> float:
        return float(shade(np.array([point_mm]), np.array([normal]), self.lamps, self.ambient)[0])


def light_scene(rig: SimRig, settings: Settings, lights_on: Lights) -> Lighting:
    """Exposure suits the set distance and the sunlight, as if all lights were on; `brightness` then scales it."""
    exposure = settings.brightness / (1 + settings.sunlight)
    leds_mm = [light_mm for light_mm, on in zip(rig.lights_mm, lights_on, strict=False) if on]
    shares = [(light_mm, 0.5) for light_mm in leds_mm] if rig.lights_mm else [(ROOM_LAMP_MM, 0.7)]
    shares.append((SUN_MM, 0.7 * settings.sunlight))
    seat_mm = (0.0, 0.0, settings.distance_mm)
    lamps = [
        (*at_mm, FULL_LIGHT * exposure * share * math.dist(at_mm, seat_mm) ** 2) for at_mm, share in shares if share
    ]
    ambient = (STRAY_SHARE if rig.lights_mm else 0.45) + 0.45 * settings.sunlight
    return Lighting(
        lamps=np.array(lamps, float).reshape(-1, 4),
        ambient=FULL_LIGHT * exposure * ambient,
        leds_mm=np.array(leds_mm, float).reshape(-1, 3),
        glint=GLINT_LIGHT * exposure,
        sun_glint=GLINT_LIGHT * exposure * settings.sunlight,
    )
