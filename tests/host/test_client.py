"""The Python client, the server's guards, and finding the companion."""

import http.client
import itertools
import platform
import stat
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.client import Client, NotDone
from gazeedge.host.presence import (
    Address,
    AlreadyRunning,
    NotRunning,
    announce,
    sole_companion,
    state_file,
    state_folder,
)
from gazeedge.host.recording import schema
from gazeedge.link import commands
from gazeedge.records import Target
from tools.harness.doubles import PATIENCE_S, Bench, served, stored, stored_samples, wait_for


@pytest.fixture
def bench(tmp_path):
    with served(Bench(tmp_path / "r.sqlite")) as bench:
        yield bench


def request(bench, method, path, token=True, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", bench.address.port, timeout=60)
    if token:
        headers["Authorization"] = f"Bearer {bench.address.token if token is True else token}"
    connection.request(method, path, b'{"on": true}' if method == "POST" else None, headers)
    response = connection.getresponse()
    connection.close()
    return response


def freezes(bench):
    return [command.on for command in bench.link.of(commands.Freeze)]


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
        assert freezes(bench) == [True, False]
        client.freeze()
        with client.frozen():
            pass
        assert client.state().frozen


SCRIPT = """
import sys
from gazeedge.host.client import Client
with Client() as tracker, tracker.frozen(), tracker.trial("dying"):
    print(flush=True)
    sys.stdin.read()
"""


def test_learning_is_frozen_while_any_live_script_holds_it(bench):
    command, pipes = [sys.executable, "-c", SCRIPT], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with sole_companion(), Client(bench.address) as client:
        announce(bench.address)
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as script:
            with client.frozen():
                script.stdout.readline()
            assert (client.state().freeze_leases, client.state().trial.stimulus) == (1, "dying")
            assert freezes(bench) == [True]
            script.kill()
        wait_for(lambda: freezes(bench) == [True, False] and not client.state().trial)


def test_a_freeze_is_taken_up_again_by_a_restarted_companion():
    with sole_companion(), served(Bench()) as first:
        announce(first.address)
        client = Client()
        block = client.frozen()
        block.__enter__()
    with sole_companion(), served(Bench()) as second, client:
        announce(second.address)
        wait_for(lambda: second.link.of(commands.Freeze))
        block.__exit__(None, None, None)
        assert client.state().freeze_leases == 0


def test_a_freeze_is_taken_up_again_for_the_next_participant(bench):
    async def switch(code):
        bench.companion._start_afresh(code)

    bench.companion.switch_participant = switch
    with Client(bench.address) as client, client.frozen():
        client.switch_participant("P02")
        wait_for(lambda: client.state().freeze_leases == 1)
        assert client.state().participant == "P02"


def test_trials_are_stored_with_their_conditions_even_after_an_error(tmp_path):
    with served(Bench(tmp_path / "p.sqlite")) as bench, Client(bench.address) as client:
        with client.trial(stimulus=Path("face.png"), side="left", block=np.int64(2)) as first:
            bench.do(lambda: bench.wait(2))
        with pytest.raises(KeyError), client.trial():
            bench.do(lambda: bench.wait(1))
            raise KeyError
        client.call("start-trial", {"stimulus": "by HTTP", "conditions": {"level": 3}})
        bench.do(lambda: bench.wait(3))
        client.call("end-trial")
    trials = stored(tmp_path / "p.sqlite", schema.TRIALS)
    assert [
        (each.number - first.number, each.stimulus, each.conditions, each.end_s - each.start_s) for each in trials
    ] == [
        (0, "face.png", {"side": "left", "block": "2"}, 2),
        (1, "", {}, 1),
        (2, "by HTTP", {"level": "3"}, 3),
    ]


def test_what_is_not_stored_or_not_confirmed_warns_and_the_script_goes_on():
    with served(Bench()) as bench, Client(bench.address) as client:
        with pytest.warns(NotDone, match="marker was not stored"):
            assert client.mark("one") == bench.now_s
        with pytest.warns(NotDone, match="trial was not stored"), client.trial("a.png"):
            pass
        bench.do(bench.disconnect)
        with pytest.warns(NotDone, match="not yet confirmed"), client.frozen():
            assert not client.state().frozen
        assert not bench.companion.markers


def test_a_target_teaches_when_its_time_is_over(bench):
    with Client(bench.address) as client:
        start_s = bench.now_s
        with client.frozen(), pytest.raises(UserError, match="frozen"):
            client.target(400, 300)
        client.target(np.float32(400), 300, duration_s=0.2)
        assert not bench.link.of(commands.AddTarget)
        bench.do(lambda: bench.wait(1))
        assert wait_for(lambda: bench.link.of(commands.AddTarget))[0].target == Target(start_s, start_s + 0.2, 400, 300)
        with pytest.raises(UserError, match="screen"):
            client.target(-400, 300)


def test_a_call_that_timed_out_is_not_carried_out_later(bench):
    asleep, awake = threading.Event(), threading.Event()
    suspended = threading.Thread(target=bench.do, args=(lambda: asleep.set() or awake.wait(PATIENCE_S),))
    with Client(bench.address, timeout_s=0.5) as hasty, Client(bench.address) as patient:
        suspended.start()
        asleep.wait(PATIENCE_S)
        with pytest.raises(UserError, match="does not answer"):
            hasty.pause()
        awake.set()
        suspended.join()
        assert request(bench, "POST", "/api/pause", **{"Gazeedge-Deadline": "0"}).status == 400
        assert not patient.state().paused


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


def test_the_client_finds_the_companion_again_after_a_restart(tmp_path):
    with sole_companion(), served(Bench(tmp_path / "a.sqlite")) as first:
        announce(first.address)
        assert stat.S_IMODE(state_file("toml").stat().st_mode) == 0o600
        client = Client()
        client.mark("one")
    with sole_companion(), served(Bench(tmp_path / "b.sqlite")) as second, client:
        announce(second.address)
        client.mark("two")
    assert [[marker.text for marker in each.companion.markers] for each in (first, second)] == [["one"], ["two"]]
    assert not state_folder().exists()


def test_a_dead_companions_address_is_not_used(bench):
    state_folder().mkdir(parents=True)
    announce(bench.address)
    with pytest.raises(NotRunning, match="gazeedge host"):
        Client()


def test_other_languages_find_the_address_under_the_computers_name():
    documented = state_folder() / f"companion-{platform.node()}.toml"
    with sole_companion():
        announce(Address(4711, "secret"))
        assert tomllib.loads(documented.read_text()).items() >= {"port": 4711, "token": "secret"}.items()
    assert not documented.exists()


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
