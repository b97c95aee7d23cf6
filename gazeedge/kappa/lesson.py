"""One piece of evidence as it was taught, for those who learn more than κ and gain from it."""

from typing import NamedTuple

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa.settings import EvidenceKind
from gazeedge.rig import Point


class Candidate(NamedTuple):
    """A fixation that may have been on a click or a target."""

    chance: float  # from its timing alone
    look: CyclopeanAxis
    residual_deg: Point  # the point, less the gaze that was believed before the point taught


class Lesson(NamedTuple):
    """The fields after `weight` are filled only for clicks and targets."""

    kind: EvidenceKind
    t_s: float  # when the fixation began
    look: CyclopeanAxis
    log_likelihood: np.ndarray  # over the look's corrections (`grid.CORRECTION_DEG`), not weighted
    weight: float  # below one where the evidence repeats earlier evidence
    residual_deg: Point | None = None  # of the likeliest candidate, whose look is `look`
    sd_deg: float = 0.0  # the scatter of gaze about the point, along one axis, if the point was looked at
    chance: float = 0.0  # that it was looked at, given the residual
    candidates: tuple[Candidate, ...] = ()
