"""A picture of a replay: gaze on the stimuli, and κ's posterior converging."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazeedge.analysis.replay.outputs import Writer
from gazeedge.analysis.replay.run import ReplayStep
from gazeedge.captures.capture import Capture, read_image
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.records import Estimate, KappaView
from gazeedge.tracker import Tracker

FORMATS = (".png", ".svg", ".pdf")
PANELS = 4
POSTERIOR_SHARES = (0.01, 0.05, 0.25, 1.0)  # of the capture
CURVE_POINTS = 300
PATH_SAMPLES = 600


class _Collector:
    """Keeps a fixed number of moments, however long the capture."""

    def __init__(self, capture: Capture, tracker: Tracker) -> None:
        self.posteriors: list[tuple[float, KappaView]] = []
        self.curve: list[tuple[float, ...]] = []  # time, α, β and their SDs
        self.paths: list[list[tuple[float, Estimate]]] = []
        self._tracker, self._count, self._seen = tracker, capture.frame_count, 0
        self._recent: deque[tuple[float, Estimate]] = deque(maxlen=PATH_SAMPLES)

    def __call__(self, step: ReplayStep) -> None:
        self._seen += 1
        t_s = step.sample.t_s
        if step.sample.gaze:
            self._recent.append((t_s, step.sample.gaze))
        if self._seen * PANELS >= (len(self.paths) + 1) * self._count and len(self.paths) < PANELS:
            self.paths.append(list(self._recent))
        wants_map = len(self.posteriors) < PANELS and self._seen >= POSTERIOR_SHARES[len(self.posteriors)] * self._count
        wants_point = self._seen * CURVE_POINTS >= len(self.curve) * self._count
        if (wants_map or wants_point) and (kappa := self._tracker.diagnostics().kappa):
            self.curve.append((t_s, *kappa.mean_deg, *kappa.sd_deg))
            if wants_map:
                self.posteriors.append((t_s, kappa))


@contextmanager
def picture(path: Path, capture: Capture, tracker: Tracker) -> Iterator[Writer]:
    if path.suffix.lower() not in FORMATS:
        raise UserError(f"{path}: a plot's name must end in one of {', '.join(FORMATS)}")
    collected = _Collector(capture, tracker)
    with atomic_file(path) as scratch:
        yield collected
        rows = 3 if collected.curve else 1
        figure = Figure(figsize=(14, 3.2 * rows), layout="tight")
        cells = figure.add_gridspec(rows, PANELS)
        for column, gaze in enumerate(collected.paths):
            _draw_gaze(figure.add_subplot(cells[0, column]), capture, gaze)
        for column, (t_s, kappa) in enumerate(collected.posteriors):
            _draw_posterior(figure.add_subplot(cells[1, column]), t_s, kappa)
        if collected.curve:
            _draw_convergence(figure.add_subplot(cells[2, :]), np.array(collected.curve))
        figure.savefig(scratch)


def _draw_gaze(axes: Axes, capture: Capture, gaze: list[tuple[float, Estimate]]) -> None:
    width, height = capture.rig.screen.size_px
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xticks=[], yticks=[], title="No gaze yet")
    if not gaze:
        return
    from_s, to_s, shown = gaze[-1][0] - 5, np.inf, None
    for t_s, stimulus in capture.stimuli():  # the picture of a second before, so that it has been looked at
        if t_s > gaze[-1][0] - 1:
            to_s = t_s
            break
        from_s, shown = t_s, stimulus
    if shown:
        axes.imshow(read_image(shown, colour=True)[..., ::-1], extent=(0, width, height, 0))
    if points := [(t_s, at.x_px, at.y_px) for t_s, at in gaze if from_s <= t_s < to_s]:
        times_s, x_px, y_px = zip(*points, strict=True)
        axes.plot(x_px, y_px, "o-", color="#ff2d95", markeredgecolor="white", markersize=6, linewidth=1.2)
        axes.set_title(f"Gaze, {times_s[0]:.1f}–{times_s[-1]:.1f} s")


def _draw_posterior(axes: Axes, t_s: float, kappa: KappaView) -> None:
    cells = np.frombuffer(kappa.cells, np.uint8).reshape(kappa.side, kappa.side)
    axes.imshow(cells, cmap="magma", extent=(-kappa.extent_deg, kappa.extent_deg, -kappa.extent_deg, kappa.extent_deg))
    axes.set(title=f"κ's posterior at {t_s:.1f} s", xlabel="α (°)", ylabel="β (°)")


def _draw_convergence(axes: Axes, curve: np.ndarray) -> None:
    t_s, alpha_deg, beta_deg, alpha_sd_deg, beta_sd_deg = curve.T
    for name, mean_deg, sd_deg in (("α", alpha_deg, alpha_sd_deg), ("β", beta_deg, beta_sd_deg)):
        axes.plot(t_s, mean_deg, label=f"{name} ± 2 SD")
        axes.fill_between(t_s, mean_deg - 2 * sd_deg, mean_deg + 2 * sd_deg, alpha=0.2)
    axes.set(title="The mean of both eyes' κ", xlabel="Time (s)", ylabel="Degrees")
    axes.legend()
