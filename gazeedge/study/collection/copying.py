"""Making one verified copy of a recording, plain or encrypted in the age format (age-encryption.org/v1)."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from gazeedge.errors import UserError
from gazeedge.files import atomic_file, scratch_beside
from gazeedge.host.recording import schema
from gazeedge.host.recording.collected import Copy
from gazeedge.host.recording.database import Unreadable, connect, journals, plain_errors, scalar, snapshot
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording

MIN_FAULT_S = 5.0  # a guess: a shorter loss after the last sample is only the companion stopping


def age() -> Any:
    """The pyrage module, which the Pi does not have."""
    try:
        import pyrage
    except ImportError as error:
        raise UserError("encryption needs pyrage: install gazeedge[host]") from error
    return pyrage


def recipient(public_key: str) -> Any:
    if public_key.upper().startswith("AGE-SECRET-KEY"):
        raise UserError("that is the private key, which must stay in the lab; give the public one, which starts age1")
    try:
        return age().x25519.Recipient.from_str(public_key)
    except age().RecipientError as error:
        raise UserError(f"{public_key!r} is no age public key; `gazeedge study keygen` makes one") from error


def source_state(path: Path) -> str:
    """Differs whenever the recording has been written to."""
    files = [file.stat() for file in (path, journals(path)[0]) if file.exists()]
    return " ".join(f"{file.st_size}@{file.st_mtime_ns}" for file in files if file.st_size)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def copy_recording(source: Path, target: Path, public_keys: Sequence[str]) -> Copy:
    """The recording as it is now, even while it is being written. `target` appears only once it has been read back.

    The snapshot is made beside the source, so that nothing unencrypted ever lies in the target's folder.
    """
    state = source_state(source)
    with scratch_beside(source, private=True) as plain:
        with closing(connect(source, writable=False)) as connection:
            snapshot(connection, plain)
        with closing(connect(plain, writable=False)) as connection, plain_errors(source):
            if (verdict := scalar(connection, "PRAGMA quick_check(1)")) != "ok":
                raise Unreadable(f"{source}: the recording is damaged ({verdict}), so it was not collected")
        with atomic_file(target) as scratch:
            if (_encrypt(plain, scratch, public_keys) if public_keys else _copy(plain, scratch)) != sha256(plain):
                raise UserError(f"{target}: reads back differently from what was written; check that disk")
            return describe(plain, scratch, state)


def describe(plain: Path, stored: Path, state: str) -> Copy:
    """The manifest's entry for `stored`, which is `plain` or its encryption."""
    with Recording(plain) as recording:
        span = recording.sample_span()
        last_s = span[1] if span else 0.0
        faults = [
            gap.reason
            for gap in recording.events(schema.GAPS)
            if gap.reason.is_loss
            and gap.reason is not GapReason.COMPANION_STOPPED  # as it is between every boot and login
            and gap.end_s - max(gap.start_s, last_s) > MIN_FAULT_S
        ]
        return Copy(
            size_bytes=stored.stat().st_size,
            sha256=sha256(stored),
            source_state=state,
            created_utc_s=recording.created_utc_s,
            end_utc_s=recording.end_utc_s(),
            last_sample_utc_s=recording.utc_s(last_s) if span else None,
            last_gaze_utc_s=recording.last_gaze_utc_s(),
            fault=faults[-1].value if faults else None,
        )


def _copy(plain: Path, target: Path) -> str:
    """Returns the SHA-256 of what is read back."""
    shutil.copyfile(plain, target)
    with target.open("rb+") as file:
        os.fsync(file.fileno())
    return sha256(target)


def _encrypt(plain: Path, target: Path, public_keys: Sequence[str]) -> str:
    """Returns the SHA-256 of what is read back and decrypted, with one more key that is then thrown away."""
    pyrage, digest = age(), _Digest()
    check = pyrage.x25519.Identity.generate()
    try:
        with plain.open("rb") as reader, target.open("wb") as writer:
            pyrage.encrypt_io(reader, writer, [*map(recipient, public_keys), check.to_public()])
        with target.open("rb") as reader:
            pyrage.decrypt_io(reader, digest, [check])
    except (pyrage.EncryptError, pyrage.DecryptError) as error:
        raise UserError(f"{target.name}: could not be written encrypted: {error}") from error
    return digest.hash.hexdigest()


class _Digest:
    """A file to write to that keeps only the SHA-256."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, content: bytes) -> int:
        self.hash.update(content)
        return len(content)

    def flush(self) -> None:
        pass
