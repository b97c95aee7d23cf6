"""`gazeedge status` for programs, and the heartbeat."""

import asyncio
import json
import re
import threading
import time
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace

from gazeedge.host.presence import announce, sole_companion
from gazeedge.host.recording.entries import GapReason
from gazeedge.link.versions import Versions
from gazeedge.records import Diagnostics, FaceBox
from gazeedge.study.devices import own_orders
from gazeedge.study.file import read_study
from gazeedge.study.monitoring import heartbeat
from gazeedge.study.monitoring.health import STUDY_INVALID, health_of
from gazeedge.study.running import CompanionInfo
from tests.recording.made import run
from tests.study.made import edit, study_file
from tests.study.test_forgetting import recorded_hour
from tools.harness.doubles import HELLO, Bench, in_loop, served, until, wait_for
from tools.harness.monitor import monitor


@pytest.fixture
def lab(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(heartbeat, "LOOK_INTERVAL_S", 0.002)
    with monitor() as server:
        yield server


def status_json(status):
    found = json.loads(run("status", "--json", status=status))
    assert all(re.fullmatch(r"[\w.+]+", text) for text in re.findall(r'"([^"]*)"', json.dumps(found)))
    return found


def test_status_gives_figures_and_fails_once_the_device_is_dead(tmp_path):
    faces = (FaceBox(0, 0, 9, 9, True), FaceBox(20, 0, 9, 9))
    learnt = Diagnostics(None, (), 7, 2, 0.5, 0, False, False, {"glints_skewed": 40}, 100, faces=faces)
    with sole_companion(), served(Bench(tmp_path / "a.sqlite")) as bench:
        announce(bench.address)
        bench.do(lambda: bench.report(frame_rate_hz=60.0, diagnostics=learnt, picture="too_dark"))
        bench.do(bench.frame)
        bench.do(lambda: bench.wait(30))
        wait_for(lambda: bench.recorder.destination.path)
        found, said = status_json(0), run("status")
        expected = {"ok": True, "state": "recording", "last_gaze_age_s": 30.0, "picture": "too_dark"}
        expected |= {"second_face": True, "rejections": {"glints_skewed": 40}, "warnings": ["too_dark"]}
        assert {name: found[name] for name in expected} == expected
        assert all(each in said for each in ("too dark", "A second face", "of 100 pupils seen: 40 glints skewed"))
        bench.do(bench.disconnect)
        assert status_json(1)["state"] == "link_lost"
        bench.do(lambda: bench.companion.pause(True))
        assert (found := status_json(0))["pending_orders"] == ["pause"]
        assert found["state"] == "paused"


@pytest.mark.parametrize(
    ("change", "state", "ok"),
    [
        ({}, "no_frames", False),
        ({"hello": replace(HELLO, rig=None)}, "no_rig", False),
        ({"notices": ("Not recording: the disk is full",)}, "write_failed", False),
        ({"connected": False, "versions": Versions(device="0.1.0", upgrade="device")}, "version_mismatch", False),
        ({"outage": GapReason.STUDY_INVALID}, "study_invalid", False),
        ({"off_hours": True, "notices": (f"{STUDY_INVALID}: horus",)}, "study_invalid", False),
        ({"outage": GapReason.EXCLUDED, "excluded": True}, "excluded", True),
        ({"connected": False, "off_hours": True}, "off_hours", True),
    ],
)
@in_loop
async def test_each_way_of_not_recording_has_its_word(change, state, ok):
    bench = Bench()
    bench.connect()
    health = health_of(replace(bench.companion.state(), **change), None, time.time())
    assert (health.state, health.ok) == (state, ok)


def test_without_a_companion_it_fails_only_when_the_study_should_be_recorded(tmp_path):
    assert status_json(0)["state"] == "no_study"
    recorded_hour(tmp_path / "study")
    path, found = tmp_path / "study" / "study.toml", status_json(1)
    assert (found["state"], found["last_gaze_age_s"]) == ("companion_stopped", pytest.approx(60, abs=30))
    edit(path, "hours =", "horus =")
    assert status_json(1)["state"] == "study_invalid"
    edit(path, "horus =", "hours =")
    own_orders().note_paused(True)
    assert status_json(0)["state"] == "paused"
    edit(path, '"2020-01-01"', '"2190-01-01"')
    assert status_json(0)["state"] == "not_started"


def test_a_companion_started_by_hand_does_not_pass_for_the_study_that_starts_at_login(tmp_path, monkeypatch):
    path = study_file(tmp_path)
    monkeypatch.setattr("gazeedge.study.autostart.installed_study", lambda: path)
    by_hand = CompanionInfo("default", "127.0.0.1", None)
    monkeypatch.setattr("gazeedge.study.monitoring.status.running_companion", lambda: by_hand)
    with sole_companion(), served(Bench()) as bench:
        announce(bench.address)
        bench.do(lambda: bench.report(frame_rate_hz=60.0))
        assert status_json(1)["state"] == "companion_stopped"
        edit(path, '"2020-01-01"', '"2190-01-01"')
        assert status_json(0)["state"] == "no_file"


@asynccontextmanager
async def beating(folder, url):
    study = read_study(study_file(folder, heartbeat_url=url))
    async with Bench(folder / "a.sqlite", study.terms).running() as bench:
        task = asyncio.create_task(heartbeat.Heartbeat(bench.companion, lambda: study).run())
        bench.connect(frame_rate_hz=60.0)
        bench.frame(1234.0)
        yield bench
        task.cancel()


@pytest.mark.parametrize("path", ["/box", "/box/?create=1", "/api/push/box?status=up&msg=OK&ping="])
@in_loop
async def test_the_monitor_hears_of_a_lost_device_at_the_next_beat_and_of_no_gaze_ever(tmp_path, lab, path):
    async with beating(tmp_path, lab.url + path) as bench:
        await until(lambda: lab.beats)
        bench.disconnect()
        bench.wait(300)
        await until(lambda: len(lab.beats) == 2)
        bench.connect(frame_rate_hz=60.0)
        bench.wait(300)
        await until(lambda: len(lab.beats) == 3)
    assert [(beat.check, beat.up) for beat in lab.beats] == [("box", True), ("box", False), ("box", True)]
    assert "link_lost" in lab.beats[1].said
    assert not any(secret in beat.said for beat in lab.beats for secret in ("1234", "Zq7", "P01", str(tmp_path)))


@pytest.mark.parametrize(
    ("path", "message"),
    [("/unknown", "OK (not found)"), ("/api/push/unknown", "status 404"), ("/moved", "that it redirects to")],
)
@in_loop
async def test_a_refusal_becomes_a_warning_without_the_secret_path(tmp_path, lab, path, message):
    async with beating(tmp_path, lab.url + path) as bench:
        await until(lambda: bench.companion.state().notices)
        [notice] = bench.companion.state().notices
        assert message in notice
        assert path not in notice
    assert "elsewhere" not in [beat.check for beat in lab.beats]
    assert message in run("study", "heartbeat", tmp_path / "study.toml", status=1)


@in_loop
async def test_a_hanging_address_delays_neither_gaze_nor_the_next_beat_nor_the_exit(tmp_path, lab):
    async with beating(tmp_path, f"{lab.url}/hanging") as bench:
        await until(lambda: lab.beats)
        bench.wait(300)
        await until(lambda: len(lab.beats) == 2)
        bench.frame(7.0)
        assert bench.companion.samples.latest.sample.gaze.x_px == 7.0
    assert sum(thread.name == "heartbeat" for thread in threading.enumerate()) == 2
