import contextlib
import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from msgspec import msgpack

from gazeedge.snapshots import MAGIC, MAX_SNAPSHOT_BYTES, SnapshotError, decode_snapshot, encode_snapshot

DTYPES = st.sampled_from(["?", "u1", "i2", ">i4", "i8", "f2", "f4", ">f8"])
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0))


def sealed(body, version=1):
    content = version.to_bytes(2, "big") + body
    return MAGIC + hashlib.sha256(content).digest() + content


@given(st.dictionaries(st.text(), ARRAYS.map(np.transpose), max_size=3))
def test_arrays_come_back_as_they_were_and_writable(snapshot):
    decoded = decode_snapshot(encode_snapshot(snapshot))
    assert decoded.keys() == snapshot.keys()
    for name, array in snapshot.items():
        np.testing.assert_array_equal(decoded[name], array.astype(array.dtype.newbyteorder("<")), strict=True)
        assert decoded[name].flags.writeable


def test_every_truncation_and_flipped_byte_is_damage():
    data = encode_snapshot({"a": np.arange(4.0)})
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 2]) + data[at + 1 :]):
            with pytest.raises(SnapshotError) as caught:
                decode_snapshot(damaged)
            assert caught.type is SnapshotError


@given(st.binary())
def test_any_body_gives_arrays_or_the_one_error(body):
    with contextlib.suppress(SnapshotError):
        assert isinstance(decode_snapshot(sealed(body)), dict)


@pytest.mark.parametrize("array", [["|O", [1], bytes(8)], ["<f8", [2**40], b""], ["<f8", [2**63, 0], b""]])
def test_objects_and_false_shapes_are_refused(array):
    with pytest.raises(SnapshotError, match="malformed"):
        decode_snapshot(sealed(msgpack.encode({"a": array})))


@pytest.mark.parametrize("array", [np.array([None]), np.array(["text"]), np.zeros(MAX_SNAPSHOT_BYTES, np.uint8)])
def test_what_could_not_be_read_is_not_written(array):
    with pytest.raises(SnapshotError):
        encode_snapshot({"a": array})
