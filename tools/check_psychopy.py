"""Run the real PsychoPy, with its Gazepoint plugin, against the demo's Open Gaze server.

    python -m venv /tmp/psychopy
    /tmp/psychopy/bin/pip install psychopy==2026.2.5 psychopy-eyetracker-gazepoint==0.0.5
    python -m tools.check_psychopy /tmp/psychopy/bin/python

It needs Linux with Xvfb, xdotool and Mesa's OpenGL. PsychoPy's ioHub listens on every network, so all of it runs in a
network namespace that has only loopback. Its exit status is 1 if a check fails.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import click

from gazeedge.host.client import Client
from gazeedge.host.recording import schema
from gazeedge.sim import Scenario, Settings
from gazeedge.sim.capture import write_capture
from tools.harness.doubles import stored, wait_for
from tools.harness.x11 import x_server

SCRIPT = Path(__file__).with_name("psychopy_script.py")
TIMEOUT_S = 400


def press_space(environment: dict[str, str], done: threading.Event) -> None:
    """PsychoPy waits for it before and after its calibration."""
    while not done.wait(1.0):
        subprocess.run(["xdotool", "key", "space"], env=environment, check=False)


def run_psychopy(python: str, folder: Path) -> dict:
    """The script prints a word at each stage, and then what it saw."""
    seen: dict = {}
    scenario = Scenario(Settings(seed=1, content="film", glances_per_min=0))
    write_capture(scenario, folder / "capture", seconds=TIMEOUT_S)
    options = [f"--capture={folder / 'capture'}", f"--out={folder / 'demo.sqlite'}"]
    command = [sys.executable, "-m", "gazeedge", "demo", "--no-browser", "--opengaze-teach", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as demo:
        try:
            next(line for line in demo.stdout or () if line.startswith(b"Live page: "))
            environment = os.environ | {"HOME": str(folder), "PYTHONPATH": ""}
            with (
                Client() as client,
                subprocess.Popen([python, SCRIPT], stdout=subprocess.PIPE, env=environment, cwd=folder) as script,
            ):
                watchdog = threading.Timer(TIMEOUT_S, script.kill)
                watchdog.daemon = True
                watchdog.start()
                calibrated = threading.Event()
                wait_for(client.latest)
                for line in script.stdout or ():
                    if line.startswith(b"CALIBRATE"):
                        threading.Thread(target=press_space, args=(environment, calibrated), daemon=True).start()
                    elif line.startswith(b"RECORD"):
                        calibrated.set()
                    elif line.startswith(b"PAUSE"):
                        client.pause()
                    elif line.startswith(b"SEEN "):
                        seen = json.loads(line[5:])
                    else:
                        click.echo(line, err=True, nl=False)
        finally:
            demo.terminate()
    if not seen:
        raise click.ClickException("PsychoPy ended without a result")
    return seen


@click.command(help=__doc__)
@click.argument("python", type=click.Path(exists=True, dir_okay=False))
def main(python: str) -> None:
    if "GAZEEDGE_CONFINED" not in os.environ:
        shell = 'ip link set lo up && GAZEEDGE_CONFINED=1 exec "$@"'
        again = ["sh", "-c", shell, "-", sys.executable, *sys.orig_argv[1:]]
        with x_server(840, 525) as display:  # from inside, Xvfb would not see which displays are taken
            command, environment = ["unshare", "--map-root-user", "--net", *again], os.environ | {"DISPLAY": display}
            sys.exit(subprocess.run(command, env=environment, check=False).returncode)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_STATE_HOME"] = name  # apart from any real companion
        seen = run_psychopy(str(Path(python).absolute()), folder)
        taught, scored = (len(stored(folder / "demo.sqlite", table)) for table in (schema.TARGETS, schema.VALIDATIONS))
    delay_ms = 1000 * statistics.median(seen["delays_s"])
    fixations_s, calibration = seen["fixation_starts_s"], seen["calibration"]
    points = calibration["SUMMARY"]["VALID_POINTS"] if isinstance(calibration, dict) else 0
    checks = {
        f"{len(seen['delays_s'])} samples, stamped {delay_ms:.1f} ms before they were read": 0 < delay_ms < 250,
        f"{len(fixations_s)} fixations start within the recording": fixations_s
        and all(seen["start_s"] - 1 < t_s < seen["end_s"] for t_s in fixations_s),
        f"getPosition() with gaze: {seen['position']}": all(map(math.isfinite, seen["position"])),
        f"getPosition() with none: {seen['no_position']}": all(map(math.isnan, seen["no_position"])),
        f"with none, regions that hold it: {seen['regions']}": seen["regions"] == [False, False],
        f"calibration: {points} valid points, {taught} taught, {scored} stored as accuracy": points > 0
        and (taught, scored) == (3, 0),
    }
    print(f"PsychoPy {seen['version']} at 127.0.0.1")
    for text, passed in checks.items():
        print("ok    " if passed else "FAILED", text)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
