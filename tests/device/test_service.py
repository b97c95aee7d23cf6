"""Every command, from a real host over loopback, with the service on a thread of this process."""

import asyncio
import time
from contextlib import closing, contextmanager

import cv2
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from firmware_py.config import DeviceConfig, LightsConfig, LinkConfig
from firmware_py.hardware.panel import Panel, open_panel
from firmware_py.sources import source
from firmware_py.sources.cameras import open_camera
from firmware_py.sources.playback import Playback
from gazeedge.apps.setup.device import Device
from gazeedge.device_state.folder import StateFolder
from gazeedge.device_state.order_log import BegunOrder, OrderLog
from gazeedge.errors import UserError
from gazeedge.link import commands, device_end
from gazeedge.link.backlog import Backlog
from gazeedge.link.events import Checked, Connected, Ended, Gap, Recorded
from gazeedge.link.host import RefusedError
from gazeedge.link.messages import DeviceStatus, LinkGapReason
from gazeedge.link.pairing import Pairing
from gazeedge.records import Click, Pointer, Saliency, Status, Target
from gazeedge.rig import Rig
from gazeedge.sim import Scenario
from gazeedge.snapshots import decode_snapshot
from gazeedge.startup.compiling import typical_rig
from gazeedge.tracker import Tracker
from gazeedge.vision.models import FOLDER_VARIABLE, cache_path
from tests.device.pi_standin import SETTINGS, lit_sensor
from tests.device.serving import on_a_thread
from tools.harness.doubles import until
from tools.harness.service import PATIENCE_S, Host, eventually
from tools.harness.simulated import Simulated
from tools.soak.relay import Relay

CONFIG = DeviceConfig(lights=LightsConfig(button_pin=23, recording_pin=22), link=LinkConfig("127.0.0.1", 0))
PI_RIG = msgspec.toml.decode(Scenario(SETTINGS).rig.toml(), type=Rig)
MODELS = cache_path().parent


def serving(folder, camera, panel, rig=None):
    return on_a_thread(CONFIG, StateFolder(folder), camera, panel, rig)


@contextmanager
def playing(folder, participant="P1", **settings):
    """A host that is getting a simulated person's gaze, from features alone."""
    sim = Simulated(seed=1, **settings)
    played = Playback("simulator", sim.rig, ((row.t_s, row) for row in sim.features(3 * PATIENCE_S)), has_pixels=False)
    with (
        closing(Panel()) as panel,
        serving(folder, played, panel, sim.rig) as port,
        Host(folder, port, participant=participant) as host,
    ):
        yield host


@pytest.fixture
def pi(attach, header, tmp_path, monkeypatch):
    """Boots the service on a stand-in Pi. Yields its port, and the sensor."""
    monkeypatch.setenv(FOLDER_VARIABLE, str(MODELS))
    monkeypatch.setattr(source, "STALL_S", 30.0)
    sensor = attach(lit_sensor(header))

    @contextmanager
    def boot(rig=None):
        with (
            open_panel(CONFIG.lights) as panel,
            closing(open_camera(replace(CONFIG.camera, fps=30))) as camera,
            serving(tmp_path, camera, panel, rig) as port,
        ):
            yield port, sensor

    return boot


def lamps(header):
    return [bool(header.pin(pin).state) for pin in (17, 27, 22)]


def learnt(host):
    return host.status(lambda status: status.diagnostics).diagnostics.fixations_learnt


def wait_to_learn(host):
    host.status(lambda status: status.diagnostics.fixations_learnt >= 2)


def picture(answer):
    return cv2.imdecode(np.frombuffer(answer.payload, np.uint8), cv2.IMREAD_UNCHANGED)


