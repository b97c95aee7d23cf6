"""How spectacles look: dark rims, and each light's reflection in both surfaces of both lenses."""

from itertools import product

import numpy as np

from gazeedge.sim.camera import Camera
from gazeedge.sim.eye_window import Spot
from gazeedge.sim.lenses import LENS_NORMAL, lens_centres_mm
from gazeedge.sim.lighting import Lighting
from gazeedge.sim.optics import NO_LENS, reflection_point
from gazeedge.sim.people import SIDES, Person
from gazeedge.sim.posed_people import Sitter

RIM_WIDTH_MM = 1.8
REFLECTION_SD_MM = 0.45
REFLECTION_GLINTS = 10.0  # times as much light as a glint
LENS_HALF_MM = np.array([26.0, 19.0])
SQUARENESS = 3.3  # the exponent of the superellipse that outlines a lens
ARM_MM = np.array([(0, 0, 0), (8, 0, 4), (13, 0, 40)])  # from the hinge
SURFACE_RADII_MM = (87.0, 60.0)


def rim_lines_mm(person: Person) -> list[np.ndarray]:
    """Polylines in the head's axes: each lens's rim and arm, then the bridge."""
    angles = np.linspace(0, 2 * np.pi, 41)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    x, y = (np.sign(circle) * np.abs(circle) ** (2 / SQUARENESS) * LENS_HALF_MM * person.face_scale).T
    outline = np.column_stack([x, y, -y * LENS_NORMAL[1] / LENS_NORMAL[2]])
    rims = [centre + outline * (side, 1, 1) for centre, side in zip(lens_centres_mm(person), SIDES, strict=True)]
    arms = [rim[1] + ARM_MM * (side, 1, 1) for rim, side in zip(rims, SIDES, strict=True)]
    return [*rims, *arms, np.array([rim[19] for rim in rims])]


def reflections(sitter: Sitter, camera: Camera, lighting: Lighting) -> list[Spot]:
    viewpoint, half_mm = sitter.to_head(camera.position_mm), LENS_HALF_MM * sitter.person.face_scale
    spots = []
    for lens_mm, radius_mm, led_mm in product(lens_centres_mm(sitter.person), SURFACE_RADII_MM, lighting.leds_mm):
        centre = lens_mm - radius_mm * LENS_NORMAL
        ends = tuple(viewpoint - centre), tuple(sitter.to_head(led_mm) - centre)
        point_mm = centre + reflection_point((radius_mm, radius_mm, radius_mm), NO_LENS, *ends)
        if (np.abs((point_mm - lens_mm)[:2] / half_mm) ** SQUARENESS).sum() < 1:
            spots.append(Spot(sitter.to_world(point_mm), REFLECTION_SD_MM, REFLECTION_GLINTS * lighting.glint))
    return spots
