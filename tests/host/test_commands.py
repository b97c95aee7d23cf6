"""`gazeedge host` and `gazeedge demo`, as processes, with the real service at the other end of the real link."""

import asyncio
import csv
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from gazeedge.apps.demo.device import running_device
from gazeedge.apps.demo.progress import true_errors_deg
from gazeedge.apps.demo.script import Script
from gazeedge.cli import main
from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.desktop.monitors import Monitor
from gazeedge.host.desktop.system import SystemMouse, SystemScreen
from gazeedge.host.presence import sole_companion, state_folder
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from gazeedge.link.pairing import default_pairing_path, save_pairing
from gazeedge.records import Click, Pointer, Target
from gazeedge.sim.capture import write_capture
from gazeedge.tracker import Tracker
from tests.host.processes import learnt, started
from tools.harness.doubles import PATIENCE_S, in_loop, stored, stored_samples, until, wait_for
from tools.harness.simulated import Simulated
from tools.harness.x11 import show, windows, x_server

SIM = Simulated(seed=1, clicks_per_min=120)
WIDTH, HEIGHT = SIM.rig.screen.size_px


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Long enough for a slow machine. Its truth is unreadable, as nothing may read it."""
    folder = tmp_path_factory.mktemp("capture")
    write_capture(SIM.scenario, folder, seconds=6)
    write_capture(Simulated(seed=1, content="film").scenario, folder / "long", seconds=300)
    (folder / "truth.csv").write_bytes(b"\xff")
    return folder


@pytest.fixture
def device(capture):
    with running_device([f"--capture={capture / 'long'}"]) as device:
        save_pairing(default_pairing_path(), device.pairing)
        yield device


def children(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_real_clicks_and_a_real_picture_reach_the_learner(device, program, tmp_path, monkeypatch):
    program("Xvfb")
    path, clicked = tmp_path / "p.sqlite", []
    picture = cv2.circle(np.full((HEIGHT // 2, WIDTH // 2, 3), 90, np.uint8), (150, 120), 25, (0, 0, 255), -1)

    def click(x, y):
        subprocess.run([program("xdotool"), "mousemove", str(x), str(y), "click", "1"], check=True)

    def click_where_they_look():
        gaze = client.latest()
        if gaze and gaze.fixation and SIM.rig.screen.contains(gaze.x_px, gaze.y_px):
            clicked.append((int(gaze.x_px / 2), int(gaze.y_px / 2)))
            click(*clicked[-1])
        return learnt(client).clicks_learnt

    with x_server(WIDTH // 2, HEIGHT // 2) as display:
        monkeypatch.setenv("DISPLAY", display)
        monkeypatch.setenv("BROWSER", f"sh -c 'touch {tmp_path}/opened' %s")
        with started("host", "--record", path, "--participant", "P07") as host, Client() as client:
            assert wait_for(lambda: client.state().evidence.source) == f"screen ({WIDTH // 2}×{HEIGHT // 2})"
            counts = []  # until the first screenshot reaches the device, the centre prior teaches
            for _ in range(2):
                assert len(list(itertools.islice(client.samples(), 60))) == 60
                counts.append(learnt(client).fixations_learnt)
            on_black = counts[1]
            show(display, picture)
            wait_for(lambda: learnt(client).fixations_learnt > on_black + 1)
            wait_for(click_where_they_look)
            assert client.state().device.participant == "P07"
            assert (windows(display), (tmp_path / "opened").exists()) == ([], False)

            client.pause()
            wait_for(lambda: client.state().device.paused)
            click(1, 1)
            client.pause(False)
            wait_for(client.latest)
            host.terminate()
            assert host.wait(PATIENCE_S) == 0
            assert "Traceback" not in host.stderr.read()

    assert on_black - counts[0] <= 1
    clicks = {(round(each.x_px / 2), round(each.y_px / 2)) for each in stored(path, schema.CLICKS)}
    assert clicks
    assert clicks <= set(clicked)
    assert stored(path, schema.CLICK_CHECKS)
    grid = [each for each in stored(path, schema.SALIENCY) if each.kind == "picture"][-1].grid()
    peak = np.divide(np.unravel_index(grid.argmax(), grid.shape), grid.shape) * picture.shape[:2]
    assert peak == pytest.approx((120, 150), abs=30)
    assert GapReason.PAUSED in [gap.reason for gap in stored(path, schema.GAPS)]


def test_a_new_layout_is_seen_and_each_monitor_grabbed_alone_until_the_display_goes(program, monkeypatch):
    program("Xvfb")
    with x_server(640, 240) as display:
        monkeypatch.setenv("DISPLAY", display)
        show(display, np.hstack([np.full((240, 320, 3), level, np.uint8) for level in (10, 200)]))
        screen = SystemScreen()
        assert screen.grab(screen.monitors()[0]).shape == (240, 640, 4)
        subprocess.run([program("xrandr"), "--setmonitor", "right", "320/1x240/1+320+0", "none"], check=True)
        [right] = [each for each in screen.monitors() if each.left]
        assert right == Monitor(320, 0, 320, 240, right.name)
        assert screen.grab(right)[..., :3].min() == 200
    for use in (screen.monitors, lambda: screen.grab(right), lambda: screen.grab(right)):
        with pytest.raises(UserError):  # the server is gone
            use()
    screen.close()


@pytest.mark.skipif(sys.platform != "linux", reason="needs X11")
def test_the_pointer_is_followed_until_the_display_goes(program, monkeypatch):
    from gazeedge.host.desktop.x11_pointer import poll_pointer

    def move_to(x, y):
        subprocess.run([program("xdotool"), "mousemove", str(x), str(y)], check=True)

    program("Xvfb")
    places, across = [], itertools.cycle(range(100))
    polling = threading.Thread(
        target=poll_pointer, args=(lambda *at: places.append(at), threading.Event()), daemon=True
    )
    with x_server(640, 240) as display:
        monkeypatch.setenv("DISPLAY", display)
        polling.start()
        wait_for(lambda: move_to(next(across), 5) or places)
        move_to(600, 200)
        wait_for(lambda: places[-1] == (600, 200))
    polling.join(PATIENCE_S)
    assert not polling.is_alive()


def test_a_listener_that_fails_is_reported_and_not_started_again_at_every_look(program, monkeypatch):
    program("Xvfb")
    failures, mouse = [], SystemMouse()
    monkeypatch.setattr(threading, "excepthook", failures.append)
    with x_server(320, 240, "-extension", "RECORD") as display:
        monkeypatch.setenv("DISPLAY", display)
        with pytest.raises(UserError, match="listen for clicks"):
            wait_for(lambda: mouse.listen(print))
    assert len(failures) == 1


def test_a_killed_companion_is_restarted_and_no_sample_is_lost(device, tmp_path):
    path = tmp_path / "p.sqlite"
    with started("host", "--record", path) as host, Client() as client:
        wait_for(lambda: client.state().recording)
        client.mark("before")
        wait_for(lambda: client.state().recording and len(stored_samples(path)) > 20)
        host.kill()
    kept = len(stored_samples(path))
    with started("host", "--record", path), Client() as client:
        wait_for(lambda: client.state().recording)
        client.mark("after")
        wait_for(client.latest)
        assert any("desktop session" in notice for notice in wait_for(lambda: client.state().notices))
    samples = stored_samples(path)
    assert len(samples) > kept
    assert [sample.sequence for sample in samples] == list(range(samples[0].sequence, samples[-1].sequence + 1))
    offsets_s = [sample.t_s - sample.sample.t_s for sample in samples]
    assert np.ptp(offsets_s) < 0.1
    assert [marker.text for marker in stored(path, schema.MARKERS)] == ["before", "after"]
    assert GapReason.COMPANION_STOPPED in [gap.reason for gap in stored(path, schema.GAPS)]


def test_the_demo_records_a_capture_in_its_own_time_and_leaves_nothing_else(capture, tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "work"))
    path, table = tmp_path / "work" / "demo.sqlite", tmp_path / "gaze.csv"
    with started("demo", "--capture", capture, "--seconds", 4, "--no-browser", "--out", path) as demo:
        [service] = children(demo)
        assert (demo.wait(PATIENCE_S), demo.stderr.read()) == (0, "")
        assert "95% radius" in demo.stdout.read()
    assert has_ended(service)
    assert list(path.parent.iterdir()) == [path]
    assert not state_folder().exists()

    assert CliRunner().invoke(main, ["export", str(path), "--format", "csv", "-o", str(table)]).exit_code == 0
    frames = [30 * float(row["t_s"]) for row in csv.DictReader(table.read_text().splitlines())]
    assert frames == pytest.approx(np.round(frames), abs=0.01)
    assert (round(frames[0]), len(frames) > 60, frames[-1] < 120) == (0, True, True)
    first = next(SIM.clicks(4))
    click = stored(path, schema.CLICKS)[0]
    assert (click.t_s, click.x_px) == pytest.approx((first.t_s, first.x_px), abs=0.05)
    assert [each.kind for each in stored(path, schema.SALIENCY)][:2] == ["picture", "picture"]


def test_a_demo_opens_its_page_and_stops_on_ctrl_c_even_beside_another_companion(capture, tmp_path, monkeypatch):
    path = tmp_path / "demo.sqlite"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BROWSER", f"sh -c 'touch {tmp_path}/opened' %s")
    with sole_companion(), started("demo", "--capture", capture / "long", "--out", path) as demo:
        service = children(demo)[0]
        wait_for(lambda: (tmp_path / "opened").exists() and path.exists() and stored_samples(path))
        assert os.getpgid(service) != demo.pid  # or Ctrl-C would end it before its last samples were collected
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait(PATIENCE_S) == 0
        assert "Traceback" not in demo.stderr.read()
    assert has_ended(service)
    assert [*tmp_path.glob("demo*"), *tmp_path.glob("gazeedge-page-*")] == [path]


def test_the_demo_says_plainly_that_the_service_died(capture):
    with started("demo", "--capture", capture / "long", "--no-browser") as demo:
        os.kill(*children(demo), signal.SIGKILL)
        assert demo.wait(PATIENCE_S) == 1
        assert demo.stderr.read().endswith("Error: the device's service was killed by signal 9\n")


def test_a_killed_demo_takes_the_service_with_it(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with started("demo", "--capture", capture / "long", "--no-browser") as demo:
        [service] = children(demo)
        demo.kill()
    assert wait_for(lambda: has_ended(service))


def test_a_terminal_closed_while_the_demo_starts_leaves_nothing(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-m", "gazeedge", "demo", "--capture", capture / "long"]) as demo:
        wait_for(lambda: list(tmp_path.glob("gazeedge-demo-*/device.toml")))
        demo.send_signal(signal.SIGHUP)
    assert (demo.returncode, list(tmp_path.glob("gazeedge-demo-*"))) == (0, [])


@in_loop
async def test_the_demo_keeps_a_click_before_a_long_gap_in_the_frames_but_not_one_from_a_pause():
    frames = itertools.chain([(10.0, 110.0), (10.1, 110.1), (10.2, 110.2)], itertools.repeat((15.0, 115.0)))
    cues = [(5.0, Click(5.0, 1, 1)), (10.3, Click(10.3, 1, 1)), (11, Pointer(11, 2, 2)), (13, Target(12, 13, 3, 3))]
    emitted = []
    script = Script("", iter(cues), frames.__next__, emitted.append)
    watching = asyncio.create_task(script.watch(SIM.rig.screen, emitted.append))
    await until(lambda: len(emitted) >= 5)
    watching.cancel()
    assert [each.t_s for each in emitted if isinstance(each, Click)] == [pytest.approx(110.3)]
    assert emitted[-2:] == [Pointer(111, 2, 2), Target(112, 113, 3, 3)]


def test_the_demos_error_against_the_simulator_is_the_true_one():
    tracker = Tracker(SIM.rig)
    samples = [tracker.process_features(features) for features in SIM.features(2)]
    errors_deg = true_errors_deg(SIM.scenario, SIM.rig.screen, samples, 0.0)
    assert np.mean(errors_deg) == pytest.approx(np.nanmean(SIM.sample_errors_deg(samples)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo --capture missing", "not a folder"),
        ("demo --capture broken", "has none of"),
        ("demo --out broken/rig.toml", "already exists"),
        ("demo --out missing/demo.sqlite", "no folder"),
        ("host", "not paired"),
        ("host --participant ../x", "cannot be a participant code"),
        ("host --participant=", "cannot be a participant code"),
        ("page", "no companion is running"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(arguments, message, capture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("broken").mkdir()
    shutil.copy(capture / "rig.toml", "broken")
    result = CliRunner().invoke(main, arguments.split())
    assert result.exit_code == 1
    assert message in result.output
