"""A study that records programs and excludes one, with real windows under a real window manager."""

import re
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, closing
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.desktop.programs import SystemWindows
from gazeedge.host.desktop.system import SystemMouse
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from tests.host.processes import paired_capture, started
from tests.recording.made import run
from tests.study.made import study_file, traces
from tools.harness.doubles import stored, stored_samples, wait_for
from tools.harness.x11 import x_server

TITLE, ADDRESS = "Letter to my oncologist", "clinic.example.org"


@pytest.fixture
def launch(program, monkeypatch, tmp_path_factory):
    """Starts programs on an X server of its own."""
    program("Xvfb")
    with ExitStack() as stack:
        monkeypatch.setenv("DISPLAY", stack.enter_context(x_server(840, 525)))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

        def launch(name, *words):
            process = stack.enter_context(subprocess.Popen([program(name), *words], stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        yield launch


def names():
    try:
        with closing(SystemWindows()) as desktop:
            return [each.program for each in desktop.windows()]
    except UserError:
        return None


def test_the_pointer_is_polled_until_the_mouse_is_closed(launch, monkeypatch):
    monkeypatch.setattr(SystemMouse, "_start_listener", lambda _: None)  # pynput's would outlive this X server
    moves, steps = [], count(100)
    with closing(SystemMouse()) as mouse:
        mouse.listen(print, lambda x, y, _: moves.append((x, y)))
        wait_for(lambda: launch("xdotool", "mousemove", str(next(steps)), "70").wait() == 0 and moves)
        launch("xdotool", "mousemove", "31", "41").wait()
        wait_for(lambda: moves[-1] == (31, 41))
    wait_for(lambda: "pointer" not in [thread.name for thread in threading.enumerate()])


def test_programs_are_recorded_without_titles_and_an_excluded_one_leaves_a_gap(launch, tmp_path):
    def open_window(name, geometry):
        process = launch("xterm", "-class", name, "-name", ADDRESS, "-title", TITLE, "-geometry", geometry, "-e", "cat")
        wait_for(lambda: names()[:1] == [name])
        return process

    def go_on_recording():
        wait_for(lambda: client.state().outage is None)
        with closing(client.samples()) as samples:
            deque(islice(samples, 70), 0)

    manager = launch("openbox")
    wait_for(lambda: names() == [])
    open_window("Editor", "69x38+0+0")
    open_window("Browser", "69x38+420+0")
    study = study_file(tmp_path / "study")
    text = re.sub(r"(?m)^(store_programs|excluded_programs) =.*$", "", study.read_text())
    study.write_text(f'store_programs = true\nexcluded_programs = ["vault"]\n{text}')

    with paired_capture(tmp_path) as rig, ExitStack() as stack:
        run("study", "enrol", study)
        stack.enter_context(started("host", "--study", study))
        client = stack.enter_context(Client())
        [day] = wait_for(lambda: list(study.parent.glob("recordings/Zq7*.sqlite")))
        go_on_recording()
        vault = open_window("Vault", "30x10+300+200")
        opened_s = time.monotonic()
        assert run("programs", "--study", study).splitlines() == ["Vault  (excluded)", "Browser", "Editor"]
        wait_for(lambda: client.state().excluded and time.monotonic() > opened_s + 1)
        in_front_s = time.monotonic() - opened_s
        vault.kill()
        go_on_recording()
        manager.kill()
        wait_for(lambda: any("cannot be known" in notice for notice in client.state().notices))

    reasons = {GapReason.EXCLUDED, GapReason.PROGRAM_UNKNOWN}  # a slow desktop turns part of one into the other
    gaps = [gap for gap in stored(day, schema.GAPS) if gap.reason in reasons]
    assert {gap.reason for gap in gaps} == reasons
    assert sum(gap.end_s - gap.start_s for gap in gaps) >= in_front_s
    assert [each for each in stored_samples(day) for gap in gaps if gap.start_s < each.t_s < gap.end_s] == []
    half_px = rig.screen.size_px[0] / 2
    browser, editor = stored(day, schema.PROGRAMS)[0].windows
    assert (editor.program, editor.left_px, editor.top_px) == ("Editor", 0, 0)
    assert (browser.program, browser.left_px, browser.width_px) == ("Browser", half_px, pytest.approx(half_px, abs=10))
    assert traces(tmp_path, TITLE.encode(), ADDRESS.encode(), b"Vault") == []

    run("aoi", day, "--programs", "-o", tmp_path / "dwell.csv")
    dwell_s = pd.read_csv(tmp_path / "dwell.csv").groupby("aoi").dwell_s.sum()
    x_px = np.array(
        [each.sample.gaze.x_px for each in stored_samples(day) if each.sample.fixation and each.sample.gaze]
    )
    assert dwell_s.sum() > 2
    assert dwell_s.get("Editor", 0) / dwell_s.sum() == pytest.approx(np.mean(x_px < half_px), abs=0.15)
