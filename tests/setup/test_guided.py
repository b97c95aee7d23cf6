"""`gazeedge setup` as a process, in a real browser, against the real service."""

import itertools
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from playwright.sync_api import expect

from firmware_py.config import DeviceConfig, LinkConfig
from firmware_py.hardware.panel import Panel
from firmware_py.service import Service
from firmware_py.sources.playback import Playback
from gazeedge.apps.setup.form import entries_of
from gazeedge.cli import main
from gazeedge.device_state.folder import StateFolder
from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.desktop.choice import remembered_monitor
from gazeedge.host.desktop.monitors import TrackedMonitor
from gazeedge.host.desktop.system import SystemScreen
from gazeedge.host.presence import Address, sole_companion
from gazeedge.link.commands import Pause
from gazeedge.link.pairing import Pairing, default_pairing_path, pairing_code, save_pairing
from gazeedge.rig import read_rig
from gazeedge.sim.render import Renderer
from tests.device.serving import on_a_thread
from tests.host.browsers import strict_page
from tests.setup.boards import good_poses, picture
from tools.harness.service import PATIENCE_S, ROOT, Host, eventually
from tools.harness.simulated import Simulated
from tools.harness.x11 import x_server

SIM = Simulated(seed=1, rig="small", head_motion="still")
LENS = {"size_px": SIM.rig.camera.size_px, "focal_px": SIM.rig.camera.focal_px, "k1": 0.0, "blur_px": 0.6}
RATE_HZ = 30


class Box:
    """The service, whose camera sees a simulated person unless a board is held up."""

    def __init__(self, folder):
        self.state, self.board = StateFolder(folder), None

    @contextmanager
    def running(self, port=0):
        renderer, config = Renderer(SIM.scenario), DeviceConfig(link=LinkConfig("127.0.0.1", port))

        def cue(t_s):
            return t_s, lambda: renderer.frame(t_s, lights_on=panel.lit) if self.board is None else self.board

        camera = Playback("simulator", SIM.rig, (cue(number / RATE_HZ) for number in itertools.count()))
        with closing(Panel()) as panel, on_a_thread(config, self.state, camera, panel) as port:
            self.pairing = Pairing(self.state.secret(), "127.0.0.1", port)
            yield self


@pytest.fixture
def folder():
    """Where the pairing and the rig go."""
    return default_pairing_path().parent


