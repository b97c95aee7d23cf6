"""A long day through the tracker, from simulated features: its memory, speed and error, hour by hour.

The simulated person looks at pictures, clicks, slouches, and leaves the chair for ten minutes in every two hours.
"""

import time
from collections.abc import Iterator

import click
import numpy as np

from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Sample
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from tools.harness.runs import feed
from tools.harness.simulated import Simulated
from tools.memory import resident_mb

RATE_HZ = 60.0
PICTURE_S = 20.0
SCORED_EVERY = 30  # frames


def hour_by_hour(hours: int, seed: int) -> Iterator[str]:
    away_s = tuple((hour * 3600.0, hour * 3600.0 + 600) for hour in range(1, hours, 2))
    sim = Simulated(seed, picture_s=PICTURE_S, slouch_mm=40.0, empty_chair=away_s)
    tracker, started_s = Tracker(sim.rig), time.process_time()
    scored: list[Sample] = []
    for frames, sample in enumerate(feed(tracker, sim.events(hours * 3600, RATE_HZ, saliency_of=saliency_of)), 1):
        if frames % SCORED_EVERY == 0:
            scored.append(sample)
        if frames % (3600 * RATE_HZ) == 0:
            errors_deg = sim.sample_errors_deg(scored)
            yield (
                f"{frames / 3600 / RATE_HZ:4.0f}{resident_mb():13.1f}"
                f"{time.process_time() - started_s:8.0f}{np.nanmean(errors_deg):11.3f}"
                f"{100 * np.isnan(errors_deg).mean():10.1f}{100 * np.mean([s.visitor for s in scored]):13.1f}"
                f"{tracker.diagnostics().camera_moves:14}"
            )
            scored, started_s = [], time.process_time()


@click.command(help=__doc__)
@click.option("--hours", type=click.IntRange(1), default=24, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="Which simulated person.")
def main(hours: int, seed: int) -> None:
    use_one_thread()
    click.echo("hour  resident MB   CPU s  error (°)  lost (%)  visitor (%)  camera moves")
    for row in hour_by_hour(hours, seed):
        click.echo(row)


if __name__ == "__main__":
    main()
