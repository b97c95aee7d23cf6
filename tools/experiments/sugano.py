"""Figures 4 and 5 of Sugano et al. (2008), with their estimator and with the default one.

As in the paper, every click is watched, and each is scored before it teaches.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure

from gazeedge.appearance.learner import AppearanceLearner
from gazeedge.appearance.observation import ObservationExtractor
from gazeedge.appearance.settings import AppearanceSettings
from gazeedge.appearance.store import Label
from gazeedge.captures.capture import open_capture
from gazeedge.rig import Rig
from tools.harness.moments import Moment, captured_moments, simulated_moments

PUBLISHED_MEAN_DEG, PUBLISHED_WEIGHTED_DEG = (5.6, 7.1), (4.4, 5.8)  # the range over three people, in Table 2
PUBLISHED_CLICKS = (1095, 1796)
CONDITIONS = """\
The authors had three real people, who moved freely and clicked at random, and they used one eye. We use both eyes,
place the patches by face landmarks, and chose the five constants that the paper leaves out. The simulated person
moves widely, but looks exactly at each click. The real one's pictures are face crops, with no head position."""
CAPTURE = "webcam-clicks"
SIMULATED_CLICKS = 1200
STEPS_A_CLICK = 24  # frames: enough to finish learning


class Method(NamedTuple):
    settings: AppearanceSettings
    colour: str


METHODS = {
    "published settings": Method(AppearanceSettings(estimator="interpolation"), "tab:orange"),
    "published settings, no clusters": Method(AppearanceSettings("interpolation", clusters=False), "tab:orange"),
    "default": Method(AppearanceSettings(), "tab:blue"),
    "default, no clusters": Method(AppearanceSettings(clusters=False), "tab:blue"),
}


class Run(NamedTuple):
    clicks: np.ndarray
    errors_deg: np.ndarray
    reliabilities: np.ndarray

    def weighted_deg(self) -> np.ndarray:
        """The paper's cumulative weighted average."""
        return np.cumsum(self.reliabilities * self.errors_deg) / np.cumsum(self.reliabilities)

    def by_reliability(self, parts: int) -> tuple[list[float], list[float]]:
        """The mean reliability and the mean error of equal parts of the clicks, least reliable first."""
        split = np.array_split(self.reliabilities.argsort(), parts)
        return [self.reliabilities[part].mean() for part in split], [self.errors_deg[part].mean() for part in split]

    def summary(self) -> str:
        low, _, high = self.by_reliability(3)[1]
        figures = self.errors_deg.mean(), self.weighted_deg()[-1], np.median(self.errors_deg), low, high
        return f"{len(self.clicks):10}" + "".join(f"{figure:10.2f}" for figure in figures)


def run(rig: Rig, moments: Sequence[Moment], settings: AppearanceSettings) -> Run:
    learner, rows = AppearanceLearner(rig, settings), []
    reader = ObservationExtractor(rig, learner.store.subspace)
    for number, moment in enumerate(moments):
        if look := reader.read(moment.frame, moment.sight):
            if guess := learner.predict(look):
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
        result, colour = runs[method], METHODS[method].colour
        axes.scatter(result.reliabilities, result.errors_deg, s=6, alpha=0.4, color=colour)
        axes.plot(*result.by_reliability(8), "ko-", markersize=4, label="mean of each eighth")
        axes.set(title=f"Fig. 4: {method}", xlabel="reliability", ylabel="error (°)", xlim=(0, 1), ylim=(0, 15))
        axes.legend()
    history.axhspan(*PUBLISHED_WEIGHTED_DEG, color="0.88", label="published, on the authors' data")
    for method, result in runs.items():
        settings, colour = METHODS[method]
        history.plot(result.clicks, result.weighted_deg(), "-" if settings.clusters else "--", c=colour, label=method)
    history.set(title="Fig. 5: cumulative weighted error", xlabel="clicks", ylabel="error (°)", ylim=(0, 10))
    history.legend()
    figure.savefig(path, dpi=90)


def main(data: Path, out: Path) -> None:
    """Print the errors in degrees, and plot them in `out/sugano-simulated.png` and `out/sugano-webcam-clicks.png`."""
    capture = open_capture(data / "captures" / CAPTURE)
    people = {
        "simulated": simulated_moments(SIMULATED_CLICKS, seed=0),
        CAPTURE: (capture.rig, captured_moments(capture)),
    }
    click.echo("\nSugano et al.: errors in degrees. The last two are means over the least and the most reliable third.")
    click.echo(
        f"{'':48}" + "".join(f"{name:>10}" for name in ("clicks", "mean", "weighted", "median", "least", "most"))
    )
    published = PUBLISHED_CLICKS, PUBLISHED_MEAN_DEG, PUBLISHED_WEIGHTED_DEG
    click.echo(f"{'published':48}" + "".join(f"{f'{low}–{high}':>10}" for low, high in published))
    for name, (rig, moments) in people.items():
        runs = {method: run(rig, moments, settings) for method, (settings, _) in METHODS.items()}
        for method, result in runs.items():
            click.echo(f"{name:15}{method:33}{result.summary()}")
        plot(name, runs, out / f"sugano-{name}.png")
    click.echo(CONDITIONS)