@contextmanager
def setting_up(*options):
    command = [sys.executable, "-m", "gazeedge", "setup", "--no-browser", *map(str, options)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


def client_of(url):
    port, token = url.rpartition(":")[2].split("/#")
    return Client(Address(int(port), token), PATIENCE_S)


@pytest.fixture
def page(browser):
    with strict_page(browser) as page:
        yield page


def fill_in(page, step, entries):
    page.locator("nav").get_by_role("button", name=step).click()
    for field in page.locator("section:visible .field input").all():
        field.fill(entries[field.get_attribute("name")])


def show_boards(page, box, poses):
    page.locator("nav").get_by_role("button", name="Lens").click()
    page.click("#calibrate")
    for placed in poses:
        before = page.text_content("#tally")
        box.board = picture(placed, **LENS)
        expect(page.locator("#tally")).not_to_have_text(before)
    box.board = None


def test_a_new_rig_is_set_up_across_an_interruption(page, folder, tmp_path):
    entries, poses = entries_of(SIM.rig), list(good_poses(reach=0.8))
    with Box(tmp_path / "device").running() as box:
        with setting_up() as (process, url):
            page.goto(url)
            for code, outcome in (("ABCD@127.0.0.1", "mistyped"), (pairing_code(box.pairing), "Paired")):
                page.fill("#code", code)
                page.press("#code", "Enter")
                expect(page.locator("#paired")).to_contain_text(outcome)
            expect(page.locator("#size")).to_be_visible()
            fill_in(page, "Screen", entries | {"width": "36"})
            expect(page.locator("small.bad")).to_contain_text("“36 cm”")
            page.fill("[name=width]", "36,0 cm")
            fill_in(page, "Camera and LEDs", entries)
            fill_in(page, "Aim and focus", entries)
            expect(page.locator("#view-note")).to_contain_text("close-ups")
            show_boards(page, box, poses[:4])
            with page.expect_download() as download:
                page.click("#board")
            assert download.value.path().read_bytes().startswith(b"%PDF")
            process.send_signal(signal.SIGINT)
            assert "to go on" in process.stdout.read()
            assert (process.wait(), box.state.rig()) == (0, None)

        with setting_up() as (process, url):
            page.goto(url)
            expect(page.locator("[name=width]")).to_have_value("36,0 cm")
            show_boards(page, box, poses[4:])
            expect(page.locator("#fit")).to_contain_text("Calibrated")
            page.click("#next")
            page.click("#save")
            expect(page.locator("#last-view-note")).to_contain_text("Both eyes are found, about 6")
            for _ in range(5):  # a starved service drops the frames that the test needs
                page.click("#check-lights")
                expect(page.locator("#lights")).to_contain_text("LED")
                if "as the rig says." in page.text_content("#lights"):
                    break
            expect(page.locator("#lights")).to_contain_text("GPIO 17 makes the")
            page.click("#finish")
            assert process.wait(PATIENCE_S) == 0

    rig = read_rig(folder / "rig.toml")
    assert rig == box.state.rig()
    assert rig.camera.focal_px == pytest.approx(SIM.rig.camera.focal_px, rel=0.01)
    assert replace(rig, camera=replace(rig.camera, focal_px=SIM.rig.camera.focal_px, distortion=())) == SIM.rig
    assert sorted(path.name for path in folder.iterdir()) == ["pairing.toml", "rig.toml"]
    assert not list(box.state.folder.rglob("*.profile"))


def test_a_second_run_changes_only_what_is_changed_and_teaches_no_participant(folder, tmp_path):
    camera = replace(SIM.rig.camera, focal_px=1500.123, position_mm=(0.017, -165, 3), principal_point_px=(322, 238))
    old, box = replace(SIM.rig, camera=camera), Box(tmp_path / "device")
    box.state.set_rig(old)
    with box.running(), Host(box.state.folder, box.pairing.port, participant="P1") as host:
        save_pairing(folder / "pairing.toml", box.pairing)
        eventually(host.samples)
        with setting_up() as (_, url), client_of(url) as setup:
            host.status(lambda status: status.participant is None)
            eventually(lambda: setup.call("progress")["view"])
            setup.call("enter", {"width": "36 cm"})
            setup.call("save")
            assert box.state.rig() == read_rig(folder / "rig.toml") == old

            setup.call("enter", {"eyes_out": "65"})
            with pytest.raises(UserError, match="Nothing was saved"):
                setup.call("save")
            setup.call("enter", {"eyes_out": "65 cm"})
            assert setup.call("progress")["replaces"]
            setup.call("save")
            new = box.state.rig().camera
            assert (new.looks_at_mm[2], new.focal_px, new.principal_point_px) == (650, 1500.123, (322, 238))
            assert [read_rig(path) for path in folder.glob("rig-*.toml")] == [old]

            host.ask(Pause(True))
            eventually(lambda: setup.call("progress")["paused"])
            with pytest.raises(UserError, match="camera is off"):
                setup.call("eye-view")
            setup.call("resume")
            assert setup.call("eye-view", reply_type=bytes).startswith(b"\xff\xd8")


def test_a_discarded_save_leaves_the_old_rig_on_a_slow_device_and_on_one_that_is_down(
    page, folder, tmp_path, monkeypatch
):
    def change_and_save():
        fill_in(page, "Aim and focus", entries_of(SIM.rig) | {"eyes_out": "650"})
        page.locator("nav").get_by_role("button", name="Save and test").click()
        page.click("#save")

    def set_rig_slowly(service, rig):
        given.append(rig)
        go_on.wait(PATIENCE_S)
        set_rig(service, rig)

    box, given, go_on, set_rig = Box(tmp_path / "device"), [], threading.Event(), Service._set_rig
    monkeypatch.setattr(Service, "_set_rig", set_rig_slowly)
    box.state.set_rig(SIM.rig)
    page.on("dialog", lambda dialog: dialog.accept())
    with ExitStack() as stack:
        with box.running():
            save_pairing(folder / "pairing.toml", box.pairing)
            page.goto(stack.enter_context(setting_up())[1])
            expect(page.locator("[name=width]")).to_have_value("360")
            change_and_save()
            eventually(lambda: given)
            page.reload()
            expect(page.locator("#save")).to_have_text("Saving…")
            page.click("#discard")
            expect(page.locator("#notices")).to_contain_text("Saving was cancelled")
            go_on.set()
            expect(page.locator("#notices")).not_to_contain_text("Saving was cancelled")
            assert (box.state.rig(), given[1:]) == (SIM.rig, [SIM.rig])
        change_and_save()
        page.click("#discard")
        expect(page.locator("#save")).to_have_text("Save and send")
        with box.running(box.pairing.port):
            expect(page.locator("#last-view-note")).to_contain_text("found")
            assert (box.state.rig(), len(given)) == (SIM.rig, 2)
    assert not (folder / "rig-draft.toml").exists()


def test_the_chosen_one_of_two_like_monitors_is_the_one_tracked(page, program, monkeypatch):
    program("Xvfb")
    with x_server(1280, 480) as display:
        monkeypatch.setenv("DISPLAY", display)
        for name, left, output in (("rigs", 0, "screen"), ("other", 640, "none")):
            subprocess.run([program("xrandr"), "--setmonitor", name, f"640/400x480/300+{left}+0", output], check=True)
        with setting_up() as (_, url):
            page.goto(url)
            page.locator("nav").get_by_role("button", name="Screen").click()
            page.get_by_role("button", name="Use screen").click()
            expect(page.locator("#tracked")).to_contain_text("from screen")
        tracked = TrackedMonitor(remembered_monitor(default_pairing_path()))
        assert tracked.find(SystemScreen().monitors(), SIM.rig.screen).name == "screen"


def test_it_does_not_run_beside_a_companion():
    with sole_companion():
        result = CliRunner().invoke(main, ["setup", "--no-browser"])
    assert result.exit_code == 1
    assert "Stop it first" in result.output
