"""What has been learnt of each participant, kept across restarts.

A participant has one folder. Its files are snapshots with one more array, the fingerprint of the rig. Each save is also
a checkpoint, for `forget` to go back to.
"""

import math
import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from gazeedge.device_state.checkpoints import DeviceMoment, add_checkpoint, checkpoints
from gazeedge.errors import UserError
from gazeedge.files import atomic_file, flush_folder
from gazeedge.link.commands import check_participant_code
from gazeedge.records import Snapshot
from gazeedge.rig import Rig
from gazeedge.snapshots import (
    MAX_SNAPSHOT_BYTES,
    NewerSnapshotError,
    SnapshotError,
    decode_snapshot,
    encode_snapshot,
)

T = TypeVar("T")

CURRENT = "current.profile"
PREVIOUS = "previous.profile"
CHECKPOINTS = "checkpoints"
SAVE_INTERVAL_S = 300.0  # a guess: rare, to spare the SD card
MIN_SAVE_INTERVAL_S = 30.0  # a guess: when hurried, as on a link that keeps dropping
MAX_SET_ASIDE = 8
_RIG_KEY = "profile.rig"


class ProfileStore:
    """Use it from one thread. `notify` receives messages for the researcher, perhaps on the saving thread."""

    def __init__(self, folder: Path, notify: Callable[[str], None]) -> None:
        self._root = folder
        self._notify = notify
        self._writer = ThreadPoolExecutor(1, "profile")
        self._saving: Future[bool] | None = None
        self._next_save_s: float | None = None
        self._hurried_s = -math.inf

    def load(self, code: str, rig: Rig, build: Callable[[Snapshot], T]) -> T | None:
        """`build` applied to the newest usable copy, or None. It rejects a snapshot by raising ValueError."""
        self._finish_saving()
        for name in (CURRENT, PREVIOUS):
            path = self._folder(code) / name
            try:
                return build(_for_rig(decode_snapshot(_read(path)), rig))
            except FileNotFoundError:
                continue
            except NewerSnapshotError as error:
                self._notify(f"The profile of {code} is left untouched, and new learning is not saved: {error}.")
                return None
            except OSError as error:
                self._notify(f"{path} cannot be read: {error.strerror}.")
            except ValueError as error:
                self._set_aside(path, str(error))
        return None

    def save(self, code: str, rig: Rig, snapshot: Snapshot, until: DeviceMoment) -> bool:
        """Save what was learnt `until` then, and say whether it worked. A failure is notified, and harms nothing."""
        self._finish_saving()
        return self._write(code, rig, snapshot, until)

    def hurry(self, now_s: float) -> None:
        """Make a save due now, unless one was hurried lately."""
        if now_s >= self._hurried_s + MIN_SAVE_INTERVAL_S:
            self._next_save_s = self._hurried_s = now_s

    def save_if_due(
        self, code: str, rig: Rig, take_snapshot: Callable[[], Snapshot], until: DeviceMoment, now_s: float
    ) -> None:
        """For every turn of the frame loop: saves each `SAVE_INTERVAL_S`, and never waits for the disk."""
        if self._next_save_s is None:
            self._next_save_s = now_s + SAVE_INTERVAL_S
        if now_s < self._next_save_s or (self._saving and not self._saving.done()):
            return
        self._finish_saving()
        self._next_save_s = now_s + SAVE_INTERVAL_S
        copy = {name: np.array(array) for name, array in take_snapshot().items()}
        self._saving = self._writer.submit(self._write, code, rig, copy, until)

    def forget(self, since: DeviceMoment) -> list[str]:
        """Take each profile that has learnt since then back to its last earlier state. Returns their codes.

        Raises OSError if some of that learning remains.
        """
        self._finish_saving()
        return [folder.name for folder in self._root.glob("*/") if _roll_back(folder, since)]

    def erase(self, code: str) -> bool:
        """Remove every file of a participant, and say whether there were any. Raises OSError if some remain."""
        self._finish_saving()
        folder = self._folder(code)
        if not folder.exists():
            return False
        shutil.rmtree(folder)
        flush_folder(self._root)
        return True

    def close(self) -> None:
        self._finish_saving()
        self._writer.shutdown()

    def _folder(self, code: str) -> Path:
        return self._root / check_participant_code(code)

    def _finish_saving(self) -> None:
        saving, self._saving = self._saving, None
        if saving:
            saving.result()

    def _write(self, code: str, rig: Rig, snapshot: Snapshot, until: DeviceMoment) -> bool:
        folder = self._folder(code)
        try:
            data = encode_snapshot(snapshot | {_RIG_KEY: np.frombuffer(rig.fingerprint().encode(), np.uint8)})
            if self._saved_bytes(folder) != data:
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                _replace_current(folder, data, until)
        except (OSError, UserError, SnapshotError) as error:
            self._notify(f"The profile of {code} was not saved: {error}. Tracking goes on.")
            return False
        return True

    def _saved_bytes(self, folder: Path) -> bytes | None:
        """The newest whole copy. Raises `NewerSnapshotError` if it must not be replaced."""
        for name in (CURRENT, PREVIOUS):
            try:
                data = _read(folder / name)
                decode_snapshot(data)
            except FileNotFoundError:
                continue
            except NewerSnapshotError:
                raise
            except SnapshotError as error:
                self._set_aside(folder / name, str(error))
            else:
                return data
        return None

    def _set_aside(self, path: Path, why: str) -> None:
        earlier = sorted(path.parent.glob("set-aside-" + "[0-9]" * 6))
        number = int(earlier[-1].name[-6:]) + 1 if earlier else 1
        try:
            outcome = f"It is set aside as {path.rename(path.with_name(f'set-aside-{number:06}')).name}"
            for oldest in earlier[: 1 - MAX_SET_ASIDE]:
                oldest.unlink()
        except OSError as error:
            outcome = f"Setting it aside failed: {error.strerror}"
        self._notify(f"{path} cannot be used: {why}. {outcome}.")


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_SNAPSHOT_BYTES + 1)


