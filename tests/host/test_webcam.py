"""`--webcam`: choosing a camera, saying why there is none, and a real face from the first click to the gaze view."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from firmware_py.sources import source, webcams
from firmware_py.sources.source import CameraConfig, CameraError
from gazeedge.cli import main
from gazeedge.host.client import Client
from gazeedge.host.presence import companion_scratch
from gazeedge.host.recording.reader import Recording
from gazeedge.rig import read_rig
from gazeedge.study.participant_index import ParticipantIndex
from tests.host.browsers import picture_of, strict_page
from tests.host.processes import learnt, started
from tests.host.webcam_standin import Camera
from tests.recording.made import run
from tools.harness.doubles import PATIENCE_S, stored_samples, wait_for

COLOUR, GREY, BLACK = (np.full((48, 64, 3), level, np.uint8) for level in ((90, 120, 160), 120, 16))
GRID = [(across / 3, down / 3) for across in range(4) for down in range(4)]
# A busy machine may need more than the half minute for these clicks, and drawing animations in software is slow.
STILL_PAGE = """() => {
    const animate = Element.prototype.animate;
    Element.prototype.animate = function (...how) {
        const animation = animate.apply(this, how);
        this.id === "time-left" ? animation.pause() : animation.finish();
        return animation;
    };
}"""
MOVE_DOT = "(dot, [x, y]) => Object.assign(dot.style, { left: `${100 * x}%`, top: `${100 * y}%` }) && null"


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Each camera is a picture, "no frames", or "will not open". As on Linux, each also has a node for metadata."""
    monkeypatch.setattr(source, "FIRST_FRAME_S", 0.1)
    monkeypatch.setattr(webcams, "_V4L2_CLASS", tmp_path / "sys")
    monkeypatch.setattr(webcams, "_DEVICES", tmp_path)

    def plug_in(*cameras):
        for number in range(2 * len(cameras)):
            (tmp_path / "sys" / f"video{number}").mkdir(parents=True)
            (tmp_path / "sys" / f"video{number}" / "index").write_text(f"{number % 2}\n")
            (tmp_path / f"video{number}").touch()
        kinds = {"no frames": lambda: None, "will not open": None}
        pictures = {2 * n: kinds[each] if isinstance(each, str) else each.copy for n, each in enumerate(cameras)}
        monkeypatch.setattr(cv2, "VideoCapture", partial(Camera, pictures))

    return plug_in


@pytest.mark.parametrize(
    ("cameras", "chosen"), [([GREY, COLOUR], 2), ([BLACK, "no frames", COLOUR], 4), ([COLOUR, COLOUR], 0), ([GREY], 0)]
)
def test_the_first_camera_with_a_colour_picture_is_used_at_the_size_it_has(plug_in, cameras, chosen):
    plug_in(*cameras)
    found = webcams.find_webcam()
    assert (found.index, found.usb_size_px) == (chosen, (64, 48))


@pytest.mark.parametrize(
    ("cameras", "index", "message"),
    [
        ([], None, "no camera was found"),
        (["no frames"], None, "another program is probably using it"),
        (["will not open", GREY], None, "another program is probably using it"),
        ([BLACK], None, "shutter"),
        ([COLOUR], 5, "there is no camera 5"),
    ],
)
def test_each_reason_for_no_picture_has_its_own_message(plug_in, cameras, index, message):
    plug_in(*cameras)
    with pytest.raises(CameraError, match=message):
        webcams.find_webcam(index)


def test_a_refused_permission_is_named_on_linux(plug_in, monkeypatch):
    plug_in("will not open")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may open anything
    with pytest.raises(CameraError, match=r"not allowed to use the camera.*usermod"):
        webcams.find_webcam()


