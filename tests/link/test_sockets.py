"""The two transports, over loopback UDP."""

import asyncio
import errno
import socket
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

import pytest

from gazeedge.errors import UserError
from gazeedge.link.commands import AddClick, Answer, CheckLights, TakeSnapshot
from gazeedge.link.device import DeviceLink
from gazeedge.link.events import Connected, Disconnected, Gap, Live, Recorded
from gazeedge.link.host import HostLink, RefusedError
from gazeedge.link.messages import Gazed, LinkGapReason
from gazeedge.link.outbox import Outbox
from gazeedge.link.pairing import Pairing, new_secret
from gazeedge.records import Click
from tests.link.world import HELLO, SECRET, sample_at

SNAPSHOT = bytes(range(256)) * 1000
ANSWERS = {TakeSnapshot: Answer(payload=SNAPSHOT), CheckLights: Answer("this rig has no lights", refused=True)}


@contextmanager
def running_device(port=0):
    """Yields the link, and the list of commands that its frame loop has carried out."""
    commands, stop = [], threading.Event()

    def frame_loop():
        while not stop.wait(1 / 60):
            wanted = link.gaze_wanted
            for order in link.take_orders():
                commands.append(order.command)
                link.answer(order, ANSWERS.get(type(order.command), Answer()))
            if wanted:
                link.publish(Gazed(sample_at(time.monotonic())), None)

    with DeviceLink(SECRET, HELLO, address="127.0.0.1", port=port) as link:
        thread = threading.Thread(target=frame_loop)
        thread.start()
        try:
            yield link, commands
        finally:
            stop.set()
            thread.join()


@asynccontextmanager
async def running_host(port, address="127.0.0.1"):
    events = []
    host = HostLink(Pairing(SECRET, address, port), events.append)
    async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
        running = tasks.create_task(host.run())
        yield host, lambda kind: [event for event in events if isinstance(event, kind)]
        running.cancel()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def test_gaze_clicks_and_answers_cross_real_sockets():
    async def scenario(device, commands):
        async with running_host(device.port, "localhost") as (host, seen):
            await until(lambda: host.connected)
            before_s, click_host_s, after_s = time.monotonic(), host.clock(), time.monotonic()
            await host.ask(AddClick(Click(click_host_s, 3, 4)))
            assert before_s - 0.05 < commands[0].click.t_s < after_s + 0.05
            assert (await host.ask(TakeSnapshot())).payload == SNAPSHOT
            with pytest.raises(RefusedError, match="no lights"):
                await host.ask(CheckLights())
            await until(lambda: len(seen(Live)) > 20)
            await host.finish(30)
            await until(lambda: not device.gaze_wanted)
        assert [each.place.seq for each in seen(Recorded)] == list(range(len(seen(Recorded))))
        assert len(seen(Recorded)) > 20
        assert not seen(Gap)

    with running_device() as (device, commands):
        asyncio.run(scenario(device, commands))


def test_the_host_finds_a_restarted_device_and_says_goodbye_when_cancelled():
    async def scenario():
        with running_device() as (first, _):
            port = first.port
        async with running_host(port) as (_, seen):
            with running_device(port):
                await until(lambda: seen(Recorded))
            await until(lambda: seen(Disconnected))
            with running_device(port):
                await until(lambda: seen(Gap))
        assert [gap.reason for gap in seen(Gap)] == [LinkGapReason.DEVICE_RESTARTED]
        assert len({each.boot for each in seen(Connected)}) == 2

        with running_device() as (device, _):
            async with running_host(device.port) as (_, seen):
                await until(lambda: seen(Live))
            await until(lambda: not device.gaze_wanted)

    asyncio.run(scenario())


def test_a_failure_in_handling_a_sample_ends_the_link():
    def on_event(event):
        if isinstance(event, Live):
            raise ZeroDivisionError

    with running_device() as (device, _), pytest.raises(ZeroDivisionError):
        asyncio.run(asyncio.wait_for(HostLink(Pairing(SECRET, "127.0.0.1", device.port), on_event).run(), 60))


def test_an_answer_is_waited_for_as_long_as_more_of_it_comes(monkeypatch):
    async def timing_out(futures, timeout):
        """In place of `asyncio.wait`: the time is up whenever one more piece has come."""
        had = len(replies)
        while len(replies) == had and not futures[0].done():
            await asyncio.sleep(0)

    async def scenario(device):
        async with running_host(device.port) as (host, _):
            await until(lambda: host.connected)
            monkeypatch.setattr(asyncio, "wait", timing_out)
            assert (await host.ask(TakeSnapshot())).payload == SNAPSHOT
            monkeypatch.undo()
            monkeypatch.setattr(device, "answer", lambda *_: None)
            with pytest.raises(UserError, match="did not answer"):
                await host.ask(TakeSnapshot(), 0.05)

    replies, add_reply = [], Outbox.add_reply
    monkeypatch.setattr(Outbox, "add_reply", lambda self, reply: replies.append(reply) or add_reply(self, reply))
    with running_device() as (device, _):
        asyncio.run(scenario(device))


def test_a_port_in_use_is_explained():
    with running_device() as (device, _), pytest.raises(UserError, match="already running"):
        DeviceLink(SECRET, HELLO, address="127.0.0.1", port=device.port)


def test_a_running_link_takes_up_a_new_pairing():
    async def scenario(device):
        async with running_host(device.port) as (host, seen):
            host.set_pairing(Pairing(new_secret(), "127.0.0.1", device.port))
            await until(lambda: seen(Disconnected))
            assert not seen(Connected)
            host.set_pairing(Pairing(SECRET, "127.0.0.1", device.port))
            await until(lambda: seen(Live))

    with running_device() as (device, _):
        asyncio.run(scenario(device))


@pytest.mark.parametrize(
    ("platform", "remedy"), [("darwin", "Privacy & Security > Local Network"), ("linux", "network")]
)
def test_a_refusal_to_send_reaches_the_user_with_its_remedy(monkeypatch, platform, remedy):
    def denied(*_):
        raise OSError(errno.EHOSTUNREACH, "No route to host")

    async def scenario():
        async with running_host(9) as (_, seen):
            await until(lambda: seen(Disconnected))
        return seen(Disconnected)[0].reason

    monkeypatch.setattr(socket.socket, "sendto", denied)
    monkeypatch.setattr("gazeedge.link.udp.sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("gazeedge.link.channel.HANDSHAKE_TIMEOUT_S", 0.2)
    reason = asyncio.run(scenario())
    assert "No route to host" in reason
    assert remedy in reason
