"""Who has the seat: which face is the participant's. It goes by place, size and continuity, never by looks.

The first seat goes to the face nearest the camera's aim. Anyone seen together with the participant is another person,
and does not get the seat while they stay. While the participant is away such a person is followed all the same, and
flagged, so that they are still known if they lean into the participant's place.
"""

import math
from collections.abc import Sequence

from gazeedge.rig import Camera, Point
from gazeedge.vision.aim import Aim
from gazeedge.vision.people import SAME_PLACE, OtherPeople, SeenPerson
from gazeedge.vision.region import Region
from gazeedge.vision.size import ADULT_EYE_DISTANCE_MM

# All of these are guesses.
_IN_SEAT = 0.25  # as a Region.mismatch, from the participant's usual place
_IN_SEAT_WAIT_S, _ELSEWHERE_WAIT_S = 2.0, 60.0  # before a lone face that may be the participant's is taken as theirs
_SIZE_RATIO = 1.3  # a face this much larger or smaller in the image, and in another place, is not the participant's
_CLEARLY_NEARER_MM, _CHALLENGE_S = 40.0, 1.5
_TENURE_S = 120.0  # after which a living face keeps the seat, wherever it is
_MISSED_S = 10.0  # someone whom the searches have not found for this long has left
_MOVED = 0.06  # as a Region.mismatch: more than a poster seems to move
# Between the eyes. Nearly all adults have more than _CHILD_MM, and children under five have less.
_CHILD_MM, _ADULT_RATIO, _SAME_RATIO = 54.0, 1.15, 1.07
_SIZE_AFTER, _SIZE_MEMORY = 3, 100  # measurements, which come with each run of the mesh


