"""Making one line of sight of two eyes, in each frame."""

import math
from typing import Literal

from msgspec import Struct

from gazeedge.eye.binocular import EyePair
from gazeedge.tracking.profile import Profile
from gazeedge.tracking.settings import Eye

# Guesses.
MISREAD_SD, MISREAD_DEG = 6.0, 1.2  # a jump of one eye alone: the greater, in its noise and in degrees
MISREAD_S = 0.1  # a jump that lasts longer is real
STEADY_EYE_ODDS = 4.0  # that after such a jump, the eye that stayed is the one that looks
DEVIATION_MEMORY_S = 0.1
BRIDGE_S, SQUINT_BRIDGE_S = 0.5, 30.0  # for how long one eye stands in for the other by their last deviation
WANDER_DEG_S = 3.0  # of a squint's angle
CLEAR_EYE_SD_DEG = 0.15  # against which vision's doubt in an eye is weighed
USUAL_DEVIATION_DEG = 0.6  # the personal model allows for this much
LEANING = 0.75  # below this chance for either eye, gaze is put between them
MAX_BETWEEN_DEG = 12.0
# An eye that is this likely teaches κ while the radius still takes in the other. Evidence may miss as often anyway, and
# only a known κ lets it tell the eyes apart.
TEACHING = 0.85
HARMLESS_DOUBT_DEG = 0.6

_SIDES = {"auto": 0.0, "right": -0.5, "left": 0.5}


class Choice(Struct, frozen=True, gc=False):
    """Angles are θ + iφ, in degrees."""

    angles: complex
    deviation: complex  # the left eye's less the right's
    side: float  # -0.5 for the right eye and 0.5 for the left
    eyes: int  # how many eyes' noise is averaged
    variance_deg2: float  # along one axis, from vision's doubt and from a small deviation
    doubt_deg: float  # how far gaze may be from here, if the other eye is the one to believe
    teaches: bool = True  # it is sure enough to learn from


