"""The people in front of the camera at one moment."""

from dataclasses import dataclass

import numpy as np

from gazeedge.sim.lenses import lens_rows
from gazeedge.sim.optics import aim_eyes
from gazeedge.sim.people import Person
from gazeedge.sim.scenario import Scenario
from gazeedge.sim.settings import during, since
from gazeedge.sim.truth import State, Truth
from gazeedge.sim.vectors import rotations

ONLOOKER_IN_IMAGE = (0.13, 0.4)  # shares of its width and height
ONLOOKER_FURTHER = 1.45  # times as far away as the chair


@dataclass(frozen=True, slots=True)
class Sitter:
    person: Person
    eye_mm: np.ndarray  # the head's origin
    axes: np.ndarray  # from the head's to the screen's
    eye_frames: np.ndarray  # (2, 3, 3), in the head's axes
    pupil_mm: float
    lids_shut: float = 0.0
    spectacles: bool = False
    dioptres: float = 0.0
    glints: bool = True

    def to_world(self, points_mm: np.ndarray) -> np.ndarray:
        return points_mm @ self.axes.T + self.eye_mm

    def to_head(self, points_mm: np.ndarray) -> np.ndarray:
        return (points_mm - self.eye_mm) @ self.axes


def in_view(scenario: Scenario, t_s: float) -> list[Sitter]:
    truth = scenario.truth(t_s)
    sitters = [_onlooker(scenario, truth)] if during(scenario.settings.second_face, truth.t_s)[0] else []
    return sitters if truth.state[0] == State.ABSENT else [*sitters, _seated(scenario, truth)]


def _seated(scenario: Scenario, truth: Truth) -> Sitter:
    axes = rotations(truth.head_deg)[0]
    spectacles = since(scenario.settings.spectacles_from_s, truth.t_s)[0]
    return Sitter(
        person=scenario.people[truth.person[0]],
        eye_mm=truth.eye_mm[0],
        axes=axes,
        eye_frames=truth.eye_frames[0] @ axes,
        pupil_mm=truth.pupil_mm[0],
        lids_shut=truth.lids_shut[0],
        spectacles=spectacles,
        dioptres=scenario.settings.spectacles_dioptres if spectacles else 0.0,
        glints=not since(scenario.settings.glints_gone_from_s, truth.t_s)[0],
    )


def _onlooker(scenario: Scenario, truth: Truth) -> Sitter:
    """Someone behind and to one side, who watches the middle of the screen."""
    person, camera = scenario.onlooker, scenario.cameras[0]
    ray = camera.rays(np.multiply([ONLOOKER_IN_IMAGE], camera.size_px))[0]
    sway = np.sin(truth.t_s[0] * np.array([0.7, 0.45, 0.3]))
    eye_mm = camera.position_mm + ray * scenario.settings.distance_mm * ONLOOKER_FURTHER + 5 * sway
    axes = rotations(np.array([[10.0, -8.0, 0.0]]) + 2 * sway)[0]
    ahead, targets_mm = np.array([[0.0, 0.0, -1.0]]), np.tile(-eye_mm @ axes, (1, 2, 1))
    at_rest = person.rest_frames()[None], lens_rows(person, 0.0)[None]
    return Sitter(
        person, eye_mm, axes, aim_eyes(person.eye_centres_mm()[None], ahead, *at_rest, targets_mm)[0], person.pupil_mm
    )
