"""Where spectacle lenses sit in the head."""

import numpy as np

from gazeedge.sim.people import Person

LENS_AHEAD_MM = 27.0  # from the eye's centre of rotation
LENS_NORMAL = np.array([0.0, -np.sin(np.radians(10)), -np.cos(np.radians(10))])  # the top leans forward


def lens_centres_mm(person: Person) -> np.ndarray:
    """The middle of each rim."""
    return person.eye_centres_mm() * 1.06 + (0.0, -2.0, -LENS_AHEAD_MM)


def lens_rows(person: Person, dioptres: float) -> np.ndarray:
    """For each eye, its lens's optical centre, normal and power per millimetre. The axis passes through the eye."""
    centres_mm = person.eye_centres_mm() + LENS_AHEAD_MM * LENS_NORMAL
    return np.array([(*centre_mm, *LENS_NORMAL, dioptres / 1000) for centre_mm in centres_mm])
