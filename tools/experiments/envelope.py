"""Error, loss and the radius's honesty in hard conditions, from simulated frames through the whole tracker.

usage: python -m tools.experiments.envelope FOLDER [SWEEP[:LABEL] ...]

Each person's κ is learnt beforehand in the usual conditions, so whatever a condition does to gaze shows as error.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure

from gazeedge.records import Click, Sample, Snapshot
from gazeedge.sim import State
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from gazeedge.vision.networks import Networks, open_networks
from gazeedge.vision.pipeline import Vision
from tools.experiments.conditions import SWEEPS, TITLES, Condition
from tools.harness.simulated import Simulated

RATE_HZ = 15.0
LEARNING_S = 90.0
SETTLING_S = 2.0  # unscored: the face is found, and the radius is wide until the eyes prove to be the enrolled ones
USUAL_S = 6.0  # of usual frames before an event
PERSONAL = ("rig", "face_scale")  # settings that cannot differ between learning and the trial
WRONG_DEG = 2.0


class Score(NamedTuple):
    """Over the frames in which the person fixates the screen. A figure is NaN if none of them has gaze."""

    error_deg: float
    radius_deg: float
    lost: float
    covered: float  # the share of gaze whose radius holds the truth
    wrong: float  # the share of all the frames with gaze that is outside its radius and over WRONG_DEG off


@cache
def learnt(seed: int, **personal: Any) -> Snapshot:
    """What the tracker knows after some desk work, seen as features because frames cost far more."""
    simulated = Simulated(seed, content="desktop", **personal)
    tracker = Tracker(simulated.rig)
    for event in simulated.events(LEARNING_S):
        tracker.add_click(event) if isinstance(event, Click) else tracker.process_features(event)
    return tracker.snapshot()


def trial(condition: Condition, seed: int, seconds: float, networks: Networks) -> tuple[Simulated, list[Sample]]:
    """The scored samples. No click or picture is given, so nothing corrects an error."""
    personal = {name: value for name, value in condition.changes.items() if name in PERSONAL or condition.learnt}
    simulated = Simulated(seed, **condition.changes)
    before, before_s = (Simulated(seed, **personal), USUAL_S) if condition.midway else (simulated, SETTLING_S)
    tracker = Tracker(simulated.rig, vision=Vision(simulated.rig, networks), snapshot=learnt(seed, **personal))
    frames = chain(before.frames(before_s, RATE_HZ, USUAL_S - before_s), simulated.frames(seconds, RATE_HZ, USUAL_S))
    samples = [tracker.process_frame(t_s, frame) for t_s, frame in frames]
    return simulated, [sample for sample in samples if sample.t_s >= USUAL_S]


def fixation_rows(simulated: Simulated, samples: Sequence[Sample]) -> np.ndarray:
    """Each fixating frame's error and radius in degrees, and its error in radii. NaN where there is no gaze."""
    truth, screen = simulated.scenario.truth([sample.t_s for sample in samples]), simulated.rig.screen
    rows = np.full((len(samples), 3), np.nan)
    for row, sample, true_px, eye_mm in zip(rows, samples, truth.gaze_px, truth.eye_mm, strict=True):
        if gaze := sample.gaze:
            point_px, rim_px = (gaze.x_px, gaze.y_px), (gaze.x_px + gaze.radius95_px, gaze.y_px)
            row[:2] = screen.angle_deg(eye_mm, point_px, true_px), screen.angle_deg(eye_mm, point_px, rim_px)
            row[2] = np.linalg.norm(point_px - true_px) / gaze.radius95_px
    return rows[truth.state == State.FIXATION]


