"""Having the models loaded and the kernels compiled before the first frame needs them."""

import ctypes
import mmap
import re
import sys
from pathlib import Path

from gazeedge.rig import Camera, Light, Rig, Screen
from gazeedge.settings import TrackerSettings
from gazeedge.tracker import Tracker
from gazeedge.vision.pipeline import open_vision

# A read-only mapping of a library, none of whose pages differs from the file.
_CLEAN_LIBRARY_MAPPING = re.compile(
    r"^(\w+)-(\w+) r-[x-]p .*\.so[.\d]*\n(?:(?!Anonymous).*\n)*Anonymous: +0 kB", re.MULTILINE
)


def typical_rig(size_px: tuple[int, int] = (1280, 800)) -> Rig:
    """Stands in before set-up, for warming up and timing. No gaze computed with it is ever published."""
    return Rig(
        Screen((1920, 1080), (530.0, 300.0)),
        Camera(size_px, 2.0 * size_px[0], (0.0, -180.0, 20.0), (0.0, 40.0, 600.0)),
        (Light((-170.0, -180.0, 20.0)), Light((170.0, -180.0, 20.0))),
    )


def prepare(settings: TrackerSettings) -> None:
    """Fills the caches on disk, and leaves the kernels loaded in this process."""
    rig = typical_rig()
    Tracker(rig, settings, open_vision(rig)).warm_up()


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
