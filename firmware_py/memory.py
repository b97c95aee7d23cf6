"""Keeping the service's resident memory small."""

import ctypes
import mmap
import re
import sys
from pathlib import Path

# A read-only mapping of a library, none of whose pages differs from the file.
_CLEAN_LIBRARY_MAPPING = re.compile(
    r"^(\w+)-(\w+) r-[x-]p .*\.so[.\d]*\n(?:(?!Anonymous).*\n)*Anonymous: +0 kB", re.MULTILINE
)


def release_start_up_pages() -> None:
    """Starting touches some 100 MB of libraries that are not run again, most of it Numba's compiler.

    Those pages leave the process and become ordinary file cache. Linux maps back the ones that are needed.
    """
    if sys.platform != "linux":
        return
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    for start, end in _CLEAN_LIBRARY_MAPPING.findall(Path("/proc/self/smaps").read_text(errors="replace")):
        madvise(int(start, 16), int(end, 16) - int(start, 16), mmap.MADV_DONTNEED)