def test_a_fresh_box_can_be_set_up_and_then_tracks(pi, header, tmp_path):
    with pi() as (port, sensor), Host(tmp_path, port, participant="P1") as host:
        assert "no rig" in host.status().notices[0]
        assert (host.seen(Connected)[0].hello.rig, sensor.streaming) == (None, False)
        assert picture(host.ask(commands.TakeEyeView())).shape == (600, 640, 3)
        assert picture(host.ask(commands.TakeEyeView(full=True))).shape == (800, 1280)
        with pytest.raises(RefusedError, match=r"the camera gives \[1280, 800\]"):
            host.ask(commands.SetRig(typical_rig((640, 480))))
        assert not host.samples()

        host.ask(commands.SetRig(PI_RIG))
        host.next(Recorded, lambda event: event.sample.gaze)
        assert host.seen(Connected)[-1].hello.rig == StateFolder(tmp_path).rig() == PI_RIG
        assert "as the rig says" in host.ask(commands.CheckLights()).text
        assert eventually(lambda: host.seen(Gap))[0].reason is LinkGapReason.SELF_TEST


def test_a_damaged_rig_leaves_the_box_reachable(pi, tmp_path):
    (tmp_path / "rig.toml").write_text("[screen")
    with pi() as (port, _), Host(tmp_path, port) as host:
        assert "rig.toml" in host.status().notices[0]


def test_camera_and_leds_run_only_for_a_host_and_an_eye_view_teaches_nothing(pi, header, tmp_path):
    with pi(PI_RIG) as (port, sensor), Host(tmp_path, port, want_gaze=False) as host:
        assert host.status().frame_rate_hz == 0
        assert (sensor.readouts_ns, lamps(header)) == ([], [False] * 3)
        host.ask(commands.TakeEyeView())
        assert any(change.state for change in header.pin(17).states)
        eventually(lambda: not sensor.streaming and not any(lamps(header)), "the eye view to lapse")
        assert (host.samples(), learnt(host)) == ([], 0)

        host.ask(commands.WantGaze(True))
        eventually(lambda: all(lamps(header)) and host.status().frame_rate_hz > 0)
        host.ask(commands.WantGaze(False))
        eventually(lambda: not sensor.streaming and not any(lamps(header)))


def test_a_pause_captures_nothing_survives_a_restart_and_yields_to_the_button(pi, header, tmp_path):
    with pi(PI_RIG) as (port, sensor), Host(tmp_path, port) as host:
        host.next(Recorded)
        host.ask(commands.Pause(True))
        assert (sensor.streaming, lamps(header)) == (False, [False] * 3)
    captured = len(sensor.readouts_ns)
    with pi(PI_RIG) as (port, sensor), Host(tmp_path, port) as host:
        assert host.status().paused
        for command in (commands.TakeEyeView(), commands.CheckLights()):
            with pytest.raises(RefusedError, match="paused"):
                host.ask(command)
        assert (len(sensor.readouts_ns), host.samples()) == (captured, [])

        header.pin(23).drive_low()
        host.next(Recorded)
        header.pin(23).drive_high()
        header.pin(23).drive_low()
        assert "button" in host.status(lambda status: status.paused).paused
        host.ask(commands.Pause(False))
        assert eventually(lambda: host.seen(Gap))[-1].reason is LinkGapReason.PAUSED


def test_teaching_reaches_the_tracker_and_clicks_come_back_scored(tmp_path, monkeypatch):
    taught = []
    monkeypatch.setattr(Tracker, "add_target", lambda _, target: taught.append(target))
    monkeypatch.setattr(Tracker, "set_saliency", lambda _, saliency: taught.append(saliency))
    monkeypatch.setattr(Tracker, "add_pointer", lambda _, pointer: taught.append(pointer))
    monkeypatch.setattr(Tracker, "follow_face", lambda _, *point_px: taught.append(point_px))
    with playing(tmp_path) as host:
        sample = host.next(Recorded, lambda event: event.sample.fixation).sample
        target, saliency = Target(sample.t_s, sample.t_s + 1, 10, 20), Saliency(sample.t_s, "picture", 1, 2, b"ab")
        click = Click(sample.t_s, 400, 300)
        for command in (commands.AddTarget(target), commands.SetSaliency(saliency), commands.AddClick(click)):
            host.tell_in_device_time(command)
        assert eventually(lambda: host.seen(Checked))[0].check.click == click
        assert taught[:2] == [target, saliency]
        host.tell_in_device_time(commands.AddPointer(Pointer(sample.t_s, 1, 2)))
        host.ask(commands.FollowFace(3, 4))
        assert Pointer(sample.t_s, 1, 2) in taught
        assert (3, 4) in taught


