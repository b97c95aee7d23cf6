"""The CPU time and memory of the commands that read recordings, each as a ratio to a peer in the same run.

usage: python -m tools.bench_analysis exports [MINUTES]
       python -m tools.bench_analysis recompute CHECKOUT CAPTURE...

  exports     each command against a bare `SELECT * FROM samples`, on a simulated recording at 60 Hz (30 minutes unless
              given), and its peak memory there and on a tenth of it
  recompute   against the gazeedge in CHECKOUT, on that version's own recording of each capture; the
              quickest of four runs

Every figure is of a whole process, with its start-up. It needs Linux.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeedge.host.recording.entries import Header, StudyTerms, Trial
from gazeedge.host.recording.writer import whole_recording
from gazeedge.records import Click, Features
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from tools.harness.simulated import Simulated

ROOT = Path(__file__).resolve().parents[1]
RATE_HZ = 60
TRIAL_S = 5
RUNS = 4  # of each `recompute`, by turns. The quickest counts: the first may have had to compile
BARE = "import sqlite3, sys\nfor row in sqlite3.connect(sys.argv[1]).execute('SELECT * FROM samples'): pass"
# A child's peak memory starts from its parent's, so each command is run from a small process, which reports on it.
MEASURE = (
    "import resource, subprocess, sys\nsubprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
    "usage = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
    "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)"
)
COMMANDS = {
    "CSV": ("export", "--format", "csv", "-o", "gaze.csv"),
    "Parquet": ("export", "--format", "parquet", "-o", "parquet"),
    "BIDS": ("export", "--format", "bids", "-o", "bids"),
    "report": ("report", "-o", "report.html"),
    "events": ("events", "-o", "movements.csv"),
    "aoi": ("aoi", "--aois", "../aois.csv", "-o", "dwell.csv"),
}


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float


def cost(folder: Path, *arguments: str | Path, checkout: Path = ROOT) -> Cost:
    environment = os.environ | {"PYTHONPATH": str(checkout), "XDG_STATE_HOME": str(folder / "state")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program does not compile its source at each start
    command = [sys.executable, "-c", MEASURE, sys.executable, *arguments]
    return Cost(*map(float, subprocess.check_output(command, cwd=folder, env=environment).split()))


def write_recording(path: Path, minutes: int) -> None:
    """One tracked minute, repeated."""
    sim = Simulated(seed=1, content="desktop", clicks_per_min=10)
    tracker = Tracker(sim.rig)
    header = Header(sim.rig, msgspec.to_builtins(TrackerSettings()), simulated=True, study=StudyTerms("P01"))
    with whole_recording(path, header, 1_800_000_000.0) as writer:
        for event in sim.events(60, RATE_HZ):
            if isinstance(event, Features):
                writer.add_sample(event.t_s, "boot", round(event.t_s * RATE_HZ), tracker.process_features(event))
            elif isinstance(event, Click):
                tracker.add_click(event)
        for index in range(minutes * 60 // TRIAL_S):
            writer.add_trial(Trial(index + 1, index * TRIAL_S, (index + 1) * TRIAL_S, f"{index % 50}.png"))
    with closing(sqlite3.connect(path)) as connection, connection:
        steps = {"sequence": 60 * RATE_HZ, "t_s": 60, "device_s": 60, "fixation": 1000}
        names = [row[1] for row in connection.execute("PRAGMA table_info(packed_samples)")]
        later = ", ".join(f"{name} + ?1 * {steps[name]}" if name in steps else name for name in names)
        repeat = f"INSERT INTO packed_samples SELECT {later} FROM packed_samples WHERE boot = 1 AND sequence < ?2"
        connection.executemany(repeat, [(minute, 60 * RATE_HZ) for minute in range(1, minutes)])


def bench_exports(folder: Path, minutes: int) -> None:
    (folder / "aois.csv").write_text("stimulus,name,x_px,y_px,width_px,height_px\n*,a,0,0,960,1080\n*,b,960,0,960,1080")
    short, long = folder / "short", folder / "long"
    for place, length in ((short, max(1, minutes // 10)), (long, minutes)):
        place.mkdir()
        write_recording(place / "day.sqlite", length)
    bare_s = min(cost(long, "-c", BARE, "day.sqlite").cpu_s for _ in range(2))
    print(f"{minutes} minutes at {RATE_HZ} Hz; the bare SELECT takes {bare_s:.2f} s\n")
    print("| Command | CPU | Ratio | Peak memory | At a tenth of the length |\n|---|---|---|---|---|")
    for name, arguments in COMMANDS.items():
        small, large = (cost(place, "-m", "gazeedge", *arguments, "day.sqlite") for place in (short, long))
        ratio = large.cpu_s / bare_s
        print(
            f"| {name} | {large.cpu_s:.2f} s | {ratio:.1f} | {large.peak_mb:.0f} MB | {small.peak_mb:.0f} MB |",
            flush=True,
        )


def bench_recompute(folder: Path, checkout: Path, captures: list[Path]) -> None:
    print("| Capture | CPU of the other | Ours | Times as fast |\n|---|---|---|---|")
    for index, capture in enumerate(captures):
        source = f"{index}.sqlite"
        cost(folder, "-m", "gazeedge", "replay", capture, "-o", "gaze.csv", "--record", source, checkout=checkout)
        times_s: dict[str, list[float]] = {"theirs": [], "ours": []}
        for run, (name, code) in enumerate(RUNS * (("theirs", checkout), ("ours", ROOT))):
            command = ("-m", "gazeedge", "recompute", source, "-o", f"{run}-{source}")
            times_s[name].append(cost(folder, *command, checkout=code).cpu_s)
        theirs, ours = map(min, times_s.values())
        print(f"| {capture.name} | {theirs:.2f} s | {ours:.2f} s | {theirs / ours:.2f} |", flush=True)


def main(*arguments: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        match arguments:
            case ["exports"]:
                bench_exports(Path(folder), 30)
            case ["exports", minutes] if minutes.isdigit():
                bench_exports(Path(folder), int(minutes))
            case ["recompute", checkout, *captures] if captures:
                bench_recompute(Path(folder), Path(checkout).resolve(), [Path(one).resolve() for one in captures])
            case _:
                return __doc__
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