def _for_rig(snapshot: Snapshot, rig: Rig) -> Snapshot:
    if snapshot.pop(_RIG_KEY, np.empty(0)).tobytes() != rig.fingerprint().encode():
        raise ValueError("it was learnt on another rig")
    return snapshot


def _replace_current(folder: Path, data: bytes, until: DeviceMoment) -> None:
    """At every moment, the current copy or else the previous one is whole."""
    folder.mkdir(mode=0o700, exist_ok=True)
    _tidy(folder)
    current = folder / CURRENT
    with atomic_file(current) as scratch:
        scratch.write_bytes(data)
        add_checkpoint(folder / CHECKPOINTS, scratch, until)  # first, so that no saved state is without its time
        if current.exists():
            current.replace(folder / PREVIOUS)
    flush_folder(folder / CHECKPOINTS)
    flush_folder(folder.parent)


def _tidy(folder: Path) -> None:
    """Remove half-written files. A profile saved before there were checkpoints gets one, at its file's date."""
    for left_by_a_kill in folder.glob(".*.partial-*"):
        shutil.rmtree(left_by_a_kill)
    if not checkpoints(folder / CHECKPOINTS):
        for path in filter(Path.exists, (folder / PREVIOUS, folder / CURRENT)):
            add_checkpoint(folder / CHECKPOINTS, path, DeviceMoment("", 0.0, path.stat().st_mtime))


def _roll_back(folder: Path, since: DeviceMoment) -> bool:
    """It needs no free block. The later checkpoints go last, oldest last, so that it can be cut short and repeated."""
    _tidy(folder)
    kept = checkpoints(folder / CHECKPOINTS)
    clean = kept.copy()
    while clean and not clean[-1].until.is_before(since):
        clean.pop()
    if len(clean) == len(kept):
        return False
    for path in (folder / CURRENT, folder / PREVIOUS, *folder.glob("set-aside-*")):
        path.unlink(missing_ok=True)
    for name, checkpoint in zip((CURRENT, PREVIOUS), reversed(clean), strict=False):
        (folder / name).hardlink_to(checkpoint.path)
    flush_folder(folder)
    for checkpoint in reversed(kept[len(clean) :]):
        checkpoint.path.unlink()
    flush_folder(folder / CHECKPOINTS)
    return True
