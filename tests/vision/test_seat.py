"""Who has the seat, over minutes, with faces given as places and no pictures."""

import itertools
import random

import pytest

from gazeedge.rig import Camera
from gazeedge.vision.region import Region
from gazeedge.vision.seat import Seat

CAMERA = Camera((1456, 1088), 2319.0, (0.0, -160.0, 20.0), (0.0, 0.0, 600.0))
CHILD, PARENT = Region((730.0, 620.0), 600.0), Region((180.0, 520.0), 600.0)
ADULT, ELSEWHERE = Region((730.0, 650.0), 810.0), Region((1230.0, 700.0), 640.0)
ASIDE = Region((1200.0, 650.0), 810.0)


class Room:
    """Drives a seat as the face tracker does, twice a second. Faces are named, so that a moving one is followed."""

    def __init__(self):
        self.seat, self.t_s, self.followed = Seat(CAMERA), 0.0, None

    def show(self, seconds, sizes_mm=None, **faces):
        """Who was followed, in order; flagged names have a question mark."""
        history = []
        for _ in range(round(2 * seconds)):
            self.t_s += 0.5
            if self.followed in faces:
                others = [face for name, face in faces.items() if name != self.followed]
                chosen = self.seat.review(self.t_s, faces[self.followed], others) or faces[self.followed]
            else:
                self.seat.lose()
                chosen = self.seat.choose(self.t_s, list(faces.values()))
            self.followed = next((name for name, face in faces.items() if face is chosen), None)
            if sizes_mm and self.followed:
                self.seat.measure(self.t_s, sizes_mm[self.followed])
            history.append(self.followed and self.followed + "?" * self.seat.follows_other_person)
        return [name for name, _ in itertools.groupby(history)]


@pytest.fixture
def lap():
    room = Room()
    assert room.show(30, child=CHILD, parent=PARENT) == ["child"]
    return room


def test_the_parent_never_gets_the_seat_however_long_and_wherever(lap):
    assert lap.show(600, parent=PARENT) == lap.show(600, parent=CHILD) == ["parent?"]
    assert lap.show(1, parent=CHILD, child=PARENT) == ["child"]


def test_a_child_who_returns_elsewhere_has_the_seat_and_keeps_it_from_a_parent_who_leans_in(lap):
    lap.show(10, parent=PARENT)
    assert lap.show(5, parent=PARENT, child=ELSEWHERE) == lap.show(60, parent=CHILD, child=ELSEWHERE) == ["child"]


def test_a_parent_who_leans_in_nearer_the_aim_does_not_get_the_seat():
    room, low = Room(), Region((730.0, 950.0), 600.0)
    assert room.show(2, child=low) == room.show(60, child=low, parent=Region((730.0, 500.0), 900.0)) == ["child"]


def test_a_small_child_is_chosen_over_a_larger_face_just_above():
    assert Room().show(5, parent=Region((700.0, 250.0), 800.0), child=Region((740.0, 680.0), 500.0)) == ["child"]


def test_both_look_away_and_the_parent_looks_back_first(lap):
    assert lap.show(120) == [None]
    assert lap.show(30, parent=PARENT) == ["parent?"]
    assert lap.show(1, parent=PARENT, child=CHILD) == ["child"]


def test_two_parents_do_not_make_a_child(lap):
    assert lap.show(10, child=CHILD, parent=PARENT, other=ELSEWHERE) == ["child"]
    assert lap.show(120, parent=PARENT, other=ELSEWHERE) in (["parent?"], ["other?"])
    assert lap.show(1, child=CHILD, parent=PARENT, other=ELSEWHERE) == ["child"]


def test_a_parent_behind_the_seat_is_flagged_before_the_child_has_come():
    room = Room()
    assert room.show(30, parent=PARENT) == ["parent?"]
    assert room.show(1, parent=PARENT, child=CHILD) == ["child"]
    assert room.show(120, parent=PARENT) == ["parent?"]


