"""A report's charts, each as a `data:` address."""

from collections.abc import Callable

import cv2
import numpy as np

from gazeedge.analysis.clock import DAY_S
from gazeedge.analysis.heat import blurred
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.report.figures import Figures, Use
from gazeedge.analysis.report.plot import GREY, Plot, round_ticks
from gazeedge.analysis.report.summary import DIRECTION_EDGES_DEG, RecordingSummary

BLUE, AMBER, RED = "#2166ac", "#d98a1f", "#c8452f"
COLOURS = {
    Use.GAZE: "#4a8fd0",
    Use.OFF_SCREEN: "#b5d3ee",
    Use.LOST: "#ec8f6a",
    Use.OUTAGE: "#a8291a",
    Use.ABSENT: "#c4cad1",
    Use.VISITOR: "#8560b5",
    Use.NOT_RECORDING: "#eceef1",
}
HALF_SIZE, WIDE_SIZE = (500, 260), (1040, 190)
HEAT_BLUR_CELLS = 2.0
MIN_CLOCK_SPAN_S = 600.0  # a shorter recording is charted against its own time
CLOCK_STEPS_S = tuple(60 * minutes for minutes in (2, 5, 15, 30, 60, 120, 240, 720, 1440))
MIN_CLICKS = 9  # for a point of the accuracy chart


def charts(summary: RecordingSummary) -> dict[str, str]:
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
    return {name: draw(summary).address() for name, (draw, has_data) in wanted.items() if has_data}


