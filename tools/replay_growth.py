"""Replay the first tenth of a capture and then all of it, and compare their memory and CPU time. For Linux.

usage: python -m tools.replay_growth CAPTURE

The capture must have frames.csv.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from gazeedge.captures.capture import FRAMES

MAX_GROWTH_MB = 10


def cost(capture: Path, output: Path) -> tuple[float, float]:
    """The peak memory in megabytes, and the CPU seconds."""
    with subprocess.Popen([sys.executable, "-m", "gazeedge", "replay", capture, "-o", output]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("the replay failed")
    return usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument("capture", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
def main(capture: Path) -> None:
    header, *rows = (capture / FRAMES).read_bytes().splitlines(keepends=True)
    peaks_mb = []
    with tempfile.TemporaryDirectory() as scratch:
        part = Path(scratch, "capture")
        part.mkdir()
        for path in set(capture.iterdir()) - {capture / FRAMES}:
            (part / path.name).symlink_to(path)
        for frames in (len(rows) // 10, len(rows)):
            (part / FRAMES).write_bytes(b"".join([header, *rows[:frames]]))
            peak_mb, cpu_s = cost(part, Path(scratch, "gaze.csv"))
            peaks_mb.append(peak_mb)
            click.echo(f"{frames:8} frames {peak_mb:8.1f} MB {cpu_s:8.1f} s")
    if peaks_mb[1] - peaks_mb[0] > MAX_GROWTH_MB:
        raise click.ClickException("memory grew")


if __name__ == "__main__":
    main()
