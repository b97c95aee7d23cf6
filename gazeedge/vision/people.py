"""What is remembered of each person in view: places, sizes and times, and nothing of how they look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gazeedge.vision.region import Region

# All of these are guesses.
SAME_PLACE = 0.5  # as a Region.mismatch: about 11 cm
_USUAL_PLACE_S = 20.0  # the time constant of a person's usual place
_LONGEST_STEP_S = 2.5  # one sighting stands for no more time than this
_MEMORY_PER_S, _MEMORY_LIMITS_S = 20.0, (30.0, 3600.0)  # someone is remembered for longer, the longer they were there
_CERTAIN_GAP_S = 30.0  # unseen for longer, a person is known only by their place
_MAX_PEOPLE = 8


@dataclass(eq=False, slots=True)
class SeenPerson:
    last: Region
    usual: Region
    first_s: float
    last_s: float
    seen_for_s: float = 0.0
    is_certain: bool = False  # to be someone other than the participant, with whom they were seen
    is_unbroken: bool = False  # and they have been in view ever since
    is_small: bool = False  # measured as a child, while known to be another person

    @classmethod
    def first_seen(cls, t_s: float, face: Region) -> "SeenPerson":
        return cls(face, face, t_s, t_s)

    def distance(self, face: Region) -> float:
        """From where they last were or usually are, as a `Region.mismatch`."""
        return min(face.mismatch(self.last), face.mismatch(self.usual))

    def see(self, t_s: float, face: Region, *, is_usual: bool) -> None:
        """With `is_usual`, the place also counts towards their usual one."""
        step_s = min(t_s - self.last_s, _LONGEST_STEP_S)
        self.is_certain &= t_s - self.last_s < _CERTAIN_GAP_S
        self.last, self.last_s, self.seen_for_s = face, t_s, self.seen_for_s + step_s
        if is_usual and step_s > 0:
            self.usual = self.usual.towards(face, step_s / min(self.seen_for_s, _USUAL_PLACE_S))


class OtherPeople:
    """Everyone but the participant who has been seen lately."""

    def __init__(self) -> None:
        self.known: list[SeenPerson] = []
        self.in_view: list[SeenPerson] = []  # at the last search, without the one who is followed

    def forget_old(self, t_s: float) -> None:
        shortest_s, longest_s = _MEMORY_LIMITS_S
        recent = sorted(self.known, key=lambda person: -person.last_s)[:_MAX_PEOPLE]
        self.known = [p for p in recent if t_s - p.last_s < min(shortest_s + _MEMORY_PER_S * p.seen_for_s, longest_s)]

    def add(self, t_s: float, face: Region) -> SeenPerson:
        self.known.append(SeenPerson.first_seen(t_s, face))
        return self.known[-1]

    def remove(self, person: SeenPerson) -> None:
        self.known = [other for other in self.known if other is not person]
        self.in_view = [other for other in self.in_view if other is not person]

    def match(self, faces: Sequence[Region], besides: SeenPerson | None) -> dict[Region, SeenPerson]:
        """Pairs faces with known people, the nearest first. Anyone in view at the last search may have moved far."""
        pairs = [(person.distance(face), face, person) for face in faces for person in self.known]
        matched: dict[Region, SeenPerson] = {}
        for distance, face, person in sorted(pairs, key=lambda pair: pair[0]):
            is_free = face not in matched and person is not besides and person not in matched.values()
            if is_free and distance < (math.inf if person in self.in_view else SAME_PLACE):
                matched[face] = person
        return matched

    def see(self, t_s: float, faces: Sequence[Region], followed: SeenPerson | None, *, with_participant: bool) -> None:
        """Notes the result of a search: these faces are in view, besides the followed one."""
        matched = self.match(faces, followed)
        self.in_view = [matched.get(face) or self.add(t_s, face) for face in faces]
        for face, person in zip(faces, self.in_view, strict=True):
            person.see(t_s, face, is_usual=with_participant)
            if with_participant:
                person.is_certain = person.is_unbroken = True
        for person in self.known:
            person.is_unbroken &= person in self.in_view or person is followed
