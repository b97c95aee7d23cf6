"""State that compiled code keeps between frames."""

from functools import cache
from typing import Any

import numpy as np

Record = Any  # one item of `records`, whose fields compiled code reads and writes by name


def records(count: int, **fields: float | complex) -> np.ndarray:
    """An array of records with these fields and starting values."""
    kinds: list[tuple[str, type]] = [(name, type(value)) for name, value in fields.items()]
    return np.array([tuple(fields.values())] * count, _dtype(tuple(kinds)))


@cache
def _dtype(fields: tuple[tuple[str, type], ...]) -> np.dtype:
    """Numba knows the same object at once. It compares an equal one field by field, in every call of a kernel."""
    return np.dtype(list(fields), align=True)