class EyeChooser:
    """Averages eyes that agree. Leaves out one that jumps alone. In a squint, follows the eye that looks."""

    def __init__(self, eye: Eye) -> None:
        self.side = self._named = _SIDES[eye]
        self.deviating = False
        self.following: Literal["both", "right", "left", "undecided"] = "both"
        self._angles = self._deviation = self._split = 0j
        self._paired_s = self._agreed_s = -math.inf

    def forget(self) -> None:
        self._paired_s = self._agreed_s = -math.inf

    def choose(
        self, t_s: float, pair: EyePair, biases_deg: tuple[float, float], profile: Profile, noise_deg: float
    ) -> Choice | None:
        """None if the only eye in view is the one that the settings rule out."""
        right, left = complex(pair[3], pair[4]), complex(pair[5], pair[6])
        split = complex(pair.split_theta_deg, pair.split_phi_deg)
        if abs(split - self._split) > MISREAD_DEG / 3:  # the model has changed, not the eyes
            self._deviation += split - self._split
        self._split = split
        if math.isnan(right.real) or math.isnan(left.real):
            choice = self._of_one(t_s, right, left, biases_deg, profile)
        else:
            choice = self._of_both(t_s, pair, right, left, biases_deg, profile, noise_deg)
        if choice is not None:
            self._angles = choice.angles
        return choice

    def _of_both(
        self,
        t_s: float,
        pair: EyePair,
        right: complex,
        left: complex,
        biases_deg: tuple[float, float],
        profile: Profile,
        noise_deg: float,
    ) -> Choice:
        deviation, limit_deg = left - right, max(MISREAD_DEG, MISREAD_SD * noise_deg)
        step_s, self._paired_s = t_s - self._paired_s, t_s
        jump_deg, steady = abs(deviation - self._deviation), 0.0
        if step_s > BRIDGE_S:
            self._deviation, self._agreed_s, jump_deg = deviation, t_s, 0.0
        elif jump_deg < limit_deg:
            self._deviation += (deviation - self._deviation) * step_s / (step_s + DEVIATION_MEMORY_S)
            self._agreed_s, jump_deg = t_s, 0.0
        else:
            moved = [
                abs(eye + (self.side - side) * self._deviation - self._angles)
                for eye, side in ((right, -0.5), (left, 0.5))
            ]
            steady = 0.0 if min(moved) > limit_deg / 2 else -0.5 if moved[0] < moved[1] else 0.5
            if t_s - self._agreed_s > MISREAD_S + step_s:
                profile.dominance.observe(STEADY_EYE_ODDS ** (2 * steady))
                self._deviation, self._agreed_s, jump_deg, steady = deviation, t_s, 0.0, 0.0
        self.deviating = profile.deviates(self._deviation, pair, noise_deg)
        variance_deg2, doubt_deg = self._set_side(biases_deg, profile)
        side, teaches = self.side, _teaches(doubt_deg, profile)
        if steady and not (self._named and steady != self._named):
            angles = (left if steady > 0 else right) + (side - steady) * self._deviation
            return Choice(angles, self._deviation, side, 1, variance_deg2, doubt_deg, teaches)
        misread_deg = jump_deg * (0.5 + abs(side)) * (not self._named)
        doubt_deg, teaches = doubt_deg + misread_deg, teaches and misread_deg <= HARMLESS_DOUBT_DEG
        return Choice(
            right + (side + 0.5) * deviation, deviation, side, 1 + (abs(side) < 0.3), variance_deg2, doubt_deg, teaches
        )

    def _of_one(
        self, t_s: float, right: complex, left: complex, biases_deg: tuple[float, float], profile: Profile
    ) -> Choice | None:
        seen, angles, bias_deg = (0.5, left, biases_deg[1]) if math.isnan(right.real) else (-0.5, right, biases_deg[0])
        if self._named == -seen:
            return None
        alone_s, dominance = t_s - self._paired_s, profile.dominance
        if self._named or alone_s > (SQUINT_BRIDGE_S if self.deviating else BRIDGE_S):
            self.side, self.deviating, self.following = seen, False, "left" if seen > 0 else "right"
            return Choice(angles, 0j, seen, 1, bias_deg**2, 0.0)
        variance_deg2, doubt_deg = self._set_side((bias_deg, bias_deg), profile)
        teaches = _teaches(doubt_deg, profile)
        if self.side != seen and (self.deviating or dominance.squinting):
            wander_deg = min(WANDER_DEG_S * alone_s, max(abs(self._deviation), MISREAD_DEG))
            doubt_deg, teaches = doubt_deg + wander_deg, teaches and wander_deg <= HARMLESS_DOUBT_DEG
        angles += (self.side - seen) * self._deviation
        return Choice(angles, self._deviation, self.side, 1, variance_deg2, doubt_deg, teaches)

    def _set_side(self, biases_deg: tuple[float, float], profile: Profile) -> tuple[float, float]:
        """Gives the choice's variance and its doubt."""
        (right_deg, left_deg), dominance, apart_deg = biases_deg, profile.dominance, abs(self._deviation)
        variance_deg2 = doubt_deg = 0.0
        if self._named or (dominance.sure and (self.deviating or dominance.squinting)):
            self.side = self._named or dominance.side
            self.following = "left" if self.side > 0 else "right"
        elif self.deviating:
            self.side = dominance.side if dominance.chance > LEANING or apart_deg > MAX_BETWEEN_DEG else 0.0
            self.following, doubt_deg = "undecided", apart_deg * (0.5 + abs(self.side))
        else:
            self.side, self.following = 0.0, "both"
            if profile.signature.aligned_windows:  # until the split is known, only the eyes' mean is unbiased
                right_variance, left_variance = CLEAR_EYE_SD_DEG**2 + right_deg**2, CLEAR_EYE_SD_DEG**2 + left_deg**2
                self.side = right_variance / (right_variance + left_variance) - 0.5
                variance_deg2 = max(0.0, apart_deg**2 - USUAL_DEVIATION_DEG**2) / 12
        # Both eyes suffer alike from lids and glare, so the bias does not average out.
        return variance_deg2 + (right_deg + (self.side + 0.5) * (left_deg - right_deg)) ** 2, doubt_deg


def _teaches(doubt_deg: float, profile: Profile) -> bool:
    return doubt_deg <= HARMLESS_DOUBT_DEG or profile.dominance.chance > TEACHING
