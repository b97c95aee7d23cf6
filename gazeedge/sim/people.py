"""People drawn from the adult population, around the schematic eye that Guestrin & Eizenman (2006) use."""

import math
from dataclasses import dataclass

import numpy as np

from gazeedge.sim.optics import CORNEA_INDEX
from gazeedge.sim.rigs import Pair

SIDES = np.array([1.0, -1.0])  # along x: the right eye, then the left
CENTRED_PUPIL_MM = 4.0  # a pupil of this diameter is centred on the optical axis
ASPHERICITY = (-0.24, 0.10)  # the conic constant's mean and SD (Al-Somali et al. 2023)
ASTIGMATISM_MEDIAN_D = 0.65  # fitted, so that a quarter have a dioptre or more (Williams et al. 2015)
# Outwards and up, in mm for each mm of dilation. Fitted to the range of pupil-size artefacts in Hooge et al. 2021.
PUPIL_SHIFT_MEAN = (0.025, 0.0)
PUPIL_SHIFT_SD = (0.025, 0.015)  # of a person, and again of each eye
KAPPA_OWN_SD_DEG = (0.8, 0.5)  # of each eye about the person's κ


@dataclass(frozen=True, slots=True)
class Eye:
    """What one eye does not share with the other. The defaults make the schematic eye."""

    kappa_deg: Pair  # the visual axis, towards the nose and up from the optical axis
    asphericity: float = 0.0  # the cornea's conic constant Q
    astigmatism_d: float = 0.0  # between the cornea's steep and flat meridians
    flat_meridian_deg: float = 0.0  # up from the outward horizontal
    pupil_shift: Pair = (0.0, 0.0)  # of the pupil's centre, outwards and up, in mm for each mm of dilation


@dataclass(frozen=True, slots=True)
class Person:
    """Someone's eyes and face. Arrays have a row for the right eye and then one for the left."""

    eyes: tuple[Eye, Eye]
    cornea_radius_mm: float  # at the apex, the mean of both meridians
    pupil_depth_mm: float  # from the cornea's centre of curvature forward to the pupil
    eye_spacing_mm: float
    face_scale: float
    pupil_mm: float  # the mean diameter
    skin_albedo: float
    iris_albedo: float

    def rest_frames(self) -> np.ndarray:
        """Rows of the flat meridian, the steep one and the optical axis, with the visual axis along the head's −z."""
        frames = []
        for eye, side in zip(self.eyes, SIDES, strict=True):
            nasal, up = np.radians(eye.kappa_deg)
            axis = np.array([side * np.sin(nasal) * np.cos(up), -np.sin(up), -np.cos(nasal) * np.cos(up)])
            outward = np.array([side * np.cos(nasal), 0.0, np.sin(nasal)])
            frames.append([*_to_meridians(eye) @ (outward, side * np.cross(outward, axis)), axis])
        return np.array(frames)

    def corneas_mm(self) -> np.ndarray:
        """Each corneal ellipsoid's semi-axes, along the rows of its frame."""
        semi_axes_mm = []
        for eye in self.eyes:
            half_gap_mm = eye.astigmatism_d * self.cornea_radius_mm**2 / (1000 * (CORNEA_INDEX - 1)) / 2
            long_mm = self.cornea_radius_mm / (1 + eye.asphericity)
            radii_mm = (self.cornea_radius_mm + half_gap_mm, self.cornea_radius_mm - half_gap_mm, long_mm)
            semi_axes_mm.append([math.sqrt(radius_mm * long_mm) for radius_mm in radii_mm])
        return np.array(semi_axes_mm)

    def pupil_centres_mm(self, pupil_mm: np.ndarray) -> np.ndarray:
        """In each eye's frame, from the cornea's centre of curvature. Shaped (diameters, eyes, 3)."""
        shifts = np.array([(*_to_meridians(eye) @ eye.pupil_shift, 0.0) for eye in self.eyes])
        return (pupil_mm - CENTRED_PUPIL_MM)[:, None, None] * shifts + (0.0, 0.0, self.pupil_depth_mm)

    def eye_centres_mm(self) -> np.ndarray:
        """Each eye's centre of rotation in the head, whose origin is midway between them."""
        return np.outer(SIDES, (self.eye_spacing_mm / 2, 0.0, 0.0))


def _to_meridians(eye: Eye) -> np.ndarray:
    angle = math.radians(eye.flat_meridian_deg)
    return np.array([(math.cos(angle), math.sin(angle)), (-math.sin(angle), math.cos(angle))])


def draw_person(rng: np.random.Generator, face_scale: float = 1.0, schematic: bool = False) -> Person:
    """Schematic eyes mirror each other, with spherical corneas and centred pupils."""

    def normal(mean: float, sd: float) -> float:
        return mean + sd * float(np.clip(rng.normal(), -2.5, 2.5))

    def near(means: Pair, sds: Pair) -> Pair:
        return normal(means[0], sds[0]), normal(means[1], sds[1])

    scale = face_scale * normal(1.0, 0.04)
    cornea_radius_mm = normal(7.8, 0.25)
    kappa_deg = near((5.0, 1.5), (1.3, 1.2))
    shared = {
        "pupil_depth_mm": cornea_radius_mm * 4.2 / 7.8 + normal(0.0, 0.2),
        "eye_spacing_mm": scale * normal(63.0, 1.8),
        "pupil_mm": normal(4.0, 0.5),
        "skin_albedo": normal(0.62, 0.05),
        "iris_albedo": normal(0.42, 0.05),
    }
    asphericity, log_astigmatism = normal(*ASPHERICITY), normal(math.log(ASTIGMATISM_MEDIAN_D), 0.6)
    flat_meridian_deg, pupil_shift = normal(0.0, 30.0), near(PUPIL_SHIFT_MEAN, PUPIL_SHIFT_SD)

    def draw_eye() -> Eye:
        if schematic:
            return Eye(kappa_deg)
        return Eye(
            kappa_deg=near(kappa_deg, KAPPA_OWN_SD_DEG),
            asphericity=normal(asphericity, 0.03),
            astigmatism_d=math.exp(normal(log_astigmatism, 0.2)),
            flat_meridian_deg=normal(flat_meridian_deg, 10.0),
            pupil_shift=near(pupil_shift, PUPIL_SHIFT_SD),
        )

    return Person(eyes=(draw_eye(), draw_eye()), cornea_radius_mm=cornea_radius_mm, face_scale=scale, **shared)
