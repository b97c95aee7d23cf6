"""A report's charts, each as a `data:` address."""

import base64
import io
from collections.abc import Callable

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from gazeedge.analysis.clock import DAY_S
from gazeedge.analysis.heat import blurred
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.report.figures import Figures, Use
from gazeedge.analysis.report.summary import DIRECTION_EDGES_DEG, Summary

BLUE, AMBER, RED, GREY = "#2166ac", "#d98a1f", "#c8452f", "#66707c"
COLOURS = {
    Use.GAZE: "#4a8fd0",
    Use.OFF_SCREEN: "#b5d3ee",
    Use.LOST: "#ec8f6a",
    Use.OUTAGE: "#a8291a",
    Use.ABSENT: "#c4cad1",
    Use.VISITOR: "#8560b5",
    Use.NOT_RECORDING: "#eceef1",
}
HALF_SIZE_IN, WIDE_SIZE_IN = (5.2, 2.7), (10.8, 2.0)
MARGINS_IN = (0.62, 0.45, 0.2, 0.1)  # left, bottom, right and top
HEAT_BLUR_CELLS = 2.0
MIN_CLOCK_SPAN_S = 600.0  # a shorter recording is charted against its own time
CLOCK_STEPS_S = tuple(60 * minutes for minutes in (2, 5, 15, 30, 60, 120, 240, 720, 1440))
MIN_CLICKS = 9  # for a point of the accuracy chart

_STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c4cad1",
    "axes.labelcolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "grid.color": "#eceef1",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser sets the text
    "svg.hashsalt": "gazeedge",  # so that the same recording gives the same file
}


def charts(summary: Summary) -> dict[str, str]:
    """By name. A chart with nothing to show is left out."""
    total = summary.total
    wanted = {
        "time": (_time_use, total.total_s),
        "accuracy": (_accuracy, total.click_error_deg.count),
        "precision": (_precision, total.std_deg.count),
        "loss": (_loss, total.loss_percent is not None),
        "convergence": (_convergence, summary.radius_deg),
        "durations": (_durations, total.fixation_s.count),
        "heat": (_heat, summary.scan_path),
        "path": (_scan_path, summary.scan_path),
        "beyond": (_beyond, summary.beyond_s.any()),
    }
    return {name: _render(draw, summary) for name, (draw, has_data) in wanted.items() if has_data}