def _over_time(summary: RecordingSummary, label: str, top: float, size: tuple[int, int] = HALF_SIZE) -> Plot:
    start_s, end_s, span_s = summary.edges_s[0], summary.edges_s[-1], summary.edges_s[-1] - summary.edges_s[0]
    plot = Plot(size, (start_s, end_s), (0, top))
    if span_s > MIN_CLOCK_SPAN_S and not summary.header.capture_time:
        step_s = next((step_s for step_s in CLOCK_STEPS_S if span_s < 7 * step_s), DAY_S * (span_s // (6 * DAY_S)))
        ticks_s = np.arange(start_s - summary.clock.local_s(summary.edges_s[:1])[0] % -step_s, end_s, step_s)
        shape = "%H:%M" if span_s < DAY_S else "%a %H:%M"
        plot.axes("Local time", label, {t_s: f"{summary.clock.local_time(t_s + 0.5):{shape}}" for t_s in ticks_s})
    else:
        unit, unit_s = ("hours", 3600) if span_s > 7200 else ("minutes", 60) if span_s > 240 else ("seconds", 1)
        ticks = {value * unit_s: text for value, text in round_ticks(start_s / unit_s, end_s / unit_s).items()}
        plot.axes(f"Time in the recording ({unit})", label, ticks)
    return plot


def _middles_s(summary: RecordingSummary) -> np.ndarray:
    return (summary.edges_s[1:] + summary.edges_s[:-1]) / 2


def _by_bin(summary: RecordingSummary, value: Callable[[Figures], float | None]) -> np.ndarray:
    return np.array([value(figures) for figures in summary.bins], float)


def _time_use(summary: RecordingSummary) -> Plot:
    plot, floor = _over_time(summary, "Share of time (%)", 100, WIDE_SIZE), np.zeros(len(summary.bins))
    for use, colour in COLOURS.items():
        top = floor + [100 * figures.seconds[use] / (figures.total_s or 1) for figures in summary.bins]
        plot.bars(summary.edges_s, floor, top, colour)
        floor = top
    return plot


def _accuracy(summary: RecordingSummary) -> Plot:
    """Bins are pooled until they hold enough clicks for a median to ignore those that nobody looked at."""
    points: list[tuple[list[float], LogHistogram]] = []
    for middle_s, figures in zip(_middles_s(summary), summary.bins, strict=True):
        if figures.click_error_deg.count:
            if not points or points[-1][1].count >= MIN_CLICKS:
                points.append(([], LogHistogram()))
            points[-1][0].append(middle_s)
            points[-1][1].merge(figures.click_error_deg)
    if len(points) > 1 and points[-1][1].count < MIN_CLICKS:
        middles_s, errors_deg = points.pop()
        points[-1][0].extend(middles_s)
        points[-1][1].merge(errors_deg)
    times_s, medians_deg = np.array([(np.mean(middles_s), errors_deg.median) for middles_s, errors_deg in points]).T
    plot = _over_time(summary, "Median error (°)", 1.1 * medians_deg.max())
    plot.line(times_s, medians_deg, BLUE)
    return plot


def _precision(summary: RecordingSummary) -> Plot:
    rms_deg = _by_bin(summary, lambda figures: figures.rms_s2s_deg.median)
    std_deg = _by_bin(summary, lambda figures: figures.std_deg.median)
    plot = _over_time(summary, "Median over fixations (°)", 1.1 * np.nanmax([rms_deg, std_deg]))
    plot.line(_middles_s(summary), rms_deg, BLUE)
    plot.line(_middles_s(summary), std_deg, AMBER)
    plot.legend({"RMS-S2S": BLUE, "STD": AMBER})
    return plot


def _loss(summary: RecordingSummary) -> Plot:
    percent = _by_bin(summary, lambda figures: figures.loss_percent)
    plot = _over_time(summary, "Data loss (%)", max(5.0, 1.05 * np.nanmax(percent)))
    plot.line(_middles_s(summary), percent, RED)
    return plot


def _convergence(summary: RecordingSummary) -> Plot:
    times_s = sorted(summary.radius_deg)
    decades, radii_deg = np.log10(times_s), np.array([summary.radius_deg[t_s].median for t_s in times_s])
    plot = Plot(HALF_SIZE, (decades[0] - 0.1, decades[-1] + 0.1), (0, 1.1 * radii_deg.max()))
    ticks = {float(decade): f"{10**decade:,}" for decade in range(int(decades[-1] + 1.1))}
    plot.axes("Gaze seen so far (seconds)", "95% radius (°)", ticks)
    plot.line(decades, radii_deg, BLUE)
    return plot


def _durations(summary: RecordingSummary) -> Plot:
    """Bars are whole frames wide, since durations come in whole frames."""
    period_ms = summary.timeline.period_s * 1000
    width_ms = period_ms * max(1, round(33 / period_ms))
    edges_ms = period_ms / 2 + width_ms * np.arange(max(2, round(1200 / width_ms)) + 1)
    durations_s, weights = zip(*summary.total.fixation_s.bins(), strict=True)
    durations_ms = np.clip(np.multiply(durations_s, 1000), edges_ms[0], edges_ms[-1])
    counts = np.histogram(durations_ms, edges_ms, weights=weights)[0]
    plot = Plot(HALF_SIZE, (0, edges_ms[-1]), (0, max(5, 1.05 * counts.max())))
    plot.axes("Duration (ms); the last bar holds all longer ones", "Fixations")
    plot.bars(edges_ms, 0 * counts, counts, COLOURS[Use.GAZE])
    return plot


def _screen(summary: RecordingSummary) -> Plot:
    width_px, height_px = summary.header.rig.screen.size_px
    plot = Plot(HALF_SIZE, (0, width_px), (height_px, 0), square=True)
    plot.axes("", "", {0: "0", width_px: str(width_px)}, {0: "0", height_px: str(height_px)})
    return plot


def _heat_png(grid_s: np.ndarray, sd_cells: float) -> bytes:
    heat = blurred(grid_s, sd_cells)
    levels = (255 * heat / heat.max()).astype(np.uint8)
    return cv2.imencode(".png", cv2.applyColorMap(levels, cv2.COLORMAP_MAGMA))[1].tobytes()


def _heat(summary: RecordingSummary) -> Plot:
    plot = _screen(summary)
    plot.image(_heat_png(summary.heat_s, HEAT_BLUR_CELLS))
    return plot


def _scan_path(summary: RecordingSummary) -> Plot:
    plot, (x_px, y_px, durations_s) = _screen(summary), np.array(summary.scan_path).T
    plot.line(x_px, y_px, GREY, dots=False)
    plot.numbered_circles(x_px, y_px, np.sqrt(30 + 150 * np.minimum(durations_s, 1.5)), COLOURS[Use.OFF_SCREEN], BLUE)
    return plot


def _beyond(summary: RecordingSummary) -> Plot:
    """The screen is drawn as it lies from the participant's mean position."""
    right_deg, up_deg = DIRECTION_EDGES_DEG
    plot = Plot(HALF_SIZE, (right_deg[0], right_deg[-1]), (up_deg[0], up_deg[-1]), square=True)
    plot.axes("Rightwards (°)", "Upwards (°)")
    plot.image(_heat_png(summary.beyond_s.T[::-1], 1.0))
    outline_deg = summary.screen_outline_deg()
    plot.line(outline_deg[:, 0], outline_deg[:, 1], "#fff", dots=False)
    return plot
