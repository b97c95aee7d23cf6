"""What goes into the tracker and what comes out.

`t_s` is always on the clock that stamps the frames: the device's monotonic clock, or a capture's own time.
`right` and `left` are the person's own. Gaze, clicks and targets are in the rig's screen pixels.
"""

from enum import StrEnum
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from gazeedge.rig import Point, Vector

MAX_SALIENCY_SIDE = 128
# How long `Status.NO_PUPIL` lasts in what is reported as a blink, live or offline. A shorter loss is a bad frame, and
# a longer one is hidden eyes. Guesses, within what detectors commonly use.
MIN_BLINK_S, MAX_BLINK_S = 0.06, 0.7

Snapshot = dict[str, np.ndarray]  # a learner's whole state, as plain numeric arrays


class EyeFeatures(Struct, frozen=True, array_like=True, gc=False):
    """One eye in image pixels. None means not found."""

    pupil_px: Point | None = None
    glint0_px: Point | None = None  # the reflection of the rig's first light
    glint1_px: Point | None = None
    pupil_diameter_px: float | None = None
    centre_px: Point | None = None  # midway between the corners; known through a blink
    doubt_px: float = 0.0  # SD of the bias that lids, glare or defocus may have put between the pupil and the glints


class HeadPose(Struct, frozen=True, array_like=True, gc=False):
    """Right-handed turns about the screen's y, then x, then z; zero faces the screen."""

    position_mm: Vector  # midway between the eyes
    yaw_deg: float
    pitch_deg: float
    roll_deg: float


class Features(Struct, frozen=True, array_like=True, gc=False):
    """All that one frame says, without its pixels: enough to compute glint gaze again."""

    t_s: float
    right: EyeFeatures = EyeFeatures()
    left: EyeFeatures = EyeFeatures()
    head: HeadPose | None = None
    faces: int = 1  # how many are in view
    other_person: bool = False  # the measured face is not the one that has the seat


class FaceBox(Struct, frozen=True, array_like=True):
    """A face in the camera's image, from its top left corner."""

    x_px: float
    y_px: float
    width_px: float
    height_px: float
    followed: bool = False  # this face has the seat


class Click(Struct, frozen=True, array_like=True):
    t_s: float
    x_px: float
    y_px: float


class Pointer(Struct, frozen=True, array_like=True):
    """The pointer moved to here."""

    t_s: float
    x_px: float
    y_px: float


class Target(Struct, frozen=True, array_like=True):
    """A known point that the person was asked to look at, given to the tracker within seconds of its end."""

    start_s: float
    end_s: float
    x_px: float
    y_px: float


class Saliency(Struct, frozen=True, array_like=True):
    """What the screen shows from `t_s` on.

    A `picture` has a row-major map over the whole screen, proportional to the chance of a fixation. A `blank` screen
    teaches nothing. An `unknown` one falls back to the centre Gaussian.
    """

    t_s: float
    kind: Literal["picture", "blank", "unknown"]
    rows: Annotated[int, Meta(ge=0, le=MAX_SALIENCY_SIDE)] = 0
    columns: Annotated[int, Meta(ge=0, le=MAX_SALIENCY_SIDE)] = 0
    cells: bytes = b""
    changed: bool = True  # False if this is a refreshed map of much the same picture
    # Which model made a picture's map: a photograph's or drawing's, the ink of text and interfaces, or what moved in a
    # film at `t_s`. Maps from version 1 are unclassified, and are trusted less.
    content: Literal["unclassified", "scene", "page", "motion"] = "unclassified"

    def __post_init__(self) -> None:
        if len(self.cells) != self.rows * self.columns or (self.kind == "picture") != bool(self.cells):
            raise ValueError("a picture's map needs rows × columns cells, and no other kind has any")

    def grid(self) -> np.ndarray:
        return np.frombuffer(self.cells, np.uint8).reshape(self.rows, self.columns)


class Estimate(Struct, frozen=True, array_like=True, gc=False):
    """A gaze point, and the circle around it that holds the true one 95% of the time."""

    x_px: float
    y_px: float
    radius95_px: float