def test_an_empty_chair_is_recorded_in_bundles_with_no_sample_lost(tmp_path):
    with playing(tmp_path, empty_chair=((0, 2),)) as host:
        eventually(lambda: any(sample.gaze for sample in host.samples()))
        dropped = host.status().dropped_frames
    empty = [sample for sample in host.samples() if sample.status is Status.NO_FACE]
    assert 60 - dropped <= len(empty) <= 60
    assert not host.seen(Gap)


def test_120_hz_is_tracked_and_its_backlog_outlasts_the_wait_for_a_lost_host(tmp_path, monkeypatch):
    capacities = []
    monkeypatch.setattr(device_end, "Backlog", lambda boot, size: capacities.append(size) or Backlog(boot, size))
    sim, config = Simulated(seed=1), replace(CONFIG, camera=source.CameraConfig(fps=120))
    played = Playback("simulator", sim.rig, ((row.t_s, row) for row in sim.features(1, 120)), has_pixels=False)
    with (
        closing(Panel()) as panel,
        on_a_thread(config, StateFolder(tmp_path), played, panel, sim.rig) as port,
        Host(tmp_path, port) as host,
    ):
        eventually(lambda: host.seen(Ended))
    assert len(host.samples()) + played.dropped_frames == 120
    assert np.mean([sample.gaze is not None for sample in host.samples()]) > 0.6
    assert capacities[0] > 120 * device_end.LINGER_S


def test_a_source_that_waits_for_its_camera_says_so_and_leaves_a_gap(tmp_path, monkeypatch):
    with playing(tmp_path) as host:
        host.next(Recorded)
        with monkeypatch.context() as patch:
            patch.setattr(Playback, "read", lambda _: time.sleep(0.02))
            patch.setattr(Playback, "problem", "Gone.")
            host.status(lambda status: "Gone." in status.notices)
        eventually(lambda: LinkGapReason.CAMERA in [gap.reason for gap in host.seen(Gap)])


def test_learning_and_freeze_survive_a_restart_and_reset_does_not(tmp_path):
    with playing(tmp_path) as host:
        wait_to_learn(host)
        host.ask(commands.Freeze(True))
        before = decode_snapshot(host.ask(commands.TakeSnapshot()).payload)
    with playing(tmp_path) as host:
        assert host.next(Recorded).sample.frozen
        after = decode_snapshot(host.ask(commands.TakeSnapshot()).payload)
        assert before.keys() == after.keys()
        assert all(np.allclose(before[name], after[name], equal_nan=True) for name in before)
        assert learnt(host) >= 2
        host.ask(commands.Reset())
        assert learnt(host) == 0
    with playing(tmp_path) as host:
        assert learnt(host) == 0


def test_each_participant_has_their_own_learning(tmp_path):
    with playing(tmp_path) as first:
        wait_to_learn(first)
        first.ask(commands.Freeze(True))
        with Host(tmp_path, first.port, participant="P2") as second:
            assert not second.next(Recorded).sample.frozen
            second.ask(commands.Reset())
        status = first.status(lambda status: status.participant == "P1")
        assert status.diagnostics.frozen and status.diagnostics.fixations_learnt >= 2


