"""People drawn from the adult population, around the schematic eye that Guestrin & Eizenman (2006) use."""

from dataclasses import dataclass

import numpy as np

from gazeedge.sim.rigs import Pair

SIDES = np.array([1.0, -1.0])  # along x: the right eye, then the left


@dataclass(frozen=True, slots=True)
class Person:
    kappa_deg: Pair  # the visual axis, towards the nose and up from the optical axis; mirrored between the eyes
    cornea_radius_mm: float
    pupil_depth_mm: float  # from the cornea's centre of curvature forward to the pupil
    eye_spacing_mm: float
    face_scale: float
    pupil_mm: float  # the mean diameter
    skin_albedo: float
    iris_albedo: float

    def optical_axes(self) -> np.ndarray:
        """Each eye's optical axis when its visual axis points straight ahead, along −z."""
        nasal, up = np.radians(self.kappa_deg)
        return np.array(
            [(side * np.sin(nasal) * np.cos(up), -np.sin(up), -np.cos(nasal) * np.cos(up)) for side in SIDES]
        )

    def eye_centres_mm(self) -> np.ndarray:
        """Each eye's centre of rotation in the head, whose origin is midway between them."""
        return np.outer(SIDES, (self.eye_spacing_mm / 2, 0.0, 0.0))


def draw_person(rng: np.random.Generator, face_scale: float = 1.0) -> Person:
    def normal(mean: float, sd: float) -> float:
        return mean + sd * float(np.clip(rng.normal(), -2.5, 2.5))

    scale = face_scale * normal(1.0, 0.04)
    cornea_radius_mm = normal(7.8, 0.25)
    return Person(
        kappa_deg=(normal(5.0, 1.3), normal(1.5, 1.2)),
        cornea_radius_mm=cornea_radius_mm,
        pupil_depth_mm=cornea_radius_mm * 4.2 / 7.8 + normal(0.0, 0.2),
        eye_spacing_mm=scale * normal(63.0, 1.8),
        face_scale=scale,
        pupil_mm=normal(4.0, 0.5),
        skin_albedo=normal(0.62, 0.05),
        iris_albedo=normal(0.42, 0.05),
    )
