"""Bad packets and unpaired peers, on the simulated network."""

import gc
import random
import sys
import types
from datetime import UTC, datetime

import pytest
from aioquic import tls

from gazeedge import __version__
from gazeedge.link import messages
from gazeedge.link.channel import Channel
from gazeedge.link.commands import AddClick, Reset, SelectParticipant
from gazeedge.link.credentials import Credentials
from gazeedge.link.events import Connected, Disconnected, Recorded
from gazeedge.link.listener import MAX_HANDSHAKES, Listener
from gazeedge.link.pairing import new_secret
from gazeedge.records import Click
from tests.link.world import DEVICE, SECRET, World

STRANGER = ("stranger", 1)


def reachable_bytes(root):
    sizes, todo = {}, [root]
    while todo:
        value = todo.pop()
        if id(value) not in sizes and not isinstance(value, type | types.ModuleType | types.FunctionType):
            sizes[id(value)] = sys.getsizeof(value)
            todo += gc.get_referents(value)
    return sum(sizes.values())


def spoilt(packets, chance):
    packet = bytearray(chance.choice(packets))
    match chance.randrange(5):
        case 0:
            return chance.randbytes(chance.randrange(1500))
        case 1:
            return bytes(packet[: chance.randrange(len(packet))])
        case 2:
            return bytes(packet).ljust(65507, b"\xff")
        case 3:
            packet[chance.randrange(min(len(packet), 80))] ^= 1 << chance.randrange(8)
    return bytes(packet)  # as it was, it is a replay


def first_packet(credentials):
    return Channel.to_device(credentials, DEVICE, 0).transmit(0)[0][0]


def assert_undisturbed(world, host):
    world.run(0.2)
    assert len(host.seen(Connected)) == 1
    assert not host.seen(Disconnected)
    assert len(host.seen(Recorded)) >= len(world.published_s) - 1 > 0


def test_random_truncated_oversized_and_replayed_packets_change_nothing():
    world, chance = World(), random.Random(1)
    world.wire = []
    host = world.add_host(participant="P1")
    host.send(AddClick(Click(host.now_s, 1, 2)))
    world.run(2)
    packets, world.wire = [data for data, _, _ in world.wire], None
    packets += [packets[0]] * 30
    sizes = []
    for _ in range(8):
        for _ in range(10):
            for _ in range(100):
                world.device.receive(spoilt(packets, chance), chance.choice([STRANGER, host.address]), world.device_s)
                host.end.receive(spoilt(packets, chance), DEVICE, host.now_s)
            world.run(0.05)
        sizes.append(reachable_bytes(world.device._listener))
    assert_undisturbed(world, host)
    assert [type(command) for command in world.received(object)] == [SelectParticipant, AddClick]
    assert sizes[-1] < sizes[0] + 50_000


def test_an_unpaired_host_gets_not_one_packet_and_displaces_nobody():
    world = World()
    host = world.add_host(participant="P1")
    world.run(1)
    world.wire = []
    world.add_host(secret=new_secret(), participant="P2").send(Reset())
    world.run(6)
    assert {receiver for _, sender, receiver in world.wire if sender == DEVICE} == {host.address}
    assert world.received(object) == [SelectParticipant("P1")]
    assert_undisturbed(world, host)


def test_first_packets_cost_bounded_memory():
    listener, paired = Listener(SECRET), Credentials(SECRET)
    listener.receive(first_packet(Credentials(new_secret())), STRANGER, 0)
    assert not listener.sessions
    packets = [first_packet(paired) for _ in range(3 * MAX_HANDSHAKES)]
    for packet in packets:
        listener.receive(packet, STRANGER, 0)
    assert len(listener.sessions) == MAX_HANDSHAKES
    listener.transmit(0)
    listener.transmit(11)
    for replayed in packets:
        listener.receive(replayed, STRANGER, 12)
    assert not listener.sessions


def test_an_overheard_token_is_no_login():
    world = World()
    stranger = world.add_host(participant="P2")
    stranger.end._credentials.login_proof = bytes(32)
    stranger.send(Reset())
    world.run(1)
    assert stranger.events == [Disconnected("not paired")]
    assert (world.orders, world.device.gaze_wanted) == ([], False)


def test_a_false_device_is_never_sent_the_login():
    world = World()
    false = world.device._listener._credentials = Credentials(new_secret())
    false.accepts_token = lambda token: True
    false.accepts_login = lambda proof: pytest.fail("the host gave its proof away")
    host = world.add_host()
    world.run(2)
    assert "certificate" in host.events[0].reason
    assert not host.seen(Connected)


def test_another_protocol_version_is_named(monkeypatch):
    monkeypatch.setattr(messages, "PROTOCOL_VERSION", 1)
    world = World()
    host = world.add_host()
    world.run(1)
    assert [type(event) for event in host.events] == [Disconnected]
    assert host.events[0].versions.device == __version__


@pytest.mark.parametrize("year", [1970, 2200])
def test_the_certificate_holds_at_any_date(monkeypatch, year):
    monkeypatch.setattr(tls, "utcnow", lambda: datetime(year, 1, 1, tzinfo=UTC))
    world = World()
    host = world.add_host()
    world.run(0.5)
    assert host.seen(Recorded)


def test_a_bad_datagram_costs_itself_and_a_bad_stream_one_connection():
    world = World()
    host = world.add_host()
    world.run(1)
    host.end._channel.send_datagram(b"\xc1")
    assert_undisturbed(world, host)
    host.end._channel.quic.send_stream_data(0, b"\xff\xff\xff\xff")
    world.run(2)
    assert "too long" in host.seen(Disconnected)[0].reason
    assert len(host.seen(Recorded)) >= len(world.published_s) - 1
