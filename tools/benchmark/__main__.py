"""`python -m tools.benchmark [CAPTURE] [--pupils FOLDER]`, from the repository's root, on Linux."""

import json
import math
import os
import platform
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from gazeedge.analysis.replay.run import READ_AHEAD
from gazeedge.captures.capture import Capture, open_capture
from gazeedge.errors import UserError
from gazeedge.startup.threads import use_one_thread
from tools.benchmark import inputs, peers
from tools.benchmark.stages import stage_costs_ms
from tools.benchmark.turns import run_by_turns

HERE = Path(__file__).parent
GAZEEDGE = (sys.executable, "-m", "gazeedge")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

Figures = dict[str, float]


def measure_processes(captures: dict[str, Capture], scratch: Path, mesh: list[str] | None) -> dict[str, Figures]:
    """`gazeedge replay` on each capture, and MediaPipe on the first. A figure that was not measured is NaN."""
    commands: dict[str, list[object]] = {
        name: [*GAZEEDGE, "replay", capture.folder, "-o", scratch / f"{name}.csv", "--timing", scratch / f"{name}.json"]
        for name, capture in captures.items()
    }
    if mesh:
        source = next(iter(captures.values())).source
        commands["peer"] = [*mesh, HERE / "mesh_worker.py", source, scratch / "peer.json", READ_AHEAD]
    figures: dict[str, Figures] = defaultdict(lambda: defaultdict(lambda: math.nan))
    for name, cost in run_by_turns(commands).items():
        figures[name].update(cost._asdict(), **json.loads((scratch / f"{name}.json").read_text()))
    return figures


def measure_pupils(crops: inputs.Crops, ours: list[str], scratch: Path, peer: list[str] | None) -> dict[str, Figures]:
    np.savez(scratch / "crops.npz", *crops.images, hints=np.array(crops.hints))
    pythons = {name: [sys.executable] for name in ours} | ({"pupil_labs": peer} if peer else {})
    worker = HERE / "pupil_worker.py"
    run_by_turns({name: [*run, worker, name, scratch / "crops.npz", scratch / name] for name, run in pythons.items()})
    figures: dict[str, Figures] = defaultdict(lambda: defaultdict(lambda: math.nan))
    known = ~np.isnan(crops.truth_px[:, 0])
    for name in pythons:
        result = json.loads((scratch / name).read_text())
        figures[name]["mean_ms"] = result["mean_ms"]
        misses_px = np.linalg.norm(result["centres_px"] - crops.truth_px, axis=1)[known]
        if (hits := misses_px <= 3).any():
            figures[name].update(within_3_px=100 * hits.mean(), median_px=np.median(misses_px[hits]))
    return figures


def row(title: str, ours: float, other: float, most: float | None = None) -> None:
    """`most` is the largest share of the other figure that is allowed."""
    cells = "".join(f"{value:9.3g}" if not math.isnan(value) else f"{'-':>9}" for value in (ours, other))
    share = ours / other if other else math.nan
    verdict = f"{share:9.3f}" if not math.isnan(share) else ""
    if verdict and most:
        verdict += f"   at most {most:g}: {'ok' if share <= most else 'MISSED'}"
    click.echo(f"  {title:46}{cells}{verdict}")


def heading(title: str) -> None:
    click.echo(f"\n{title:48}{'ours':>9}{'other':>9}{'ratio':>9}")


def compare_frames(capture: Capture, scratch: Path) -> None:
    mesh = peers.python_of(peers.MEDIAPIPE)
    brief = {"ours": open_capture(inputs.first_frame(capture, scratch / "first"))}
    measure_processes(brief, scratch, mesh)  # fills the caches
    start = measure_processes(brief, scratch, mesh)
    empty = open_capture(inputs.empty_room(capture, scratch / "empty"))
    whole = measure_processes({"ours": capture, "nobody": empty}, scratch, mesh)
    ours, peer = whole["ours"], whole["peer"]
    heading(f"Beside {peers.MEDIAPIPE.package}, mesh with irises")
    row("mean CPU a frame, ms", ours["mean_ms"], peer["mean_ms"], 0.125)
    row("99th-percentile frame, to its mean, ms", ours["p99_ms"], peer["mean_ms"], 1)
    row("whole process, s of CPU", ours["cpu_s"], peer["cpu_s"], 0.85)
    row("a process of one frame, s of CPU", start["ours"]["cpu_s"], start["peer"]["cpu_s"])
    row("peak memory, MB", ours["peak_mb"], peer["peak_mb"], 1)
    row("memory that no file backs, MB", ours["private_mb"], peer["private_mb"])
    row("nobody in view, to our tracking, ms", whole["nobody"]["mean_ms"], ours["mean_ms"], 0.2)
    if mesh:
        click.echo(
            f"  It found a face in {peer['found']:.1%} of frames; its 99th percentile is {peer['p99_ms']:.1f} ms."
        )


def compare_pupils(title: str, crops: inputs.Crops, ours: list[str], scratch: Path) -> None:
    figures = measure_pupils(crops, ours, scratch, peers.python_of(peers.PUPIL_LABS))
    heading(f"Beside {peers.PUPIL_LABS.package}")
    click.echo(f"  {len(crops.images)} crops of {title}, such as {crops.images[0].shape[1]}×{crops.images[0].shape[0]}")
    for name in ours:
        own, peer = figures[name], figures["pupil_labs"]
        row(
            f"{name}: pupil and glints, ms an eye",
            own["mean_ms"],
            peer["mean_ms"],
            0.2 if name == "following" else None,
        )
        row(f"{name}: within 3 px, %", own["within_3_px"], peer["within_3_px"])
        row(f"{name}: median error of those, px", own["median_px"], peer["median_px"])


def list_stages(capture: Capture) -> None:
    click.echo("\nOur stages, mean ms a frame")
    for stage, cost_ms in stage_costs_ms(capture).items():
        click.echo(f"  {stage:46}{cost_ms:9.3f}")


@click.command()
@click.argument("folder", metavar="[CAPTURE]", required=False, type=FOLDER)
@click.option("--pupils", type=FOLDER, help="Pictures of eyes, with labels.csv: file,pupil_x,pupil_y.")
@click.option("--seconds", type=click.FloatRange(1), default=30.0, show_default=True, help="Of simulated frames.")
def main(folder: Path | None, pupils: Path | None, seconds: float) -> None:
    """Measure the tracker beside MediaPipe and Pupil Labs' detector, on a capture or else on simulated frames."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for both sides
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if folder is None:
            folder = scratch / "simulated"
            subprocess.run([*GAZEEDGE, "simulate", folder, "--frames", "--seconds", str(seconds)], check=True)
        try:
            capture = open_capture(folder)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        if not capture.has_frames:
            raise click.ClickException(f"{folder}: has only features; the benchmark needs frames")
        width, height = capture.rig.camera.size_px
        click.echo(f"{folder.name}: {capture.frame_count} frames of {width}×{height}")
        click.echo(f"{platform.machine()}, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
        click.echo(f"The peers run {'with no network' if peers.no_network() else 'with a network: unshare is refused'}")
        compare_frames(capture, scratch)
        use_one_thread()
        if (crops := inputs.eye_crops(capture)).images:
            compare_pupils(folder.name, crops, ["following", "afresh"], scratch)
        if pupils:
            compare_pupils(pupils.name, inputs.labelled_crops(pupils), ["afresh"], scratch)
        list_stages(capture)


if __name__ == "__main__":
    main()
