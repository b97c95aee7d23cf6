"""Taking learners' snapshots apart, and distrusting them."""

import numpy as np

from gazeedge.records import Snapshot


def checked(snapshot: Snapshot | None, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = (snapshot or {}).get(name)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"the saved {name} is missing, damaged or was learnt with other settings")
    return array


def nested(prefix: str, snapshot: Snapshot) -> Snapshot:
    return {f"{prefix}.{name}": array for name, array in snapshot.items()}


def part(prefix: str, snapshot: Snapshot | None) -> Snapshot | None:
    """The reverse of `nested`; None if there is no such part."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): array for name, array in (snapshot or {}).items() if name.startswith(start)
    } or None
