"""What can be chosen about the appearance learner."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Factor = Annotated[float, Meta(gt=0, le=1000)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Degrees = Annotated[float, Meta(gt=0, le=45)]


class AppearanceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Sugano et al. give no values for their constants; docs/design/appearance.md gives the reasons for these."""

    estimator: Literal["kernel", "interpolation"] = "kernel"  # the second is the paper's, eq. 3–8
    clusters: bool = True  # False puts every pose in one cluster

    max_rank: Annotated[int, Meta(ge=4, le=96)] = 32
    max_clusters: Annotated[int, Meta(ge=2, le=64)] = 16
    max_samples: Annotated[int, Meta(ge=64, le=2048)] = 640

    max_teacher_radius_deg: Degrees = 8.0  # glint gaze less sure than this teaches nothing
    max_radius_deg: Degrees = 17.0  # an estimate less sure than this is withheld: half a laptop screen's diagonal

    kappa_g: Factor = 2.0  # κg widens a cluster's Gaussian (eq. 2)
    tau_g: Share = 0.1  # τg: a sample joins every cluster whose Gaussian is above this share of its peak
    kappa_r: Factor = 32.0  # κr softens the reliability (eq. 6); about the subspace's rank
    r1: Share = 0.25  # linearity is measured within this share of the screen's diagonal
    r2: Share = 0.04  # a cluster keeps one sample within this share of the screen's diagonal

    def __post_init__(self) -> None:
        if self.r2 >= self.r1:
            raise ValueError(f"r2 is {self.r2} and r1 is {self.r1}; r2 must be the smaller")
