"""Loading a saved appearance model into arrays that are already allocated."""

import numpy as np

from gazeedge.appearance.kernel import FIRST_VARIANCES
from gazeedge.appearance.residuals import PRIOR_SCALE
from gazeedge.records import Snapshot
from gazeedge.snapshots import checked

VERSION = 2
_FAR = 1e6
# The range of an array's values, where it is other than from 0 to 1e12.
_RANGES = {
    "version": (VERSION, VERSION),
    "mean": (-2, 2),
    "basis": (-2, 2),
    "coefficients": (-4, 4),
    "variances": (0, 4),
    "poses": (-_FAR, _FAR),
    "shapes": (-_FAR, _FAR),
    "eyes": (-_FAR, _FAR),
    "tilts_rad": (-4, 4),
    "gaze_mm": (-_FAR, _FAR),
    "trust": (0, 1),
    "tail_weights": (0, 2),
    "group_variances": (1e-6, 1e12),
    "noise_mm2": (1e-6, 1e12),
    "scale": (1e-3, _FAR),
}


def restore(arrays: Snapshot, snapshot: Snapshot) -> None:
    """Fills each array from its namesake. Raises ValueError if one is missing, misshapen or out of range."""
    snapshot = _upgraded(snapshot, arrays) if checked(snapshot, "version", ()) == 1 else snapshot
    for name, array in arrays.items():
        saved = checked(snapshot, name, array.shape)
        low, high = _RANGES.get(name, (0, 1e12))
        if not np.all((saved >= low) & (saved <= high)):
            raise ValueError(f"the saved appearance model's {name} is damaged, or of another version")
        array[...] = saved


def is_untaught_version_1(snapshot: Snapshot) -> bool:
    """Such a model holds nothing, so the shapes of its arrays do not matter."""
    return bool(checked(snapshot, "version", ()) == 1 and checked(snapshot, "count", ()) == 0)


def _upgraded(old: Snapshot, arrays: Snapshot) -> Snapshot:
    """Version 1 has no measures of the eyes, and its variances are of other features.

    Its radius starts as a new model's does.
    """
    new = {name: np.zeros_like(arrays[name]) for name in ("eyes", "has_eyes", "miss_mm2", "variance_mm2")}
    new |= {"version": np.array(VERSION), "scale": np.maximum(checked(old, "scale", ()), PRIOR_SCALE)}
    if "group_variances" in arrays:
        new["group_variances"] = FIRST_VARIANCES
    return old | new
