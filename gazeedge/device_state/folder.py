"""The service's state folder.

Pause and freeze are empty marker files: those cannot be half-written, and need no free block on a full disk.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from filelock import BaseFileLock, FileLock
from msgspec import Struct

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, flush_folder, read_toml
from gazeedge.link.commands import check_participant_code
from gazeedge.link.pairing import device_secret
from gazeedge.rig import Pixels, Rig, Screen, read_rig

SECRET = "secret.toml"


class WebcamChoice(Struct, frozen=True):
    """The camera that a PC tracks with, and the screen that it is taken to sit above."""

    screen: Screen
    index: int
    name: str  # empty where the system gives none
    size_px: tuple[Pixels, Pixels]
    version: Literal[1] = 1


def read_choice(path: Path) -> WebcamChoice | None:
    with suppress(UserError, OSError):  # the camera is then chosen anew
        return read_toml(path, WebcamChoice)
    return None


def write_choice(path: Path, choice: WebcamChoice) -> None:
    with atomic_file(path) as scratch:
        scratch.write_bytes(msgspec.toml.encode(choice))


class StateFolder:
    """Reads and writes the rig, the pairing secret, and the pause and freeze markers. Raises `UserError`."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"{folder}: cannot keep state there: {error.strerror}; give --state a folder") from error
        if os.name == "posix" and os.geteuid() == 0 and folder.stat().st_uid != 0:
            raise UserError(
                f"{folder}: belongs to another user, who could not read what root writes there; "
                "run `sudo gazeedge-device ...`, which changes to that user"
            )
        self.folder = folder
        self.profiles = folder / "profiles"
        self.orders = folder / "orders"
        self.rig_path = folder / "rig.toml"
        self.webcam_path = folder / "webcam.toml"

    def secret(self, renew: bool = False) -> bytes:
        return device_secret(self.folder / SECRET, renew=renew)

    def lock(self) -> BaseFileLock:
        """On a PC, held by the webcam's service or by a command that changes the folder in its place."""
        return FileLock(self.folder / "lock")

    def has_profile(self, participant: str) -> bool:
        return any((self.profiles / check_participant_code(participant)).glob("*.profile"))

    def rig(self) -> Rig | None:
        return read_rig(self.rig_path) if self.rig_path.exists() else None

    def set_rig(self, rig: Rig) -> None:
        with atomic_file(self.rig_path) as scratch:
            scratch.write_bytes(msgspec.toml.encode(rig))

    def paused(self) -> bool:
        return (self.folder / "paused").exists()

    def set_paused(self, on: bool) -> None:
        _mark(self.folder / "paused", on)
        flush_folder(self.folder)

    def recording(self) -> bool:
        """Whether a host wants a named participant's gaze, or did when the service was stopped."""
        return (self.folder / "recording").exists()

    def set_recording(self, on: bool) -> None:
        _mark(self.folder / "recording", on)

    def frozen(self, participant: str) -> bool:
        return self._frozen_marker(participant).exists()

    def set_frozen(self, participant: str, on: bool) -> None:
        """Not flushed: experiments freeze around stimuli, and frames must not wait for the card."""
        _mark(self._frozen_marker(participant), on)

    def _frozen_marker(self, participant: str) -> Path:
        return self.folder / f"frozen-{check_participant_code(participant)}"


def _mark(marker: Path, on: bool) -> None:
    if on:
        marker.touch()
    else:
        marker.unlink(missing_ok=True)
