"""Monitors, clicks and screenshots, on a desktop that the test arranges."""

import ctypes
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.desktop.choice import remember_monitor, remembered_monitor
from gazeedge.host.desktop.monitors import Monitor, TrackedMonitor
from gazeedge.host.desktop.programs import SystemWindows
from gazeedge.host.desktop.ribbon import COLOURS_RGB, shows_ribbon
from gazeedge.host.desktop.sampler import OWN_PAGE, DesktopSampler
from gazeedge.host.desktop.system import SystemMouse, SystemScreen
from gazeedge.host.evidence import EvidenceState
from gazeedge.host.recording.entries import StudyTerms
from gazeedge.records import Click, Saliency
from gazeedge.sim.pictures import paint
from tools.harness.doubles import RIG

TRACKED = Monitor(0, 0, 1920, 1080, "DP-1")
LAPTOP = Monitor(1920, 0, 2560, 1600, "eDP-1")


def picture(index):
    return cv2.resize(paint(1, index, (320, 180)), (1920, 1080))


def with_ribbon(image, scale=1.0, shift=0):
    stripes = np.clip(np.array(COLOURS_RGB)[:, ::-1] + shift, 0, 255)[np.arange(324) // 18 % 3].astype(np.uint8)
    ribbon = cv2.resize(np.tile(stripes, (6, 1, 1)), None, fx=scale, fy=scale)
    image[101 : 101 + ribbon.shape[0], 203 : 203 + ribbon.shape[1]] = ribbon
    return image


class Desk:
    """Stands for the system's screen, mouse and windows at once."""

    def __init__(self, *layout, wanted=None):
        self.layout, self.image, self.now_s = layout, picture(0), 0.0
        self.sampler = DesktopSampler(lambda: self.now_s, RIG.screen, TrackedMonitor(wanted), self, self, self)
        self.terms, self.any_shape, self.open_windows = StudyTerms("P", pointer=False), False, []

    def monitors(self):
        return self.layout

    def grab(self, _monitor):
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2BGRA)

    def listen(self, on_press, on_move):
        self.press, self.move = on_press, on_move

    def windows(self):
        if isinstance(self.open_windows, Exception):
            raise self.open_windows
        return self.open_windows

    def look(self, kind):
        self.now_s += 0.25
        return [item for item in self.sampler.poll(self.terms, self.any_shape) if isinstance(item, kind)]

    def click(self, x, y, injected=False):
        self.look(Click)
        self.press(x, y, injected)
        return [(click.x_px, click.y_px) for click in self.look(Click)]


def test_a_monitor_left_of_the_main_one_has_negative_coordinates():
    desk = Desk(Monitor(0, 0, 2560, 1440, "main"), Monitor(-1920, -200, 1920, 1080, "left"))
    assert desk.click(-1440, 70) == [(480, 270)]
    assert desk.click(0, 70) == desk.click(-100, 880) == []


@pytest.mark.parametrize("scale", [1.0, 1.5, 2.0])
def test_clicks_are_in_the_rigs_pixels_at_any_scaling(scale):
    width, height = round(1920 / scale), round(1080 / scale)
    desk = Desk(Monitor(0, 0, 1440, 900, "laptop"), Monitor(1440, 0, width, height, "b"), wanted="2")
    assert desk.click(1440 + 0.75 * width, 0.25 * height) == [(1440, 270)]


def test_a_click_keeps_the_time_of_its_arrival_and_an_injected_one_is_ignored():
    desk = Desk(TRACKED)
    assert desk.click(5, 5, injected=True) == []
    desk.now_s = 10.0
    desk.press(5, 5, False)
    assert [click.t_s for click in desk.look(Click)] == [10.0]


def test_the_same_monitor_is_followed_through_docking_and_a_new_resolution():
    desk = Desk(TRACKED, LAPTOP)
    assert desk.click(960, 540) == [(960, 540)]
    desk.press(960, 540, False)  # in one layout or the other: nobody knows which
    desk.layout = Monitor(0, 0, 1920, 1080, "eDP-1"), Monitor(1920, 0, 1280, 720, "DP-1")
    assert desk.look(Click) == []
    assert desk.click(1920 + 1200, 700) == [pytest.approx((1800, 1050))]
    assert desk.click(960, 540) == []


def test_monitors_with_no_names_are_followed_by_size_and_place():
    desk = Desk(Monitor(0, 0, 1440, 900), Monitor(1440, 0, 1920, 1080))
    assert desk.click(1440, 0) == [(0, 0)]
    desk.layout = Monitor(0, 0, 1440, 900), Monitor(1440, 0, 960, 540)
    assert desk.click(1920, 270) == [(960, 540)]
    desk.layout = (Monitor(0, 0, 1280, 720),)
    assert desk.click(100, 100) == []


@pytest.mark.parametrize(
    ("layout", "problem"),
    [([Monitor(0, 0, 1920, 1080, "eDP-1")], "not connected"), ([Monitor(0, 0, 1024, 768, "DP-1")], "another shape")],
)
def test_an_unplugged_or_letterboxed_monitor_teaches_nothing_until_it_is_back(layout, problem):
    desk = Desk(TRACKED)
    desk.look(Saliency)
    desk.layout = layout
    saliency, state = desk.look(object)
    assert saliency.kind == "blank"
    assert problem in state.problems[0]
    assert desk.click(500, 500) == []
    desk.layout = (TRACKED,)
    assert [each.kind for each in desk.look(Saliency)] == ["picture"]