def test_a_parent_who_is_first_seen_while_the_child_hides_is_flagged():
    room = Room()
    room.show(5, child=CHILD)
    assert room.show(30, parent=PARENT) == ["parent?"]


def test_a_child_taken_for_the_parent_is_known_again_once_both_are_seen(lap):
    lap.show(1, parent=PARENT)
    lap.show(1, parent=CHILD)
    lap.show(1)
    lap.show(1, child=CHILD)
    assert lap.show(1, child=CHILD, parent=PARENT) == ["child"]


def test_a_child_in_the_parents_place_is_known_by_size_and_a_sibling_is_not_taken_for_them():
    sizes_mm = {"child": 46, "parent": 63, "twin": 46}
    room = Room()
    room.show(30, sizes_mm, child=CHILD, parent=PARENT)
    room.show(2)
    assert room.show(5, sizes_mm, child=PARENT) == ["child"]
    room = Room()
    room.show(30, sizes_mm, child=CHILD, twin=PARENT)
    assert room.show(30, sizes_mm, twin=PARENT) == ["twin?"]


@pytest.mark.parametrize("posture", [ASIDE, Region((730.0, 950.0), 1100.0), Region((700.0, 300.0), 550.0)])
def test_a_lone_participant_who_returns_in_another_posture_is_not_flagged(posture):
    room = Room()
    room.show(60, adult=ADULT)
    room.show(5)
    assert room.show(5, adult=posture) == ["adult"]


def test_a_participant_who_returns_in_a_colleagues_place_is_flagged_for_a_minute_or_until_they_sit():
    for place, seconds in ((ASIDE, 61), (ADULT, 3)):
        room = Room()
        room.show(600, adult=ADULT, colleague=ASIDE)
        room.show(300)
        assert room.show(1, adult=ASIDE) + room.show(seconds, adult=place) == ["adult?", "adult?", "adult"]


def test_a_participant_who_has_long_sat_to_one_side_is_kept_when_someone_leans_in():
    room, sizes_mm = Room(), {"adult": 63}
    assert room.show(130, sizes_mm, adult=ASIDE) == room.show(30, sizes_mm, adult=ASIDE, helper=CHILD) == ["adult"]


def test_the_researchers_choice_holds_and_a_point_on_no_face_changes_nothing(lap):
    assert lap.seat.assign(lap.t_s, (1400.0, 50.0)) is None
    assert lap.seat.assign(lap.t_s, (200.0, 500.0)) == PARENT
    lap.followed = "parent"
    assert lap.show(60, child=CHILD, parent=PARENT) == ["parent"]
    assert lap.show(120, child=CHILD) == ["child?"]


def test_a_released_seat_goes_to_the_next_participant_whatever_their_size():
    room = Room()
    room.show(30, {"child": 46}, child=CHILD)
    room.show(5)
    room.seat.release()
    assert room.show(5, {"adult": 63}, adult=ADULT) == ["adult"]


def test_in_any_order_of_events_it_follows_a_face_that_is_there_and_lists_each_once():
    rng, room, places = random.Random(0), Room(), [CHILD, PARENT, ADULT, ELSEWHERE, ASIDE]
    for _ in range(1500):
        count = rng.randrange(4)
        faces = dict(zip(rng.sample("abc", count), rng.sample(places, count), strict=True))
        room.show(rng.choice([0.5, 0.5, 3, 40]), rng.choice([None, {"a": 46, "b": 63, "c": 47}]), **faces)
        assert (room.followed is None) == (not faces)
        assert len(room.seat.other_faces) == max(0, len(faces) - 1)
        if rng.random() < 0.1 and (chosen := room.seat.assign(room.t_s, rng.choice(places).centre_px)):
            room.followed = next(name for name, face in faces.items() if face == chosen)
        elif rng.random() < 0.05:
            room.seat.release()
            room.followed = None
