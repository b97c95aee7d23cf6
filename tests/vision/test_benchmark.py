"""That the benchmark runs and counts fairly. No time is judged here."""

import re
import sys

import click
import pytest
from click.testing import CliRunner

from tools.benchmark import __main__ as benchmark
from tools.benchmark import inputs, peers
from tools.benchmark.turns import run_by_turns

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")


def test_each_process_is_charged_its_own_time_and_memory():
    busy = "import time; held = b'x' * 100_000_000\nwhile time.process_time() < 0.7: pass"
    costs = run_by_turns({"busy": [sys.executable, "-c", busy], "idle": ["sleep", "1"]})
    assert costs["idle"].cpu_s < 0.7 <= costs["busy"].cpu_s
    assert costs["idle"].peak_mb < 100 < costs["busy"].peak_mb


def test_a_failure_shows_what_the_process_said():
    with pytest.raises(click.ClickException, match="broken failed:\nno such model"):
        run_by_turns({"slow": ["sleep", "600"], "broken": [sys.executable, "-c", "exit('no such model')"]})


def test_it_runs_on_simulated_frames_where_no_peer_can_be_installed(monkeypatch):
    monkeypatch.setattr(peers, "python_of", lambda peer: None)
    monkeypatch.setattr(inputs, "EMPTY_ROOM_FRAMES", 5)
    result = CliRunner().invoke(benchmark.main, ["--seconds", "1"])
    assert result.exit_code == 0, result.output
    assert re.search(r"mean CPU a frame, ms +[\d.]+ +-\n", result.output)
    assert float(re.search(r"following: within 3 px, % +([\d.]+)", result.output)[1]) > 90
    assert float(re.search(r"pupils and glints, both eyes +([\d.]+)", result.output)[1]) > 0
