"""One frame's heads and shoulders, without their eyes, drawn at a fraction of the camera's resolution."""

import math

import cv2
import numpy as np

from gazeedge.sim import spectacles
from gazeedge.sim.camera import Camera
from gazeedge.sim.face import NECK_PIVOT_MM, Mesh
from gazeedge.sim.lighting import Lighting
from gazeedge.sim.posed_people import Sitter
from gazeedge.sim.raster import draw_grid, shade

FAR_MM = 1e6
SMOOTHING_SD = 0.7  # in coarse pixels, to hide their steps
HIDDEN_BEHIND_MM = 25.0  # an eye's centre is never deeper than this in its own face
RIM_ALBEDO = 0.08


class SkinLayer:
    """Each of its pixels is `step_px` of the camera's a side."""

    def __init__(self, camera: Camera, lighting: Lighting, step_px: int) -> None:
        self._camera, self._lighting, self._step_px = camera, lighting, step_px
        shape = [math.ceil(side / step_px) for side in camera.size_px[::-1]]
        self._image = np.full(shape, lighting.background, np.uint8)
        self._depth_mm = np.full(shape, FAR_MM, np.float32)

    def draw(self, sitter: Sitter, head: list[Mesh], body: Mesh) -> None:
        for mesh in head:
            self._draw_mesh(mesh, sitter.axes, sitter.eye_mm)
        pivot_mm = np.multiply(NECK_PIVOT_MM, sitter.person.face_scale)
        self._draw_mesh(body, np.eye(3), sitter.to_world(pivot_mm) - pivot_mm)
        if sitter.spectacles:
            self._draw_rims(sitter)

    def hides(self, point_mm: np.ndarray) -> bool:
        x, y, depth_mm = self._view(point_mm).tolist()
        rows, columns = self._depth_mm.shape
        inside = 0 <= x <= columns - 1 and 0 <= y <= rows - 1
        return inside and depth_mm > self._depth_mm[round(y), round(x)] + HIDDEN_BEHIND_MM

    def enlarged(self, defocus_px: float) -> np.ndarray:
        """A new image of the camera's size. Only the part with people in it is worth interpolating."""
        step_px, sd = self._step_px, math.hypot(SMOOTHING_SD, defocus_px / self._step_px)
        frame = np.full(self._camera.size_px[::-1], self._lighting.background, np.uint8)
        x, y, width, height = cv2.boundingRect((self._image != self._lighting.background).view(np.uint8))
        if width:
            margin = math.ceil(3 * sd)
            left, top = max(x - margin, 0), max(y - margin, 0)
            people = cv2.GaussianBlur(self._image[top : y + height + margin, left : x + width + margin], (0, 0), sd)
            large = cv2.resize(people, None, fx=step_px, fy=step_px)
            part = frame[top * step_px :, left * step_px :][: large.shape[0], : large.shape[1]]
            part[:] = large[: part.shape[0], : part.shape[1]]
        return frame

    def _draw_mesh(self, mesh: Mesh, axes: np.ndarray, at_mm: np.ndarray) -> None:
        lamps = self._lighting.lamps.copy()
        lamps[:, :3] = (lamps[:, :3] - at_mm) @ axes
        light = shade(mesh.points_mm.reshape(-1, 3), mesh.normals.reshape(-1, 3), lamps, self._lighting.ambient)
        grid = self._camera.view(mesh.points_mm, axes, at_mm, self._step_px)
        draw_grid(self._image, self._depth_mm, grid, light.reshape(mesh.albedo.shape) * mesh.albedo)

    def _draw_rims(self, sitter: Sitter) -> None:
        lines = [self._view(sitter.to_world(line))[:, :2] for line in spectacles.rim_lines_mm(sitter.person)]
        sixteenths = [np.rint(16 * line).astype(np.int32) for line in lines]
        width = max(round(spectacles.RIM_WIDTH_MM * self._camera.px_per_mm(sitter.eye_mm) / self._step_px), 1)
        grey = RIM_ALBEDO * self._lighting.on_surface(sitter.eye_mm, -sitter.axes[:, 2])
        cv2.polylines(self._image, sixteenths, False, (grey,), width, cv2.LINE_AA, shift=4)

    def _view(self, points_mm: np.ndarray) -> np.ndarray:
        return self._camera.view(points_mm, step_px=self._step_px)
