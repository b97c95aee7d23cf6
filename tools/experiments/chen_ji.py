"""The experiments of Chen & Ji (2015, section VI), with their settings and with our defaults."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import replace

from gazeedge.kappa.saliency import SaliencyMethod
from gazeedge.kappa.settings import PUBLISHED, KappaSettings
from gazeedge.records import Saliency, Target
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from tools.experiments.viewing import RATE_HZ, Viewing

RUN_FRAMES = 200
TEST_FRAMES = 200
STARTS_S = (0, 25, 50, 75)  # each run starts cold, with the next picture
PICTURES_A_RUN = 5
MINUTE_FRAMES = 60 * RATE_HZ


class Method(NamedTuple):
    """A choice of settings, with each person's viewing and its saliency maps."""

    kappa: KappaSettings
    people: list[tuple[Viewing, list[Saliency]]]

    def tracker(self, viewing: Viewing, **changes: Any) -> Tracker:
        return Tracker(viewing.rig, TrackerSettings("kappa", kappa=replace(self.kappa, **changes)))

    def runs(self) -> Iterator[tuple[Viewing, int, list[Saliency]]]:
        for viewing, maps in self.people:
            for start_s in STARTS_S:
                later = [saliency for saliency in maps if saliency.t_s >= start_s]
                yield viewing, viewing.frame_at(later[0].t_s), later

    def errors_deg(self, spoil: Callable[[Saliency], Saliency] = lambda same: same, **changes: Any) -> np.ndarray:
        """Runs by frames, while learning."""
        return np.array(
            [
                viewing.play(self.tracker(viewing, **changes), start, start + RUN_FRAMES, map(spoil, maps))
                for viewing, start, maps in self.runs()
            ]
        )


class Curves(NamedTuple):
    label: str
    values_deg: Sequence[float]


class Experiment(NamedTuple):
    title: str
    across: str
    places: Sequence[Any]
    measure: Callable[[Method, Sequence[Any]], Iterator[Curves]]
    published_deg: dict[Any, float]  # the figures in the paper's prose


def _mean(errors_deg: Any) -> float:
    return float(np.nanmean(errors_deg))


def batch_and_incremental(method: Method, amounts: Sequence[int]) -> Iterator[Curves]:
    """Incremental: the first N frames themselves. Batch: learn from N frames without drift, then test on later ones."""
    errors_deg = method.errors_deg()
    yield Curves("incremental", [_mean(errors_deg[:, :frames]) for frames in amounts])
    tests: list[list[np.ndarray]] = [[] for _ in amounts]
    for viewing, start, maps in method.runs():
        for frames, results in zip(amounts, tests, strict=True):
            tracker = method.tracker(viewing, drift_deg=0.0)
            viewing.play(tracker, start, start + frames, maps)
            results.append(_frozen_errors_deg(method, viewing, tracker, start + RUN_FRAMES, maps, drift_deg=0.0))
    yield Curves("batch", list(map(_mean, tests)))


def posterior_and_likelihood(method: Method, ends: Sequence[int]) -> Iterator[Curves]:
    for gaze in ("posterior", "likelihood"):
        yield Curves(gaze, list(map(_mean, np.split(method.errors_deg(gaze=gaze), ends[:-1], axis=1))))


