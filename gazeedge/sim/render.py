"""Camera frames of a scenario.

Smooth skin is drawn at a coarse scale and enlarged. Only the eyes are traced at the camera's own resolution.
"""

import math

import cv2
import numpy as np

from gazeedge.sim import spectacles
from gazeedge.sim.chance import generator
from gazeedge.sim.eye_window import Spot, draw_eye
from gazeedge.sim.face import NECK_PIVOT_MM, Mesh, body_mesh, head_meshes
from gazeedge.sim.lighting import Lighting, light_scene
from gazeedge.sim.raster import add_spot, draw_grid, shade
from gazeedge.sim.rigs import Camera
from gazeedge.sim.scenario import Scenario
from gazeedge.sim.settings import Lights
from gazeedge.sim.sitters import Sitter, in_view

SKIN_PX_PER_MM = 1.25
LENS_SD_PX = 0.8  # the blur of a point in best focus
NOISE_SD = 1.6  # grey levels
NOISE_SHIFTS_PX = 128
RIM_GREY = 22
HIDDEN_BEHIND_MM = 25.0  # an eye this far behind the skin drawn at its place is out of sight


class Renderer:
    """Frames depend on the time alone, and not on which were rendered before."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._settings = settings = scenario.settings
        self._step_px = max(round(scenario.rig.focal_px / settings.distance_mm / SKIN_PX_PER_MM), 1)
        self._meshes = {
            person: (head_meshes(person), body_mesh(person)) for person in (*scenario.people, scenario.onlooker)
        }
        width, height = scenario.rig.image_px
        shape = (height + NOISE_SHIFTS_PX, width + NOISE_SHIFTS_PX)
        noise = np.rint(
            generator(settings.seed, "sensor").standard_normal(shape, np.float32) * NOISE_SD * settings.noise
        )
        self._noise_up, self._noise_down = (np.clip(part, 0, 255).astype(np.uint8) for part in (noise, -noise))

    def frame(self, t_s: float, lights_on: Lights | None = None) -> np.ndarray:
        """A new 8-bit grey image. `lights_on` overrides the setting for this frame."""
        scenario = self._scenario
        camera = scenario.camera(t_s)
        lighting = light_scene(scenario.rig, self._settings, lights_on or self._settings.lights_on)
        sitters = in_view(scenario, t_s)
        skin, depth_mm = self._skin(sitters, camera, lighting)
        width, height = camera.size_px
        frame = np.ascontiguousarray(cv2.resize(skin, None, fx=self._step_px, fy=self._step_px)[:height, :width])
        spots = []
        for sitter in sitters:
            for eye, centre_mm in enumerate(sitter.to_world(sitter.person.eye_centres_mm())):
                if self._in_sight(camera, centre_mm, depth_mm):
                    spots += draw_eye(frame, camera, lighting, sitter, eye, self._settings.defocus_px)
            if sitter.spectacles:
                spots += spectacles.reflections(sitter, camera, lighting)
        self._add_noise(frame, t_s)
        for spot in spots:
            self._add_spot(frame, camera, spot)
        return frame

    def _skin(self, sitters: list[Sitter], camera: Camera, lighting: Lighting) -> tuple[np.ndarray, np.ndarray]:
        """The coarse image of everything but the eyes, and its depth."""
        shape = [math.ceil(side / self._step_px) for side in reversed(camera.size_px)]
        image, depth_mm = np.full(shape, lighting.background, np.uint8), np.full(shape, 1e6, np.float32)
        for sitter in sitters:
            head, body = self._meshes[sitter.person]
            for mesh in head:
                draw_grid(image, depth_mm, self._posed(mesh, sitter.axes, sitter.eye_mm, camera, lighting))
            pivot_mm = np.multiply(NECK_PIVOT_MM, sitter.person.face_scale)
            body_mm = sitter.to_world(pivot_mm) - pivot_mm
            draw_grid(image, depth_mm, self._posed(body, np.eye(3), body_mm, camera, lighting))
            if sitter.spectacles:
                self._draw_rims(image, camera, sitter)
        return cv2.GaussianBlur(image, (0, 0), math.hypot(0.6, self._settings.defocus_px / self._step_px)), depth_mm

    def _posed(self, mesh: Mesh, axes: np.ndarray, at_mm: np.ndarray, camera: Camera, lighting: Lighting) -> np.ndarray:
        points_mm = mesh.points_mm.reshape(-1, 3) @ axes.T + at_mm
        light = shade(points_mm, mesh.normals.reshape(-1, 3) @ axes.T, lighting.lamps, lighting.ambient)
        columns = self._coarse(camera.project(points_mm)), camera.depth_mm(points_mm), light * mesh.albedo.ravel()
        return np.column_stack(columns).reshape(*mesh.albedo.shape, 4)

    def _draw_rims(self, image: np.ndarray, camera: Camera, sitter: Sitter) -> None:
        lines_px = [camera.project(sitter.to_world(line)) for line in spectacles.rim_lines_mm(sitter.person)]
        sixteenths = [np.rint(16 * self._coarse(line)).astype(np.int32) for line in lines_px]
        width = max(round(spectacles.RIM_WIDTH_MM * camera.px_per_mm(sitter.eye_mm) / self._step_px), 1)
        cv2.polylines(image, sixteenths, False, (RIM_GREY,), width, cv2.LINE_AA, shift=4)

    def _add_spot(self, frame: np.ndarray, camera: Camera, spot: Spot) -> None:
        x_px, y_px = camera.project(spot.point_mm)
        px_per_mm = camera.px_per_mm(spot.point_mm)
        sd_px = math.hypot(LENS_SD_PX, self._settings.defocus_px, spot.sd_mm * px_per_mm)
        add_spot(frame, x_px, y_px, sd_px, spot.light * px_per_mm**2 / (2 * math.pi * sd_px**2))

    def _coarse(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px + 0.5) / self._step_px - 0.5

    def _in_sight(self, camera: Camera, point_mm: np.ndarray, depth_mm: np.ndarray) -> bool:
        x, y = np.clip(np.rint(self._coarse(camera.project(point_mm))), 0, np.array(depth_mm.shape[::-1]) - 1)
        return bool(camera.depth_mm(point_mm) < depth_mm[int(y), int(x)] + HIDDEN_BEHIND_MM)

    def _add_noise(self, frame: np.ndarray, t_s: float) -> None:
        left, top = generator(self._settings.seed, "noise", round(t_s * 1e6)).integers(NOISE_SHIFTS_PX, size=2)
        window = np.s_[top : top + frame.shape[0], left : left + frame.shape[1]]
        cv2.subtract(cv2.add(frame, self._noise_up[window], frame), self._noise_down[window], frame)
