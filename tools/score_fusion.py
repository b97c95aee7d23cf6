"""Score tracking for a minute after the glints go, on the simulator's frames, for people who never click.

usage: python -m tools.score_fusion [--people N] [--rig NAME] [--rate HZ]
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import click
import numpy as np

from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Sample
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from gazeedge.vision.pipeline import open_vision
from tools.harness.runs import between, covered, error_deg, lost, radius_px
from tools.harness.simulated import Simulated

GONE_S, AFTER_S = 120.0, 60.0
MAX_ERROR_DEG, MAX_LOST = 2.5, 0.05
SITTINGS = (("pictures", "natural"), ("desktop", "natural"), ("film", "natural"), ("pictures", "wide"))


class Handover(NamedTuple):
    """Before is the second half of the time with glints."""

    before_deg: float
    after_deg: float
    lost: float
    covered: float
    radius_before_px: float
    radius_after_px: float

    @classmethod
    def of(cls, sim: Simulated, samples: list[Sample]) -> "Handover":
        gone_s = sim.scenario.settings.glints_gone_from_s
        before, after = between(samples, gone_s / 2, gone_s), between(samples, gone_s)
        errors_deg = error_deg(sim, before), error_deg(sim, after)
        return cls(*errors_deg, lost(sim, after), covered(sim, after), radius_px(before), radius_px(after))

    def holds(self) -> bool:
        return (
            self.after_deg <= MAX_ERROR_DEG and self.lost <= MAX_LOST and self.radius_after_px > self.radius_before_px
        )


def track(sim: Simulated, tracker: Tracker, frames: Iterable[tuple[float, np.ndarray]]) -> Iterator[Sample]:
    """Shows the tracker the frames, and the pictures on the screen."""
    pictures = sim.pictures(np.inf)
    upcoming = next(pictures, None)
    for t_s, frame in frames:
        while upcoming and upcoming[0] <= t_s:
            tracker.set_saliency(saliency_of(upcoming[1], upcoming[0]))
            upcoming = next(pictures)
        yield tracker.process_frame(t_s, frame)


@click.command(help=__doc__)
@click.option("--people", type=click.IntRange(min=1), default=len(SITTINGS), show_default=True)
@click.option("--rig", default="reference", show_default=True)
@click.option("--rate", "rate_hz", default=30.0, show_default=True)
def main(people: int, rig: str, rate_hz: float) -> None:
    use_one_thread()
    click.echo(f"{'':22}" + "".join(f"{name:>18}" for name in Handover._fields))
    missed = False
    for seed in range(people):
        content, head_motion = SITTINGS[seed % len(SITTINGS)]
        sim = Simulated(
            seed, rig=rig, content=content, head_motion=head_motion, clicks_per_min=0, glints_gone_from_s=GONE_S
        )
        tracker = Tracker(sim.rig, vision=open_vision(sim.rig))
        result = Handover.of(sim, list(track(sim, tracker, sim.frames(GONE_S + AFTER_S, rate_hz))))
        click.echo(f"{seed:<3}{content:10}{head_motion:9}" + "".join(f"{figure:18.3f}" for figure in result))
        missed |= not result.holds()
    if missed:
        raise click.ClickException("a limit was missed")


if __name__ == "__main__":
    main()
