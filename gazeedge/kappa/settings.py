"""How κ is learnt. The published method is one choice of these settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

EvidenceKind = Literal["clicks", "saliency", "centre", "targets", "pointer"]
Degrees = Annotated[float, Meta(ge=0, le=5)]


class KappaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    update: Literal["fixation", "frame"] = "fixation"
    noise_deg: Degrees = 0.3  # of the optical axis (eq. 5)
    drift_deg: Degrees = 0.0  # of κ at each update (eq. 11); zero gives the batch product (eq. 7)
    outlier_share: Annotated[float, Meta(ge=0, lt=1)] = 0.05
    learn_gain: bool = True
    anatomical_prior: bool = True  # otherwise uniform
    sceptical: bool = True  # discount flat, repeated and biased evidence, and notice when κ has changed
    estimate: Literal["mean", "maximum"] = "mean"
    gaze: Literal["likelihood", "posterior"] = "likelihood"  # the posterior (eq. 13) pulls gaze towards saliency


PUBLISHED = KappaSettings(
    update="frame",
    noise_deg=1.0,
    drift_deg=1.0,
    outlier_share=0.0,
    learn_gain=False,
    anatomical_prior=False,
    sceptical=False,
    estimate="maximum",
    gaze="posterior",
)
