"""Loading compiled kernels from Numba's cache without keeping its compiler in memory."""

import ctypes
import mmap
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core.caching import Cache
from numba.core.runtime import rtsys


@contextmanager
def kernels_loaded_lightly() -> Iterator[None]:
    """For kernels that are imported or first called inside. Those that are not in the cache compile as usual.

    Before it reads its cache, Numba imports all that compiling would need, SciPy's linear algebra included: 25 MB and
    a third of a second. Cached code needs only Numba's runtime. The methods used here are private to Numba, so a
    release without them loads in its own way.
    """
    usual = Cache.load_overload

    def load_overload(cache: Any, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)

    if hasattr(Cache, "_load_overload") and hasattr(Cache, "_guard_against_spurious_io_errors"):
        Cache.load_overload = load_overload  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        Cache.load_overload = usual  # type: ignore[method-assign]
    if sys.platform == "linux":
        _unmap_code_of("libllvmlite")


def _unmap_code_of(library: str) -> None:
    """Takes a library's unchanged pages out of the resident set. One that is needed is read back from its file."""
    madvise = ctypes.CDLL(None).madvise
    start = end = 0
    for line in Path("/proc/self/smaps").read_text(errors="replace").splitlines():
        name, value, *_ = line.split()
        if not name.endswith(":"):  # a mapping's first line: its addresses, its permissions, and last its file
            start, end = (int(text, 16) for text in name.split("-")) if library in line and "w" not in value else (0, 0)
        elif name == "Anonymous:" and value == "0" and end:
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
