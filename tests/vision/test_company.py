"""Two faces: the participant's near the middle, and another to the image's right."""

import math

import cv2
import numpy as np
import pytest

from gazeedge.vision.pipeline import open_vision
from tests.vision.scenes import RATE_HZ, middles_px, placed, portrait, shots, watch
from tools.harness.simulated import Simulated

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
    """P for the face near the middle, O for the other, and - for none, with repeats left out. Flagged is lower case."""
    letters = ["-" if np.isnan(x_px) else "PO"[int(x_px > BETWEEN_PX)] for x_px in middles_px(sights)[:, 0]]
    letters = [
        each.lower() if sight.features.other_person else each for each, sight in zip(letters, sights, strict=True)
    ]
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


def test_the_parent_is_flagged_while_the_child_hides_even_in_the_first_second(rig, both, other):
    sights, runs = watch(rig, shots((both, 0.4), (other, 4), (both, 1.2)))
    assert whom(sights) == "-P-o-P"
    assert [box.followed for box in sights[3 * RATE_HZ].faces] == [False]
    assert [box.followed for box in sights[-1].faces] == [True, False]
    assert runs.max() == 1


def test_a_parent_who_leans_into_the_childs_place_stays_flagged(rig, both, other):
    leaning = [(placed(other, -right_px), 1 / RATE_HZ) for right_px in range(0, 540, 20)]
    sights, _ = watch(rig, shots((both, 2), (other, 1), *leaning, (leaning[-1][0], 3)))
    assert whom(sights) == "-P-op"


def test_an_adult_who_appears_in_a_childs_very_place_is_known_by_size(rig):
    child, adult = portrait(face_scale=0.72)[1], portrait(seed=2, distance_mm=700)[1]
    empty = np.zeros_like(child)
    sights, _ = watch(rig, shots((child, 2), (empty, 0.4), (adult, 2), (empty, 0.4), (child, 1)))
    with_glints = [sight for sight in sights if sight.features.left.glint0_px and sight.features.right.glint0_px]
    assert whom(with_glints) == "PpP"


def test_a_parent_who_is_seen_first_gives_way_to_the_child(rig, both, other):
    sights, _ = watch(rig, shots((other, 1), (both, 5), (other, 1)))
    assert whom(sights) == "-O-P-o"
    assert sights[-1].seat_handovers == 1


def test_a_very_dim_face_is_soon_counted(rig, participant, other):
    sights, _ = watch(rig, shots((participant, 2.5), (np.maximum(participant, other // 8), 2.4)))
    assert sights[-1].features.faces == 2


def test_the_researcher_can_choose_the_face(rig, both):
    vision, sights = open_vision(rig), []
    for t_s, frame in shots((both, 6)):
        sights.append(vision.process(t_s, frame))
        if t_s == 1:
            box = next(box for box in sights[-1].faces if not box.followed)
            vision.follow_face(box.x_px + box.width_px / 2, box.y_px + box.height_px / 2)
    assert whom(sights) == "-P-O"
    assert [(box.followed, box.x_px + box.width_px / 2 > BETWEEN_PX) for box in sights[-1].faces] == [
        (True, True),
        (False, False),
    ]


def test_on_a_webcam_too_the_parent_is_flagged_and_the_child_gets_the_seat_back():
    simulated = Simulated(2, rig="webcam", face_scale=0.75, second_face=((0, math.inf),), empty_chair=((1, 3),))
    sights, _ = watch(simulated.rig, simulated.frames(4.5, 10))
    assert all(sight.features.other_person for sight in sights[10:30] if sight.face)
    assert sights[25].face and sights[-1].face and not sights[-1].features.other_person
    assert middles_px(sights)[-1, 0] > 500


def test_in_a_narrow_view_a_parent_who_is_seen_before_the_child_is_flagged():
    simulated = Simulated(13, rig="small", face_scale=0.7, second_face=((0, math.inf),), empty_chair=((0, 2),))
    sights, _ = watch(simulated.rig, simulated.frames(5, 5))
    assert {sight.features.other_person for sight in sights[:10] if sight.face} == {True}
    assert sights[-1].face and not sights[-1].features.other_person and not sights[-1].seat_handovers


def test_a_participant_who_returns_in_front_of_the_followed_parent_gets_the_seat():
    simulated = Simulated(7, rig="small", second_face=((0, math.inf),), empty_chair=((14, 26),))
    sights, _ = watch(simulated.rig, [*simulated.frames(2, 5, start_s=13), *simulated.frames(3, 5, start_s=25)])
    assert sights[14].features.other_person
    assert sights[-1].face and not sights[-1].features.other_person


def test_a_small_child_at_the_side_of_the_view_is_no_onlooker():
    rig, child = portrait(face_scale=0.72, head_offset_mm=(125.0, 0.0))
    sights, _ = watch(rig, shots((child, 1)))
    assert sights[-1].face and not sights[-1].features.other_person


def test_a_poster_gives_way_to_someone_who_sits_down(rig, participant, other):
    poster = cv2.medianBlur(other, 9)  # paper has no glints
    sights, _ = watch(rig, shots((poster, 1), (np.maximum(poster, participant), 5)))
    assert whom(sights) == "-O-P"
