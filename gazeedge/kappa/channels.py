"""The channels of evidence, and how far each is believed, however much of it there is."""

import math
from dataclasses import dataclass
from typing import Literal

from gazeedge.rig import Point

Channel = Literal["clicks", "targets", "saliency", "reading", "browsing", "pursuit", "pointer", "centre"]


@dataclass(frozen=True)
class EvidenceModel:
    """What all of a channel's observations may get wrong together."""

    # The SD of a shared offset, across and down. With several, a person has one of them, and the evidence tells which.
    biases_deg: tuple[Point, ...]
    # The SD of a shared error in gain. None for loose evidence, which would shrink the gain, since gaze is always more
    # spread out than whatever loosely attracts it.
    gain_bias: float | None
    misleading: float  # the chance that the channel is simply wrong for this person
    memory: float  # the weight of newer evidence by which older evidence has faded to 1/e
    preference_deg: float = 0.0  # over the fixations' variety, the SD of a further offset from liking one part
    # A larger gain spreads the same eye movements over more of a map. This is the power of that Jacobian: two if the
    # map explained every fixation, and zero for evidence that is about one point.
    spread_power: float = 0.0

    def blind(self) -> "EvidenceModel":
        """The same channel, believed without reserve, as Chen & Ji do."""
        no_biases, gain_bias = ((0.0, 0.0),) * len(self.biases_deg), None if self.gain_bias is None else 0.0
        return EvidenceModel(no_biases, gain_bias, 0.0, math.inf, spread_power=self.spread_power)


# Chances and memories are guesses. docs/design/evidence.md gives the measurements behind the fitted values.
MODELS: dict[Channel, EvidenceModel] = {
    # One bias for each of `likelihoods.CLICK_STYLES`: guesses, with the last as large as AdSERP's clicks show.
    "clicks": EvidenceModel(((0.15, 0.15), (0.4, 0.4), (1.3, 1.3)), 0.0, misleading=1e-6, memory=100),
    "targets": EvidenceModel(((0.1, 0.1),), 0.0, misleading=1e-6, memory=30),
    # Fitted to 18 people on photographs and landscapes. The preference covers a face's eyes to its mouth.
    "saliency": EvidenceModel(((0.19, 0.25),), 0.02, misleading=0.02, memory=500, preference_deg=9.0, spread_power=0.2),
    # Only the margins fix κ across, with a bias fitted to three readers. Lines fix its height, with a guessed bias.
    "reading": EvidenceModel(((0.45, 0.15),), 0.015, misleading=0.02, memory=200, spread_power=0.7),
    # Fitted to ten people on search pages, who also gave the pointer's.
    "browsing": EvidenceModel(((0.9, 1.5),), None, misleading=0.05, memory=300, preference_deg=9.0),
    "pointer": EvidenceModel(((1.6, 1.3),), None, misleading=0.1, memory=200),
    "pursuit": EvidenceModel(((0.5, 0.5),), 0.01, misleading=0.01, memory=100),  # a guess
    # People look 0.7° above mid-screen at photographs and 2° above it at films.
    "centre": EvidenceModel(((1.8, 1.8),), None, misleading=0.2, memory=300),
}
