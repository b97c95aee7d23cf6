"""The demo's device: the service, with a state folder that is deleted at the end."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from gazeedge.apps.child import POLL_S, DeviceProcess
from gazeedge.device_state.folder import StateFolder
from gazeedge.host.presence import LOOPBACK


@contextmanager
def running_device(arguments: Sequence[str], command: str = "run") -> Iterator[DeviceProcess]:
    """Start the service with those arguments to `run` or `webcam`, and wait until it is ready."""
    with tempfile.TemporaryDirectory(prefix="gazeedge-demo-") as name:
        words = [command, "--state", name, *arguments]
        if command == "run":
            config = Path(name, "device.toml")
            config.touch()  # whatever this machine's own configuration says
            words += ["--config", str(config), "--address", LOOPBACK, "--port", "0", "--until-stdin-closes"]
        with closing(DeviceProcess(words, StateFolder(Path(name)).secret())) as device:
            while not device.is_ready():
                time.sleep(POLL_S)
            yield device
