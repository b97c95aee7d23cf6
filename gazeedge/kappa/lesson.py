"""One piece of evidence as it was taught, for those who learn more than κ and gain from it."""

from typing import NamedTuple

import numpy as np

from gazeedge.eye.cyclopean import CyclopeanAxis
from gazeedge.kappa.channels import Channel
from gazeedge.kappa.settings import EvidenceKind


class Lesson(NamedTuple):
    """The likelihood allows for the scatter of the evidence, but not for a bias that its whole channel shares."""

    kind: EvidenceKind
    channel: Channel
    t_s: float  # when the fixation began
    axis: CyclopeanAxis  # for a click or a target, the one that was likeliest on it
    log_likelihood: np.ndarray  # over the axis's corrections (`grid.CORRECTION_DEG`), not weighted
    weight: float  # below one where observations depend on each other
    by_style: np.ndarray | None = None  # of a click: the log-likelihood under each of `likelihoods.CLICK_STYLES`
    layout: np.ndarray | None = None  # of a scene: its `repetition.layout_features`
