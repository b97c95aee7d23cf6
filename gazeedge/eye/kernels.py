"""How kernels are compiled, and how they read an image.

Numba's cache notices a change only to the file that holds a kernel: delete `__pycache__` after editing what it calls.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

# NaN marks what cannot be seen, so of the fast-math licences only those that keep NaN are taken.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_OPTIONS = _ARITHMETIC | {"no_cfunc_wrapper": True}

kernel = njit(cache=True, **_OPTIONS)
# Only kernels may call these. They are cached within their callers, and compile sooner for having no Python entry.
inner = njit(no_cpython_wrapper=True, **_OPTIONS)  # type: ignore[call-overload]
# For inner loops, where a call and its reference counting cost more than the work. These cannot allocate.
inlined = njit(no_cpython_wrapper=True, forceinline=True, _nrt=False, **_OPTIONS)  # type: ignore[call-overload]
# The same, for a plain function that Python may call too.
jitable = register_jitable(_nrt=False, **_ARITHMETIC)


def typed_kernel(*argument_types: Any) -> Any:
    """A kernel that is compiled as it is imported, once for every layout of its arrays.

    It is quickest to load if it makes no array, since Numba then need not import its code for arrays.
    """
    return njit(argument_types, cache=True, **_OPTIONS)


@inlined
def sample(image: np.ndarray, x: float, y: float) -> float:
    """Bilinear interpolation; NaN outside the image."""
    if not (0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1):
        return math.nan
    column, row, one = (
        np.uint32(np.int32(x)),
        np.uint32(np.int32(y)),
        np.uint32(1),
    )  # unsigned indices skip the test for wrapping
    across, down = np.float32(x - np.floor(x)), np.float32(y - np.floor(y))
    below, right = np.uint32(row + one), np.uint32(column + one)
    top = image[row, column] + across * (image[row, right] - image[row, column])
    bottom = image[below, column] + across * (image[below, right] - image[below, column])
    return top + down * (bottom - top)