def _render(draw: Callable[[Axes, Summary], None], summary: Summary) -> str:
    with rc_context(_STYLE):  # type: ignore[arg-type]
        width_in, height_in = WIDE_SIZE_IN if draw is _time_use else HALF_SIZE_IN
        figure = Figure((width_in, height_in))
        left_in, bottom_in, right_in, top_in = MARGINS_IN  # fixed, because fitting them doubles the time to draw
        figure.subplots_adjust(
            left_in / width_in, bottom_in / height_in, 1 - right_in / width_in, 1 - top_in / height_in
        )
        draw(figure.subplots(), summary)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _time_axis(axes: Axes, summary: Summary) -> np.ndarray:
    """Label the axis, and give the bins' edges on it."""
    edges_s, span_s = summary.edges_s, summary.edges_s[-1] - summary.edges_s[0]
    if span_s > MIN_CLOCK_SPAN_S and not summary.header.capture_time:
        step_s = next((step_s for step_s in CLOCK_STEPS_S if span_s < 7 * step_s), DAY_S * (span_s // (6 * DAY_S)))
        ticks_s = np.arange(edges_s[0] - summary.clock.local_s(edges_s[:1])[0] % -step_s, edges_s[-1], step_s)
        shape = "%H:%M" if span_s < DAY_S else "%a %H:%M"
        axes.set_xticks(ticks_s, [f"{summary.clock.local_time(t_s + 0.5):{shape}}" for t_s in ticks_s])
        axes.set(xlabel="Local time", xlim=(edges_s[0], edges_s[-1]))
        return edges_s
    unit, unit_s = ("hours", 3600) if span_s > 7200 else ("minutes", 60) if span_s > 240 else ("seconds", 1)
    axes.set(xlabel=f"Time in the recording ({unit})", xlim=(edges_s[0] / unit_s, edges_s[-1] / unit_s))
    return edges_s / unit_s


def _over_time(axes: Axes, summary: Summary, value: Callable[[Figures], float | None], colour: str, label: str) -> None:
    edges = _time_axis(axes, summary)
    values = np.array([value(figures) for figures in summary.bins], float)
    axes.plot((edges[1:] + edges[:-1]) / 2, values, ".-", color=colour, label=label, lw=1.1, ms=4, clip_on=False)
    axes.grid(True, axis="y")


def _time_use(axes: Axes, summary: Summary) -> None:
    edges = _time_axis(axes, summary)
    floor = np.zeros(len(summary.bins))
    for use, colour in COLOURS.items():
        shares = np.array([100 * figures.seconds[use] / (figures.total_s or 1) for figures in summary.bins])
        axes.stairs(floor + shares, edges, baseline=floor, fill=True, color=colour, lw=0)
        floor = floor + shares
    axes.set(ylabel="Share of time (%)", ylim=(0, 100))


def _accuracy(axes: Axes, summary: Summary) -> None:
    """Bins are pooled until they hold enough clicks for a median to ignore those that nobody looked at."""
    edges = _time_axis(axes, summary)
    points: list[tuple[list[float], LogHistogram]] = []
    for middle, figures in zip((edges[1:] + edges[:-1]) / 2, summary.bins, strict=True):
        if figures.click_error_deg.count:
            if not points or points[-1][1].count >= MIN_CLICKS:
                points.append(([], LogHistogram()))
            points[-1][0].append(middle)
            points[-1][1].merge(figures.click_error_deg)
    if len(points) > 1 and points[-1][1].count < MIN_CLICKS:
        middles, errors_deg = points.pop()
        points[-1][0].extend(middles)
        points[-1][1].merge(errors_deg)
    times, medians_deg = np.array([(np.mean(middles), errors_deg.median) for middles, errors_deg in points]).T
    axes.plot(times, medians_deg, ".-", color=BLUE, lw=1.1, ms=6, clip_on=False)
    axes.grid(True, axis="y")
    axes.set(ylabel="Median error (°)", ylim=(0, None))


def _precision(axes: Axes, summary: Summary) -> None:
    _over_time(axes, summary, lambda figures: figures.rms_s2s_deg.median, BLUE, "RMS-S2S")
    _over_time(axes, summary, lambda figures: figures.std_deg.median, AMBER, "STD")
    axes.set(ylabel="Median over fixations (°)", ylim=(0, None))
    axes.legend(ncols=2, loc="lower right")


def _loss(axes: Axes, summary: Summary) -> None:
    _over_time(axes, summary, lambda figures: figures.loss_percent, RED, "")
    axes.set(ylabel="Data loss (%)", ylim=(0, max(5.0, axes.get_ylim()[1])))


def _convergence(axes: Axes, summary: Summary) -> None:
    times_s = sorted(summary.radius_deg)
    axes.semilogx(
        times_s, np.array([summary.radius_deg[t_s].median for t_s in times_s]), ".-", color=BLUE, lw=1.1, ms=4
    )
    axes.set(xlabel="Gaze seen so far (seconds)", ylabel="95% radius (°)", ylim=(0, None))
    axes.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())
    axes.grid(True, axis="y")


def _durations(axes: Axes, summary: Summary) -> None:
    """Bars are whole frames wide, since durations come in whole frames."""
    period_ms = summary.timeline.period_s * 1000
    width_ms = period_ms * max(1, round(33 / period_ms))
    edges_ms = period_ms / 2 + width_ms * np.arange(max(2, round(1200 / width_ms)) + 1)
    durations_s, counts = zip(*summary.total.fixation_s.bins(), strict=True)
    durations_ms = np.clip(np.multiply(durations_s, 1000), edges_ms[0], edges_ms[-1])
    axes.stairs(*np.histogram(durations_ms, edges_ms, weights=counts), fill=True, color=COLOURS[Use.GAZE])
    axes.set(xlabel="Duration (ms); the last bar holds all longer ones", ylabel="Fixations")


def _screen_axes(axes: Axes, summary: Summary) -> None:
    width_px, height_px = summary.header.rig.screen.size_px
    axes.set(xlim=(0, width_px), ylim=(height_px, 0), aspect="equal", xticks=(0, width_px), yticks=(0, height_px))
    axes.spines[:].set_visible(True)


def _heat(axes: Axes, summary: Summary) -> None:
    width_px, height_px = summary.header.rig.screen.size_px
    heat = blurred(summary.heat_s, HEAT_BLUR_CELLS)
    axes.imshow(heat, "magma", vmin=0, extent=(0, width_px, height_px, 0), interpolation="bilinear")
    _screen_axes(axes, summary)


def _scan_path(axes: Axes, summary: Summary) -> None:
    x_px, y_px, durations_s = np.array(summary.scan_path).T
    axes.plot(x_px, y_px, color=GREY, lw=0.7, zorder=1)
    sizes = 70 + 350 * np.minimum(durations_s, 1.5)
    axes.scatter(x_px, y_px, sizes, COLOURS[Use.OFF_SCREEN], alpha=0.85, edgecolors=BLUE, linewidths=0.7, zorder=2)
    for order, point in enumerate(zip(x_px, y_px, strict=True), 1):
        axes.annotate(str(order), point, ha="center", va="center_baseline", fontsize=6)
    _screen_axes(axes, summary)


def _beyond(axes: Axes, summary: Summary) -> None:
    """The screen is drawn as it lies from the participant's mean position."""
    reach_deg = DIRECTION_EDGES_DEG[-1]
    axes.imshow(blurred(summary.beyond_s.T, 1.0), "Blues", origin="lower", extent=(-reach_deg, reach_deg) * 2)
    axes.plot(*summary.screen_outline_deg().T, color=GREY, lw=1.1)
    axes.set(xlabel="Rightwards (°)", ylabel="Upwards (°)", xlim=(-75, 75), ylim=(-55, 40))
