"""A study on this computer's webcam: when the camera is open, what outlasts a restart, and whose orders are whose."""

import json
import os
import signal
import time
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from msgspec.structs import replace

from gazeedge.analysis.timeline import Timeline
from gazeedge.apps.webcam import LAPTOP, WebcamDevice
from gazeedge.device_state.checkpoints import DeviceMoment, checkpoints
from gazeedge.device_state.folder import StateFolder, WebcamChoice, write_choice
from gazeedge.device_state.order_log import BegunOrder, OrderLog
from gazeedge.device_state.profiles import CHECKPOINTS, ProfileStore
from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.companion.orders.machine import ForgetRecordings
from gazeedge.host.presence import sole_companion, state_file, state_folder
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.link.commands import Erase, Forget, Pause
from gazeedge.link.pairing import default_pairing_path, load_pairing, pairing_code
from gazeedge.rig import Screen
from gazeedge.study.devices import WEBCAM_NAME, Device, device_in_use, own_orders, use_device, webcam_folder
from gazeedge.study.file import read_study
from gazeedge.study.monitoring.health import health_of
from gazeedge.study.participant_index import ENROLMENTS, ParticipantIndex, enrolment
from tests.host.processes import learnt, started
from tests.host.webcam_standin import laptop_person
from tests.recording.made import run
from tests.study.made import study_file, traces
from tests.study.test_controls import NOW, PATIENTLY, recorded
from tools.harness.doubles import HELLO, PATIENCE_S, in_loop, wait_for

DOCKED = WebcamChoice(Screen((2560, 1440), (600.0, 340.0)), 3, "", (640, 480))


def owed(device):
    return [order.command for order in own_orders(device).pending()]


def replace_in(path, old, new):
    """At once, so that a running companion never reads half of the file."""
    path.with_suffix(".new").write_text(path.read_text().replace(old, new))
    path.with_suffix(".new").replace(path)


def take_up(device):
    """As its companion does at the start."""
    with sole_companion():
        use_device(device)


@pytest.fixture
def state():
    """As a companion leaves it. Zq7 and Yp3 were each saved an hour ago, and a minute ago."""
    state = StateFolder(webcam_folder())
    state.secret()
    take_up(Device.WEBCAM)
    with closing(ProfileStore(state.profiles, pytest.fail)) as profiles:
        for code in ("Zq7", "Yp3"):
            for age_s in (3600, 60):
                profiles.save(code, HELLO.rig, {"age": np.array([age_s])}, DeviceMoment("a", 0.0, time.time() - age_s))
    return state


