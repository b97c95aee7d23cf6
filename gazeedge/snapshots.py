"""A learner's state as checksummed, versioned bytes that hold numbers and nothing that can run.

The envelope is the same in every version, so that a newer file can be told from a damaged one: `MAGIC`, the SHA-256
of the rest, and a two-byte version. The body is a MessagePack map from name to [dtype, shape, data].
Version 2 has other arrays than version 1; each learner knows its own older arrays by their names.
"""

import hashlib
from typing import Annotated

import numpy as np
from msgspec import DecodeError, Meta, Struct, msgpack

from gazeedge.records import Snapshot

MAGIC = b"gazeedge snapshot\n"
VERSION = 2
MAX_SNAPSHOT_BYTES = 16 * 2**20

_DIGEST_END = len(MAGIC) + hashlib.sha256().digest_size
_BODY_START = _DIGEST_END + 2


class SnapshotError(ValueError):
    """The bytes are not a snapshot, or the arrays cannot become one."""


class NewerSnapshotError(SnapshotError):
    """The snapshot is whole, but a later version of gazeedge wrote it."""


class _Array(Struct, frozen=True, array_like=True):
    dtype: Annotated[str, Meta(pattern=r"^(\|[biu]1|<[iuf][248])\Z")]
    shape: Annotated[tuple[Annotated[int, Meta(ge=0)], ...], Meta(max_length=32)]
    data: bytes


def encode_snapshot(snapshot: Snapshot) -> bytes:
    """Equal snapshots give equal bytes."""
    body = msgpack.encode({name: _pack(name, np.asarray(snapshot[name])) for name in sorted(snapshot)})
    _check_size(_BODY_START + len(body))
    content = VERSION.to_bytes(2, "big") + body
    return MAGIC + hashlib.sha256(content).digest() + content


def decode_snapshot(data: bytes) -> Snapshot:
    """Return writable arrays, or raise `SnapshotError`."""
    _check_size(len(data))
    if not data.startswith(MAGIC):
        raise SnapshotError("it is not a gazeedge snapshot" if data else "it is empty")
    if hashlib.sha256(data[_DIGEST_END:]).digest() != data[len(MAGIC) : _DIGEST_END]:
        raise SnapshotError("its checksum is wrong")
    version = int.from_bytes(data[_DIGEST_END:_BODY_START], "big")
    if version > VERSION:
        raise NewerSnapshotError(f"it has format {version}, and this gazeedge reads up to {VERSION}; upgrade gazeedge")
    try:
        arrays = msgpack.decode(data[_BODY_START:], type=dict[str, _Array])
        return {name: np.frombuffer(a.data, a.dtype).reshape(a.shape).copy() for name, a in arrays.items()}
    except (DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise SnapshotError(f"its arrays are malformed: {error}") from error


def checked(snapshot: Snapshot | None, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = (snapshot or {}).get(name)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"the saved {name} is missing, damaged or was learnt with other settings")
    return array


def nested(prefix: str, snapshot: Snapshot) -> Snapshot:
    return {f"{prefix}.{name}": array for name, array in snapshot.items()}


def part(prefix: str, snapshot: Snapshot | None) -> Snapshot | None:
    """The reverse of `nested`; None if there is no such part."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): array for name, array in (snapshot or {}).items() if name.startswith(start)
    } or None


def _pack(name: str, array: np.ndarray) -> _Array:
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise SnapshotError(f"{name} holds {array.dtype}, not plain numbers")
    dtype = array.dtype.newbyteorder("<")
    return _Array(dtype.str, array.shape, array.astype(dtype, copy=False).tobytes())


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_SNAPSHOT_BYTES:
        raise SnapshotError(f"it is larger than {MAX_SNAPSHOT_BYTES // 2**20} MB")
