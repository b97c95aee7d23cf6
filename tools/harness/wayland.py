"""A private, headless GNOME desktop: mutter, PipeWire and the real ScreenCast portal, on a session bus of their own."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
from jeepney import DBusAddress, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tools.harness.doubles import wait_for

# Each with the name that it takes on the bus once it is ready.
SERVICES = {
    "/usr/libexec/xdg-permission-store": "org.freedesktop.impl.portal.PermissionStore",
    "/usr/libexec/xdg-desktop-portal-gnome": "org.freedesktop.impl.portal.desktop.gnome",
    "/usr/libexec/xdg-desktop-portal": "org.freedesktop.portal.Desktop",
}
PROGRAMS = ("dbus-daemon", "pipewire", "wireplumber", "mutter", *SERVICES)
ALT, S, ESCAPE, LEFT_BUTTON = 56, 31, 1, 0x110  # Linux's codes

_INPUT = "org.gnome.Mutter.RemoteDesktop"
# No service is started on demand, so every process is ours to end.
_BUS = """<busconfig><type>session</type><listen>unix:path={folder}/bus</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>
"""
_VIEWER = """import select, sys, pygame
pygame.display.init()
window, picture = pygame.display.set_mode((0, 0), pygame.FULLSCREEN), pygame.Surface((1, 1))
while True:
    if told := select.select([0], [], [], 0.02)[0]:
        picture = pygame.image.load(sys.stdin.buffer.raw.readline().decode().strip())
    if pygame.event.get(pygame.WINDOWEXPOSED) or told:
        window.blit(pygame.transform.scale(picture, window.get_size()), (0, 0))
        pygame.display.flip()
    pygame.event.clear()
"""


class Gnome:
    """`environment` leads a client to it. Its programs end with `stack`."""

    def __init__(self, stack, width, height):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wayland-")))
        self.environment = {
            "XDG_RUNTIME_DIR": str(self.folder),
            "XDG_SESSION_TYPE": "wayland",
            "XDG_CURRENT_DESKTOP": "GNOME",
            "WAYLAND_DISPLAY": "wayland-0",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.folder}/bus",
        }
        self._middle = width / 2, height / 2
        self._stack, self._log, self._viewer = stack, stack.enter_context((self.folder / "log").open("wb")), None
        (self.folder / "bus.conf").write_text(_BUS.format(folder=self.folder))
        self._start("dbus-daemon", "--nofork", f"--config-file={self.folder}/bus.conf")
        wait_for((self.folder / "bus").exists)
        self.bus = stack.enter_context(open_dbus_connection(self.environment["DBUS_SESSION_BUS_ADDRESS"]))
        self._start("pipewire")
        wait_for((self.folder / "pipewire-0").exists)
        old = Path("/usr/share/wireplumber/policy.conf").exists()
        self._start("wireplumber", "--config-file=policy.conf" if old else "--profile=policy")  # so, no real devices
        self._start("mutter", "--headless", "--wayland", "--no-x11", f"--virtual-monitor={width}x{height}")
        self._wait_for_name(_INPUT)
        wait_for((self.folder / "wayland-0").exists)
        manager = DBusAddress("/org/gnome/Mutter/RemoteDesktop", _INPUT, _INPUT)
        self._input = DBusAddress(self._call(manager, "CreateSession")[0], _INPUT, f"{_INPUT}.Session")
        self._call(self._input, "Start")
        self.move_pointer(0, 0)  # the first use of each makes the device
        self.press(ALT)
        for program, name in SERVICES.items():
            self._start(program, GSK_RENDERER="cairo", GTK_A11Y="none")
            self._wait_for_name(name)

    def press(self, *keys):
        for key, down in (*((key, True) for key in keys), *((key, False) for key in reversed(keys))):
            self._call(self._input, "NotifyKeyboardKeycode", "ub", (key, down))

    def allow_sharing(self):
        """Click the monitor in the portal's dialog, which is mid-screen, and press Share. Repeat until it has taken."""
        self.move_pointer(-1e4, -1e4)
        self.move_pointer(self._middle[0], self._middle[1] + 25)
        for down in (True, False):
            self._call(self._input, "NotifyPointerButton", "ib", (LEFT_BUTTON, down))
        time.sleep(0.3)
        self.press(ALT, S)
        time.sleep(0.3)

    def move_pointer(self, right, down):
        self._call(self._input, "NotifyPointerMotionRelative", "dd", (right, down))

    def show(self, image_bgr):
        """In a full-screen Wayland window."""
        self._viewer = self._viewer or self._start(sys.executable, "-c", _VIEWER, SDL_VIDEODRIVER="wayland")
        path = self.folder / f"{time.monotonic_ns()}.bmp"
        cv2.imwrite(str(path), image_bgr)
        os.write(self._viewer.stdin.fileno(), f"{path}\n".encode())

    def _start(self, *words, **more):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **self.environment, **more}
        process = subprocess.Popen(words, env=environment, stdin=subprocess.PIPE, stdout=self._log, stderr=self._log)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def _wait_for_name(self, name):
        wait_for(lambda: unwrap_msg(self.bus.send_and_get_reply(message_bus.NameHasOwner(name)))[0])

    def _call(self, *call):
        return unwrap_msg(self.bus.send_and_get_reply(new_method_call(*call)))


@contextmanager
def wayland_desktop(width, height):
    with ExitStack() as stack:
        yield Gnome(stack, width, height)
