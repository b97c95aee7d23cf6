"""Telling how the demo is going: against the truth if it is simulated, and otherwise as the tracker sees it."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from statistics import fmean, median

from gazeedge.host.companion.core import Companion
from gazeedge.host.state import GazeError
from gazeedge.records import Sample
from gazeedge.rig import Screen
from gazeedge.sim import Scenario, State

SCORE_INTERVAL_S = 1.0
SCORES_PER_LINE = 3


def true_errors_deg(scenario: Scenario, screen: Screen, samples: Sequence[Sample], zero_s: float) -> list[float]:
    """The error of each sample that has gaze while the simulated person fixates."""
    truth = scenario.truth([sample.t_s - zero_s for sample in samples])
    return [
        screen.angle_deg(eye_mm, (sample.gaze.x_px, sample.gaze.y_px), gaze_px)
        for sample, state, eye_mm, gaze_px in zip(samples, truth.state, truth.eye_mm, truth.gaze_px, strict=True)
        if sample.gaze and state == State.FIXATION
    ]


async def report_progress(companion: Companion, scenario: Scenario | None, say: Callable[[str], None]) -> None:
    samples: list[Sample] = []
    errors_deg: list[float] = []
    with companion.samples.subscribe() as subscription:
        for turn in itertools.count(1):
            await asyncio.sleep(SCORE_INTERVAL_S)
            lives, hello = await subscription.take(), companion.hello
            assert hello and hello.rig and hello.source_zero_s is not None, "a hello comes before its samples"
            batch = [live.sample for live in lives]
            samples += batch
            if scenario:
                scores = await asyncio.to_thread(
                    true_errors_deg, scenario, hello.rig.screen, batch, hello.source_zero_s
                )
                errors_deg += scores
                if scores:
                    companion.true_errors.append(GazeError(lives[-1].host_s, fmean(scores)))
            if turn < SCORES_PER_LINE or turn % SCORES_PER_LINE == 0:
                say(_line(samples[-1].t_s - hello.source_zero_s, samples, errors_deg))
                samples, errors_deg = [], []


def _line(t_s: float, samples: Sequence[Sample], errors_deg: Sequence[float]) -> str:
    radii_px = [sample.gaze.radius95_px for sample in samples if sample.gaze]
    if not radii_px:
        return f"{t_s:5.0f} s   no gaze: {samples[-1].status.replace('_', ' ')}"
    error = f"error {fmean(errors_deg):5.2f}°   " if errors_deg else ""
    share = len(radii_px) / len(samples)
    return f"{t_s:5.0f} s   {error}95% radius {median(radii_px):4.0f} px   gaze in {share:4.0%} of frames"
