"""The product's commands as processes."""

import subprocess
import sys
from contextlib import contextmanager

from gazeedge.apps.demo.device import running_device
from gazeedge.link.pairing import default_pairing_path, save_pairing
from gazeedge.sim.capture import write_capture
from tools.harness.doubles import wait_for
from tools.harness.simulated import Simulated


@contextmanager
def paired_capture(folder):
    """The real service, paired, and playing two minutes of features. Gives its rig."""
    simulated = Simulated(seed=1, content="film")
    write_capture(simulated.scenario, folder / "capture", seconds=120)
    with running_device([f"--capture={folder / 'capture'}"]) as device:
        save_pairing(default_pairing_path(), device.pairing)
        yield simulated.rig


@contextmanager
def started(*arguments):
    """The command, once it serves its page. It has a process group of its own, as it would in a terminal."""
    command = [sys.executable, "-m", "gazeedge", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            assert any(line.startswith("Live page: ") for line in process.stdout), process.stderr.read()
            yield process
        finally:
            process.terminate()


def learnt(client):
    return wait_for(lambda: (device := client.state().device) and device.diagnostics)
