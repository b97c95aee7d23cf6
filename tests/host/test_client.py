"""The Python client, the server's guards, and finding the companion."""

import http.client
import itertools
import stat
from unittest.mock import patch

import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.presence import AlreadyRunning, NotRunning, announce, sole_companion, state_file, state_folder
from gazeedge.host.recording import schema
from gazeedge.link import commands
from tools.harness.doubles import Bench, served, stored, stored_samples


@pytest.fixture
def bench():
    with served(Bench()) as bench:
        yield bench


def request(bench, method, path, token=True, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", bench.address.port, timeout=60)
    if token:
        headers["Authorization"] = f"Bearer {bench.address.token if token is True else token}"
    connection.request(method, path, b'{"on": true}' if method == "POST" else None, headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_samples_come_in_order_and_end_with_the_companion():
    with served(Bench()) as bench, Client(bench.address) as client:
        samples = client.samples()
        assert client.latest() is None
        bench.do(lambda: [bench.frame(x_px) for x_px in (1.0, None, 3.0)])
        assert [(gaze.x_px, gaze.status) for gaze in itertools.islice(samples, 3)] == [
            (1.0, "tracking"),
            (None, "no_face"),
            (3.0, "tracking"),
        ]
        assert client.latest().x_px == 3.0
        bench.do(lambda: bench.wait(1))
        assert client.latest() is None
    assert list(samples) == []


def test_a_hundred_markers_within_one_frame_are_all_kept_in_order(tmp_path):
    texts = [f'trial {99 - number} "a" & <b>\'; DROP TABLE markers\n✓' for number in range(100)]
    with served(Bench(tmp_path / "p.sqlite")) as bench, Client(bench.address) as client:
        bench.do(bench.frame)
        assert {client.mark(text) for text in texts} == {bench.now_s}
        bench.do(bench.frame)
    assert [marker.text for marker in stored(tmp_path / "p.sqlite", schema.MARKERS)] == texts


def test_a_client_that_stops_reading_stalls_nothing_and_is_told_what_it_missed(tmp_path):
    with served(Bench(tmp_path / "p.sqlite")) as bench, Client(bench.address) as client:
        samples = client.samples()
        for _ in range(80):  # more than the sockets' buffers hold
            bench.do(lambda: [bench.frame() for _ in range(400)])
        bench.do(lambda: bench.frame(7.0))
        read = []
        while not read or read[-1].x_px != 7.0:
            read.append(next(samples))
    skipped = sum(gaze.skipped for gaze in read)
    assert skipped > 0
    assert len(read) + skipped == len(stored_samples(tmp_path / "p.sqlite")) == 32_001


def test_frozen_thaws_after_an_error_but_keeps_an_earlier_freeze(bench):
    with Client(bench.address) as client:
        with pytest.raises(KeyError), client.frozen():
            assert client.state().frozen
            raise KeyError
        assert bench.link.of(commands.Freeze) == [commands.Freeze(True), commands.Freeze(False)]
        client.freeze()
        with client.frozen():
            pass
        assert client.state().frozen


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [("mark", {"text": "x" * 10_001}, "length"), ("pause", {"on": "yes"}, "bool"), ("dance", None, "no call")],
)
def test_a_bad_call_is_refused_plainly_and_the_client_goes_on(bench, name, body, message):
    with Client(bench.address) as client:
        with pytest.raises(UserError, match=message):
            client.call(name, body)
        assert not client.state().paused


def test_ctrl_c_in_the_middle_of_a_call_does_not_leave_learning_frozen(bench):
    with Client(bench.address) as client:
        interruption = patch.object(http.client.HTTPResponse, "begin", side_effect=KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt), client.frozen(), interruption:
            client.latest()
        assert not client.state().frozen


def test_values_from_a_numpy_table_of_trials_are_taken(bench):
    with Client(bench.address) as client:
        client.mark(np.array(["face"])[0])
        client.mark(np.int64(7))
        client.freeze(np.True_)
        assert client.state().frozen
    assert [marker.text for marker in bench.companion.markers] == ["face", "7"]


def test_the_client_finds_the_companion_again_after_a_restart():
    with sole_companion(), served(Bench()) as first:
        announce(first.address)
        assert stat.S_IMODE(state_file("toml").stat().st_mode) == 0o600
        client = Client()
        client.mark("one")
    with sole_companion(), served(Bench()) as second, client:
        announce(second.address)
        client.mark("two")
    assert [[marker.text for marker in each.companion.markers] for each in (first, second)] == [["one"], ["two"]]
    assert not state_folder().exists()


def test_a_dead_companions_address_is_not_used(bench):
    state_folder().mkdir(parents=True)
    announce(bench.address)
    with pytest.raises(NotRunning, match="gazeedge host"):
        Client()


def test_only_one_companion_runs():
    with sole_companion(), pytest.raises(AlreadyRunning), sole_companion():
        pass


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"token": None}, 401),
        ({"token": "wrongé"}, 401),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.test"}, 403),
        ({"Host": "localhost.rebound.test"}, 403),
    ],
)
def test_strangers_read_nothing_and_change_nothing(bench, options, status):
    assert request(bench, "GET", "/api/samples", **options).status == status
    assert request(bench, "POST", "/api/pause", **options).status == status
    assert not bench.link.of(commands.Pause)


def test_only_the_pages_own_files_are_served_and_none_may_be_framed(bench):
    page = request(bench, "GET", "/", token=None)
    assert page.status == 200
    assert {"default-src 'self'", "frame-ancestors 'none'"} <= set(page.headers["Content-Security-Policy"].split("; "))
    assert [request(bench, "GET", f"/static/{name}").status for name in ("..%2Fserver.py", "none.js")] == [404, 404]