def score(condition: Condition, seeds: Sequence[int], seconds: float, networks: Networks) -> Score:
    rows = np.vstack([fixation_rows(*trial(condition, seed, seconds, networks)) for seed in seeds])
    errors_deg, radii_deg, misses = rows[np.isfinite(rows[:, 0])].T
    if not len(misses):
        return Score(np.nan, np.nan, 1.0, np.nan, 0.0)
    wrong = np.count_nonzero((misses > 1) & (errors_deg > WRONG_DEG)) / len(rows)
    return Score(errors_deg.mean(), radii_deg.mean(), 1 - len(misses) / len(rows), np.mean(misses <= 1), wrong)


def plot(results: dict[str, dict[str, Score]], path: Path) -> None:
    columns = min(4, len(results))
    rows = -(-len(results) // columns)
    figure = Figure(figsize=(max(7, 4.2 * columns), 0.7 + 3.5 * rows), layout="constrained")
    figure.suptitle("Operating envelope (simulated)")
    cells = figure.add_gridspec(rows, columns)
    for index, (sweep, scores) in enumerate(results.items()):
        pair = cells[index].subgridspec(2, 1)
        angles = figure.add_subplot(pair[0])
        shares = figure.add_subplot(pair[1], sharex=angles)
        angles.tick_params(labelbottom=False)
        labels = [label.replace(" ", "\n") for label in scores]
        error_deg, radius_deg, lost, covered, _ = np.array(list(scores.values())).T
        angles.bar(labels, error_deg, 0.5, color="tab:blue", label="mean error")
        angles.plot(labels, np.minimum(radius_deg, 3.9), "k_", markersize=18, label="mean 95% radius (cut at 4°)")
        angles.set(title=TITLES[sweep], ylim=(0, 4), ylabel="degrees")
        shares.bar(labels, 100 * lost, 0.5, color="0.65", label="frames lost")
        shares.plot(labels, 100 * (1 - covered), "o", color="tab:red", clip_on=False, label="gaze outside its radius")
        shares.axhline(5, color="tab:red", linewidth=0.6, linestyle=":")
        shares.set(ylim=(0, 100), ylabel="%")
        shares.tick_params(axis="x", labelsize=7)
        if index == 0:
            figure.legend(loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)


def chosen(names: Sequence[str]) -> Iterator[tuple[str, Condition]]:
    for name in names or SWEEPS:
        sweep, _, label = name.partition(":")
        if sweep not in SWEEPS:
            raise click.BadParameter(f"there is no sweep {sweep!r}; choose from {', '.join(SWEEPS)}")
        if label not in ("", *(labels := [condition.label for condition in SWEEPS[sweep]])):
            raise click.BadParameter(f"{sweep} has no condition {label!r}; choose from {', '.join(labels)}")
        yield from ((sweep, condition) for condition in SWEEPS[sweep] if label in ("", condition.label))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("sweeps", nargs=-1)
@click.option("--people", type=click.IntRange(min=1), default=4, show_default=True)
@click.option("--first-seed", type=click.IntRange(min=0), default=0, show_default=True, help="Chooses the people.")
@click.option("--seconds", type=click.FloatRange(min=2), default=4.0, show_default=True, help="Scored, for each.")
def main(folder: Path, sweeps: tuple[str, ...], people: int, first_seed: int, seconds: float) -> None:
    conditions = list(chosen(sweeps))
    use_one_thread()
    folder.mkdir(parents=True, exist_ok=True)
    networks, seeds = open_networks(), range(first_seed, first_seed + people)
    results: dict[str, dict[str, Score]] = {}
    click.echo(f"{'simulated':43}{'error':>8}{'radius':>8}{'lost':>8}{'covered':>8}{'wrong':>8}")
    for sweep, condition in conditions:
        results.setdefault(sweep, {})[condition.label] = found = score(condition, seeds, seconds, networks)
        figures = "{:7.2f}°{:7.2f}°{:8.1%}{:8.1%}{:8.1%}".format(*found).replace("nan°", "   -").replace("nan%", "   -")
        click.echo(f"{sweep:11}{condition.label:32}{figures}")
    plot(results, folder / "envelope.png")


if __name__ == "__main__":
    main()
