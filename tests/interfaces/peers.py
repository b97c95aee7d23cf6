"""The real PyGaze and pylsl, as a researcher's script uses them. It prints what they saw, as JSON.

It runs in a network namespace of its own: PyGaze's port is fixed, and liblsl listens on every interface.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from gazeedge.host.client import Client
from tools.harness.doubles import PATIENCE_S, wait_for

MARKERS = ["fish & chips", 'she said "hi" = <b>', "it's 010", "naïve €", "two\nlines", *map(str, range(1, 26))]


class Keyboard:
    """Presses the space bar whenever it is waited for."""

    def get_key(self, keylist=(), timeout=None, flush=False):
        time.sleep(0 if timeout is None else 0.05)
        return ("space" if timeout is None else None), 0


@contextmanager
def demo(*arguments):
    command = [sys.executable, "-m", "gazeedge", "demo", "--no-browser", "--opengaze", "--lsl", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Live page: ") for line in process.stdout)
            yield
        finally:
            process.terminate()
            assert process.wait() == 0


def use_pygaze(client, folder, points):
    from pygaze import settings

    settings.DISPTYPE, settings.DISPSIZE = "pygame", client.state().hello.rig.screen.size_px
    from pygaze._eyetracker import libopengaze
    from pygaze.display import Display
    from pygaze.eyetracker import EyeTracker

    libopengaze.random.shuffle = lambda places: places.__delitem__(slice(points, None))  # each takes 2.5 s
    tracker = EyeTracker(Display(), trackertype="opengaze", logfile=str(folder / "pygaze"))
    tracker.kb = Keyboard()
    seen = {"calibrated": [tracker.calibrate(), tracker.calibrate()], "accuracy_px": tracker.pxaccuracy}
    tracker.start_recording()
    seen["gaze_px"] = wait_for(lambda: tracker.is_valid_sample(gaze := tracker.sample()) and gaze)
    seen["fixation_px"] = tracker.wait_for_fixation_start()[1]
    for marker in MARKERS:
        tracker.log(marker)
    wait_for(lambda: f"\t{MARKERS[-1]}\n" in (folder / "pygaze.tsv").read_text())
    client.pause()
    wait_for(lambda: not tracker.is_valid_sample(tracker.sample()))
    tracker.stop_recording()
    tracker.close()
    return seen


def use_lsl():
    import pylsl

    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("type", "Gaze", timeout=PATIENCE_S)[0])
    samples = []
    while len(samples) < 40:
        values, stamp_s = inlet.pull_sample(PATIENCE_S)
        samples.append({"values": values, "stamp_s": stamp_s, "age_s": pylsl.local_clock() - stamp_s})
    return {"xml": inlet.info().as_xml(), "samples": samples}


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    folder, points = Path(sys.argv[1]), int(sys.argv[2])
    with demo("--out", str(folder / "demo.sqlite"), *sys.argv[3:]), Client() as client:
        wait_for(client.latest)
        zero_s = client.state().hello.source_zero_s
        seen = {"lsl": use_lsl() | {"zero_s": zero_s}, "pygaze": use_pygaze(client, folder, points)}
    print(json.dumps(seen))
