"""One pass over a recording, in flat memory, that gathers all that its report shows."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

import numpy as np

from gazeedge.analysis.batch import progress
from gazeedge.analysis.clock import HOUR_S, Clock
from gazeedge.analysis.columns import Columns, has_status, length, runs, take
from gazeedge.analysis.events.labels import Kind
from gazeedge.analysis.events.measures import EYE, angles_deg
from gazeedge.analysis.events.stream import stretches
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.report.figures import USES, Figures, Use, is_use, uses
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.validations import by_validation, measuring_points
from gazeedge.host.recording import sample_rows, schema
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Status

MAX_BINS = 96
MIN_BIN_S = 2.0
HEAT_COLUMNS = 128
SCAN_PATH_FIXATIONS = 30
STEPS_PER_DOUBLING = 4  # of the convergence curve's time axis
CLICK_COMPANY_S = 0.5  # a second face this near to a click makes it doubtful whose the click was
DIRECTION_EDGES_DEG = np.arange(-90.0, 91.0, 2.0), np.arange(-60.0, 61.0, 2.0)  # rightwards and upwards


class RecordingSummary:
    """All that a report says of one recording, gathered in one pass over its samples."""

    def __init__(self, recording: Recording) -> None:
        self.name, self.header, self.unfinished = recording.path.name, recording.header, recording.unfinished
        self.timeline = timeline = Timeline(recording)
        self.clock = Clock(recording)
        self.started, self.ended = map(self.clock.local_time, (timeline.start_s, timeline.end_s))
        count = min(MAX_BINS, max(1, int((timeline.end_s - timeline.start_s) / MIN_BIN_S)))
        self.edges_s = np.linspace(timeline.start_s, timeline.end_s, count + 1)
        self.bins = [Figures() for _ in range(count)]
        self.hours: defaultdict[int, Figures] = defaultdict(Figures)  # of the local day; none for a capture
        self.sample_counts: Counter[Use] = Counter()
        self.gap_seconds: defaultdict[GapReason, float] = defaultdict(float)
        self.radius_deg: defaultdict[float, LogHistogram] = defaultdict(LogHistogram)  # by seconds of gaze so far
        self.gaze_s = self.frozen_s = 0.0
        self.converged_after_s: float | None = None
        width_px, height_px = self.header.rig.screen.size_px
        self.heat_s = np.zeros((max(1, round(HEAT_COLUMNS * height_px / width_px)), HEAT_COLUMNS))
        self.beyond_s = np.zeros([len(edges) - 1 for edges in DIRECTION_EDGES_DEG])  # looks off the screen
        self.scan_path: deque[list[float]] = deque(maxlen=SCAN_PATH_FIXATIONS)  # x, y and duration
        self.validations = by_validation(measuring_points(recording))

        self._eye_mm_s = np.zeros(3)  # the eyes' position, summed over the time of gaze
        self._add_all(recording)
        self.total = Figures()
        for figures in self.bins:
            self.total.merge(figures)

    def screen_outline_deg(self) -> np.ndarray:
        screen = self.header.rig.screen
        eye_mm = self._eye_mm_s / self.gaze_s if self.gaze_s else np.array(self.header.rig.camera.looks_at_mm)
        x, y = (np.interp(np.arange(0, 4.01, 0.1), range(5), side) for side in ((0, 1, 1, 0, 0), (0, 0, 1, 1, 0)))
        return angles_deg(screen, eye_mm, x * screen.size_px[0], y * screen.size_px[1])

    def _add_all(self, recording: Recording) -> None:
        gap_starts_s = np.fromiter(map(self._add_gap, self.timeline.gaps()), float)
        checks = [(one.click.t_s, one.error_deg) for one in recording.events(schema.CLICK_CHECKS) if not one.visitor]
        click_s, error_deg = np.array(checks, float).reshape(-1, 2).T
        names = ("frozen", *sample_rows.DIRECTION)
        for samples, events in stretches(recording, self.timeline.period_s, names):
            self._add_samples(samples, gap_starts_s)
            self._add_events(take(events, events["visitor"] == 0))
            if len(company_s := samples["t_s"][samples["faces"] > 1]):
                near = np.searchsorted(company_s, [click_s - CLICK_COMPANY_S, click_s + CLICK_COMPANY_S])
                error_deg[near[1] > near[0]] = np.nan
            progress.advance(length(samples))
        for figures, rows in self._shares(click_s):
            figures.click_error_deg.add_all(error_deg[rows])

    def _shares(self, t_s: np.ndarray) -> Iterator[tuple[Figures, slice]]:
        """Each bin and each hour that these times touch, with the rows that it gets."""
        bins = np.clip(np.searchsorted(self.edges_s, t_s, "right") - 1, 0, len(self.bins) - 1)
        yield from ((self.bins[bins[run.start]], run) for run in runs(bins))
        if len(t_s) and not self.header.capture_time:
            hours = self.clock.local_s(t_s) // HOUR_S % 24
            yield from ((self.hours[int(hours[run.start])], run) for run in runs(hours))

    def _add_gap(self, gap: Gap) -> float:
        """It is cut at the bins' edges and at the hours. Returns its start."""
        self.gap_seconds[gap.reason] += gap.end_s - gap.start_s
        hour_s = gap.start_s - self.clock.local_s(np.array([gap.start_s]))[0] % HOUR_S
        cuts_s = np.r_[gap.start_s, gap.end_s, self.edges_s, np.arange(hour_s, gap.end_s, HOUR_S)]
        cuts_s = np.unique(np.clip(cuts_s, gap.start_s, gap.end_s))
        for figures, rows in self._shares((cuts_s[:-1] + cuts_s[1:]) / 2):
            figures.seconds[Use.OUTAGE if gap.reason.is_loss else Use.NOT_RECORDING] += float(
                np.diff(cuts_s)[rows].sum()
            )
        return gap.start_s

    def _add_samples(self, samples: Columns, gap_starts_s: np.ndarray) -> None:
        """A sample stands for the time until the next sample or gap, less that of frames dropped after it."""
        t_s, period_s = samples["t_s"], self.timeline.period_s
        next_gap_s = np.r_[gap_starts_s, math.inf][np.searchsorted(gap_starts_s, t_s)]
        duration_s = np.minimum(samples["next_s"], next_gap_s) - t_s
        samples["use"] = uses(samples)
        due = is_use(samples, Use.GAZE, Use.OFF_SCREEN, Use.LOST)  # the participant is in view, so a drop is loss
        samples["dropped_s"] = np.where(due & (np.rint(duration_s / period_s) > 1), duration_s - period_s, 0.0)
        samples["duration_s"] = duration_s - samples["dropped_s"]
        if dropped_s := float(samples["dropped_s"].sum()):
            self.gap_seconds[GapReason.NO_FRAMES] += dropped_s
        self.sample_counts.update(dict(zip(USES, np.bincount(samples["use"]).tolist(), strict=False)))
        self.frozen_s += float(samples["duration_s"] @ samples["frozen"])
        for name, usual_mm in zip(EYE, self.header.rig.camera.looks_at_mm, strict=True):
            samples[name] = np.where(np.isnan(samples[name]), usual_mm, samples[name])
        samples["side"] = self._add_beyond(samples)
        self._add_gaze(take(samples, is_use(samples, Use.GAZE)))
        for figures, rows in self._shares(t_s):
            figures.add_samples(take(samples, rows))

    def _add_beyond(self, samples: Columns) -> np.ndarray:
        """Returns each sample's index in `SIDES`: the edge that its look is furthest beyond, or -1."""
        rows = is_use(samples, Use.OFF_SCREEN) & np.isfinite(samples["direction_right_deg"])
        sides = np.full(len(rows), -1)
        if rows.any():
            looks, screen = take(samples, rows), self.header.rig.screen
            directions_deg = np.column_stack([looks[name] for name in sample_rows.DIRECTION])
            self.beyond_s += np.histogramdd(directions_deg, DIRECTION_EDGES_DEG, weights=looks["duration_s"])[0]
            eye_mm, (width_px, height_px) = np.array([looks[name] for name in EYE]), screen.size_px
            edges = ((0, height_px / 2), (width_px, height_px / 2), (width_px / 2, 0), (width_px / 2, height_px))
            left, right, top, bottom = (directions_deg - angles_deg(screen, eye_mm, *np.array(edge)) for edge in edges)
            sides[rows] = np.argmax([-left[:, 0], right[:, 0], top[:, 1], -bottom[:, 1]], axis=0)
        return sides

    def _add_gaze(self, gaze: Columns) -> None:
        if not length(gaze):
            return
        seen_s = self.gaze_s + np.cumsum(gaze["duration_s"])
        if self.converged_after_s is None and (tracking := has_status(gaze, Status.TRACKING)).any():
            self.converged_after_s = float((np.r_[self.gaze_s, seen_s])[np.argmax(tracking)])
        self.gaze_s = float(seen_s[-1])
        self._eye_mm_s += [gaze[name] @ gaze["duration_s"] for name in EYE]
        radius_deg = np.degrees(np.arctan2(gaze["radius95_px"] / self.header.rig.screen.px_per_mm, gaze["eye_z_mm"]))
        steps = np.rint(np.log2(np.maximum(seen_s, 0.25)) * STEPS_PER_DOUBLING)
        for run in runs(steps):
            self.radius_deg[2 ** (steps[run.start] / STEPS_PER_DOUBLING)].add_all(radius_deg[run])

    def _add_events(self, events: Columns) -> None:
        for figures, rows in self._shares(events["start_s"]):
            figures.add_events(take(events, rows))
        width_px, height_px = self.header.rig.screen.size_px
        x_px, y_px, duration_s = places = np.array([events[name] for name in ("x_px", "y_px", "duration_s")])
        shown = (events["kind"] == Kind.FIXATION) & (x_px >= 0) & (x_px <= width_px) & (y_px >= 0) & (y_px <= height_px)
        extent = ((0, height_px), (0, width_px))
        self.heat_s += np.histogram2d(y_px[shown], x_px[shown], self.heat_s.shape, extent, weights=duration_s[shown])[0]
        self.scan_path.extend(places.T[shown][-SCAN_PATH_FIXATIONS:].tolist())
