"""Remembering which of several monitors was chosen at set-up."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from gazeedge.files import atomic_file, read_toml
from gazeedge.host.desktop.monitors import Monitor


class _Choice(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    monitor: str  # as for `--monitor`


def remember_monitor(pairing_path: Path, chosen: Monitor, monitors: Sequence[Monitor]) -> None:
    """A lone monitor is no choice, and may later be plugged into any socket."""
    if len(monitors) == 1:
        _path(pairing_path).unlink(missing_ok=True)
        return
    named = chosen.name and [each.name for each in monitors].count(chosen.name) == 1
    choice = _Choice(1, chosen.name if named else str(monitors.index(chosen) + 1))
    pairing_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic_file(_path(pairing_path)) as scratch:
        scratch.write_bytes(msgspec.toml.encode(choice))


def remembered_monitor(pairing_path: Path) -> str | None:
    return read_toml(_path(pairing_path), _Choice).monitor if _path(pairing_path).exists() else None


def _path(pairing_path: Path) -> Path:
    return pairing_path.with_name(f"{pairing_path.stem}-monitor.toml")
