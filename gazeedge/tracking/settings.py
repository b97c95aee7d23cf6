"""What can be chosen about the tracker."""

from typing import Literal

from msgspec import Struct

from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.kappa.settings import EvidenceKind, KappaSettings

Method = Literal["fused", "kappa", "appearance"]


class TrackerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    method: Method = "fused"
    evidence: tuple[EvidenceKind, ...] = ("clicks", "saliency", "centre", "targets", "pointer")
    kappa: KappaSettings = KappaSettings()
    appearance: AppearanceSettings = AppearanceSettings()
