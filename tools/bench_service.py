"""Measure the service on Linux, beside the tracker alone: delay, processor time, memory, start-up, an empty room and
falling behind.

Run `python -m tools.bench_service` from the repository's root. The real command runs in a process of its own. Its
frames are simulated beforehand and read into one buffer, as a camera would fill it, so nothing is decoded.
"""

import itertools
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

FPS = 60
STORED_FRAMES = 240  # played forwards and backwards
SECONDS = 20
SLOW_FRAME_S = 0.04
_SLOW_VARIABLE = "BENCH_SLOW_FRAME_S"
_SETTLE_S = 5.0


@dataclass(frozen=True)
class Run:
    first_sample_s: float
    start_cpu_s: float
    delays_ms: list[float]  # after settling
    cpu_ms_a_frame: float  # after settling, and without the camera's
    camera_ms_a_frame: float
    samples: int
    dropped: int
    memory_mb: dict[str, float]


def store_frames(folder: Path, empty_chair: bool = False) -> Path:
    from gazeedge.sim import Scenario, Settings
    from gazeedge.sim.render import Renderer

    scenario = Scenario(Settings(seed=1, rig="ov9281", empty_chair=((0, math.inf),) if empty_chair else ()))
    renderer = Renderer(scenario)
    folder.mkdir()
    (folder / "rig.toml").write_text(scenario.rig.toml())
    with (folder / "frames.raw").open("wb") as file:
        for number in range(STORED_FRAMES):
            file.write(renderer.frame(number / FPS).tobytes())
    return folder


def stored_frames(folder: Path, size_px: tuple[int, int]) -> Iterator[tuple[float, "np.ndarray"]]:
    import numpy as np

    buffer = np.empty(size_px[::-1], np.uint8)
    order = itertools.cycle([*range(STORED_FRAMES), *range(STORED_FRAMES - 2, 0, -1)])
    with (folder / "frames.raw").open("rb", buffering=0) as file:
        for number, stored in enumerate(order):
            os.preadv(file.fileno(), [buffer.data], stored * buffer.size)
            yield number / FPS, buffer


