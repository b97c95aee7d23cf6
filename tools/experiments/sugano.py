"""Rerun Figures 4 and 5 of Sugano et al. (2008), with their estimator and with the default one.

usage: python -m tools.experiments.sugano FOLDER [--capture CAPTURE]

As in the paper, every click is watched, and each is scored before it teaches.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure

from gazeedge.appearance.learner import Learner
from gazeedge.appearance.look import LookReader
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import Label
from gazeedge.capture import open_capture
from gazeedge.rig import Rig
from gazeedge.threads import use_one_thread
from tests.appearance.moments import Moment, captured_moments, simulated_moments

PUBLISHED_MEAN_DEG, PUBLISHED_WEIGHTED_DEG = (5.6, 7.1), (4.4, 5.8)  # the range over three people, in Table 2
STEPS_A_CLICK = 12  # frames of learning
METHODS = {
    "interpolation, clusters": AppearanceSettings(estimator="interpolation"),
    "interpolation, no clusters": AppearanceSettings(estimator="interpolation", clusters=False),
    "kernel (default), clusters": AppearanceSettings(),
    "kernel, no clusters": AppearanceSettings(clusters=False),
}


class Run(NamedTuple):
    clicks: np.ndarray
    errors_deg: np.ndarray
    reliabilities: np.ndarray

    def weighted_deg(self) -> np.ndarray:
        """The paper's cumulative weighted average."""
        return np.cumsum(self.reliabilities * self.errors_deg) / np.cumsum(self.reliabilities)

    def summary(self) -> str:
        low, _, high = (np.mean(third) for third in np.array_split(self.errors_deg[self.reliabilities.argsort()], 3))
        figures = self.errors_deg.mean(), self.weighted_deg()[-1], np.median(self.errors_deg), low, high
        return "".join(f"{figure:10.2f}" for figure in figures)


def run(rig: Rig, moments: Sequence[Moment], settings: AppearanceSettings) -> Run:
    learner, rows = Learner(rig, settings), []
    reader = LookReader(rig.camera, learner.store.subspace)
    for number, moment in enumerate(moments):
        if look := reader.read(moment.frame, moment.sight):
            if guess := learner.guess(look):
                rows.append((number, moment.error_deg(rig.screen, rig.screen.to_px(*guess.gaze_mm)), guess.reliability))
            learner.teach(Label(look, rig.screen.to_mm(*moment.gaze_px)))
            for _ in range(STEPS_A_CLICK):
                learner.work(urgent=True)
    if not rows:
        raise click.ClickException("there are too few clicks to learn from")
    return Run(*np.array(rows).T)


def plot(name: str, runs: dict[str, Run], path: Path) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    figure.suptitle(name)
    *scatters, history = figure.subplots(1, 3)
    for axes, method in zip(scatters, list(runs)[::2], strict=True):
        axes.scatter(runs[method].reliabilities, runs[method].errors_deg, s=6, alpha=0.4)
        axes.set(title=f"Fig. 4: {method}", xlabel="reliability", ylabel="error (°)", xlim=(0, 1), ylim=(0, 20))
    history.axhspan(*PUBLISHED_WEIGHTED_DEG, color="0.88", label="published, on the authors' data")
    for method, result in runs.items():
        history.plot(result.clicks, result.weighted_deg(), label=method)
    history.set(title="Fig. 5: cumulative weighted error", xlabel="clicks", ylabel="error (°)", ylim=(0, 12))
    history.legend()
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--capture", type=click.Path(exists=True, path_type=Path), help="Also rerun on this capture's clicks.")
@click.option("--clicks", type=click.IntRange(min=50), default=1200, show_default=True, help="In the simulation.")
def main(folder: Path, capture: Path | None, clicks: int) -> None:
    use_one_thread()
    folder.mkdir(parents=True, exist_ok=True)
    data = {"simulated": simulated_moments(clicks, seed=0)}
    if capture:
        opened = open_capture(capture)
        data[capture.resolve().name] = opened.rig, captured_moments(opened)
    click.echo("Errors in degrees. The last two are means over the least and the most reliable third.")
    click.echo(f"{'':45}{'mean':>10}{'weighted':>10}{'median':>10}{'least':>10}{'most':>10}")
    published = "".join(f"{f'{low}–{high}':>10}" for low, high in (PUBLISHED_MEAN_DEG, PUBLISHED_WEIGHTED_DEG))
    click.echo(f"{'published':45}{published}")
    for name, (rig, moments) in data.items():
        runs = {method: run(rig, moments, settings) for method, settings in METHODS.items()}
        for method, result in runs.items():
            click.echo(f"{name:17}{method:28}{result.summary()}")
        plot(name, runs, folder / f"sugano-{name}.png")


if __name__ == "__main__":
    main()
