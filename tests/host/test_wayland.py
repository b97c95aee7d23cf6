"""Wayland: a real GNOME compositor, portal and PipeWire; and a scripted portal for locking and stopping."""

import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gazeedge.errors import UserError
from gazeedge.host.client import Client
from gazeedge.host.desktop.wayland import screen
from gazeedge.host.desktop.wayland.portal import Grant, NotGranted
from gazeedge.host.recording import schema
from tests.host.processes import learnt, paired_capture, started
from tools.harness import wayland
from tools.harness.doubles import stored, wait_for

WIDTH, HEIGHT = 840, 600  # not the rig's shape, as in a rehearsal


def test_permission_is_asked_once_and_then_a_picture_and_the_pointer_reach_the_learner(program, tmp_path, monkeypatch):
    for name in wayland.PROGRAMS:
        program(name)
    path = tmp_path / "p.sqlite"
    picture = cv2.circle(np.full((HEIGHT, WIDTH, 3), 90, np.uint8), (210, 150), 25, (0, 0, 255), -1)

    def peak():
        maps = [each.grid() for each in stored(path, schema.SALIENCY) if each.kind == "picture"]
        return np.divide(np.unravel_index(maps[-1].argmax(), maps[-1].shape), maps[-1].shape) if maps else (0, 0)

    with wayland.wayland_desktop(WIDTH, HEIGHT) as desktop, paired_capture(tmp_path) as rig:
        for name, value in desktop.environment.items():
            monkeypatch.setenv(name, value)
        with started("host", "--record", path), Client() as client:
            wait_for(lambda: any("gazeedge permit" in notice for notice in client.state().notices))
            with subprocess.Popen([sys.executable, "-m", "gazeedge", "permit"], stdout=subprocess.PIPE) as permit:
                wait_for(lambda: desktop.allow_sharing() or permit.poll() is not None)
                assert b"will share the screen" in permit.stdout.read()

            desktop.show(picture)
            wait_for(lambda: client.state().recording and peak() == pytest.approx((0.25, 0.25), abs=0.06))
            before = learnt(client).fixations_learnt
            wait_for(lambda: learnt(client).fixations_learnt > before + 1)

            client.pause()
            wait_for(lambda: client.state().device.paused)
            client.pause(False)  # shares again, with the next token and no question
            wait_for(lambda: client.state().evidence.source == f"shared screen ({WIDTH}×{HEIGHT})")
            assert client.state().evidence.problems == ()
            desktop.move_pointer(-1e4, -1e4)
            desktop.move_pointer(0.75 * WIDTH, 0.5 * HEIGHT)
            place_px = pytest.approx(np.multiply(rig.screen.size_px, (0.75, 0.5)), abs=3)
            wait_for(lambda: any((each.x_px, each.y_px) == place_px for each in stored(path, schema.POINTER)))


class ScriptedPortal:
    """Each token serves once, as with the real portal. `asked` counts the questions put to the user."""

    def __init__(self):
        self.locked = self.stopped = False
        self.allows, self.token, self.asked, self.now_s = True, None, 0, 0.0

    def start(self, token, pointer, answer_s):
        assert not self.locked, "GNOME would refuse, and the token would be spent"
        self.asked += token != self.token
        if token != self.token and not self.allows:
            raise NotGranted("Nobody answered.")
        self.stopped, self.token = False, f"after {self.token}"
        return Grant(1, self.token, False)

    def problem(self, shared):
        self.now_s += 100
        try:
            shared.monitors()
        except UserError as error:
            return str(error)
        return None


@pytest.fixture
def portal(monkeypatch):
    portal = ScriptedPortal()
    portal.open_pipewire = portal.close = int
    portal.session_closed, portal.screen_locked = lambda: portal.stopped, lambda: portal.locked
    stream = SimpleNamespace(ended=False, close=int, frame=lambda: np.zeros((9, 16, 4), np.uint8))
    monkeypatch.setattr(screen, "_open_portal", lambda: portal)
    monkeypatch.setattr(screen, "VideoStream", lambda *_: stream)
    return portal


def test_sharing_that_someone_stopped_stays_off_until_the_next_unlock(portal):
    shared = screen.SharedScreen(lambda: False, lambda: portal.now_s)
    assert (portal.problem(shared), portal.asked) == (screen.NOT_PERMITTED, 0)
    screen.ask_permission()
    assert portal.problem(shared) is None
    portal.stopped = True
    assert [portal.problem(shared) for _ in range(3)] == [screen.STOPPED] * 3
    portal.locked = True
    assert portal.problem(shared) == screen.LOCKED
    portal.locked = False
    assert (portal.problem(shared), portal.asked) == (None, 1)


def test_a_permission_that_no_longer_holds_costs_the_participant_one_question(portal):
    screen.ask_permission()
    portal.token, portal.allows = "revoked", False
    for _ in range(2):  # also after a restart
        shared = screen.SharedScreen(lambda: False, lambda: portal.now_s)
        assert all("gazeedge permit" in portal.problem(shared) for _ in range(3))
    assert portal.asked == 2


def test_with_no_portal_the_remedy_is_named():
    with pytest.raises(UserError, match="xdg-desktop-portal"):
        screen.ask_permission()
