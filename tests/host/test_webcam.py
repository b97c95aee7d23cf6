"""`--webcam`: choosing a camera, saying why there is none, and a real face from the first click to the gaze view."""

import os
from contextlib import closing
from functools import partial

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from firmware_py.sources import source, webcam, webcam_search
from firmware_py.sources.source import CameraError
from gazeedge.apps.webcam import LAPTOP
from gazeedge.device_state.folder import StateFolder
from gazeedge.host.client import Client
from gazeedge.host.presence import state_folder
from tests.host.browsers import picture_of, strict_page
from tests.host.processes import learnt, started
from tests.host.webcam_standin import Camera, laptop_person
from tests.recording.made import run
from tools.harness.doubles import PATIENCE_S, wait_for

COLOUR, GREY, BLACK = (np.full((120, 160, 3), level, np.uint8) for level in ((90, 120, 160), 120, 16))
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
    monkeypatch.setattr(webcam_search, "_V4L2_CLASS", tmp_path / "sys")
    monkeypatch.setattr(webcam_search, "_DEVICES", tmp_path)

    def plug_in(*cameras):
        for number in range(2 * len(cameras)):
            (tmp_path / "sys" / f"video{number}").mkdir(parents=True)
            (tmp_path / "sys" / f"video{number}" / "index").write_text(f"{number % 2}\n")
            (tmp_path / "sys" / f"video{number}" / "name").write_text(f"Model {number // 2}\n")
            (tmp_path / f"video{number}").touch()
        kinds = {"no frames": lambda: None, "will not open": None}
        pictures = {2 * n: kinds[each] if isinstance(each, str) else each.copy for n, each in enumerate(cameras)}
        monkeypatch.setattr(cv2, "VideoCapture", partial(Camera, pictures))
        return pictures

    return plug_in


@pytest.mark.parametrize(
    ("cameras", "chosen"), [([GREY, COLOUR], 2), ([BLACK, "no frames", COLOUR], 4), ([COLOUR, COLOUR], 0), ([GREY], 0)]
)
def test_the_first_camera_with_a_colour_picture_is_used_at_the_size_it_has(plug_in, cameras, chosen):
    plug_in(*cameras)
    found = webcam_search.find_webcam()
    assert (found.index, found.usb_size_px) == (chosen, (160, 120))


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
        webcam_search.find_webcam(index)


def test_a_refused_permission_is_named_on_linux(plug_in, monkeypatch):
    plug_in("will not open")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may open anything
    with pytest.raises(CameraError, match=r"not allowed to use the camera.*usermod"):
        webcam_search.find_webcam()


@pytest.mark.parametrize("answer", [2, 3], ids=["refused", "allowed"])
def test_macos_is_made_to_ask_and_its_answer_is_awaited(plug_in, monkeypatch, answer):
    plug_in(COLOUR)
    answers = iter([0, 0])
    monkeypatch.setattr(webcam_search, "sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(webcam_search, "_macos_permission", lambda: next(answers, answer))
    webcam_search.ask_permission()
    if answer == 3:
        assert webcam_search.find_webcam().index == 0
    else:
        with pytest.raises(CameraError, match="Privacy & Security > Camera"):
            webcam_search.find_webcam()


def test_a_camera_that_goes_or_is_busy_is_awaited_and_no_other_takes_its_place(plug_in, monkeypatch, tmp_path):
    pictures, state, shown = plug_in(COLOUR, COLOUR // 2), StateFolder(tmp_path / "state"), iter([COLOUR] * 2)
    monkeypatch.setattr(webcam, "REOPEN_S", 0.0)
    webcam.Webcam(state, LAPTOP).choose()
    with closing(webcam.Webcam(state, LAPTOP, same_camera=True)) as camera:
        assert camera.assumed_rig.camera.size_px == (160, 120)
        del pictures[0]
        camera.start()
        assert (camera.read(), camera.problem) == (None, webcam.LOST)
        pictures[0] = lambda: next(shown, None)  # one frame, and then the lid closes
        monkeypatch.setattr(source, "FIRST_FRAME_S", PATIENCE_S)
        assert wait_for(camera.read) and camera.problem is None
        assert (camera.read(), camera.problem) == (None, webcam.LOST)
        (tmp_path / "video0").unlink()
        assert camera.read() is None and "Model 0 is not there" in camera.problem
        (tmp_path / "sys" / "video2" / "name").write_text("Model 0")  # plugged in again, under another number
        assert wait_for(camera.read) and (camera.name, camera.problem) == ("camera 2", None)


def test_the_services_message_is_the_commands():
    assert run("demo", "--camera", 63, status=1).endswith(
        "\nError: there is no camera 63. Leave out --camera, and one is chosen\n"
    )


@pytest.fixture
def look_at(shared_data, tmp_path, monkeypatch):
    return laptop_person(shared_data, tmp_path, monkeypatch)


def after_frames(client, count):
    return next(each for number, each in enumerate(client.samples()) if number == count)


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
    assert not state_folder().exists()
