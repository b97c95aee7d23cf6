"""The eye that the geometry assumes."""

from typing import Annotated

from msgspec import Meta, Struct


class EyeDimensions(Struct, frozen=True, forbid_unknown_fields=True):
    """An average adult's, by default. A person's departure from it shows mostly as a gain, which is learnt with κ."""

    cornea_radius_mm: Annotated[float, Meta(ge=6, le=10)] = 7.8  # at the apex (Guestrin & Eizenman 2006)
    asphericity: Annotated[float, Meta(ge=-0.7, le=0.3)] = -0.24  # Q; zero is a sphere (Al-Somali et al. 2023)
    pupil_depth_mm: Annotated[float, Meta(ge=3, le=5.8)] = 4.35  # from the cornea's centre to the pupil's; a guess
    refractive_index: Annotated[float, Meta(ge=1.2, le=1.5)] = 1.3375  # the keratometric convention
