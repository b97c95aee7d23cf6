"""The real PyGaze and pylsl against `gazeedge demo`."""

import json
import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.interfaces.lsl import Outlet
from gazeedge.host.recording import schema
from gazeedge.sim.capture import write_capture
from tests.interfaces.peers import MARKERS
from tools.harness.doubles import PATIENCE_S, Bench, stored, stored_samples
from tools.harness.simulated import Simulated

SIM = Simulated(seed=1, content="film", glances_per_min=0)


def run_peers(program, folder):
    isolated = [program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("needs unprivileged network namespaces")
    write_capture(SIM.scenario, folder / "capture", seconds=200)
    script = [sys.executable, "-m", "tests.interfaces.peers", folder, "2", "--capture", folder / "capture"]
    command = [*isolated, "sh", "-c", '"$0" link set lo up && exec "$@"', program("ip"), *script]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, process_group=0) as peers:
        try:
            output, _ = peers.communicate(timeout=3 * PATIENCE_S)
        finally:
            with suppress(ProcessLookupError):  # PyGaze's threads outlive a failure
                os.killpg(peers.pid, signal.SIGKILL)
    assert peers.returncode == 0
    return json.loads(output.splitlines()[-1])


def test_pygaze_and_an_lsl_inlet_work_against_the_demo(program, tmp_path):
    seen = run_peers(program, tmp_path)
    path = tmp_path / "demo.sqlite"
    samples = stored_samples(path)
    check_pygaze(seen["pygaze"], path, samples)
    check_lsl(seen["lsl"], samples)


def test_a_missing_pylsl_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    with pytest.raises(UserError, match="pip install"):
        Outlet(Bench().companion)


def check_pygaze(seen, path, samples):
    gazes_px = [(each.sample.gaze.x_px, each.sample.gaze.y_px) for each in samples if each.sample.gaze]
    assert seen["calibrated"] == [True, True]
    assert np.min(seen["accuracy_px"]) > 0
    assert max(min(math.dist(seen[name], px) for px in gazes_px) for name in ("gaze_px", "fixation_px")) < 0.05
    assert len([point for point in stored(path, schema.VALIDATIONS) if point.eye == "both"]) == 4
    assert stored(path, schema.TARGETS) == []
    assert [marker.text for marker in stored(path, schema.MARKERS)] == [*MARKERS, "0"]  # PyGaze's farewell
    logged = [row.split("\t")[-1] for row in path.with_name("pygaze.tsv").read_text().splitlines()[1:]]
    assert [text for text in logged if text != "0"] == [marker.replace("\n", " ") for marker in MARKERS]


def check_lsl(seen, samples):
    info = ElementTree.fromstring(seen["xml"])
    channels = [{part.tag: part.text for part in node} for node in info.findall("desc/channels/channel")]
    assert info.findtext("type") == "Gaze"
    assert all({"label", "eye", "type", "unit"} <= channel.keys() for channel in channels)
    assert [channels[0][key] for key in ("eye", "type", "unit")] == ["both", "ScreenX", "pixels"]

    rows = [dict(zip((c["label"] for c in channels), each["values"], strict=True)) for each in seen["samples"]]
    assert any(row["confidence"] for row in rows)
    for row in rows:
        sample = min(samples, key=lambda each: abs(each.sample.t_s + seen["zero_s"] - row["device_time_s"])).sample
        gaze = (sample.gaze.x_px, sample.gaze.y_px) if sample.gaze else (math.nan, math.nan)
        assert (row["x_px"], row["y_px"]) == pytest.approx(gaze, abs=0.01, nan_ok=True)
        if sample.right:
            assert (row["right_y_px"], row["right_eye_z_mm"]) == pytest.approx(
                (sample.right.y_px, sample.right.position_mm[2]), abs=0.01
            )
        assert (row["confidence"], row["visitor"]) == (bool(sample.gaze), sample.visitor)
    # Stamps of arrival would jitter against the device's clock.
    offsets_s = [each["stamp_s"] - row["host_time_s"] for each, row in zip(seen["samples"], rows, strict=True)]
    assert np.median(np.abs(np.diff(offsets_s))) < 2e-5
    assert 0 < min(each["age_s"] for each in seen["samples"]) < 2
