"""What can be chosen about the tracker."""

from typing import Literal

from msgspec import Struct

from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.eye.dimensions import EyeDimensions
from gazeedge.kappa.settings import EvidenceKind, KappaSettings

Method = Literal["fused", "kappa", "appearance"]
Eye = Literal["auto", "right", "left"]


class TrackerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    method: Method = "fused"
    evidence: tuple[EvidenceKind, ...] = ("clicks", "saliency", "centre", "targets", "pointer")
    kappa: KappaSettings = KappaSettings()
    appearance: AppearanceSettings = AppearanceSettings()
    eye: Eye = (
        "auto"  # the person's own eye that glint gaze follows; "auto" takes both, or in a squint the one that looks
    )
    eye_dimensions: EyeDimensions = EyeDimensions()

    @property
    def personal_model(self) -> bool:
        """Whether more than κ and gain is learnt. The published method learns no more."""
        return self.kappa.sceptical