def poor_pictures(method: Method, thirds: Sequence[str]) -> Iterator[Curves]:
    """Rank each person's pictures by entropy. Only five from one third teach, and only those are scored."""
    scored: list[list[float]] = [[] for _ in thirds]
    for viewing, maps in method.people:
        ranked = np.array_split(np.argsort([_entropy_bits(saliency) for saliency in maps[:-1]]), len(thirds))
        for results, third in zip(scored, ranked, strict=True):
            for chosen in np.sort(third)[: len(third) // PICTURES_A_RUN * PICTURES_A_RUN].reshape(-1, PICTURES_A_RUN):
                shown = [each if index in chosen else Saliency(each.t_s, "blank") for index, each in enumerate(maps)]
                spans = np.array([[viewing.frame_at(maps[index + end].t_s) for end in (0, 1)] for index in chosen])
                errors_deg = viewing.play(method.tracker(viewing), spans.min(), spans.max(), shown)
                results.extend(np.concatenate([errors_deg[start:stop] for start, stop in spans - spans.min()]))
    yield Curves("", list(map(_mean, scored)))


def noisy_maps(method: Method, levels: Sequence[float]) -> Iterator[Curves]:
    random = np.random.default_rng(0)

    def noisy(level: float) -> Callable[[Saliency], Saliency]:
        def spoil(saliency: Saliency) -> Saliency:
            cells = saliency.grid() / 255 + random.uniform(0, level, (saliency.rows, saliency.columns))
            return replace(saliency, cells=np.rint(255 * cells / cells.max()).astype(np.uint8).tobytes())

        return spoil

    yield Curves("", [_mean(method.errors_deg(noisy(level))) for level in levels])


def gaussian_prior(method: Method, amounts: Sequence[int]) -> Iterator[Curves]:
    for drift_deg in sorted({method.kappa.drift_deg, 0.0}, reverse=True):
        errors_deg = np.array(
            [viewing.play(method.tracker(viewing, drift_deg=drift_deg), 0, amounts[-1]) for viewing, _ in method.people]
        )
        label = "" if drift_deg == method.kappa.drift_deg else "no drift"
        yield Curves(label, [_mean(errors_deg[:, :frames]) for frames in amounts])


def against_nine_points(method: Method, _: Sequence[str]) -> Iterator[Curves]:
    """κ alone, learnt in the first minute and scored in the second."""
    tests = []
    for viewing, maps in method.people:
        nine: list[Saliency | Target] = [Saliency(0.0, "blank"), *viewing.nine_targets(MINUTE_FRAMES - RATE_HZ)]
        lessons = ((RUN_FRAMES, nine[:1]), (RUN_FRAMES, maps), (MINUTE_FRAMES, maps), (MINUTE_FRAMES, nine))
        for frames, evidence in lessons:
            changes: dict[str, Any] = {} if evidence is maps else {"drift_deg": 0.0}
            changes |= {"estimate": "mean"} if len(evidence) == 1 else {}  # a flat posterior has no maximum
            tracker = method.tracker(viewing, **changes)
            viewing.play(tracker, 0, frames, evidence)
            tests.append(_frozen_errors_deg(method, viewing, tracker, MINUTE_FRAMES, [], MINUTE_FRAMES, **changes))
    yield Curves("", [_mean(tests[index :: len(lessons)]) for index in range(len(lessons))])


def _frozen_errors_deg(
    method: Method,
    viewing: Viewing,
    taught: Tracker,
    start: int,
    maps: list[Saliency],
    frames: int = TEST_FRAMES,
    **changes: Any,
) -> np.ndarray:
    """Without maps, gaze rests on κ alone."""
    kappa = replace(method.kappa, **changes, gaze=method.kappa.gaze if maps else "likelihood")
    tracker = Tracker(viewing.rig, TrackerSettings("kappa", kappa=kappa), snapshot=taught.snapshot())
    tracker.frozen = True
    return viewing.play(tracker, start, start + frames, maps)


def _entropy_bits(saliency: Saliency) -> float:
    shares = saliency.grid() / saliency.grid().sum()
    return float(-np.sum(shares * np.log2(shares + 1e-12)))


ON_PICTURES = [
    Experiment(
        "Batch and incremental", "frames", (20, 40, 80, 160, 200), batch_and_incremental, {160: 2.31, 200: 1.78}
    ),
    Experiment(
        "Posterior and likelihood", "40 frames, ending at", (40, 80, 120, 160, 200), posterior_and_likelihood, {}
    ),
    Experiment("Poor pictures", "entropy, by thirds", ("low", "middle", "high"), poor_pictures, {}),
    Experiment("Noisy saliency", "uniform noise, as a share of the peak", (0, 0.8, 1.6, 2.4), noisy_maps, {}),
    Experiment(
        "κ alone, against calibration",
        "learnt from",
        ("nothing", "200 frames", "a minute", "nine points"),
        against_nine_points,
        {"nine points": 1.0},
    ),
]
ON_FILMS = Experiment("The Gaussian prior", "frames", (200, 1000, 3000, 6000), gaussian_prior, {})
METHODS: dict[str, tuple[KappaSettings, SaliencyMethod, str]] = {
    "published settings": (PUBLISHED, "gbvs", "tab:orange"),
    "default": (KappaSettings(), "objects", "tab:blue"),
}


def main(data: Path, out: Path) -> None:
    """Print each experiment's mean errors in degrees, and plot them in `out/chen-ji.png`."""
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    panels = iter(figure.subplots(2, 3).flat)
    for pattern, experiments in (("pictures-*", ON_PICTURES), ("movie-*", [ON_FILMS])):
        viewings = [Viewing.load(folder) for folder in sorted((data / "captures").glob(pattern))]
        if not viewings:
            raise click.ClickException(f"{data / 'captures'}: has no {pattern}")
        methods = {
            (name, colour): Method(kappa, [(viewing, viewing.maps(saliency)) for viewing in viewings])
            for name, (kappa, saliency, colour) in METHODS.items()
        }
        for experiment in experiments:
            axes, places = next(panels), list(map(str, experiment.places))
            click.echo(f"\n{experiment.title:34}" + "".join(f"{place:>13}" for place in places))
            for (name, colour), method in methods.items():
                for curves, line in zip(experiment.measure(method, experiment.places), ("o-", "s--"), strict=False):
                    label = f"{name}, {curves.label}".rstrip(", ")
                    click.echo(f"{label:34}" + "".join(f"{value:13.2f}" for value in curves.values_deg))
                    axes.plot(places, curves.values_deg, line, color=colour, label=label)
            if published := experiment.published_deg:
                click.echo(f"{'in the paper':34}" + "".join(f"{published.get(at, ''):>13}" for at in experiment.places))
                axes.plot(
                    list(map(str, published)), list(published.values()), "k*", markersize=12, label="in the paper"
                )
            axes.set(title=experiment.title, xlabel=experiment.across, ylabel="mean error (°)", ylim=(0, None))
            axes.legend(fontsize="small")
    figure.savefig(out / "chen-ji.png", dpi=80)
