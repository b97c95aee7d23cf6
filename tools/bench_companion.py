"""The companion's share of a core, its memory and delay over a long day, and the demo's loss and error.

Linux only; `cpu` needs Xvfb and xdotool.
Run from the repository's root: python -m tools.bench_companion cpu|day|demo CAPTURE
"""

import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median

import click
import cv2
import numpy as np
import pandas as pd
from Xlib import X
from Xlib.display import Display

from gazeedge.apps.demo.device import running_device
from gazeedge.host.client import Client
from gazeedge.host.desktop.changes import ScreenChanges
from gazeedge.link.pairing import default_pairing_path, save_pairing
from gazeedge.records import Click
from gazeedge.rig import read_rig
from gazeedge.sim import Scenario, Settings, SimRig
from gazeedge.sim.capture import write_capture
from gazeedge.sim.pictures import paint
from gazeedge.startup.threads import use_one_thread
from tools.harness.doubles import Bench, until, wait_for
from tools.harness.x11 import show, x_server
from tools.memory import resident_mb

SIZE_PX = (1920, 1080)
RATE_HZ = 60
DEMO_S, DEMO_SCORED_S = 30, (15, 29)
WARM_UP_S = 5.0
MOUSE_INTERVAL_S = 1 / 125  # an ordinary mouse that never rests
SCREENS = {"still screen": None, "a new picture every 3 s": 3.0, "a film": 0.2}  # seconds between pictures


@click.group()
def main() -> None:
    use_one_thread()


@main.command()
@click.option("--seconds", default=15.0, show_default=True, help="For each kind of screen.")
def cpu(seconds: float) -> None:
    """`gazeedge host` recording at 60 Hz from the real service, on a 1080p X server, with a busy mouse."""
    pictures = itertools.cycle(_pictures())
    with _host(60 + 7 * seconds) as (host, display), Client() as client:
        wait_for(client.latest)
        _use_desktop(display, pictures, None, WARM_UP_S)
        for page in ("closed", "open"):
            if page == "open":
                threading.Thread(target=deque, args=(client.stream("updates", object), 0), daemon=True).start()
            for name, each_s in SCREENS.items():
                before_s, start_s = _cpu_s(host), time.monotonic()
                _use_desktop(display, pictures, each_s, seconds)
                share = (_cpu_s(host) - before_s) / (time.monotonic() - start_s)
                state = client.state()
                assert state.device and not state.notices, state.notices
                click.echo(
                    f"{name:24} page {page:6} {share:6.1%} of a core   {state.device.frame_rate_hz:3.0f} Hz"
                    f"   {resident_mb(host):4.0f} MB"
                )


@main.command()
@click.option("--hours", default=8, show_default=True)
def day(hours: int) -> None:
    """The companion and its recording on a fast clock, without the link, and with a subscriber that never reads."""
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_long_day(Path(folder) / "day.sqlite", hours))


