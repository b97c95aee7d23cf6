"""The device's service, as a child process with a state folder of its own."""

import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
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
_READY = re.compile(r"^listening on .*:(\d+)\n", re.MULTILINE)
_CAMERA = re.compile(r"^using (camera .*)$", re.MULTILINE)
# Ctrl-C must reach only the companion, which first collects the service's last samples.
_OWN_GROUP: dict[str, Any] = {"process_group": 0}
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class DeviceProcess:
    """A service that has started. `pairing` reaches it, and `camera` names its webcam, if it has one."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path, secret: bytes) -> None:
        self._process, self._log = process, log
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while not (ready := _READY.search(self._logged())):
            if process.poll() is not None:
                raise _failure(process.returncode, self._logged())
            if time.monotonic() > deadline_s:
                raise UserError(f"the device's service has not started after {START_TIMEOUT_S:.0f} s, and was stopped")
            time.sleep(POLL_S)
        self.pairing = Pairing(secret, LOOPBACK, int(ready[1]))
        self.camera = next(iter(_CAMERA.findall(self._logged())), None)

    async def wait(self) -> None:
        """Return when the service has ended well, or raise `UserError`."""
        while (status := self._process.poll()) is None:
            await asyncio.sleep(POLL_S)
        if status != 0:
            raise _failure(status, self._logged())

    def _logged(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")


@contextmanager
def running_device(source: Sequence[str]) -> Iterator[DeviceProcess]:
    """Start the service with those arguments to `run`, and wait until its models and kernels are loaded."""
    with _state_folder() as folder:
        (folder / "device.toml").touch()  # whatever this machine's own configuration says
        program = [sys.executable, "-P", "-m", "firmware_py"]
        files = ["--config", str(folder / "device.toml"), "--state", str(folder)]
        paired = subprocess.run([*program, "pair", *files], capture_output=True, encoding="utf-8", check=False)
        if paired.returncode != 0:
            raise _failure(paired.returncode, paired.stderr)
        command = [*program, "run", *files, *source, "--address", LOOPBACK, "--port", "0", "--until-stdin-closes"]
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, **_OWN_GROUP) as process,
        ):
            try:
                yield DeviceProcess(process, folder / "log", parse_code(paired.stdout).secret)
            finally:
                _end(process)


@contextmanager
def _state_folder() -> Iterator[Path]:
    """Windows cannot delete a file that is open, and the log stays open for a moment after the service has ended."""
    folder = Path(tempfile.mkdtemp(prefix="gazeedge-demo-"))
    try:
        yield folder
    finally:
        deadline_s = time.monotonic() + EXIT_TIMEOUT_S
        while folder.exists() and time.monotonic() < deadline_s:
            shutil.rmtree(folder, ignore_errors=True)
            time.sleep(POLL_S if folder.exists() else 0)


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