def be_the_service() -> None:
    """`gazeedge-device`, with the stored frames in the place of a capture. It ends by printing what they cost."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does, before NumPy is imported
    from firmware_py import cli
    from firmware_py.sources import playback
    from firmware_py.sources.source import Frame
    from gazeedge.rig import read_rig

    slow_s = float(os.environ[_SLOW_VARIABLE])
    reads_s: list[float] = []

    class Stored(playback.Playback):
        def read(self) -> Frame | None:
            before_s = time.thread_time()
            frame = super().read()
            reads_s.append(time.thread_time() - before_s)
            if frame and slow_s:
                time.sleep(slow_s)
            return frame

    def play(folder: Path, seconds: float = SECONDS) -> playback.Playback:
        rig = read_rig(folder / "rig.toml")
        return Stored("capture", rig, stored_frames(folder, rig.camera.size_px), seconds)

    playback.play_capture = play
    cli.main(standalone_mode=False)
    print(1000 * statistics.fmean(reads_s[round(_SETTLE_S * FPS) :] or reads_s))


def cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_service(folder: Path, seconds: float, slow_s: float) -> Run:
    from gazeedge.link.commands import WantGaze
    from gazeedge.link.events import Ended, Live
    from tools.harness.service import Host, service_process

    state, began_s = Path(tempfile.mkdtemp(dir=folder)), time.monotonic()
    with (
        service_process(
            state,
            *("--capture", folder, "--seconds", seconds),
            module="tools.bench_service",
            environment={_SLOW_VARIABLE: str(slow_s)},
            stderr=subprocess.DEVNULL,
        ) as (process, port),
        Host(state, port, "bench") as host,
    ):
        host.next(Live)
        start_cpu_s = cpu_s(process.pid)
        time.sleep(_SETTLE_S)
        settled_cpu_s = cpu_s(process.pid)
        time.sleep(seconds - _SETTLE_S - 1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        while not host.seen(Ended):
            time.sleep(0.2)
        running_cpu_s, dropped = cpu_s(process.pid) - settled_cpu_s, host.status().dropped_frames
        host.ask(WantGaze(False))
        assert process.stdout
        camera_ms = float(process.stdout.readline())
    live = [(at_s, e.sample.t_s) for at_s, e in zip(host.arrivals_s, host.events, strict=True) if isinstance(e, Live)]
    return Run(
        first_sample_s=live[0][0] - began_s,
        start_cpu_s=start_cpu_s,
        delays_ms=[1000 * (at_s - t_s) for at_s, t_s in live if t_s - live[0][1] > _SETTLE_S],
        cpu_ms_a_frame=1000 * running_cpu_s / ((seconds - _SETTLE_S) * FPS) - camera_ms,
        camera_ms_a_frame=camera_ms,
        samples=len(host.samples()),
        dropped=dropped,
        memory_mb={name: int(kib) * 1024 / 1e6 for name, kib in re.findall(r"(\w+):\s+(\d+) kB", status)},
    )


def tracker_alone_ms(folder: Path) -> list[float]:
    """At the same pace, since a processor that has just slept is slower."""
    from gazeedge.rig import read_rig
    from gazeedge.startup.threads import use_one_thread
    from gazeedge.tracker import Tracker
    from gazeedge.vision.pipeline import open_vision

    use_one_thread()
    rig = read_rig(folder / "rig.toml")
    tracker, costs_ms = Tracker(rig, vision=open_vision(rig)), []
    tracker.warm_up()
    for t_s, pixels in itertools.islice(stored_frames(folder, rig.camera.size_px), SECONDS * FPS):
        time.sleep(-time.monotonic() % (1 / FPS))
        before_s = time.thread_time()
        tracker.process_frame(t_s, pixels)
        costs_ms.append(1000 * (time.thread_time() - before_s))
    return costs_ms


def main() -> None:
    import numpy as np

    with tempfile.TemporaryDirectory() as name:
        folder, nobody = store_frames(Path(name, "person")), store_frames(Path(name, "nobody"), empty_chair=True)
        alone_ms = tracker_alone_ms(folder)  # also fills the caches
        run, slow = run_service(folder, SECONDS, 0), run_service(folder, 10, SLOW_FRAME_S)
        empty = run_service(nobody, SECONDS, 0)
    service_ms, empty_ms = run.cpu_ms_a_frame, empty.cpu_ms_a_frame
    p10_ms, median_ms, p99_ms = np.percentile(run.delays_ms, [10, 50, 99])
    memory = run.memory_mb
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores; simulated 1280×800 frames at {FPS} Hz")
    print(f"tracker alone      median {np.median(alone_ms):.2f} ms, mean {np.mean(alone_ms):.2f} ms of processor")
    print(
        f"frame to host      median {median_ms:.2f} ms ({median_ms / np.median(alone_ms):.1f}×), "
        f"10th percentile {p10_ms:.2f}, 99th {p99_ms:.1f}"
    )
    print(f"service            {service_ms:.2f} ms a frame ({service_ms / np.mean(alone_ms):.1f}×)")
    print(f"nobody in view     {empty_ms:.2f} ms a frame ({empty_ms / service_ms:.2f} of the service's when tracking)")
    print(f"stand-in camera    {run.camera_ms_a_frame:.2f} and {empty.camera_ms_a_frame:.2f} ms, left out above")
    print(f"frames             {run.samples} recorded, {run.dropped} dropped")
    print(
        f"resident           {memory['VmRSS']:.0f} MB (peak {memory['VmHWM']:.0f}): "
        f"{memory['RssAnon']:.0f} its own, {memory['RssFile']:.0f} of library files"
    )
    print(f"to first sample    {run.first_sample_s:.2f} s, with {run.start_cpu_s:.2f} s of processor")
    print(
        f"{1000 * SLOW_FRAME_S:.0f} ms too slow     {slow.samples} recorded, {slow.dropped} dropped; "
        f"delay median {np.median(slow.delays_ms):.0f} ms, worst {max(slow.delays_ms):.0f} ms"
    )


if __name__ == "__main__":
    be_the_service() if sys.argv[1:2] == ["run"] else main()
