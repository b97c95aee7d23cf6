"""The real service, link and companion together."""

import signal
import subprocess
import sys
import time

import pytest

from gazeedge.apps.demo.device import running_device
from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording
from gazeedge.link.pairing import default_pairing_path, save_pairing
from gazeedge.sim.capture import write_capture
from gazeedge.study.file import read_study
from tests.host.test_commands import started
from tests.recording.made import run
from tests.study.made import study_file
from tools.harness.doubles import PATIENCE_S, stored, stored_samples, wait_for
from tools.harness.service import ROOT
from tools.harness.simulated import Simulated


def test_a_new_pairing_a_suspended_companion_and_three_participants(tmp_path, paired_with_nothing):
    write_capture(Simulated(seed=1, content="film").scenario, tmp_path / "capture", seconds=600, rate_hz=10)
    third = study_file(tmp_path / "third")
    with (
        running_device([f"--capture={tmp_path / 'capture'}"]) as device,
        started("host", "--participant", "P01", "--record", tmp_path / "P01.sqlite") as host,
        Client() as client,
    ):
        with pytest.raises(UserError, match="out of reach"):
            client.switch_participant("P02")
        save_pairing(default_pairing_path(), device.pairing)
        wait_for(client.latest)

        host.send_signal(signal.SIGSTOP)
        try:
            paused_s = time.time()
            assert "camera and LEDs are off" in run("pause", "--wait", PATIENCE_S)
            assert "which confirmed" in run("erase", "P09", "--yes", "--wait", PATIENCE_S)  # and P01's goes on
        finally:
            host.send_signal(signal.SIGCONT)
        wait_for(lambda: (state := client.state()).paused and state.device)
        resumed_s = time.time()
        run("resume", "--wait", PATIENCE_S)

        for who, code in ((None, "P01"), ("P02", "P02"), (str(third), "Zq7")):
            if who:
                client.switch_participant(who)
            wait_for(
                lambda code=code: client.latest() and (status := client.state().device) and status.participant == code
            )
            client.mark(code)
            with client.frozen():
                assert client.state().frozen
        with pytest.raises(UserError, match="study file"):
            client.switch_participant("P04")
        host.terminate()
        assert host.wait(PATIENCE_S) == 0

    files = [tmp_path / "P01.sqlite", tmp_path / "P02.sqlite", *read_study(third).day_files()]
    assert [marker.text for file in files for marker in stored(file, schema.MARKERS)] == ["P01", "P02", "Zq7"]
    sequences = [each.sequence for file in files for each in stored_samples(file)]
    assert sequences == sorted(set(sequences))
    assert all(map(stored_samples, files))
    with Recording(files[0]) as recording:
        taken_s = [recording.utc_s(t_s) for t_s, _ in recording.frame_times()]
    assert not [t_s for t_s in taken_s if paused_s + 1 < t_s < resumed_s]


@pytest.mark.skipif(sys.platform != "linux", reason="the soak needs Linux's shared clocks")
def test_a_short_soak():
    command = [sys.executable, "-m", "tools.soak", "--seed", "2", "--steps", "24"]
    soak = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert soak.stdout.endswith("No breach.\n"), soak.stdout + soak.stderr
