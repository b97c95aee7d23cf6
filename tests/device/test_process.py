"""The service as systemd would run it."""

import resource
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from gazeedge.link.commands import Pause
from gazeedge.link.events import Connected, Ended, Recorded
from gazeedge.link.messages import DeviceStatus
from gazeedge.link.pairing import device_secret, parse_code
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.capture import write_capture
from gazeedge.vision.models import FOLDER_VARIABLE, cache_path
from tests.device import libcamera_standin
from tests.device.pi_standin import SETTINGS
from tools.harness.service import PATIENCE_S, ROOT, Host, eventually, service_process

ON, OFF = ["GPIO17 high", "GPIO27 high"], ["GPIO17 low", "GPIO27 low"]


@pytest.fixture
def systemd(tmp_path_factory):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path_factory.mktemp("run") / "notify"))
        listener.settimeout(PATIENCE_S)
        yield listener


@pytest.fixture
def tracking(picamera2_installed, tmp_path, systemd):
    """The process on a stand-in Pi, and a host that has begun to get gaze from it."""
    libcamera_standin.write_tunings(tmp_path)
    (tmp_path / "rig.toml").write_text(Scenario(SETTINGS).rig.toml())
    environment = {"HOME": str(tmp_path), FOLDER_VARIABLE: str(cache_path().parent)}
    environment |= {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "400000"}
    options = {"module": "tests.device.pi_standin", "environment": environment, "stderr": subprocess.PIPE}
    with service_process(tmp_path, **options) as (process, port), Host(tmp_path, port, participant="P1") as host:
        host.next(Recorded, lambda event: event.sample.gaze)
        yield process, host


def tell(process, line):
    print(line, file=process.stdin, flush=True)


def pin_changes(process):
    process.wait(PATIENCE_S)
    return process.stdout.read().splitlines()


def waiting(systemd):
    messages = []
    systemd.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            messages.append(systemd.recv(4096).decode())
    return messages


def test_sigterm_darkens_saves_and_tells_systemd(tracking, systemd, tmp_path):
    process, _ = tracking
    messages = []
    eventually(lambda: messages.extend(waiting(systemd)) or messages.count("WATCHDOG=1") >= 3)
    process.send_signal(signal.SIGTERM)
    eventually(lambda: messages.extend(waiting(systemd)) or process.poll() is not None)
    changes = pin_changes(process)
    assert (changes[:2], changes[-2:], process.returncode) == (ON, OFF, 0)
    messages += waiting(systemd)
    assert (messages[0], messages[-1]) == ("READY=1", "STOPPING=1")
    assert (tmp_path / "profiles/P1/current.profile").exists()


def test_an_exception_darkens_the_leds(tracking):
    process, _ = tracking
    tell(process, "break the tracker")
    assert (pin_changes(process)[-2:], process.returncode) == (OFF, 1)
    assert "ZeroDivisionError" in process.stderr.read()


def test_a_stalled_camera_darkens_tells_the_host_and_exits(tracking, tmp_path):
    process, host = tracking
    tell(process, "pull the cable")
    assert (pin_changes(process)[-2:], process.returncode) == (OFF, 1)
    complaint = process.stderr.read()
    assert "check its cable" in complaint and "Traceback" not in complaint
    eventually(lambda: "check its cable" in "".join(host.seen(DeviceStatus)[-1].notices))
    assert (tmp_path / "profiles/P1/current.profile").exists()


def test_a_hung_loop_goes_dark_and_starves_the_watchdog(tracking, systemd):
    process, _ = tracking
    tell(process, "hang the tracker")
    lines = []
    while "hung" not in lines or [line for line in lines if line != "hung"][-2:] != OFF:
        lines.append(process.stdout.readline().strip())
        assert lines[-1], "the service exited"
        if lines[-1] == "hung":
            assert "WATCHDOG=1" in waiting(systemd)
    assert waiting(systemd) == []  # the LEDs went dark by their own timer, which is longer than the watchdog's
    assert process.poll() is None
    process.kill()


def test_a_capture_plays_in_its_own_time_and_ends_cleanly(tmp_path):
    write_capture(Scenario(Settings()), tmp_path / "capture", seconds=3)
    with service_process(tmp_path, "--capture", tmp_path / "capture", "--seconds", 1) as (process, port):
        with Host(tmp_path, port) as host:
            eventually(lambda: host.seen(Ended))
            dropped = host.status().dropped_frames
        assert process.wait(PATIENCE_S) == 0
    hello = host.seen(Connected)[-1].hello
    frames = [(sample.t_s - hello.source_zero_s) * 30 for sample in host.samples()]
    assert (hello.source, len(frames) + dropped) == ("capture", 30)
    assert frames == pytest.approx([round(frame) for frame in frames], abs=0.002)
    assert not (tmp_path / "profiles").exists()  # a guest is never saved


def test_a_full_disk_stops_saving_and_not_tracking(tmp_path):
    write_capture(Scenario(Settings()), tmp_path / "capture", seconds=PATIENCE_S)
    options = "--capture", tmp_path / "capture", "--until-stdin-closes"
    with service_process(tmp_path, *options, stderr=subprocess.PIPE) as (process, port):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))  # no byte more can be written to any file
        with Host(tmp_path, port, participant="P1") as host:
            host.next(Recorded)
            host.ask(Pause(True))
            assert "was not saved" in host.status(lambda status: status.notices).notices[0]
            assert (tmp_path / "paused").exists()
            host.ask(Pause(False))
            host.next(Recorded, lambda event: event.sample.gaze)
        process.stdin.close()
        assert process.wait(PATIENCE_S) == 0
        log = process.stderr.read()
    assert "was not saved" in log and "P1" not in log
    assert not [path for path in (tmp_path / "profiles").rglob("*") if path.is_file()]


def device(*arguments):
    command = [sys.executable, "-m", "firmware_py", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_pair_prints_a_lasting_code_until_it_is_renewed(tmp_path):
    first = parse_code(device("pair", "--state", tmp_path, "--address", "pi.local", "--port", 5000).stdout)
    assert (first.secret, first.address, first.port) == (device_secret(tmp_path / "secret.toml"), "pi.local", 5000)
    assert parse_code(device("pair", "--state", tmp_path, "--renew").stdout).secret != first.secret


def test_played_gaze_cannot_reach_the_real_state_folder_by_default(monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    done = device("run", "--simulate")
    assert done.returncode == 2 and "--state" in done.stderr
