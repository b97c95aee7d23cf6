"""A clock that all processes share and that no correction of the date moves: the time since the computer started."""

import ctypes
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from gazeedge.link.clock import steady_s


class HostMoment(Struct, frozen=True):
    """One moment on both clocks. Two uptimes can be compared only if they have the same `host_boot`."""

    utc_s: float
    host_boot: str  # empty if the system does not say
    uptime_s: float


def now() -> HostMoment:
    return HostMoment(time.time(), _host_boot(), steady_s())


@cache
def _host_boot() -> str:
    with suppress(OSError):
        if sys.platform == "win32":
            import winreg

            name = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
                return str(winreg.QueryValueEx(key, "BootId")[0])
        if sys.platform == "darwin":
            uuid = ctypes.create_string_buffer(64)
            size = ctypes.c_size_t(len(uuid))
            ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", uuid, ctypes.byref(size), None, ctypes.c_size_t(0))
            return uuid.value.decode()
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""
