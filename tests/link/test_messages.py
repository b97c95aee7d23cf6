import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack

from gazeedge.link import messages as wire
from gazeedge.link.commands import AddClick, AddTarget, Erase, Forget, SetRig, SetSaliency, retimed
from gazeedge.link.versions import from_refusal, refusal
from gazeedge.records import Click, Diagnostics, KappaView, Saliency, Target
from gazeedge.rig import Camera, Light, Rig, Screen
from tests.link.world import HELLO, sample_at

RIG = Rig(
    Screen((1920, 1080), (531.0, 299.0)),
    Camera((1280, 800), 2000.0, (0.0, -180.0, 20.0), (0.0, 0.0, 600.0)),
    (Light((-200.0, -170.0, 10.0)), Light((200.0, -170.0, 10.0))),
)
ENTRY = wire.Entry("boot", 7, 0, wire.Gazed(sample_at(1.5)))
EXAMPLES = [
    ENTRY,
    wire.Filled(3, (ENTRY, wire.Entry("boot", 8, 0, wire.Withheld(wire.LinkGapReason.ERASED)))),
    wire.Login(1, b"proof", "host", "P1", True),
    wire.Welcome("boot", 0, 0, HELLO),
    wire.Report(wire.DeviceStatus(notices=("hot",))),
    wire.Echo(1.0, 2.0, 3),
    wire.Request(0, SetRig(RIG)),
    wire.Request(1, SetSaliency(Saliency(1.0, "picture", 1, 2, b"ab"))),
    wire.Request(2, AddClick(Click(1.0, 2.0, 3.0))),
    wire.Request(3, Erase("P1")),
    wire.Reply(3, False, "", 2, b"ab"),
]
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=4), max_leaves=6)


def assert_message_or_refusal(data):
    with contextlib.suppress(wire.BadMessageError):
        assert isinstance(wire.decode(data), wire.Message)


@pytest.mark.parametrize("message", EXAMPLES, ids=lambda message: type(message).__name__)
def test_a_message_survives_and_no_part_of_it_passes(message):
    data = wire.encode(message)
    assert wire.decode(data) == message
    for size in range(len(data)):
        with pytest.raises(wire.BadMessageError):
            wire.decode(data[:size])


@given(st.binary())
def test_any_bytes_give_a_message_or_the_one_error(data):
    assert_message_or_refusal(data)


@settings(max_examples=400)
@given(st.sampled_from(EXAMPLES), st.integers(0, 999), st.binary(min_size=1, max_size=4))
def test_so_does_a_damaged_message(message, at, damage):
    data = bytearray(wire.encode(message))
    at %= len(data)
    data[at : at + len(damage)] = damage
    assert_message_or_refusal(bytes(data))


@settings(max_examples=400)
@given(st.sampled_from(EXAMPLES), st.lists(st.integers(0, 20), min_size=1, max_size=6), VALUES)
def test_so_does_one_with_any_value_in_any_field(message, path, value):
    tree = branch = msgpack.decode(wire.encode(message))
    for step in path:
        parent, key = branch, list(branch if isinstance(branch, dict) else range(len(branch)))[step % len(branch)]
        branch = parent[key]
        if not (isinstance(branch, list | dict) and branch):
            break
    parent[key] = value
    assert_message_or_refusal(msgpack.encode(tree))


@pytest.mark.parametrize(
    "data",
    [
        msgpack.encode(["Request", 0, ["AddClick", [math.nan, 0, 0]]]),
        msgpack.encode(["Request", 0, ["Erase", "../other"]]),
        msgpack.encode(["Request", 0, ["SetSaliency", [0, "picture", 2, 2, b"abc"]]]),
        msgpack.encode(["Probe", math.inf]),
        msgpack.encode(["Fill", list(range(wire.MAX_FILL_ENTRIES + 1))]),
        msgpack.encode(["Reply", 0, False, "", 0, bytes(wire.MAX_MESSAGE_BYTES)]),
        b"\x93" + msgpack.encode("Probe") + b"\x00" + b"\x91" * 100_000,
        b"\x92" + msgpack.encode("Fill") + b"\xdd\x7f\xff\xff\xff",
    ],
    ids=["nan", "path", "short map", "infinite", "greedy", "oversized", "nested", "huge count"],
)
def test_senseless_messages_are_refused(data):
    with pytest.raises(wire.BadMessageError):
        wire.decode(data)


def test_a_status_fits_in_a_packet_beside_a_sample_and_cannot_inflate_without_limit():
    kappa = KappaView(81, 10.0, bytes(3200) + bytes(range(100)) + bytes(3261), (1.5, 2.5), (0.3, 0.3), (1.0, 1.0))
    report = wire.Report(wire.DeviceStatus(Diagnostics(kappa, (), 1, 2, None, 0, False, False)))
    assert len(wire.encode(report)) + len(wire.encode(ENTRY)) < 1150
    assert wire.decode(wire.encode(report)) == report
    with pytest.raises(wire.BadMessageError):
        wire.decode(wire.encode(wire.Report(wire.DeviceStatus(notices=("x" * wire.MAX_MESSAGE_BYTES,)))))


def test_numpy_numbers_are_sent_as_numbers():
    assert wire.decode(wire.encode(wire.Echo(np.float64(1), np.float32(2), np.int64(3)))) == wire.Echo(1.0, 2.0, 3)


def test_every_time_in_a_command_is_converted():
    assert retimed(AddTarget(Target(1, 2, 3, 4)), lambda t_s: t_s + 10) == AddTarget(Target(11, 12, 3, 4))
    assert retimed(Forget(1, 2), lambda t_s: t_s + 10) == Forget(11, 12)


def test_a_request_keeps_its_layout():
    assert wire.decode(b"\x93\xa7Request\x05\x92\xa8AddClick\x93\x01\x02\x03") == wire.Request(
        5, AddClick(Click(1, 2, 3))
    )


def test_either_end_of_version_1_is_told_which_to_upgrade():
    login = wire.decode(b"\x96\xa5Login\x01\xc4\x01p\xa1h\xc0\xc3")
    assert refusal(login.version).endswith("upgrade gazeedge on this computer")
    versions = from_refusal("the device speaks protocol 1 and the host 2; upgrade the older one")
    assert (versions.device, versions.upgrade) == ("0.1.0", "device")
    assert from_refusal("not paired") is None
