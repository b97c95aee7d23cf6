"""The device's service, as a child process with a state folder of its own."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazeedge.errors import UserError
from gazeedge.host.presence import LOOPBACK
from gazeedge.link.pairing import Pairing, parse_code

START_TIMEOUT_S = 600.0  # the first start compiles the kernels, and macOS may wait for leave to use the camera
EXIT_TIMEOUT_S = 5.0
POLL_S = 0.1
KEPT_LINES = 200
_READY = re.compile(r"^listening on .*:(\d+)\n", re.MULTILINE)
_CAMERA = re.compile(r"^using (camera .*)$", re.MULTILINE)
# Ctrl-C must reach only the companion, which first collects the service's last samples.
_OWN_GROUP: dict[str, Any] = {"process_group": 0}
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class DeviceProcess:
    """A service that has started. `pairing` reaches it, and `camera` names its webcam, if it has one."""

    def __init__(self, process: subprocess.Popen[bytes], output_fd: int, secret: bytes) -> None:
        self._process, self._lines = process, deque[str](maxlen=KEPT_LINES)
        self._reader = threading.Thread(target=self._read, args=(output_fd,), name="device-output", daemon=True)
        self._reader.start()
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while not (ready := _READY.search(self._output())):
            if process.poll() is not None:
                raise self._failure()
            if time.monotonic() > deadline_s:
                raise UserError(f"the device's service has not started after {START_TIMEOUT_S:.0f} s, and was stopped")
            time.sleep(POLL_S)
        self.pairing = Pairing(secret, LOOPBACK, int(ready[1]))
        self.camera = next(iter(_CAMERA.findall(self._output())), None)

    async def wait(self) -> None:
        """Return when the service has ended well, or raise `UserError`."""
        while self._process.poll() is None:
            await asyncio.sleep(POLL_S)
        if self._process.returncode != 0:
            raise self._failure()

    def _read(self, output_fd: int) -> None:
        with os.fdopen(output_fd, encoding="utf-8", errors="replace") as output:
            for line in output:
                self._lines.append(line)

    def _output(self) -> str:
        return "".join(self._lines.copy())

    def _failure(self) -> UserError:
        self._reader.join(EXIT_TIMEOUT_S)
        return _failure(self._process.returncode, self._output())


@contextmanager
def running_device(source: Sequence[str], within: Path | None = None) -> Iterator[DeviceProcess]:
    """Start the service with those arguments to `run`, and wait until its models and kernels are loaded.

    Its state folder is made `within` that folder, or else among the system's temporary files, and goes at the end.
    """
    with tempfile.TemporaryDirectory(prefix="gazeedge-demo-", dir=within) as name:
        config = Path(name, "device.toml")
        config.touch()  # whatever this machine's own configuration says
        program, files = [sys.executable, "-P", "-m", "firmware_py"], ["--config", str(config), "--state", name]
        paired = subprocess.run([*program, "pair", *files], capture_output=True, encoding="utf-8", check=False)
        if paired.returncode != 0:
            raise _failure(paired.returncode, paired.stderr)
        command = [*program, "run", *files, *source, "--address", LOOPBACK, "--port", "0", "--until-stdin-closes"]
        ours, theirs = os.pipe()  # not Popen's own, which it would close under the thread that reads it
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, **_OWN_GROUP) as process:
            try:
                os.close(theirs)
                yield DeviceProcess(process, ours, parse_code(paired.stdout).secret)
            finally:
                _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    """Closing its input asks it to stop. On Windows `terminate` would kill it with the camera and its files open."""
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(EXIT_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _failure(status: int, log: str) -> UserError:
    if status < 0:
        return UserError(f"the device's service was killed by signal {-status}")
    if explained := re.findall(r"^Error: (.*)$", log, re.MULTILINE):
        return UserError(explained[-1])
    last_line = log.strip().rpartition("\n")[2]
    return UserError(f"the device's service stopped: {last_line or f'exit status {status}'}")
