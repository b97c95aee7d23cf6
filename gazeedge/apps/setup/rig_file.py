"""This computer's copy of the rig, and the rigs that it replaced."""

import shutil
from pathlib import Path

import msgspec

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.rig import Rig, read_rig

_HEADING = b"# Millimetres have their origin mid-screen: x to the viewer's right, y up, z towards the viewer.\n"


def stored_rig(path: Path) -> Rig | None:
    try:
        return read_rig(path) if path.exists() else None
    except UserError as error:
        raise UserError(f"{error}. Set-up will not overwrite it: mend it, move it, or give --rig") from error


def write_rig(path: Path, rig: Rig) -> None:
    if stored_rig(path) != rig:  # or it would lose its comments
        with atomic_file(path, private=False) as scratch:
            scratch.write_bytes(_HEADING + f"version = {rig.version}\n\n".encode() + msgspec.toml.encode(rig))


def keep_replaced(path: Path, on_device: Rig | None, new: Rig) -> list[Path]:
    """Copy aside whichever of the file's rig and the device's is about to be replaced."""
    copies = {}
    for old in (in_file := stored_rig(path)), on_device:
        if old and old != new and old not in copies:
            copies[old] = path.with_name(f"{path.stem}-{old.fingerprint()[:8]}.toml")
            if old is in_file:
                shutil.copyfile(path, copies[old])
            else:
                write_rig(copies[old], old)
    return list(copies.values())
