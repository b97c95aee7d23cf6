"""Teach the appearance model a great many clicks, and watch its size, cost and accuracy.

usage: python -m tools.endurance_clicks [--clicks N]

Rendering is slow, so a few thousand simulated moments are shown again and again, in order, with fresh sensor noise.
Accuracy is judged on others, which never teach.
"""

import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import click
import cv2
import numpy as np

from gazeedge.appearance.gaze import AppearanceGaze
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.rig import Rig
from gazeedge.startup.threads import use_one_thread
from tools.harness.moments import Moment, Score, click_on, score, simulated_moments

UNWATCHED = 0.3
FRAMES_A_CLICK = 3  # the fewest at which learning keeps up; to save time, only the first shows the eyes
HELD_OUT = 6  # one moment in this many
MOMENTS = 2400
MAX_STATE_BYTES = 16_000_000


class Checkpoint(NamedTuple):
    clicks: int
    state_bytes: int
    python_blocks: int  # allocated by the whole interpreter
    frame_ms: float  # mean CPU time since the checkpoint before
    score: Score


def endure(rig: Rig, moments: Sequence[Moment], settings: AppearanceSettings, stops: list[int]) -> Iterator[Checkpoint]:
    appearance, rng = AppearanceGaze(rig, settings), np.random.default_rng(0)
    lessons = itertools.cycle(moment for i, moment in enumerate(moments) if i % HELD_OUT)
    faceless = replace(moments[0], sight=replace(moments[0].sight, face=None))
    for start, stop in itertools.pairwise([0, *stops]):
        cpu_s = 0.0
        for number, moment in zip(range(start, stop), lessons, strict=False):
            noisy = replace(
                moment, frame=cv2.add(moment.frame, rng.integers(4, size=moment.frame.shape, dtype=np.uint8))
            )
            stray_px = tuple(rng.random(2) * rig.screen.size_px) if rng.random() < UNWATCHED else None
            cpu_s -= time.process_time()
            click_on(appearance, noisy, 2.0 * number, stray_px, frames=1)
            for _ in range(FRAMES_A_CLICK - 1):
                appearance.observe(*faceless.at(2.0 * number + 1), teacher=None, fixation=None, learn=True)
            cpu_s += time.process_time()
        state_bytes = sum(array.nbytes for array in appearance.snapshot().values())
        frame_ms = 1000 * cpu_s / (FRAMES_A_CLICK * (stop - start))
        accuracy = score(appearance, rig.screen, moments[::HELD_OUT])
        yield Checkpoint(stop, state_bytes, sys.getallocatedblocks(), frame_ms, accuracy)


@click.command(help=__doc__)
@click.option("--clicks", type=click.IntRange(min=20_000), default=100_000, show_default=True)
def main(clicks: int) -> None:
    use_one_thread()
    rig, moments = simulated_moments(MOMENTS, seed=0)
    click.echo("  clicks  state MB  Python blocks  ms a frame  median °   lost  covered")
    points = []
    for point in endure(rig, moments, AppearanceSettings(), [1000, 10_000, clicks // 2 + 1, clicks]):
        points.append(point)
        click.echo(
            f"{point.clicks:8}{point.state_bytes / 1e6:10.3f}{point.python_blocks:15}{point.frame_ms:12.2f}"
            f"{point.score.median_deg:10.2f}{point.score.lost:7.3f}{point.score.covered:9.2f}"
        )
    first, last = points[0], points[-1]
    if not first.state_bytes == last.state_bytes <= MAX_STATE_BYTES:
        raise click.ClickException("the state grew")
    if last.score.median_deg > first.score.median_deg:
        raise click.ClickException("accuracy fell")


if __name__ == "__main__":
    main()