def test_a_study_from_its_first_start_to_erasure(shared_data, tmp_path, monkeypatch):
    laptop_person(shared_data, tmp_path, monkeypatch)
    path, uses = study_file(tmp_path / "study", webcam=True, starts="2100-01-01"), tmp_path / "uses"
    state = StateFolder(webcam_folder())

    def reach(word):
        wait_for(lambda: health_of(client.state(), None, time.time()).state == word)  # which is quicker to ask
        wait_for(lambda: json.loads(run("status", "--json", status=None))["state"] == word)

    def is_released():
        return uses.read_text().split().count("open") == uses.read_text().split().count("release")

    with started("host", "--webcam", "--study", path) as host, Client() as client:
        wait_for(lambda: client.state().device)
        assert "webcam is off" in run("pause", *PATIENTLY)
        run("study", "enrol", path)
        wait_for(lambda: ParticipantIndex("Zq7").noted("webcam_enrolment"))
        with pytest.raises(UserError, match="its notice says so"):
            client.switch_participant(str(study_file(tmp_path / "other", participant="Yp3")))
        assert not uses.exists()

        (tmp_path / "busy").touch()
        run("resume", *PATIENTLY)
        reach("camera_failed")
        wait_for(lambda: uses.read_text().count("refused") > 12)  # it has looked again
        (tmp_path / "busy").unlink()
        reach("recording")
        wait_for(lambda: (latest := client.latest()) and latest.status != "no_face")

        replace_in(path, "excluded_programs = []", 'excluded_programs = ["bank"]')
        reach("program_unknown")  # as there is no desktop, that may be in front
        wait_for(is_released)
        replace_in(path, '["bank"]', "[]")
        wait_for(lambda: not is_released())

        replace_in(path, "daily 00:00-24:00", f"{time.strftime('%a', time.localtime(time.time() + 3e5))} 09:00-10:00")
        reach("off_hours")
        wait_for(is_released)
        wait_for(lambda: state.has_profile("Zq7") and ParticipantIndex("Zq7").webcam_path.exists())
        assert "webcam is off" in run("pause", *PATIENTLY)
        host.kill()

    replace_in(path, read_study(path).hours[0], "daily 00:00-24:00")
    write_choice(state.webcam_path, DOCKED)  # someone else has used the computer meanwhile
    used, profile = uses.read_text(), (state.profiles / "Zq7" / "current.profile").read_bytes()
    with started("host", "--study", path) as host, Client() as client:
        assert wait_for(lambda: client.state().device).paused and learnt(client)
        assert (uses.read_text(), (state.profiles / "Zq7" / "current.profile").read_bytes()) == (used, profile)
        run("resume", *PATIENTLY)
        reach("recording")

        host.send_signal(signal.SIGSTOP)
        try:
            assert "webcam is off" in run("pause", *PATIENTLY)
            assert is_released()
        finally:
            host.send_signal(signal.SIGCONT)
        wait_for(lambda: (device := client.state().device) and device.paused)  # from a new service
        assert is_released()
        run("resume", *PATIENTLY)
        wait_for(lambda: not is_released())
        assert len(psutil.Process(host.pid).children()) == 1

        reasons = set()
        for file in read_study(path).day_files():
            with Recording(file) as recording:
                assert recording.header.rig.camera.size_px == (360, 360)  # none was left with the assumed size
                reasons |= {gap.reason for gap in Timeline(recording).gaps()}
        assert reasons >= {GapReason.PAUSED, GapReason.CAMERA_FAILED}
        assert "learnt with this computer's webcam" in run("erase", path, "--yes", *PATIENTLY)
        assert host.wait(PATIENCE_S) == 0
    assert is_released() and traces(state_folder(), b"Zq7", b"gazeedge snapshot") == []
    assert own_orders(Device.PAIRED).names() == set()


def test_a_study_runs_only_on_the_camera_that_its_notice_names(tmp_path, paired_with_nothing):
    device, webcam = study_file(tmp_path / "a"), study_file(tmp_path / "b", webcam=True)
    for option in (["--webcam"], ["--camera", 1]):
        assert "set `webcam = true`" in run("host", "--study", device, *option, status=1)
        assert "set `webcam = true`" in run("autostart", "install", device, *option, status=1)
    assert "only on this computer's webcam" in run("host", "--study", webcam, "--pairing", tmp_path / "p", status=1)
    assert not webcam_folder().exists()
    for path in (device, webcam):
        run("study", "notice", path, "-o", path.with_name("notice.html"))
        said = path.with_name("notice.html").read_text(encoding="utf-8")
        assert ("own webcam" in said, "box has a button" in said, "lights" in said) == (
            (True, False, False) if path is webcam else (False, True, True)
        )


def test_with_no_companion_the_controls_work_on_the_state_folder(state, tmp_path):
    ParticipantIndex("Zq7").note("study", study_file(tmp_path / "study", webcam=True))
    OrderLog(state.orders).begin(BegunOrder("0" * 16, "Zq7", Pause(False)))  # a resume that a kill cut short
    assert "webcam is off" in run("pause", *NOW)
    assert state.paused() and OrderLog(state.orders).take_begun() is None
    assert json.loads(run("status", "--json"))["state"] == "paused"
    run("resume", *NOW)
    assert not state.paused() and not own_orders(Device.WEBCAM).is_paused()

    assert "may still hold" not in run("forget", 10, *NOW)
    [left] = checkpoints(state.profiles / "Zq7" / CHECKPOINTS)
    assert left.until.host_s < time.time() - 600 and left.path.samefile(state.profiles / "Zq7" / "current.profile")
    state.set_frozen("Zq7", True)
    run("debrief", "Zq7", "erase", "--yes", *NOW)
    assert traces(state_folder(), b"Zq7") == [] and state.has_profile("Yp3")
    assert (owed(Device.WEBCAM), own_orders(Device.PAIRED).names()) == ([], set())


