"""Loading compiled kernels from Numba's cache without keeping its compiler in memory."""

import ctypes
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    release_pages_of("libllvmlite")


def release_pages_of(library: str) -> None:
    """On Linux, takes the unchanged pages of each library with this in its path out of the resident set.

    One that is needed is read back from its file.
    """
    if sys.platform != "linux":
        return
    with suppress(OSError):  # /proc may be hidden
        for start, end in unchanged_mappings(Path("/proc/self/smaps").read_text(errors="replace"), library):
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def unchanged_mappings(smaps: str, library: str) -> Iterator[tuple[int, int]]:
    """The addresses of a library's read-only mappings in which every page is still its file's.

    The loader writes to some pages before it makes them read-only. Those are anonymous, or in swap.
    """
    mapping = rf"\n(\w+)-(\w+) r-[x-]p .*{re.escape(library)}.*((?:\n\w+:.*)+)"
    for start, end, fields in re.findall(mapping, "\n" + smaps):
        if re.findall(r"\n(?:Anonymous|Swap): +(\d+)", fields) == ["0", "0"]:
            yield int(start, 16), int(end, 16)
