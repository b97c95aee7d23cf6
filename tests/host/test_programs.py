"""The pointer, which programs are on the screen, and those that a study excludes."""

import asyncio
import time

import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.desktop import exclusion
from gazeedge.host.desktop.monitors import Monitor
from gazeedge.host.desktop.programs import SystemWindows
from gazeedge.host.desktop.programs.layout import DesktopWindow
from gazeedge.host.evidence import EvidenceState
from gazeedge.host.recording.entries import Programs, StudyTerms, Window
from gazeedge.records import Click, Pointer, Saliency
from tests.host.test_desktop import TRACKED, Desk, picture
from tools.harness.doubles import in_loop, until

EDITOR = DesktopWindow("Editor", 0, 0, 1000, 1080, focused=True)
VAULT = DesktopWindow("KeePassXC", 900, 0, 1020, 1080)
PANEL = DesktopWindow("Panel", 0, 0, 1920, 30, floating=True)


def desk_with(*windows, monitor=TRACKED, **terms):
    desk = Desk(monitor)
    desk.open_windows, desk.terms = list(windows), StudyTerms("P", **terms)
    return desk


def test_the_pointer_is_thinned_and_keeps_the_place_where_it_stopped():
    desk = desk_with(monitor=Monitor(100, 0, 960, 540))
    desk.look(object)
    for step in range(301):
        desk.now_s += 0.001
        desk.move(100 + step, 50, False)
    desk.move(0, 0, True)
    moves = desk.look(Pointer)
    assert 6 <= len(moves) <= 8
    assert (moves[0].x_px, moves[-1].x_px, moves[-1].y_px) == pytest.approx((0, 600, 100))
    assert np.all(np.diff([each.t_s for each in moves]) > 0)
    desk.move(400, 50, False)  # a Wayland frame repeats the place
    assert desk.look(Pointer) == []


def test_neither_the_pointer_nor_programs_are_sensed_unless_the_terms_name_them():
    desk = desk_with(pointer=False)
    desk.open_windows = AssertionError("asked for the windows")
    assert desk.look(Programs) == []
    assert desk.move is None


def test_windows_are_cut_to_the_monitor_in_the_rigs_pixels_and_told_only_when_they_change():
    hidden, elsewhere = DesktopWindow("Hidden", 10, 10, 50, 50), DesktopWindow("Elsewhere", 960, 0, 500, 500)
    front = DesktopWindow("Editor", -100, 0, 580, 600)
    desk = desk_with(front, hidden, elsewhere, monitor=Monitor(0, 0, 960, 540), programs=True)
    assert [each.windows for each in desk.look(Programs)] == [(Window("Editor", 0, 0, 960, 1080),)]
    assert desk.look(Programs) == []
    desk.open_windows = UserError("No manager.")
    programs, state = desk.look((Programs, EvidenceState))
    assert (programs.windows, state.problems) == ((), ("Which program is looked at is not recorded. No manager.",))


@pytest.mark.parametrize(
    ("wanted", "name", "excluded"),
    [
        ("keepass", "KeePassXC", True),
        ("Google Chrome", "Google-chrome", True),
        ("chrome.exe", "Google Chrome", True),
        ("firefox", "firefox-esr", True),
        (" SIGNAL ", "org.signal.Signal", True),
        ("R", "R", True),
        ("R", "Rhythmbox", False),
        ("word", "1Password", False),
        ("", "Editor", False),
    ],
)
def test_a_program_is_excluded_by_the_names_that_people_write(wanted, name, excluded):
    assert DesktopWindow(name, 0, 0, 1, 1).is_among([wanted]) == excluded


@pytest.mark.parametrize(
    "windows",
    [
        [PANEL, VAULT, EDITOR],
        [DesktopWindow("Editor", 0, 0, 9, 9), DesktopWindow("KeePassXC", 5000, 0, 9, 9, focused=True)],
        [DesktopWindow("", 0, 0, 9, 9, focused=True)],
        UserError("No manager."),
    ],
    ids=["topmost", "focused on another monitor", "nameless", "unknown"],
)
def test_nothing_is_sensed_while_an_excluded_program_is_or_may_be_in_front(windows):
    desk = desk_with(EDITOR, programs=True, excluded_programs=("keepass",))
    desk.look(object)
    desk.press(10, 10, False)
    desk.open_windows, grab, desk.grab = windows, desk.grab, None
    saliency, programs = desk.look((Saliency, Programs, Click))
    assert (saliency.kind, programs.windows) == ("blank", ())
    desk.press(10, 10, False)
    desk.move(10, 10, False)
    desk.open_windows, desk.grab = [EDITOR], grab
    assert desk.look((Click, Pointer)) == []
    assert desk.click(10, 10) == [(10, 10)]


def test_an_excluded_program_behind_another_gives_no_name_picture_or_click():
    maps = []
    for secret in (1, 2):
        desk = desk_with(PANEL, EDITOR, VAULT, programs=True, excluded_programs=("keepass",))
        desk.image[:, 1000:] = picture(secret)[:, 1000:]
        saliency, programs = desk.look((Saliency, Programs))
        maps.append(saliency.cells)
    assert maps[0] == maps[1] != b""
    assert [each.program for each in programs.windows] == ["Panel", "Editor", ""]
    assert (desk.click(950, 500), desk.click(1050, 500)) == ([(950, 500)], [])


@in_loop
async def test_an_exclusion_starts_at_the_last_clear_moment_and_holds_while_the_desktop_is_silent(monkeypatch):
    monkeypatch.setattr(exclusion, "POLL_S", 0.01)
    monkeypatch.setattr(exclusion, "ANSWER_S", 60.0)  # until the end, a busy machine is no silent desktop
    desk, told = desk_with(EDITOR), []
    desk.close = lambda: None
    task = asyncio.create_task(exclusion.watch_exclusions(time.monotonic, lambda: ["keepass"], told.append, desk))
    await until(lambda: told)
    desk.open_windows, switched_s = [VAULT], time.monotonic()
    await until(lambda: told[-1].active)
    assert (told[0].active, told[-1].problem, told[-1].t_s <= switched_s) == (False, None, True)
    desk.open_windows, left_s = [EDITOR], time.monotonic()
    await until(lambda: not told[-1].active)
    assert told[-1].t_s >= left_s
    monkeypatch.setattr(exclusion, "ANSWER_S", 0.01)
    desk.windows = lambda: time.sleep(0.1) or [EDITOR]
    await until(lambda: any(each.active and "does not answer" in (each.problem or "") for each in told))
    task.cancel()


def test_wayland_is_named_as_the_reason(monkeypatch):
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    with pytest.raises(UserError, match=r"Wayland does not say .* X11"):
        SystemWindows().windows()
