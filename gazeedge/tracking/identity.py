"""The enrolled profile, one visitor's, and which of them is in view."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from gazeedge.appearance.gaze import AppearanceGaze
from gazeedge.kappa.learner import KappaLearner
from gazeedge.records import Snapshot
from gazeedge.rig import Point, Rig
from gazeedge.snapshots import checked, nested, part
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import Signature

VERIFICATION_WINDOWS = 3  # after a break, only these may show that the eyes are another's
RESUME_WINDOWS = 3
ESTABLISHED_WINDOWS = 12  # anyone seen for less, about ten seconds, was only passing
LOOKALIKE_MISFIT = 0.4  # a long mean of the geometry is surer than one window
CONVERGED_RADIUS_DEG = 1.5


@dataclass
class Profile:
    kappa: KappaLearner
    signature: Signature
    appearance: AppearanceGaze
    right_share: float = 0.5  # see EyeJoiner; 0 or 1 holds the one eye that κ was first learnt from

    def __post_init__(self) -> None:
        if self.right_share != 0.5:
            self.kappa.assume_one_eye()

    def snapshot(self) -> Snapshot:
        return {
            **nested("kappa", self.kappa.snapshot()),
            **nested("signature", self.signature.snapshot()),
            **nested("appearance", self.appearance.snapshot()),
            "right_share": np.array(self.right_share),
        }


class ProfileSelector:
    def __init__(self, rig: Rig, settings: TrackerSettings, snapshot: Snapshot | None) -> None:
        self._rig, self._settings = rig, settings
        self.enrolled = self.active = self._profile(snapshot)
        self.camera_moves = 0
        self._visitor: Profile | None = None
        self._verification = VERIFICATION_WINDOWS
        self._latest: deque[np.ndarray] = deque(maxlen=VERIFICATION_WINDOWS)  # geometrys
        self._arriving = True  # someone has sat down, and is still being verified
        self._fitting_windows = 0
        signature = self.enrolled.signature
        self.kappa_difference_deg: Point | None = _kappa_difference_deg(signature.mean) if signature.windows else None

    @property
    def visiting(self) -> bool:
        return self.active is not self.enrolled

    def note_break(self, learn: bool, maybe_a_stranger: bool) -> None:
        self._verification = VERIFICATION_WINDOWS
        self._arriving |= maybe_a_stranger
        if learn:
            self.active.kappa.note_break()
            self.active.signature.settle()

    def note_one_eye(self, right: bool) -> None:
        """κ is being learnt for one eye, before the two have ever been seen together."""
        if self.active.right_share == 0.5:
            self.active.right_share = 0.0 if right else 1.0
            self.active.kappa.assume_one_eye()

    def see(self, geometry: np.ndarray, learn: bool) -> None:
        """Take one window's geometry, and change profile if it calls for that."""
        self.kappa_difference_deg, before = _kappa_difference_deg(geometry), self.active
        self._latest.append(geometry)
        misfit, visitor = self.enrolled.signature.misfit(geometry), self._visitor
        visitor_misfit = visitor.signature.misfit(geometry) if visitor else np.inf
        fits = misfit <= 1 and not (visitor and _established(visitor) and visitor_misfit < misfit)
        self._fitting_windows = self._fitting_windows + 1 if fits else 0
        if fits and (self._verification or self._fitting_windows >= RESUME_WINDOWS):
            self.active = self.enrolled
        elif self._verification and visitor and visitor_misfit <= 1:
            self.active = visitor
        elif self._verification and learn and not _established(self.enrolled):
            self.active = self.enrolled = self._profile()
        elif self._verification:
            self.active = self._visitor = self._profile()
        self._verification = max(0, self._verification - 1)
        if not self._verification:
            if learn and (self._arriving or self.active is not before):
                self._vet_arrival()
            self._arriving = False
        if learn or self.visiting:
            self.active.signature.add(geometry)

    def follow_change(self) -> None:
        """κ no longer holds. Either the camera was moved, or these are other eyes that sit much alike."""
        profile = self.active
        was_converged = profile.kappa.settled_belief.radius95_deg < CONVERGED_RADIUS_DEG
        kappa, signature = profile.kappa.split_off_recent(), profile.signature.split_off_recent()
        if signature.windows and _established(profile) and profile.signature.misfit(signature.mean) > LOOKALIKE_MISFIT:
            appearance = AppearanceGaze(self._rig, self._settings.appearance)
            self.active = self._visitor = Profile(kappa, signature, appearance, profile.right_share)
        else:
            profile.kappa = kappa
            profile.signature.absorb(signature)
            self.camera_moves += was_converged

    def _vet_arrival(self) -> None:
        """Eyes that fit a profile, but not closely, may be another's."""
        if _established(self.active) and self.active.signature.misfit(np.mean(self._latest, axis=0)) > LOOKALIKE_MISFIT:
            self.active.kappa.suspect_change()

    def _profile(self, snapshot: Snapshot | None = None) -> Profile:
        return Profile(
            KappaLearner(self._settings.kappa, part("kappa", snapshot)),
            Signature(part("signature", snapshot)),
            AppearanceGaze(self._rig, self._settings.appearance, part("appearance", snapshot)),
            0.5 if snapshot is None else float(checked(snapshot, "right_share", ())),
        )


def _established(profile: Profile) -> bool:
    return profile.signature.windows >= ESTABLISHED_WINDOWS


def _kappa_difference_deg(geometry: np.ndarray) -> Point:
    return float(geometry[0]), float(geometry[1])
