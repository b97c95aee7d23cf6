"""A person at a screen, as a pure function of time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from gazeedge.sim import pictures
from gazeedge.sim.behaviour import CLICK_LAG_S, Behaviour, SimClick
from gazeedge.sim.camera import Camera
from gazeedge.sim.detector import with_faults
from gazeedge.sim.head import HeadMotion
from gazeedge.sim.optics import CORNEA_OFFSET_MM, RIM_POINTS, aim_eyes, centroids, seen_points
from gazeedge.sim.people import Person, draw_person
from gazeedge.sim.rng import Wander, generator
from gazeedge.sim.settings import Settings, during, since
from gazeedge.sim.truth import Observed, State, Truth
from gazeedge.sim.vectors import rotations

PUPIL_SWING = 0.07  # the diameter's standard deviation, as a share of it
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

    def __init__(self, settings: Settings) -> None:
        self.settings = settings = _checked(settings)
        self.rig = settings.chosen_rig()
        self.people = _first_person(settings), draw_person(generator(settings.seed, "visitor"))
        self.onlooker = draw_person(generator(settings.seed, "onlooker"))
        self.cameras = Camera(self.rig), Camera(self.rig, settings.bump_deg)  # before and after the bump
        self._behaviour = Behaviour(settings, self.rig)
        self._heads = [HeadMotion(settings, self.rig, who) for who in ("first", "visitor")]
        self._pupil = Wander(generator(settings.seed, "pupil"), 1, (2.7, 9.0, 41.0))
        self._eye_centres_mm = np.array([person.eye_centres_mm() for person in self.people])
        self._rest_axes = np.array([person.optical_axes() for person in self.people])
        self._sizes_mm = np.array([(p.cornea_radius_mm, p.pupil_depth_mm, p.pupil_mm) for p in self.people])

    def truth(self, times_s: ArrayLike) -> Truth:
        t_s = np.atleast_1d(np.asarray(times_s, float))
        visiting = during(self.settings.visitor, t_s)
        person = visiting.astype(int)
        gaze_px, state, lids_shut = self._behaviour.gaze(t_s)
        state[during(self.settings.empty_chair, t_s)] = State.ABSENT
        pose = self._heads[0].at(t_s)
        if visiting.any():
            pose[visiting] = self._heads[1].at(t_s[visiting])
        head_deg = pose[:, 3:].copy()
        to_screen = rotations(head_deg).transpose(0, 2, 1)
        centres_mm = pose[:, None, :3] + self._eye_centres_mm[person] @ to_screen
        targets_mm = np.column_stack([self.rig.screen_to_mm(gaze_px), np.zeros(len(t_s))])
        axes = aim_eyes(centres_mm, -to_screen[:, 2].copy(), self._rest_axes[person] @ to_screen, targets_mm)
        return Truth(
            t_s=t_s,
            state=state,
            person=person,
            gaze_px=gaze_px,
            eye_mm=pose[:, :3],
            head_deg=head_deg,
            cornea_mm=centres_mm + CORNEA_OFFSET_MM * axes,
            optical_axis=axes,
            pupil_mm=self._sizes_mm[person, 2] * (1 + PUPIL_SWING * self._pupil.at(t_s)[:, 0]),
            lids_shut=lids_shut,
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
        sizes_mm = np.column_stack([self._sizes_mm[truth.person, :2], truth.pupil_mm])
        lights_mm = np.array(self.rig.lights_mm, float).reshape(-1, 3)
        points_mm = seen_points(truth.cornea_mm, truth.optical_axis, sizes_mm, self.cameras[0].position_mm, lights_mm)
        shining = ~since(self.settings.glints_gone_from_s, truth.t_s)[:, None] & self.settings.lights_on
        points_mm[:, :, RIM_POINTS:] += np.where(shining, 0, np.nan)[:, None, :, None]
        return self._project(truth.t_s, points_mm)

    def camera(self, t_s: float) -> Camera:
        return self.cameras[int(since(self.settings.bump_s, np.asarray(t_s)))]

    def clicks(self, from_s: float, to_s: float) -> list[SimClick]:
        """The clicks from `from_s` up to but not including `to_s`, in order. Scripted fixations have none."""
        clicks = self._behaviour.clicks(from_s, to_s)
        idle = (
            *self.settings.empty_chair,
            *((look.start_s, look.end_s + CLICK_LAG_S[1]) for look in self.settings.looks),
        )
        return list(compress(clicks, ~during(idle, np.array([click.t_s for click in clicks]))))

    def picture_index(self, t_s: float) -> int | None:
        """Which picture is shown, or None for content that has no pictures."""
        return math.floor(t_s / self.settings.picture_s) if self.settings.content == "pictures" else None

    def picture_changes(self, from_s: float, to_s: float) -> list[tuple[float, int]]:
        """The time and index of each picture shown in the span; the first one's time is `from_s`."""
        first, each_s = self.picture_index(from_s), self.settings.picture_s
        if first is None:
            return []
        return [(max(from_s, index * each_s), index) for index in range(first, math.ceil(to_s / each_s))]

    def picture(self, index: int, size_px: tuple[int, int] | None = None) -> np.ndarray:
        """Blue, green and red, at the screen's size unless told."""
        return pictures.paint(self.settings.seed, index, size_px or self.rig.screen_px)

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
    drawn = draw_person(generator(settings.seed, "first"), settings.face_scale)
    return replace(drawn, kappa_deg=settings.kappa_deg or drawn.kappa_deg, pupil_mm=settings.pupil_mm or drawn.pupil_mm)