def test_erase_leaves_no_trace_even_after_the_service_exits(tmp_path):
    with playing(tmp_path, "Zq7-erased") as host:
        wait_to_learn(host)
        for command in (commands.Freeze(True), commands.Pause(True), commands.Pause(False)):
            host.ask(command)
        host.next(Recorded)
        assert len(list(tmp_path.rglob("*Zq7-erased*"))) == 2
        host.ask(commands.Erase("Zq7-erased"))
        assert host.status(lambda status: status.participant is None).notices == ()
    assert [path.name for path in tmp_path.rglob("*") if path.name != "profiles"] == ["secret.toml"]


def test_a_source_without_pictures_refuses_the_eye_view_and_goes_on(tmp_path):
    with playing(tmp_path) as host:
        host.next(Recorded)
        assert not host.ask(commands.Forget(time.time() - 60, time.time())).refused
        with pytest.raises(RefusedError, match="no pictures"):
            host.ask(commands.TakeEyeView())


def test_an_order_takes_effect_once_and_its_outcome_is_known_after_a_restart(tmp_path):
    done, unheard = "a" * 16, "b" * 16
    with playing(tmp_path) as host:
        host.order(done, commands.Reset())
        wait_to_learn(host)
    with playing(tmp_path) as host:
        assert host.order(done, commands.Withdraw()).text == host.order(done, commands.Reset()).text == ""
        assert host.order(unheard, commands.Withdraw()).text == commands.WITHDRAWN
        assert host.order(unheard, commands.Reset()).text == commands.WITHDRAWN
        assert host.seen(DeviceStatus)[-1].diagnostics.fixations_learnt >= 2
        eventually(StateFolder(tmp_path).recording)
        host.ask(commands.WantGaze(False))
        eventually(lambda: not StateFolder(tmp_path).recording())

    OrderLog(StateFolder(tmp_path).orders).begin(BegunOrder("c" * 16, "P1", commands.Reset()))  # and then it crashed
    with playing(tmp_path) as host:
        assert host.order("c" * 16, commands.Withdraw()).text == ""
        assert host.seen(DeviceStatus)[-1].diagnostics.fixations_learnt < 2


def test_forgetting_takes_the_learning_back_and_a_leased_freeze_is_not_saved(tmp_path):
    with playing(tmp_path) as host:
        wait_to_learn(host)
        host.order("a" * 16, commands.Freeze(True, leased=True))
        assert host.seen(DeviceStatus)[-1].freeze_leased  # the status came before the answer
        before = learnt(host)
    start_s = time.time()
    with playing(tmp_path) as host:
        host.status(lambda status: status.diagnostics.fixations_learnt > before)
        host.ask(commands.Pause(True))  # which saves it
        host.ask(commands.Forget(start_s, time.time()))
        assert learnt(host) == before
        host.ask(commands.Forget(start_s - 3600, time.time()))
        assert learnt(host) == 0
    assert not [path for path in StateFolder(tmp_path).profiles.rglob("*") if path.is_file()]


def test_a_rig_that_was_given_up_after_the_device_had_taken_it_is_put_back(tmp_path):
    async def set_up(relay, state):
        device = Device(Pairing(state.secret(), "127.0.0.1", relay.port), want_gaze=False)
        assert await device.reached(PATIENCE_S)
        old, new = device.rig, replace(device.rig, lights=())
        relay.losing = "answers"
        saving = asyncio.create_task(device.set_rig(new))
        await until(lambda: state.rig() == new)
        saving.cancel()
        await until(lambda: not device.connected)
        with pytest.raises(UserError, match="no answer"):
            await device.set_rig(new)
        assert device.rig_in_doubt
        relay.losing = "nothing"
        await until(lambda: not device.rig_in_doubt)
        await device.close()
        assert state.rig() == device.rig == old

    with playing(tmp_path) as host, closing(Relay()) as relay:
        relay.device_port = host.port
        asyncio.run(set_up(relay, StateFolder(tmp_path)))
