"""Everything that decides a scenario. Settings travel between processes as msgspec JSON or TOML."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from gazeedge.sim.rigs import RIGS, Pair, SimRig, Triple

Share = Annotated[float, Meta(ge=0, le=1)]
PerMinute = Annotated[float, Meta(ge=0, le=120)]
Moment = Annotated[float, Meta(ge=0)]
Spans = tuple[Pair, ...]  # each from a start up to an end, in seconds; the end may be infinite
Lights = tuple[bool, bool]

USUAL_CLICKS_PER_MIN = {"mixed": 10.0, "pictures": 10.0, "reading": 0.0, "desktop": 30.0, "film": 0.0}
USUAL_PURSUITS_PER_MIN = {"mixed": 3.0, "pictures": 2.0, "reading": 0.0, "desktop": 3.0, "film": 12.0}
USUAL_SKIN_ELECTRONS = 400.0  # about what the manual's light budget gives

LIMITS = {
    "head_offset_mm": 500,
    "head_angles_deg": 90,
    "kappa_deg": 15,
    "left_kappa_deg": 15,
    "squint_deg": 40,
    "bump_deg": 30,
}


class ScriptedFixation(Struct, frozen=True, forbid_unknown_fields=True):
    """A span in which the person looks at a given screen point, or follows one that moves from there."""

    start_s: float
    end_s: float
    x_px: float
    y_px: float
    speed_px_per_s: Pair = (0.0, 0.0)

    def __post_init__(self) -> None:
        if not (self.start_s < self.end_s and math.isfinite(self.x_px + self.y_px + sum(self.speed_px_per_s))):
            raise ValueError("a look needs start_s before end_s, and a finite point and speed")


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that a `Scenario` depends on. Equal settings give the same person doing the same things."""

    seed: int = 0
    rig: str | SimRig = "reference"

    # What the person does
    content: Literal["mixed", "pictures", "reading", "desktop", "film"] = "mixed"
    picture_s: Annotated[float, Meta(ge=0.5, le=86400)] = 3.0
    page_s: Annotated[float, Meta(ge=0.5, le=86400)] = 21.0
    clicks_per_min: PerMinute | None = None  # None: as is usual for the content
    pursuits_per_min: PerMinute | None = None  # the same
    click_scatter_deg: Annotated[float, Meta(ge=0, le=10)] = 0.6  # of a watched click, on each axis
    unwatched_clicks: Share = 0.2
    blinks_per_min: PerMinute = 14.0
    glances_per_min: PerMinute = 1.5  # off the screen
    looks: tuple[ScriptedFixation, ...] = ()

    # How they sit
    head_motion: Literal["still", "natural", "wide"] = "natural"
    distance_mm: Annotated[float, Meta(ge=300, le=2000)] = 600.0
    head_offset_mm: Pair = (0.0, 0.0)  # right and up from the camera's axis
    head_angles_deg: Triple = (0.0, 0.0, 0.0)  # yaw, pitch, roll
    slouch_mm: Annotated[float, Meta(ge=0, le=200)] = 0.0  # sunk and leant back by this after an hour

    # Who they are; None draws from the population
    eyes: Literal["lifelike", "schematic"] = "lifelike"
    kappa_deg: Pair | None = None  # the visual axis, towards the nose and up from the optical axis
    left_kappa_deg: Pair | None = None  # if it differs from that
    pupil_mm: Annotated[float, Meta(ge=1.5, le=8)] | None = None
    face_scale: Annotated[float, Meta(ge=0.6, le=1.3)] = 1.0  # about 0.8 for a small child
    pupil_swing: Annotated[float, Meta(ge=0, le=0.5)] = 0.15  # SD of the diameter over minutes, as a share of it
    squint_deg: Pair = (0.0, 0.0)  # outwards and up
    squint_eye: Literal["left", "right", "alternating"] = "left"
    squint_share: Annotated[float, Meta(gt=0, le=1)] = 1.0  # of the time
    nystagmus_deg: Annotated[float, Meta(ge=0, le=20)] = 0.0  # from end to end of a sideways beat
    nystagmus_hz: Annotated[float, Meta(gt=0, le=10)] = 3.0
    spectacles_dioptres: Annotated[float, Meta(ge=-12, le=8)] = 0.0

    # The image
    defocus_px: Annotated[float, Meta(ge=0, le=10)] = 0.0  # the blur's standard deviation
    noise: Annotated[float, Meta(ge=0, le=20)] = 1.0  # times the usual
    skin_electrons: Annotated[float, Meta(ge=10, le=1e6)] = USUAL_SKIN_ELECTRONS  # in a pixel; gain makes up the rest
    brightness: Annotated[float, Meta(gt=0, le=10)] = 1.0  # times the usual exposure
    sunlight: Annotated[float, Meta(ge=0, le=5)] = 0.0  # relative to both lights
    lights_on: Lights = (True, True)

    # Events
    spectacles_from_s: Moment | None = None
    glints_gone_from_s: Moment | None = None
    pupil_changes: tuple[Pair, ...] = ()  # each a time, and the mean diameter in millimetres from then on
    empty_chair: Spans = ()
    visitor: Spans = ()  # another person has the chair
    second_face: Spans = ()
    bump_s: Moment | None = None
    bump_deg: Pair = (3.0, 2.0)  # how far the camera turns, to its right and up

    def __post_init__(self) -> None:
        if isinstance(self.rig, str) and self.rig not in RIGS:
            raise ValueError(f"there is no rig {self.rig!r}; choose from {', '.join(RIGS)}")
        for name in ("empty_chair", "visitor", "second_face"):
            if not all(start_s < end_s for start_s, end_s in getattr(self, name)):
                raise ValueError(f"each span of {name} must be [start, end] in seconds, with the start first")
        if not all(start_s >= 0 and 1.5 <= diameter_mm <= 8 for start_s, diameter_mm in self.pupil_changes):
            raise ValueError("each of pupil_changes must be [time, diameter], with a diameter from 1.5 to 8 mm")
        if self.spectacles_dioptres and self.spectacles_from_s is None:
            raise ValueError("spectacles_dioptres needs spectacles_from_s")
        for name, limit in LIMITS.items():
            if not all(abs(value) <= limit for value in getattr(self, name) or ()):
                raise ValueError(f"each number in {name} must be between -{limit} and {limit}")
        if self.distance_mm - self.chosen_rig().camera_mm[2] < 250:
            raise ValueError("distance_mm must put the person at least 250 mm beyond the camera")

    def click_rate_per_min(self) -> float:
        return USUAL_CLICKS_PER_MIN[self.content] if self.clicks_per_min is None else self.clicks_per_min

    def pursuit_rate_per_min(self) -> float:
        return USUAL_PURSUITS_PER_MIN[self.content] if self.pursuits_per_min is None else self.pursuits_per_min

    def chosen_rig(self) -> SimRig:
        return RIGS[self.rig] if isinstance(self.rig, str) else self.rig


def during(spans: Spans, times_s: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(times_s), bool)
    for start_s, end_s in spans:
        inside |= (times_s >= start_s) & (times_s < end_s)
    return inside


def since(start_s: float | None, times_s: np.ndarray) -> np.ndarray:
    return times_s >= (math.inf if start_s is None else start_s)
