"""The device's service as a child process on this computer, for the demo and for the webcam."""

import asyncio
import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gazeedge.errors import UserError
from gazeedge.host.presence import LOOPBACK
from gazeedge.link.pairing import Pairing

START_TIMEOUT_S = 600.0  # the first start compiles the kernels, and macOS may wait for leave to use the camera
EXIT_TIMEOUT_S = 5.0
POLL_S = 0.1
ALIVE_EVERY_S = 0.5
KEPT_LINES = 200
_READY = re.compile(r"listening on .*:(\d+)\n")
_CAMERA = re.compile(r"using (camera .*)\n")
# Ctrl-C must reach only the companion, which first collects the service's last samples.
_OWN_GROUP: dict[str, Any] = {"process_group": 0}
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class DeviceProcess:
    """Starts `gazeedge-device` with those arguments. `camera` names its webcam, once it has one.

    A byte on its input twice a second tells it that this process still runs. Closing that input asks it to stop: on
    Windows, `terminate` would kill it with the camera and its files open.
    """

    def __init__(self, arguments: Sequence[str], secret: bytes) -> None:
        self.camera: str | None = None
        self._secret, self._port, self._lines = secret, 0, deque[str](maxlen=KEPT_LINES)
        self._deadline_s, self._closing = time.monotonic() + START_TIMEOUT_S, threading.Event()
        command = [sys.executable, "-P", "-m", "firmware_py", *arguments]
        ours, theirs = os.pipe()  # not Popen's own, which it would close under the thread that reads it
        self._reader = threading.Thread(target=self._read, args=(ours,), name="device-output", daemon=True)
        self._reader.start()
        try:
            self._process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, **_OWN_GROUP
            )
        finally:
            os.close(theirs)
        threading.Thread(target=self._show_life, name="device-input", daemon=True).start()

    @property
    def pairing(self) -> Pairing:
        """It reaches the service, once that `is_ready`."""
        return Pairing(self._secret, LOOPBACK, self._port)

    def is_ready(self) -> bool:
        """Whether its models and kernels are loaded, and it listens. Raises `UserError` if it never will."""
        if not self._port and self._process.poll() is not None:
            raise self._failure()
        if not self._port and time.monotonic() > self._deadline_s:
            raise UserError(f"the device's service has not started after {START_TIMEOUT_S:.0f} s, and was stopped")
        return bool(self._port)

    def has_ended(self) -> bool:
        """Raises `UserError` if it has ended badly."""
        if self._process.poll():
            raise self._failure()
        return self._process.returncode is not None

    async def wait(self) -> None:
        while not self.has_ended():
            await asyncio.sleep(POLL_S)

    def close(self) -> None:
        self._closing.set()
        try:
            self._process.wait(EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _show_life(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while not self._closing.wait(ALIVE_EVERY_S):
                pipe.write(b".")

    def _read(self, output_fd: int) -> None:
        with os.fdopen(output_fd, encoding="utf-8", errors="replace") as output:
            for line in output:
                self._lines.append(line)
                if ready := _READY.fullmatch(line):
                    self._port = int(ready[1])
                elif camera := _CAMERA.fullmatch(line):
                    self.camera = camera[1]

    def _failure(self) -> UserError:
        self._reader.join(EXIT_TIMEOUT_S)
        status, log = self._process.returncode, "".join(self._lines.copy())
        if status < 0:
            return UserError(f"the device's service was killed by signal {-status}")
        if explained := re.findall(r"^Error: (.*)$", log, re.MULTILINE):
            return UserError(explained[-1])
        last_line = log.strip().rpartition("\n")[2]
        return UserError(f"the device's service stopped: {last_line or f'exit status {status}'}")
