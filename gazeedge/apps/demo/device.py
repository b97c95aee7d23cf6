"""The device's service, as a child process with a state folder of its own."""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazeedge.errors import UserError
from gazeedge.host.presence import LOOPBACK
from gazeedge.link.pairing import Pairing, parse_code

EXIT_TIMEOUT_S = 5.0
POLL_S = 0.1
_READY = "listening on "
# Ctrl-C must reach only the companion, which first collects the service's last samples.
_OWN_GROUP: dict[str, Any] = {"process_group": 0}
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class DeviceProcess:
    def __init__(self, process: subprocess.Popen[str], log: Path, secret: bytes) -> None:
        self._process, self._log = process, log
        assert process.stdout
        ready = next((line for line in process.stdout if line.startswith(_READY)), None)
        if ready is None:
            raise _failure(process.wait(), log.read_text(errors="replace"))
        self.pairing = Pairing(secret, LOOPBACK, int(ready.rpartition(":")[2]))

    async def wait(self) -> None:
        """Return when the service has ended well, or raise `UserError`."""
        while (status := self._process.poll()) is None:
            await asyncio.sleep(POLL_S)
        if status != 0:
            raise _failure(status, self._log.read_text(errors="replace"))


@contextmanager
def running_device(source: Sequence[str]) -> Iterator[DeviceProcess]:
    """Start the service with those arguments to `run`, and wait until its models and kernels are loaded."""
    with tempfile.TemporaryDirectory(prefix="gazeedge-demo-") as name:
        folder = Path(name)
        (folder / "device.toml").touch()  # whatever this machine's own configuration says
        program = [sys.executable, "-P", "-m", "firmware_py"]
        files = ["--config", str(folder / "device.toml"), "--state", name]
        paired = subprocess.run([*program, "pair", *files], capture_output=True, text=True, check=False)
        if paired.returncode != 0:
            raise _failure(paired.returncode, paired.stderr)
        command = [*program, "run", *files, *source, "--address", LOOPBACK, "--port", "0", "--until-stdin-closes"]
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True, **_OWN_GROUP
            ) as process,
        ):
            try:
                yield DeviceProcess(process, folder / "log", parse_code(paired.stdout).secret)
            finally:
                _end(process)


def _end(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.wait(EXIT_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _failure(status: int, log: str) -> UserError:
    if status < 0:
        return UserError(f"the device's service was killed by signal {-status}")
    last_line = log.strip().rpartition("\n")[2].removeprefix("Error: ")
    return UserError(f"the device's service stopped: {last_line or f'exit status {status}'}")