def test_two_like_monitors_are_not_guessed_between_unless_they_are_mirrored():
    desk = Desk(TRACKED, Monitor(-1920, 0, 1920, 1080, "DP-2"))
    saliency, state = desk.look(object)
    assert saliency.kind == "unknown"
    assert "2: DP-2 (1920×1080) at -1920, 0" in state.problems[0]
    desk.layout = TRACKED, Monitor(0, 0, 1920, 1080, "DP-2")
    assert desk.click(10, 10) == [(10, 10)]


def test_a_laptop_gives_way_to_the_rigs_monitor_when_it_is_docked():
    laptop = Monitor(0, 0, 2560, 1440, "eDP-1")
    desk = Desk(laptop)
    desk.look(object)
    desk.layout = laptop, Monitor(2560, 0, 1920, 1080, "DP-1")
    assert (desk.click(10, 10), desk.click(2570, 10)) == ([], [(10, 10)])


def test_the_monitor_chosen_at_set_up_is_remembered_by_name_or_else_by_number(tmp_path):
    pairing, nameless = tmp_path / "pairing.toml", [Monitor(0, 0, 1440, 900), Monitor(1440, 0, 1920, 1080)]
    for monitors, remembered in (([LAPTOP, TRACKED], "DP-1"), (nameless, "2"), ([TRACKED], None)):
        remember_monitor(pairing, monitors[-1], monitors)
        assert remembered_monitor(pairing) == remembered


def test_a_wrong_monitor_name_lists_the_right_ones():
    with pytest.raises(UserError, match=r"1: DP-1 \(1920×1080\) at 0, 0; 2: eDP-1"):
        TrackedMonitor("HDMI-1").find([TRACKED, LAPTOP], RIG.screen)


def test_a_map_is_made_only_when_the_screen_changes():
    desk = Desk(TRACKED)
    assert [each.changed for each in desk.look(Saliency)] == [True]
    desk.image[500:520, 900:902] = 0  # a caret
    assert desk.look(Saliency) == []
    desk.image[300:600, 300:700] = 255  # a menu
    assert [each.changed for each in desk.look(Saliency)] == [False]
    desk.image = picture(1)
    assert [each.changed for each in desk.look(Saliency)] == [True]


@pytest.mark.parametrize("level", [0, 255])
def test_a_black_or_white_screen_is_blank(level):
    desk = Desk(TRACKED)
    desk.image[:] = level
    assert [each.kind for each in desk.look(Saliency)] == ["blank"]


def test_our_own_page_teaches_nothing_while_it_is_in_view():
    desk = Desk(TRACKED)
    desk.image = with_ribbon(picture(0))
    saliency, state = desk.look(object)
    assert (saliency.kind, state.problems, state.own_page) == ("blank", (OWN_PAGE,), True)
    desk.press(10, 10, False)  # the click that hides it
    desk.image = picture(0)
    assert [type(each) for each in desk.look(object)] == [Saliency, EvidenceState]
    assert desk.click(10, 10) == [(10, 10)]


@pytest.mark.parametrize(("scale", "shift"), [(0.67, 0), (1, 30), (1.25, -30), (1.5, 0), (3, 0)])
def test_the_ribbon_is_found_under_zoom_and_colour_shifts(scale, shift):
    assert shows_ribbon(with_ribbon(picture(2), scale, shift))


def test_pictures_and_confetti_in_the_ribbons_colours_are_not_the_ribbon():
    confetti = np.array(COLOURS_RGB, np.uint8)[np.random.default_rng(1).integers(3, size=(60, 107)), ::-1]
    images = [*map(picture, range(8)), cv2.resize(confetti, (1920, 1080), interpolation=cv2.INTER_NEAREST)]
    assert not any(map(shows_ribbon, images))


def problem_with_the_real_desktop():
    sampler = DesktopSampler(float, RIG.screen, TrackedMonitor(), SystemScreen(), SystemMouse(), SystemWindows())
    saliency, state = sampler.poll(StudyTerms("P"))
    assert saliency.kind == "unknown"
    [problem] = state.problems
    return problem


@pytest.mark.skipif(sys.platform != "linux", reason="needs a system that can lack a display")
class TestMissingEvidenceHasARemedy:
    def test_with_no_display(self):
        assert "desktop session" in problem_with_the_real_desktop()

    def test_without_the_host_extra(self, monkeypatch):
        for name in ("mss", "pynput"):
            monkeypatch.setitem(sys.modules, name, None)
        assert "pip install '.[host]'" in problem_with_the_real_desktop()


@pytest.mark.parametrize(
    ("use", "pane"),
    [(lambda: SystemScreen().grab(TRACKED), "Screen Recording"), (lambda: SystemMouse().listen(print), "Input Monit")],
)
def test_a_missing_macos_permission_is_named(use, pane, monkeypatch):
    refusals = SimpleNamespace(CGPreflightScreenCaptureAccess=lambda: False, CGPreflightListenEventAccess=lambda: False)
    with monkeypatch.context() as patch, pytest.raises(UserError, match=pane):
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(ctypes, "CDLL", lambda _: refusals)
        use()


def test_clicks_go_on_when_the_screen_may_not_be_read():
    def refuse(_monitor):
        raise UserError("no permission")

    desk = Desk(TRACKED)
    desk.grab = refuse
    assert [each.kind for each in desk.look(Saliency)] == ["unknown"]
    assert desk.click(10, 10) == [(10, 10)]


@pytest.mark.parametrize("size", [(1366, 768), (1280, 1024), (3440, 1440)])
def test_a_rehearsal_learns_from_the_main_monitor_whatever_its_shape(size):
    desk = Desk(Monitor(size[0], 0, *size, "second"), Monitor(0, 0, *size, "main"))
    desk.any_shape = True
    assert [each.kind for each in desk.look(Saliency)] == ["picture"]
    assert desk.click(size[0] / 2, size[1] / 4) == [(960, 270)]
