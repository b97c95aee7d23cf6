"""The enrolled profile, one visitor's, and which of them is in view."""

from collections import deque
from functools import cached_property

import numpy as np

from gazeedge.records import Snapshot
from gazeedge.rig import Rig
from gazeedge.tracking.profile import LEARNT_RADIUS_DEG, Profile
from gazeedge.tracking.settings import TrackerSettings
from gazeedge.tracking.signature import WINDOW_S, SignatureWindow

# Guesses. A window of `signature` lasts 0.7 s, and a misfit of one is the most that the same eyes show.
VERIFICATION_WINDOWS = 3  # after a break, only these may show that the eyes are another's
RESUME_WINDOWS, RESUME_MISFIT = 3, 0.5
ESTABLISHED_WINDOWS = 12  # anyone seen for less, about ten seconds, was only passing
LOOKALIKE_MISFIT = 0.4  # a long mean of the geometry is surer than one window
LOOKALIKE_SD_DEG = 1.0  # the doubt in κ as the misfit nears that
CLAIM_WINDOWS = 8


class ProfileSelector:
    """`active` is the profile of whoever has the seat: `enrolled`, or a visitor's, which is never saved."""

    def __init__(self, rig: Rig, settings: TrackerSettings, snapshot: Snapshot | None) -> None:
        self._rig, self._settings = rig, settings
        self.enrolled = self.active = Profile(rig, settings, snapshot)
        self.camera_moves = 0
        self.verifying = VERIFICATION_WINDOWS  # windows left
        self._visitor: Profile | None = None
        self._latest: deque[SignatureWindow] = deque(maxlen=VERIFICATION_WINDOWS)
        self._arriving = True  # someone has sat down, and is still being verified
        self._fitting_windows = self._claim_windows = 0

    @property
    def visiting(self) -> bool:
        return self.active is not self.enrolled

    @cached_property
    def bystander(self) -> Profile:
        """For a face that does not have the seat. It never learns."""
        return Profile(self._rig, self._settings)

    def note_break(self, learn: bool, maybe_a_stranger: bool) -> None:
        self.verifying = VERIFICATION_WINDOWS
        self._arriving |= maybe_a_stranger
        if learn:
            self.active.kappa.note_break()
            self.active.signature.settle()

    def enrol_anew(self) -> None:
        """The wrong person was enrolled. Their profile becomes the visitor's."""
        self._visitor = self.enrolled
        self.enrolled = self.active = Profile(self._rig, self._settings)

    def claim_seat(self) -> None:
        """The researcher has pointed out the participant. If their eyes prove a visitor's, that profile is enrolled."""
        self._claim_windows = CLAIM_WINDOWS

    def see(self, window: SignatureWindow, noise_deg: float, learn: bool) -> None:
        """Take one window, and change profile if it calls for that."""
        before = self.active
        self._latest.append(window)
        if self.verifying or self.visiting:
            self._identify(window, learn)
        self.verifying, self._claim_windows = max(0, self.verifying - 1), max(0, self._claim_windows - 1)
        if not self.verifying:
            if learn and (self._arriving or self.active is not before):
                self._vet_arrival()
            self._arriving = False
            if self.visiting and self._claim_windows:
                self.enrolled, self._visitor = self.active, self.enrolled
        if learn or self.visiting:
            self.active.see(window, noise_deg)
            self.active.dominance.keep()
        else:
            self.active.dominance.pass_time(WINDOW_S)

    def follow_change(self) -> None:
        """κ no longer holds. Either the camera was moved, or these are other eyes that sit much alike."""
        profile, old = self.active, self.active.kappa.settled_belief
        kappa, signature = profile.kappa.split_off_recent(), profile.signature.split_off_recent()
        if signature.windows and _established(profile) and _misfit(profile, signature.mean) > LOOKALIKE_MISFIT:
            self.active = self._visitor = visitor = Profile(self._rig, self._settings)
            visitor.kappa, visitor.signature, visitor.one_eyed = kappa, signature, profile.one_eyed
            visitor.refresh()
        else:
            profile.kappa = kappa
            profile.signature.absorb(signature)
            (alpha_deg, beta_deg), gain = kappa.belief.kappa_deg, kappa.belief.gain
            profile.personal.follow_change((alpha_deg - old.kappa_deg[0], beta_deg - old.kappa_deg[1], gain - old.gain))
            self.camera_moves += old.radius95_deg < LEARNT_RADIUS_DEG

    def _identify(self, window: SignatureWindow, learn: bool) -> None:
        misfit, visitor = _misfit(self.enrolled, window), self._visitor
        visitor_misfit = _misfit(visitor, window) if visitor else np.inf
        fits = misfit <= 1 and not (visitor and _established(visitor) and visitor_misfit < misfit)
        self._fitting_windows = self._fitting_windows + 1 if fits else 0
        if fits and (self.verifying or self._resumes()):
            self.active = self.enrolled
        elif self.verifying and visitor and visitor_misfit <= 1:
            self.active = visitor
        elif self.verifying and learn and not _established(self.enrolled):
            self.active = self.enrolled = Profile(self._rig, self._settings)
        elif self.verifying:
            self.active = self._visitor = Profile(self._rig, self._settings)

    def _resumes(self) -> bool:
        """With no break, only a close fit shows that the visitor is the participant: like eyes fit now and then."""
        return self._fitting_windows >= RESUME_WINDOWS and _misfit(self.enrolled, self._mean_window()) < RESUME_MISFIT

    def _mean_window(self) -> SignatureWindow:
        return SignatureWindow(*(np.mean(field, axis=0) for field in zip(*self._latest, strict=True)))

    def _vet_arrival(self) -> None:
        """Eyes that fit a profile, but not closely, may be another's."""
        if _established(self.active):
            share = _misfit(self.active, self._mean_window()) / LOOKALIKE_MISFIT
            self.active.audit.doubt(LOOKALIKE_SD_DEG * min(share, 1) ** 3)
            if share > 1:
                self.active.kappa.suspect_change()


def _established(profile: Profile) -> bool:
    return profile.signature.windows >= ESTABLISHED_WINDOWS


def _misfit(profile: Profile, window: SignatureWindow) -> float:
    return profile.signature.misfit(window, profile.dominance.squinting, profile.personal.usual_pupil_mm)
