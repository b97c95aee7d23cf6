"""One companion for each user, and how that user's other programs find it."""

import ctypes
import hashlib
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace
from platformdirs import user_state_path

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, read_toml

LOOPBACK = "127.0.0.1"
CLAIM_TIMEOUT_S = 0.5  # `find_companion` may hold the lock for an instant

_MACHINE_ID = Path("/etc/machine-id")
_NAME_AT_START = platform.node()


class AlreadyRunning(UserError):
    """This user has a companion already."""


class NotRunning(UserError):
    """This user has no companion."""


class Address(Struct, frozen=True):
    port: int
    token: str
    version: int = 1
    pid: int | None = None  # of the companion, once it is announced; version 0.1 did not say

    def url(self, page: str = "") -> str:
        return f"http://{LOOPBACK}:{self.port}/{page}#{self.token}"


def state_folder() -> Path:
    return user_state_path("gazeedge", appauthor=False)


def state_file(suffix: str) -> Path:
    """Named for this computer, as a home folder may be shared by several."""
    return state_folder() / f"companion-{computer_id()}.{suffix}"


@cache
def computer_id() -> str:
    """Twelve hex digits that stay the same when the computer's name changes, as a Mac's does with the network."""
    if sys.platform == "win32":
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Microsoft\Cryptography", access=access) as key:
            identity = winreg.QueryValueEx(key, "MachineGuid")[0].encode()
    elif sys.platform == "darwin":
        uuid, no_timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)()
        ctypes.CDLL(None).gethostuuid(uuid, no_timeout)
        identity = uuid.raw
    else:  # a container may have no machine ID, but its name does not change
        identity = (_MACHINE_ID.exists() and _MACHINE_ID.read_bytes().strip()) or platform.node().encode()
    return hashlib.sha256(b"gazeedge " + identity).hexdigest()[:12]


@contextmanager
def sole_companion() -> Iterator[None]:
    """Be this user's companion. The system frees the lock however the process ends."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(state_file("lock")).acquire(CLAIM_TIMEOUT_S)
    except Timeout as error:
        raise AlreadyRunning(
            "a companion or demo is already running for this user; stop it first, or see it with `gazeedge page`"
        ) from error
    with held:
        _remove_address()
        try:
            yield
        finally:
            _remove_address()
            with suppress(OSError):  # Windows removes the lock itself; the folder may hold other things
                state_file("lock").unlink()
                state_folder().rmdir()


def announce(address: Address) -> None:
    """Call it inside `sole_companion`."""
    for path in _address_files():
        with atomic_file(path) as scratch:
            scratch.write_bytes(msgspec.toml.encode(replace(address, pid=os.getpid())))


def _address_files() -> tuple[Path, Path]:
    """The first is for programs in other languages, which know the computer's name and not its ID."""
    return state_folder() / f"companion-{_NAME_AT_START}.toml", state_file("toml")


def _remove_address() -> None:
    for path in _address_files():
        path.unlink(missing_ok=True)


def find_companion() -> Address:
    """A killed companion's address is never given out, since anyone may have taken its port."""
    if state_file("toml").exists():
        try:
            FileLock(state_file("lock")).acquire(blocking=False).lock.release()
        except Timeout:
            return read_toml(state_file("toml"), Address)
    raise NotRunning("no companion is running for this user; start `gazeedge host` or `gazeedge demo`")