@in_loop
async def test_a_switch_is_refused_if_it_would_cost_the_next_participant_their_profile(state, monkeypatch):
    for code in ("Zq7", "Yp3"):
        ParticipantIndex(code).make()
        write_choice(ParticipantIndex(code).webcam_path, DOCKED if code == "Yp3" else replace(DOCKED, screen=LAPTOP))
    monkeypatch.setattr("gazeedge.apps.webcam.DeviceProcess", Mock())
    monkeypatch.setattr("gazeedge.apps.webcam.assumed_screen", lambda _: DOCKED.screen)
    write_choice(state.webcam_path, replace(DOCKED, screen=LAPTOP))  # which stays until the camera is next opened
    device = WebcamDevice(None, None, look_now=False)
    async with device.running("New1"):
        device.check_next("Yp3")
        device.check_next("New2")
        with pytest.raises(UserError, match="another camera or screen"):
            device.check_next("Zq7")


def test_an_order_is_pending_while_the_service_holds_the_folder(state, monkeypatch):
    monkeypatch.setattr("gazeedge.study.visit.ANSWER_S", 0.2)
    with state.lock():
        assert "still running" in run("erase", "Zq7", "--yes", *NOW, status=1)
    assert state.has_profile("Zq7") and owed(Device.WEBCAM) == [Erase("Zq7")]
    run("pause", *PATIENTLY)
    assert not state.has_profile("Zq7")


def test_neither_device_gets_the_others_orders(state, paired_with_nothing):
    own_orders(Device.PAIRED).add(Erase("Yp3"))
    ParticipantIndex("Zq7").note("device", WEBCAM_NAME)
    run("erase", "Zq7", "--yes", *NOW)
    assert (state.has_profile("Zq7"), state.has_profile("Yp3"), owed(Device.PAIRED)) == (False, True, [Erase("Yp3")])
    assert "127.0.0.1 does not answer" in run("forget", 10, *NOW)
    assert [type(command) for command in owed(Device.PAIRED)] == [Erase, Forget]
    assert len(checkpoints(state.profiles / "Yp3" / CHECKPOINTS)) == 1


def test_a_paired_device_that_was_put_away_holds_up_no_control(state, paired_with_nothing):
    os.utime(state_file("webcam-in-use"), (time.time() - 3600,) * 2)
    assert run("pause", *NOW) == "Paused. The webcam is off.\n"
    assert "Resumed." in run("resume", *NOW)
    assert "may still hold" not in run("forget", 50, *NOW)
    assert own_orders(Device.PAIRED).names() == set()
    assert "127.0.0.1 does not answer" in run("forget", 58, *NOW)  # it may have tracked on, after a kill


@pytest.mark.parametrize("first", Device)
def test_a_pause_and_unfinished_forgetting_follow_a_change_of_device(first, tmp_path):
    [second] = set(Device) - {first}
    path = study_file(tmp_path, webcam=second is Device.WEBCAM)
    take_up(first)
    run("pause", *NOW)
    own_orders(first).add(ForgetRecordings(1.0, 2.0))
    assert json.loads(run("status", "--json", "--study", path))["state"] == "paused"
    take_up(second)
    assert [type(command) for command in owed(second)] == [Pause, ForgetRecordings]
    run("resume", *NOW, status=None)
    take_up(second)
    assert not own_orders(second).is_paused()


def test_the_controls_turn_to_a_device_that_is_paired_or_named_unless_a_companion_runs(state, paired_with_nothing):
    code = pairing_code(load_pairing(default_pairing_path()))
    with sole_companion():
        run("pair", code, "--no-check")
    assert device_in_use() is Device.WEBCAM
    run("pair", code, "--no-check")
    assert device_in_use() is Device.PAIRED
    take_up(Device.WEBCAM)
    assert "127.0.0.1 does not answer" in run("pause", "--pairing", default_pairing_path(), *NOW)


def test_a_namesake_on_the_other_device_neither_shields_nor_loses_a_profile(state, tmp_path, paired_with_nothing):
    paths = [study_file(tmp_path / name, protocol=name, webcam=name == "B") for name in "AB"]
    for path, name in zip(paths, ("127.0.0.1", WEBCAM_NAME), strict=True):
        recorded(path)
        ParticipantIndex("Zq7").note("device", name)
        ParticipantIndex("Zq7").note(ENROLMENTS[Device.named(name)], enrolment(read_study(path)))
    run("erase", paths[0], "--yes", *NOW, status=1)
    assert owed(Device.PAIRED) == [Erase("Zq7")] and state.has_profile("Zq7")