class Seat:
    """Told of the faces that are found, it returns the one to follow and says whether that is the participant."""

    def __init__(self, camera: Camera) -> None:
        self._aim, self._others = Aim(camera), OtherPeople()
        self.handovers = 0  # how often the seat has been taken from one person and given to another
        self._participant: SeenPerson | None = None
        self._followed: SeenPerson | None = None
        self._eye_distance_mm, self._measurements = 0.0, 0  # the participant's
        self._has_sat = self._is_alive = False
        self._seated_s = -math.inf
        self._challenged_s = self._alone_s = self._in_seat_s = math.inf  # since when each has been so

    @property
    def follows_other_person(self) -> bool:
        return self._followed is not None and self._followed is not self._participant

    @property
    def other_faces(self) -> list[Region]:
        """Those in view at the last search, without the followed one."""
        return [person.last for person in self._others.in_view]

    def had_company(self, t_s: float) -> bool:
        """Whether someone else was seen so lately that the last search may only have missed them."""
        return any(t_s - person.last_s < _MISSED_S for person in self._others.known)

    def choose(self, t_s: float, faces: Sequence[Region]) -> Region | None:
        """The face to follow, of all those found while none is followed."""
        self.lose()
        self._others.forget_old(t_s)
        participant = self._participant_among(faces)
        self._others.see(
            t_s, [face for face in faces if face is not participant], None, with_participant=bool(participant)
        )
        if participant:
            self._seat(t_s, participant)
        elif self._others.in_view:
            self._follow_other(min(self._others.in_view, key=lambda person: self._aim.distance_mm(person.last)))
        return self._followed.last if self._followed else None

    def review(self, t_s: float, followed: Region, others: Sequence[Region]) -> Region | None:
        """Notes the other faces that a search found. Returns one of them if it should be followed instead."""
        self._others.forget_old(t_s)
        self.follow(t_s, followed)
        if not self.follows_other_person:
            self._others.see(t_s, others, None, with_participant=True)
            return self._challenger(t_s, followed)
        assert self._followed
        participant = self._participant_among([followed, *others], self._followed) if others else None
        if participant is None:
            self._others.see(t_s, others, self._followed, with_participant=False)
            self._wait_alone(t_s, followed, is_alone=not others)
            return None
        rest = [face for face in (followed, *others) if face is not participant]
        self._others.see(t_s, rest, None, with_participant=True)
        self._seat(t_s, participant)
        return None if participant is followed else participant

    def follow(self, t_s: float, face: Region) -> None:
        """Notes where the followed face is now."""
        if self._followed is None:
            return
        self._followed.see(t_s, face, is_usual=not self.follows_other_person)
        if not (self.follows_other_person or self._has_sat):
            self._has_sat = self._aim.is_seated(face)
            self._is_alive |= face.mismatch(self._followed.usual) > _MOVED

    def lose(self) -> None:
        """The followed face is no longer to be seen."""
        if self._followed:
            self._followed.is_unbroken = False
        self._followed, self._challenged_s = None, math.inf

    def is_another_face(self, face: Region, followed: Region) -> bool:
        """Whether a face that was found in the followed one's region is nearer to where someone else was."""
        return any(face.mismatch(other) < face.mismatch(followed) for other in self.other_faces)

    def measure(self, t_s: float, eye_distance_mm: float) -> None:
        """Takes the followed face's real size, from its glints. That tells a child from an adult in any place."""
        followed, ratio = self._followed, eye_distance_mm / (self._eye_distance_mm or eye_distance_mm)
        is_adult = self._is_child and ratio > _ADULT_RATIO and eye_distance_mm > _CHILD_MM
        if followed is None:
            return
        if self._participant is None:  # a child in the seat looks like an adult behind it
            if not self._aim.is_onlooker(followed.last, eye_distance_mm / ADULT_EYE_DISTANCE_MM):
                self._promote(t_s, followed)
        elif followed is not self._participant:
            followed.is_certain |= is_adult
            if self._is_child and ratio < _SAME_RATIO:
                followed.is_small |= followed.is_unbroken
                if not followed.is_small:
                    self._promote(t_s, followed)
        elif is_adult:
            self._follow_other(self._others.add(t_s, followed.last))
            followed.last = followed.usual
        else:
            self._is_alive, self._measurements = True, min(self._measurements + 1, _SIZE_MEMORY)
            self._eye_distance_mm += (eye_distance_mm - self._eye_distance_mm) / self._measurements

    def assign(self, t_s: float, point_px: Point) -> Region | None:
        """Gives the seat to the face at a point, at the researcher's word. Returns it unless it is followed already."""
        people = [*([self._followed] if self._followed else []), *self._others.in_view]
        chosen = min(people, key=lambda person: math.dist(person.last.centre_px, point_px), default=None)
        if chosen is None or not math.dist(chosen.last.centre_px, point_px) < chosen.last.side_px / 2:
            return None
        was_followed = chosen is self._followed
        if chosen is not self._participant:
            self._replace_participant(t_s, chosen)
        self._has_sat = self._is_alive = True
        return None if was_followed else chosen.last

    def release(self) -> None:
        """Forgets the participant, unless they are being followed."""
        self._measurements = 0
        if self._followed is None or self.follows_other_person:
            self._participant, self._followed, self._others = None, None, OtherPeople()

    @property
    def _is_child(self) -> bool:
        return self._measurements >= _SIZE_AFTER and self._eye_distance_mm < _CHILD_MM

    def _participant_among(self, faces: Sequence[Region], followed: SeenPerson | None = None) -> Region | None:
        """If another person is `followed`, the first face is theirs."""
        candidates = faces[1:] if followed and followed.is_unbroken else faces
        participant, known = self._participant, self._others.known
        if participant is None:
            seated = (face for face in candidates if not self._aim.is_onlooker(face))
            return min(seated, key=self._aim.distance_mm, default=None)
        if len(faces) == 1:
            distance = participant.distance(faces[0])
            is_unexpected = distance > SAME_PLACE and (bool(known) or self._aim.is_onlooker(faces[0]))
            return None if is_unexpected or any(p.distance(faces[0]) < distance for p in known) else faces[0]

        def cost(face: Region) -> float:
            return participant.distance(face) - min((face.mismatch(person.usual) for person in known), default=0.0)

        face = min(candidates, key=cost, default=None)
        if face is None:
            return None
        distance = participant.distance(face)
        explained = self._others.match([other for other in faces if other is not face], None).values()
        rivals = (person for person in known if person not in explained and person is not followed)
        is_resized = abs(math.log(face.side_px / participant.usual.side_px)) > math.log(_SIZE_RATIO)
        if any(person.distance(face) < min(distance, SAME_PLACE) for person in rivals):
            return None
        return None if distance > SAME_PLACE and is_resized and self._aim.is_onlooker(face) else face

    def _seat(self, t_s: float, face: Region) -> None:
        """Follows a face as the participant's. In a new place it has yet to earn the seat."""
        if self._participant is None:
            self._participant, self._is_alive = SeenPerson.first_seen(t_s, face), False
            self._has_sat, self._seated_s = False, t_s
        elif self._participant.distance(face) > SAME_PLACE:
            self._has_sat, self._seated_s = False, t_s
        self._followed, self._challenged_s = self._participant, math.inf
        self.follow(t_s, face)

    def _follow_other(self, person: SeenPerson) -> None:
        self._followed, self._alone_s, self._in_seat_s = person, math.inf, math.inf
        self._others.in_view = [other for other in self._others.in_view if other is not person]

    def _promote(self, t_s: float, person: SeenPerson) -> None:
        """Someone who was taken for another person is the participant after all."""
        self._others.remove(person)
        self._seat(t_s, person.last)

    def _replace_participant(self, t_s: float, person: SeenPerson) -> None:
        followed = self._followed
        self.handovers += self._participant is not None
        self._participant, self._measurements = None, 0
        self._promote(t_s, person)
        if followed and followed is not person:
            self._others.remove(followed)
            followed.is_certain = followed.is_unbroken = True
            self._others.known.append(followed)
            self._others.in_view.append(followed)

    def _wait_alone(self, t_s: float, face: Region, *, is_alone: bool) -> None:
        """A lone face that is not certain to be another person's may be the participant's, in another posture."""
        person, participant = self._followed, self._participant
        if person is None or person.is_certain or not is_alone:
            self._alone_s = self._in_seat_s = math.inf
            return
        has_sat_down = self._aim.is_seated(face) and face.mismatch(person.usual) > _IN_SEAT
        is_in_seat = has_sat_down or bool(participant and face.mismatch(participant.usual) < _IN_SEAT)
        self._alone_s, self._in_seat_s = min(self._alone_s, t_s), min(self._in_seat_s, t_s) if is_in_seat else math.inf
        if t_s - self._in_seat_s >= _IN_SEAT_WAIT_S or t_s - self._alone_s >= _ELSEWHERE_WAIT_S:
            self._promote(t_s, person)

    def _challenger(self, t_s: float, followed: Region) -> Region | None:
        """A newcomer nearer the aim takes the seat from a poster, or from someone new who has not sat in it."""
        newcomers = [person for person in self._others.in_view if person.first_s > self._seated_s]
        nearest = min(newcomers, key=lambda person: self._aim.distance_mm(person.last), default=None)
        is_settled = self._has_sat or (self._is_alive and (self._is_child or t_s - self._seated_s > _TENURE_S))
        nearer_mm = self._aim.distance_mm(followed) - self._aim.distance_mm(nearest.last) if nearest else 0.0
        if nearest is None or is_settled or nearer_mm < _CLEARLY_NEARER_MM:
            self._challenged_s = math.inf
            return None
        self._challenged_s = min(self._challenged_s, t_s)
        if t_s - self._challenged_s < _CHALLENGE_S:
            return None
        self._replace_participant(t_s, nearest)
        return nearest.last
