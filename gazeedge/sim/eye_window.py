"""Drawing a traced eye into a frame, and finding its glints."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gazeedge.sim.camera import Camera
from gazeedge.sim.eyes import HALF_WIDTH_MM, OUTLINE_MM, EyeShape, lid_heights_mm, trace_eye
from gazeedge.sim.lenses import lens_rows
from gazeedge.sim.lighting import SUN_MM, Lighting
from gazeedge.sim.optics import CORNEA_OFFSET_MM, Lens, centre_behind_mm, glint_point, lens_crossing
from gazeedge.sim.people import SIDES
from gazeedge.sim.posed_people import Sitter

EDGE_PX = 2.4  # the width over which an edge fades in best focus
SUN_GLINT_SD_MM = 0.35


@dataclass(frozen=True, slots=True)
class Spot:
    """A specular reflection, before the lens blurs it."""

    point_mm: np.ndarray
    sd_mm: float
    light: float  # grey levels, summed over a square millimetre's worth of pixels


def draw_eye(
    frame: np.ndarray, camera: Camera, lighting: Lighting, sitter: Sitter, eye: int, defocus_px: float
) -> list[Spot]:
    """Draw over the skin already in `frame`. Returns the glints that the lids leave showing."""
    centre_mm = sitter.person.eye_centres_mm()[eye]
    shape, viewpoint_mm = _shape(sitter, eye), sitter.to_head(camera.position_mm) - centre_mm
    outline_mm = [lens_crossing(shape.lens, tuple(point), tuple(viewpoint_mm)) for point in OUTLINE_MM.tolist()]
    outline_px = camera.view(centre_mm + outline_mm, sitter.axes, sitter.eye_mm)[:, :2]
    left, top = np.maximum(outline_px.min(axis=0) - 2 * defocus_px, 0).astype(int).tolist()
    right, bottom = np.maximum(outline_px.max(axis=0) + 2 * defocus_px + 2, 0).astype(int).tolist()
    window = frame[top:bottom, left:right]
    if not window.size:
        return []

    front_mm = sitter.to_world(centre_mm + 10 * sitter.eye_frames[eye, 2])
    rays = _window_rays(camera, camera.project(front_mm), (left, top)) @ sitter.axes
    layers = np.empty((3, *window.shape), np.float32)
    trace_eye(shape, tuple(viewpoint_mm), rays, EDGE_PX / camera.px_per_mm(front_mm), layers)
    skin, ball, opening = layers
    if defocus_px:
        skin, ball = (cv2.GaussianBlur(layer, (0, 0), defocus_px) for layer in (skin, ball))
    light = lighting.on_surface(front_mm, -sitter.axes[:, 2])
    window[:] = cv2.convertScaleAbs(window * skin + ball * light)

    glints = []
    for spot in _glints(camera, lighting, sitter, shape, centre_mm):
        x_px, y_px = camera.project(spot.point_mm).tolist()
        x, y = round(x_px) - left, round(y_px) - top
        if 0 <= y < opening.shape[0] and 0 <= x < opening.shape[1]:
            glints.append(Spot(spot.point_mm, spot.sd_mm, spot.light * float(opening[y, x])))
    return glints


def _shape(sitter: Sitter, eye: int) -> EyeShape:
    person, (flat, steep, axis) = sitter.person, sitter.eye_frames[eye]
    cornea, lens = tuple(person.corneas_mm()[eye]), lens_rows(person, sitter.dioptres)[eye]
    pupil_mm = person.pupil_centres_mm(np.array([sitter.pupil_mm]))[0, eye]
    return EyeShape(
        (tuple(flat), tuple(steep), tuple(axis)),
        tuple(axis * (CORNEA_OFFSET_MM - centre_behind_mm(cornea))),
        cornea,
        Lens(tuple(lens[:3] - person.eye_centres_mm()[eye]), tuple(lens[3:6]), lens[6]),
        SIDES[eye],
        (pupil_mm[0], pupil_mm[1], pupil_mm[2] + centre_behind_mm(cornea)),
        float(sitter.pupil_mm),
        person.iris_albedo,
        HALF_WIDTH_MM * math.sqrt(person.face_scale),  # eyes grow less than faces do
        *lid_heights_mm(axis[1], sitter.lids_shut),
    )


def _window_rays(camera: Camera, exact_px: np.ndarray, corner_px: tuple[int, int]) -> np.ndarray:
    """The corner's ray and its change per column and row, taking distortion as linear around `exact_px`."""
    exact, *neighbours = camera.rays(exact_px + np.array([(0, 0), (1, 0), (0, 1)]))
    steps = neighbours - exact
    return np.vstack([exact + (corner_px - exact_px) @ steps, steps])


def _glints(camera: Camera, lighting: Lighting, sitter: Sitter, shape: EyeShape, centre_mm: np.ndarray) -> list[Spot]:
    sources = [(led_mm, 0.0, lighting.glint) for led_mm in lighting.leds_mm if sitter.glints]
    if lighting.sun_glint:
        sources.append((np.array(SUN_MM), SUN_GLINT_SD_MM, lighting.sun_glint))
    frame, origin_mm = np.array(shape.frame), centre_mm + shape.ellipsoid_centre
    lens_mm = frame @ np.subtract(shape.lens.centre, shape.ellipsoid_centre)
    lens = Lens(tuple(lens_mm), tuple(frame @ shape.lens.normal), shape.lens.power_per_mm)
    viewpoint = tuple(frame @ (sitter.to_head(camera.position_mm) - origin_mm))
    spots = []
    for source_mm, sd_mm, light in sources:
        point = glint_point(shape.cornea, lens, viewpoint, tuple(frame @ (sitter.to_head(source_mm) - origin_mm)))
        if not math.isnan(point[0]):
            spots.append(Spot(sitter.to_world(origin_mm + lens_crossing(lens, point, viewpoint) @ frame), sd_mm, light))
    return spots
