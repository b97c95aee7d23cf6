"""A person at a screen, as a pure function of time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from gazeedge.sim.behaviour import CLICK_LAG_S, Behaviour, SimClick
from gazeedge.sim.camera import Camera
from gazeedge.sim.detector import with_faults
from gazeedge.sim.head import HeadMotion
from gazeedge.sim.lenses import lens_rows
from gazeedge.sim.oculomotor import Oculomotor
from gazeedge.sim.optics import CORNEA_OFFSET_MM, RIM_POINTS, aim_eyes, centroids, seen_points
from gazeedge.sim.people import Person, draw_person
from gazeedge.sim.rng import generator
from gazeedge.sim.settings import Settings, during, since
from gazeedge.sim.slides import ROUNDS, Slides
from gazeedge.sim.truth import Observed, State, Truth
from gazeedge.sim.vectors import rotations

PUPIL_HIDDEN_SHUT = 0.35  # lids shut by more than this hide the pupil
CORNERS_AHEAD_MM = 7.0  # from an eye's centre of rotation
MAX_FACE_TURN_DEG = 60.0  # away from the camera, beyond which no face is found


def frame_times(seconds: float, rate_hz: float = 30.0, start_s: float = 0.0, batch: int = 2048) -> Iterator[np.ndarray]:
    """Evenly spaced times, a batch at a time. `seconds` may be infinite."""
    first, count = 0, seconds * rate_hz - 1e-6
    while first < count:
        yield start_s + np.arange(first, math.ceil(min(first + batch, count))) / rate_hz
        first += batch


class Scenario:
    """Equal settings give equal answers, in any process, whatever times are asked for and in whatever order."""

    def __init__(self, settings: Settings, person: Person | None = None) -> None:
        """`person` takes the place of the one that the settings would draw."""
        self.settings = settings = _checked(settings)
        self.rig = settings.chosen_rig()
        visitor = draw_person(generator(settings.seed, "visitor"), schematic=settings.eyes == "schematic")
        self.people = person or _first_person(settings), visitor
        self.onlooker = draw_person(generator(settings.seed, "onlooker"))
        self.cameras = Camera(self.rig), Camera(self.rig, settings.bump_deg)  # before and after the bump
        self._behaviour = Behaviour(settings, self.rig)
        self._heads = [HeadMotion(settings, self.rig, who) for who in ("first", "visitor")]
        self._oculomotor = Oculomotor(settings)
        self._slides = Slides(settings) if settings.content in ROUNDS else None
        self._eye_centres_mm = np.array([person.eye_centres_mm() for person in self.people])
        self._rest_frames = np.array([person.rest_frames() for person in self.people])
        self._corneas_mm = np.array([person.corneas_mm() for person in self.people])
        self._lenses = np.array([lens_rows(person, settings.spectacles_dioptres) for person in self.people])
        self._pupils_mm = np.array([person.pupil_mm for person in self.people])

    def truth(self, times_s: ArrayLike) -> Truth:
        t_s = np.atleast_1d(np.asarray(times_s, float))
        visiting = during(self.settings.visitor, t_s)
        gaze_px, state, lids_shut = self._behaviour.gaze(t_s)
        gaze_px += self._oculomotor.gaze_offset_deg(t_s) * (1, -1) * self._behaviour.px_per_deg
        state[during(self.settings.empty_chair, t_s)] = State.ABSENT
        pose = self._heads[0].at(t_s)
        if visiting.any():
            pose[visiting] = self._heads[1].at(t_s[visiting])
        pupil_mm = self._oculomotor.pupil_mm(t_s, self._pupils_mm[visiting.astype(int)])
        return self.enact(t_s, state, gaze_px, lids_shut, pose, pupil_mm)

    def enact(
        self,
        t_s: np.ndarray,
        state: np.ndarray,
        gaze_px: np.ndarray,
        lids_shut: np.ndarray,
        pose: np.ndarray,
        pupil_mm: np.ndarray,
    ) -> Truth:
        """Turn the eyes to that gaze. `pose` has rows of the point between the eyes, then yaw, pitch and roll."""
        visiting = during(self.settings.visitor, t_s)
        person = visiting.astype(int)
        head_deg = pose[:, 3:].copy()
        to_screen = rotations(head_deg).transpose(0, 2, 1)
        centres_mm = pose[:, None, :3] + self._eye_centres_mm[person] @ to_screen
        lenses = self._lenses[person]
        lenses[..., :3], lenses[..., 3:6] = (
            pose[:, None, :3] + lenses[..., :3] @ to_screen,
            lenses[..., 3:6] @ to_screen,
        )
        lenses[..., 6] *= since(self.settings.spectacles_from_s, t_s)[:, None]
        offsets_mm = pose[:, 2, None, None] * np.tan(np.radians(self._oculomotor.eye_offsets_deg(t_s, ~visiting)))
        targets_mm = np.zeros_like(centres_mm)
        targets_mm[..., :2] = self.rig.screen_to_mm(gaze_px)[:, None] + offsets_mm
        rest_frames = self._rest_frames[person] @ to_screen[:, None]
        frames = aim_eyes(centres_mm, -to_screen[:, 2].copy(), rest_frames, lenses, targets_mm)
        return Truth(
            t_s=t_s,
            state=state,
            person=person,
            gaze_px=gaze_px,
            eye_mm=pose[:, :3],
            head_deg=head_deg,
            cornea_mm=centres_mm + CORNEA_OFFSET_MM * frames[:, :, 2],
            eye_frames=frames,
            pupil_mm=pupil_mm,
            lids_shut=lids_shut,
            lenses=lenses,
        )

    def features(self, times_s: ArrayLike) -> Observed:
        """What a feature detector would report, faults included."""
        return with_faults(self.exact_features(self.truth(times_s)), self.settings)

    def exact_features(self, truth: Truth) -> Observed:
        """What a faultless detector would report."""
        points_px = self._eye_points_px(truth)
        ahead = -rotations(truth.head_deg)[:, None, :, 2]
        corners_mm = truth.cornea_mm - CORNEA_OFFSET_MM * truth.optical_axis + CORNERS_AHEAD_MM * ahead
        centre_px = self._project(truth.t_s, corners_mm)
        to_camera = self.rig.camera_mm - truth.eye_mm
        facing = (ahead[:, 0] * to_camera).sum(axis=1) / np.linalg.norm(to_camera, axis=1)
        present = (truth.state != State.ABSENT) & (facing > math.cos(math.radians(MAX_FACE_TURN_DEG)))
        in_view = self.cameras[0].sees(centre_px) & present[:, None]
        centre_px[~in_view] = np.nan
        points_px[~in_view | (truth.lids_shut > PUPIL_HIDDEN_SHUT)[:, None]] = np.nan
        found = in_view.any(axis=1)
        return Observed(
            t_s=truth.t_s,
            pupil_px=centroids(points_px[:, :, :RIM_POINTS]),
            glint_px=points_px[:, :, RIM_POINTS:],
            pupil_diameter_px=np.linalg.norm(points_px[:, :, 0] - points_px[:, :, RIM_POINTS // 2], axis=-1),
            centre_px=centre_px,
            head=np.where(found[:, None], np.hstack([truth.eye_mm, truth.head_deg]), np.nan),
            faces=found.astype(int) + during(self.settings.second_face, truth.t_s),
        )

    def _eye_points_px(self, truth: Truth) -> np.ndarray:
        """Each pupil's rim and then its glints, as if there were no lids."""
        pupils_mm = np.empty((len(truth.t_s), 2, 4))
        pupils_mm[..., 3] = truth.pupil_mm[:, None]
        for index in np.unique(truth.person).tolist():
            rows = truth.person == index
            pupils_mm[rows, :, :3] = self.people[index].pupil_centres_mm(truth.pupil_mm[rows])
        lights_mm = np.array(self.rig.lights_mm, float).reshape(-1, 3)
        eyes = truth.cornea_mm, truth.eye_frames, self._corneas_mm[truth.person], pupils_mm, truth.lenses
        points_mm = seen_points(*eyes, self.cameras[0].position_mm, lights_mm)
        shining = ~since(self.settings.glints_gone_from_s, truth.t_s)[:, None] & self.settings.lights_on
        points_mm[:, :, RIM_POINTS:] += np.where(shining, 0, np.nan)[:, None, :, None]
        return self._project(truth.t_s, points_mm)

    def camera(self, t_s: float) -> Camera:
        return self.cameras[int(since(self.settings.bump_s, np.asarray(t_s)))]

    def clicks(self, from_s: float, to_s: float) -> list[SimClick]:
        """The clicks from `from_s` up to but not including `to_s`, in order. Scripted fixations have none."""
        clicks = self._behaviour.clicks(from_s, to_s)
        return list(compress(clicks, self._has_the_mouse(np.array([click.t_s for click in clicks]))))

    def pointer(self, from_s: float, to_s: float) -> np.ndarray:
        """Rows of time, x and y: the pointer's moves in the same span."""
        moves = self._behaviour.pointer(from_s, to_s)
        return moves[self._has_the_mouse(moves[:, 0])]

    def picture_index(self, t_s: float) -> int | None:
        """Which picture or page is shown, or None for content that has neither."""
        return int(self._slides.shown(np.asarray(t_s))) if self._slides else None

    def picture_changes(self, from_s: float, to_s: float) -> list[tuple[float, int]]:
        """The time and index of each picture shown in the span; the first one's time is `from_s`."""
        return self._slides.changes(from_s, to_s) if self._slides else []

    def picture(self, index: int, size_px: tuple[int, int] | None = None) -> np.ndarray:
        """Blue, green and red, at the screen's size unless told."""
        if self._slides is None:
            raise ValueError(f"the content {self.settings.content!r} has no pictures")
        return self._slides.paint(index, size_px or self.rig.screen_px)

    def _has_the_mouse(self, times_s: np.ndarray) -> np.ndarray:
        scripted = ((look.start_s, look.end_s + CLICK_LAG_S[1]) for look in self.settings.looks)
        return ~during((*self.settings.empty_chair, *scripted), times_s)

    def _project(self, t_s: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
        points_px = self.cameras[0].project(points_mm)
        bumped = since(self.settings.bump_s, t_s)
        if bumped.any():
            points_px[bumped] = self.cameras[1].project(points_mm[bumped])
        return points_px


def _checked(settings: Settings) -> Settings:
    """msgspec applies the limits, and makes floats of whole and NumPy numbers, only when it converts."""
    return msgspec.convert(msgspec.to_builtins(settings, enc_hook=lambda array: array.tolist()), Settings)


def _first_person(settings: Settings) -> Person:
    drawn = draw_person(generator(settings.seed, "first"), settings.face_scale, settings.eyes == "schematic")
    right, left = drawn.eyes
    right = replace(right, kappa_deg=settings.kappa_deg or right.kappa_deg)
    left = replace(left, kappa_deg=settings.left_kappa_deg or settings.kappa_deg or left.kappa_deg)
    return replace(drawn, eyes=(right, left), pupil_mm=settings.pupil_mm or drawn.pupil_mm)
