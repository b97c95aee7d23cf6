"""Camera frames of a scenario."""

import math

import numpy as np

from gazeedge.sim import spectacles
from gazeedge.sim.camera import Camera
from gazeedge.sim.eye_window import Spot, draw_eye
from gazeedge.sim.face import body_mesh, head_meshes
from gazeedge.sim.lighting import light_scene
from gazeedge.sim.posed_people import in_view
from gazeedge.sim.raster import add_spot
from gazeedge.sim.scenario import Scenario
from gazeedge.sim.sensor import Sensor
from gazeedge.sim.settings import Lights
from gazeedge.sim.skin import SkinLayer

SKIN_PX_PER_MM = 1.25
LENS_SD_PX = 0.8  # the blur of a point in best focus


class Renderer:
    """Draws smooth skin at a coarse scale, and traces only the eyes at the camera's own.

    A frame depends on its time alone, and not on which were rendered before.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._settings = settings = scenario.settings
        self._step_px = max(round(scenario.rig.focal_px / settings.distance_mm / SKIN_PX_PER_MM), 1)
        people = (*scenario.people, scenario.onlooker)
        self._meshes = {person: (head_meshes(person), body_mesh(person)) for person in people}
        self._sensor = Sensor(settings)

    def frame(self, t_s: float, lights_on: Lights | None = None) -> np.ndarray:
        """A new 8-bit grey image. `lights_on` overrides the setting for this frame."""
        scenario, defocus_px = self._scenario, self._settings.defocus_px
        camera, sitters = scenario.camera(t_s), in_view(scenario, t_s)
        lighting = light_scene(scenario.rig, self._settings, lights_on or self._settings.lights_on)
        skin = SkinLayer(camera, lighting, self._step_px)
        for sitter in sitters:
            skin.draw(sitter, *self._meshes[sitter.person])
        frame = skin.enlarged(defocus_px)
        spots = []
        for sitter in sitters:
            for eye, centre_mm in enumerate(sitter.to_world(sitter.person.eye_centres_mm())):
                if not skin.hides(centre_mm):
                    spots += draw_eye(frame, camera, lighting, sitter, eye, defocus_px)
            if sitter.spectacles:
                spots += spectacles.reflections(sitter, camera, lighting)
        for spot in spots:
            _draw_spot(frame, camera, spot, defocus_px)
        self._sensor.read_out(frame, t_s)
        return frame


def _draw_spot(frame: np.ndarray, camera: Camera, spot: Spot, defocus_px: float) -> None:
    x_px, y_px = camera.project(spot.point_mm)
    px_per_mm = camera.px_per_mm(spot.point_mm)
    sd_px = math.hypot(LENS_SD_PX, defocus_px, spot.sd_mm * px_per_mm)
    add_spot(frame, x_px, y_px, sd_px, spot.light * px_per_mm**2 / (2 * math.pi * sd_px**2))
