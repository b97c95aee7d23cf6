"""Two faces: the participant's near the middle, and another to the image's right."""

import cv2
import numpy as np
import pytest

from tests.vision.scenes import RATE_HZ, middles_px, placed, portrait, shots, watch

BETWEEN_PX = 950


@pytest.fixture(scope="module")
def rig():
    return portrait()[0]


@pytest.fixture(scope="module")
def participant():
    return placed(portrait(face_scale=0.8)[1], -60)


@pytest.fixture(scope="module")
def other():
    return placed(portrait(seed=2)[1], 480)


@pytest.fixture(scope="module")
def both(participant, other):
    return np.maximum(participant, other)


def whom(sights):
    """P for the participant, O for the other, and - for nobody, with repeats left out."""
    letters = ["-" if np.isnan(x_px) else "PO"[int(x_px > BETWEEN_PX)] for x_px in middles_px(sights)[:, 0]]
    return "".join(letter for letter, before in zip(letters, ["", *letters], strict=False) if letter != before)


def test_a_passer_by_is_counted_and_not_followed(rig, participant, both):
    sights, runs = watch(rig, shots((participant, 1), (both, 4), (participant, 2)))
    assert whom(sights) == "-P"
    assert [sights[round(t_s * RATE_HZ)].features.faces for t_s in (0.9, 3, 4.9, 6.9)] == [1, 2, 2, 1]
    assert runs.max() == 1


def test_the_child_at_the_cameras_aim_is_chosen_over_a_larger_face(rig, both):
    sights, _ = watch(rig, shots((both, 1)))
    assert whom(sights) == "-P"
    assert sights[-1].features.faces == 2
    assert sights[-1].features.left.pupil_px[0] < BETWEEN_PX


def test_the_seat_is_kept_for_a_participant_who_is_hidden_for_a_moment(rig, both, other):
    sights, _ = watch(rig, shots((both, 1), (other, 2), (both, 1)))
    assert whom(sights) == "-P-P"
    assert sights[2 * RATE_HZ].features.faces == 1


def test_a_stand_in_gives_way_when_the_participant_returns(rig, both, other):
    sights, _ = watch(rig, shots((both, 1), (other, 4), (both, 5)))
    assert whom(sights) == "-P-O-P"


def test_a_poster_gives_way_to_someone_who_sits_down(rig, participant, other):
    poster = cv2.medianBlur(other, 9)  # paper has no glints
    sights, _ = watch(rig, shots((poster, 1), (np.maximum(poster, participant), 5)))
    assert whom(sights) == "-O-P"


def test_a_participant_off_to_one_side_is_kept_when_someone_leans_in(rig, other, both):
    sights, _ = watch(rig, shots((other, 1), (both, 7)))
    assert whom(sights) == "-O"
