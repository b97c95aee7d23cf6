"""How kernels are compiled.

Numba's cache notices a change only to the file that holds a kernel: delete `__pycache__` after editing what it calls.
"""

from typing import Any

from numba import njit
from numba.extending import register_jitable

# NaN marks what cannot be seen, so of the fast-math licences only those that keep NaN are taken.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
_OPTIONS: dict[str, Any] = _ARITHMETIC | {"no_cfunc_wrapper": True}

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