@main.command()
@click.argument("capture", type=click.Path(exists=True, file_okay=False, path_type=Path))
def demo(capture: Path) -> None:
    """The demo on a capture that has a truth.csv, exported and scored. It fails if a limit is missed."""
    gazeedge, screen = [sys.executable, "-m", "gazeedge"], read_rig(capture / "rig.toml").screen
    with tempfile.TemporaryDirectory() as folder:
        recording, table = Path(folder, "demo.sqlite"), Path(folder, "gaze.csv")
        playing = [f"--capture={capture}", f"--seconds={DEMO_S}", "--no-browser", f"--out={recording}"]
        subprocess.run([*gazeedge, "demo", *playing], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([*gazeedge, "export", str(recording), "--format=csv", "-o", str(table)], check=True)
        found, truth = (pd.read_csv(path, dtype={"t_s": float}) for path in (table, capture / "truth.csv"))
    truth = truth[truth.t_s < DEMO_S]
    both = pd.merge_asof(found, truth, on="t_s", suffixes=("", "_true"), direction="nearest", tolerance=0.002)
    scored = both[both.t_s.between(*DEMO_SCORED_S) & (both.state == "fixation") & both.x_px.notna()]
    columns = ["x_px", "y_px", "x_px_true", "y_px_true", "eye_x_mm_true", "eye_y_mm_true", "eye_z_mm_true"]
    error_deg = fmean(screen.angle_deg(row[4:], row[:2], row[2:4]) for row in scored[columns].to_numpy())
    click.echo(f"{len(found)} of {len(truth)} frames recorded (limit 98%); error {error_deg:.2f}° (limit 1.0°)")
    sys.exit(not (len(found) >= 0.98 * len(truth) and error_deg <= 1.0))


async def _long_day(path: Path, hours: int) -> None:
    bench, changes, pictures = Bench(path), ScreenChanges(), itertools.cycle(_pictures())
    async with bench.running():
        bench.connect()
        await until(lambda: bench.evidence.emit)
        with bench.companion.samples.subscribe():
            for hour in range(1, hours + 1):
                delays_s, flushes_s = [], []
                for _ in range(360):
                    bench.evidence.emit(changes.see(next(pictures), bench.now_s))
                    bench.evidence.emit(Click(bench.now_s, 100.0, 100.0))
                    bench.companion.mark("trial")
                    bench.link.sent.clear()
                    start_s = time.process_time()
                    for _ in range(10 * RATE_HZ):
                        bench.frame()
                    handed_on_s = time.process_time()
                    bench.companion.tick()
                    await bench.recorder.flush()
                    delays_s.append(handed_on_s - start_s)
                    flushes_s.append(time.process_time() - handed_on_s)
                delay_us, store_us = (1e6 * median(each) / (10 * RATE_HZ) for each in (delays_s, flushes_s))
                click.echo(
                    f"hour {hour}: {resident_mb(os.getpid()):.1f} MB;"
                    f" a sample takes {delay_us:.1f} µs to hand on and {store_us:.1f} µs to store"
                )


@contextmanager
def _host(seconds: float) -> Iterator[tuple[int, str]]:
    """Gives the process's id and its display."""
    with tempfile.TemporaryDirectory() as name, x_server(*SIZE_PX) as display:
        folder = Path(name)
        os.environ.update(DISPLAY=display, XDG_STATE_HOME=name, XDG_CONFIG_HOME=name)
        write_capture(
            Scenario(Settings(rig=SimRig(screen_px=SIZE_PX, screen_mm=(480.0, 270.0)), content="film")),
            folder / "capture",
            seconds,
            RATE_HZ,
        )
        command = [sys.executable, "-m", "gazeedge", "host", "--record", str(folder / "bench.sqlite")]
        with running_device([f"--capture={folder / 'capture'}"]) as device:
            save_pairing(default_pairing_path(), device.pairing)
            with subprocess.Popen(command, stdout=subprocess.PIPE) as host:
                try:
                    assert host.stdout and host.stdout.readline()
                    yield host.pid, display
                finally:
                    host.terminate()


def _use_desktop(display: str, pictures: Iterator[np.ndarray], each_s: float | None, seconds: float) -> None:
    pointer = Display(display)
    click_s = picture_s = start_s = time.monotonic()
    while (now_s := time.monotonic()) < start_s + seconds:
        if now_s >= picture_s:
            show(display, next(pictures))
            picture_s += each_s or seconds
        pointer.xtest_fake_input(X.MotionNotify, x=int(900 + 400 * np.sin(now_s)), y=500)
        pointer.flush()
        if now_s >= click_s:
            subprocess.run(["xdotool", "click", "1"], check=True)
            click_s += 3.0
        time.sleep(MOUSE_INTERVAL_S)
    pointer.close()


def _pictures() -> list[np.ndarray]:
    return [cv2.resize(paint(1, index, (640, 360)), SIZE_PX) for index in range(5)]


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