@pytest.mark.parametrize("answer", [2, 3], ids=["refused", "allowed"])
def test_macos_is_made_to_ask_and_its_answer_is_awaited(plug_in, monkeypatch, answer):
    plug_in(COLOUR)
    answers = iter([0, 0])
    monkeypatch.setattr(webcams, "sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(webcams, "_macos_permission", lambda: next(answers, answer))
    if answer == 3:
        assert webcams.find_webcam().index == 0
    else:
        with pytest.raises(CameraError, match="Privacy & Security > Camera"):
            webcams.find_webcam()


def test_a_camera_that_goes_or_is_busy_at_a_resume_is_awaited(monkeypatch):
    pictures, shown = {0: COLOUR.copy}, iter([COLOUR])
    monkeypatch.setattr(cv2, "VideoCapture", partial(Camera, pictures))
    monkeypatch.setattr(webcams, "REOPEN_S", 0.0)
    sides = {cv2.CAP_PROP_FRAME_WIDTH: 64, cv2.CAP_PROP_FRAME_HEIGHT: 48}
    monkeypatch.setattr(Camera, "get", lambda _, key: sides.get(key, 0.0))
    with closing(webcams.Webcam(CameraConfig(driver="usb", usb_size_px=(64, 48)))) as camera:
        del pictures[0]
        camera.start()
        assert (camera.read(), camera.problem) == (None, webcams.LOST)
        pictures[0] = lambda: next(shown, None)  # one frame, and then the lid closes
        assert wait_for(camera.read) and camera.problem is None
        assert (camera.read(), camera.problem) == (None, webcams.LOST)
        pictures[0] = COLOUR.copy
        assert wait_for(camera.read) and camera.problem is None


@pytest.mark.parametrize("words", [("forget", 1), ("erase", "P1", "--yes")])
def test_the_profile_of_a_killed_webcam_run_is_forgotten_and_erased(words):
    (companion_scratch() / "profiles").mkdir(parents=True)
    CliRunner().invoke(main, [*map(str, words), "--wait=0"], catch_exceptions=False)
    assert not companion_scratch().exists()


def test_the_services_message_is_the_commands():
    assert run("demo", "--camera", 63, status=1).endswith(
        "\nError: there is no camera 63. Leave out --camera, and one is chosen\n"
    )
    assert "only with --record" in run("host", "--webcam", "--study", "study.toml", status=2)


@pytest.fixture
def look_at(shared_data, tmp_path, monkeypatch):
    """Has the person of `laptop-1` look at whichever of their 16 dots is nearest. Both places are fractions."""
    folder = shared_data / "captures" / "laptop-1"
    frames = pd.read_csv(folder / "frames.csv").merge(pd.read_csv(folder / "truth.csv"), on="t_s")
    frames = frames.drop_duplicates(["x_px", "y_px"])
    places = frames[["x_px", "y_px"]].to_numpy() / read_rig(folder / "rig.toml").screen.size_px
    (tmp_path / "sitecustomize.py").write_text("from tests.host.webcam_standin import install; install()")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])]))
    monkeypatch.setenv("STANDIN_PICTURE", str(tmp_path / "picture"))

    def look_at(across, down):
        nearest = np.linalg.norm(places - (across, down), axis=1).argmin()
        (tmp_path / "next").write_text(str(folder / frames.file.iloc[nearest]))
        (tmp_path / "next").replace(tmp_path / "picture")
        return places[nearest].tolist()

    look_at(0.5, 0.5)
    return look_at


def after_frames(client, count):
    return next(each for number, each in enumerate(client.samples()) if number == count)


def test_host_records_from_the_webcam_and_obeys_the_controls(look_at, tmp_path):
    path = tmp_path / "me.sqlite"
    with started("host", "--webcam", "--record", path, "--participant", "P1") as host, Client() as client:
        wait_for(lambda: client.state().recording and any(each.sample.features.head for each in stored_samples(path)))
        assert "camera" in run("pause")
        assert client.state().device.paused
        run("resume")
        assert "Forgot" in run("forget", 1)
        assert list(companion_scratch().glob("*/secret.toml"))
        with Recording(path) as recording:
            assert (recording.header.rig.lights, recording.header.simulated) == ((), False)
        assert ParticipantIndex("P1").noted("recording") == [str(path)]
        run("erase", "P1", "--yes", "--wait", 0)
        assert (host.wait(PATIENCE_S), path.exists(), companion_scratch().exists()) == (0, False, False)


def test_the_demo_goes_from_dots_to_the_persons_own_gaze(look_at, browser):
    size = {"width": 1366, "height": 768}
    with started("demo", "--webcam", "--no-browser") as demo, Client() as client:
        url = demo.stdout.readline().split()[-1]
        with strict_page(browser, viewport=size, screen=size) as page:
            page.goto(url)
            page.click("#enter")
            expect(page.locator("#bubble")).to_be_visible()
            page.evaluate(STILL_PAGE)
            wait_for(client.latest)
            for across, down in np.random.default_rng(1).permutation(GRID):
                place = look_at(across, down)  # the person cannot follow the dot, so it goes to where they look
                page.locator("#bubble").evaluate(MOVE_DOT, place)
                after_frames(client, 9)
                page.mouse.click(place[0] * size["width"], place[1] * size["height"])
                after_frames(client, 1)
            wait_for(lambda: learnt(client).clicks_learnt >= len(GRID) - 2)
            page.evaluate('document.getElementById("time-left").getAnimations()[0].finish()')
            page.wait_for_selector("body.showing")
            look_at(0.35, 0.35)
            left = after_frames(client, 15)
            look_at(0.65, 0.65)
            right = after_frames(client, 15)
            assert left.x_px < 0.47 * 1920 < 0.53 * 1920 < right.x_px
            drawn = picture_of(page.locator("#gaze"))
            assert drawn[:, 683:].std() > drawn[:, :683].std()
        demo.terminate()
        assert (demo.wait(PATIENCE_S), "Traceback" in demo.stderr.read()) == (0, False)
