"""State that compiled code keeps between frames."""

from typing import Any

import numpy as np

Record = Any  # one item of `records`, whose fields compiled code reads and writes by name


def records(count: int, **fields: float | complex) -> np.ndarray:
    """An array of records with these fields and starting values."""
    dtype = np.dtype([(name, type(value)) for name, value in fields.items()], align=True)
    return np.array([tuple(fields.values())] * count, dtype)