class Status(StrEnum):
    LEARNING = "learning"  # gaze, with a wide radius
    TRACKING = "tracking"
    NO_FACE = "no_face"
    NO_PUPIL = "no_pupil"  # a blink, or the eyes are hidden
    NO_GLINTS = "no_glints"
    UNTAUGHT = "untaught"  # only appearance could answer, and it has too little to go on
    OFF_SCREEN = "off_screen"
    BAD_GEOMETRY = "bad_geometry"  # a pupil and glints were found, but fit no eye; see `Rejection`
    RIG_FAULT = "rig_fault"  # the measurements contradict rig.toml; see `Diagnostics.rig_fault`


class Rejection(StrEnum):
    """Why an eye whose pupil was found gave no optical axis in a frame."""

    NO_GLINTS = "no_glints"
    ONE_GLINT = "one_glint"  # and the eye's distance is not known well enough
    GLINTS_REVERSED = "glints_reversed"  # they lie in the opposite order to the lights
    GLINTS_SKEWED = "glints_skewed"  # the line between them is not parallel to the lights'
    DISTANCE_RANGE = "distance_range"  # their gap puts the eye nearer or further than anyone sits
    DISTANCE_JUMP = "distance_jump"  # their gap changed faster than a head moves
    PUPIL_OUTSIDE = "pupil_outside"  # the pupil is too far from the glints to be in the same eye
    ANGLE_RANGE = "angle_range"  # the eye would be turned further than its glints could be seen
    EYE_SPACING = "eye_spacing"  # the two eyes are too close together or too far apart for one head


class GazeSource(StrEnum):
    KAPPA = "kappa"
    APPEARANCE = "appearance"
    FUSED = "fused"


class EyeGaze(Struct, frozen=True, array_like=True, gc=False):
    """One eye's own unsmoothed glint gaze."""

    x_px: float
    y_px: float
    position_mm: Vector  # the cornea's centre
    pupil_mm: float | None = None


class Sample(Struct, frozen=True, array_like=True, gc=False):
    """The tracker's answer for one frame."""

    features: Features
    status: Status
    gaze: Estimate | None = None  # smoothed
    raw_px: Point | None = None  # the same, unsmoothed
    source: GazeSource | None = None
    right: EyeGaze | None = None
    left: EyeGaze | None = None
    eye_mm: Vector | None = None  # the best known point midway between the eyes
    fixation: int | None = None  # counts up; None during saccades and loss
    visitor: bool = False  # not the participant: the eyes do not fit the profile, or the face is another's
    frozen: bool = False
    # Smoothed gaze from `eye_mm`, also when it is off the screen: to the viewer's right, and up. (0, 0) is square on
    # to the screen's plane.
    direction_deg: Point | None = None

    @property
    def t_s(self) -> float:
        return self.features.t_s

    @property
    def second_face(self) -> bool:
        return self.features.faces > 1


class ClickCheck(Struct, frozen=True, array_like=True):
    """How far gaze was from a click, before anything was learnt from it."""

    click: Click
    error_deg: float | None  # None if there was no gaze to compare
    visitor: bool = False


class KappaView(Struct, frozen=True):
    """The posterior over the eyes' mean κ: a square map, α rightwards and β downwards from `+extent_deg`."""

    side: int
    extent_deg: float
    cells: bytes  # 255 at the peak
    mean_deg: Point
    sd_deg: Point
    gain: Point


class ClusterView(Struct, frozen=True):
    pose: HeadPose
    samples: int


class Diagnostics(Struct, frozen=True):
    """What has been learnt of the person in view."""

    kappa: KappaView | None
    clusters: tuple[ClusterView, ...]
    fixations_learnt: int
    clicks_learnt: int
    click_error_deg: float | None  # the median over recent clicks, each scored before it taught
    camera_moves: int  # how often the same eyes have needed a new κ
    visitor: bool
    frozen: bool
    rejections: dict[str, int] = {}  # by `Rejection`, since the start or a reset; each eye in each frame counts once
    pupils_seen: int = 0  # the number that `rejections` is out of
    rig_fault: str | None = None  # a sentence on the likely cause, while the rig cannot be right or is long in doubt
    faces: tuple[FaceBox, ...] = ()
    eye: Literal["both", "right", "left", "undecided"] = "both"  # which gaze follows; not both, in a squint
