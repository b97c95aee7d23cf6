"""One pass over a recording, in flat memory, that gathers all that its report shows."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from gazeedge.analysis.fixations import Fixation, FixationCollector
from gazeedge.analysis.histogram import LogHistogram
from gazeedge.analysis.progress import with_progress
from gazeedge.analysis.report.figures import Figures, Use
from gazeedge.analysis.timeline import Timeline
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason, StoredSample
from gazeedge.host.recording.quality import measure
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Sample, Status
from gazeedge.rig import Vector

MAX_BINS = 96
MIN_BIN_S = 2.0
HEAT_COLUMNS = 128
SCAN_PATH_FIXATIONS = 30
MAX_VALIDATION_ROWS = 54
MIN_PRECISION_SAMPLES = 3
STEPS_PER_DOUBLING = 4  # of the convergence curve's time axis
CLICK_COMPANY_S = 0.5  # a second face this near to a click makes it doubtful whose the click was

_DUE = (Use.GAZE, Use.OFF_SCREEN, Use.LOST)  # the participant is in view, so a dropped frame is loss


class Summary:
    def __init__(self, recording: Recording) -> None:
        self.name = recording.path.name
        self.header = recording.header
        self.timeline = timeline = Timeline(recording)
        self.started_utc_s = recording.utc_s(timeline.start_s)
        duration_s = timeline.end_s - timeline.start_s
        count = min(MAX_BINS, max(1, int(duration_s / MIN_BIN_S)))
        self.edges_s: list[float] = np.linspace(timeline.start_s, timeline.end_s, count + 1).tolist()
        self.bins = [Figures() for _ in range(count)]
        self.sample_counts: Counter[Use] = Counter()
        self.gap_seconds: defaultdict[GapReason, float] = defaultdict(float)
        self.radius_deg: defaultdict[float, LogHistogram] = defaultdict(
            LogHistogram
        )  # by the participant's seconds of gaze so far
        self.gaze_s = 0.0
        self.converged_after_s: float | None = None
        self.frozen_s = 0.0
        width_px, height_px = self.header.rig.screen.size_px
        self.heat_s = np.zeros((max(1, round(HEAT_COLUMNS * height_px / width_px)), HEAT_COLUMNS))
        self.scan_path: deque[tuple[float, float, float]] = deque(maxlen=SCAN_PATH_FIXATIONS)  # x, y and duration
        self.validations = deque(recording.events(schema.VALIDATIONS), maxlen=MAX_VALIDATION_ROWS)
        self.validation_error_deg = LogHistogram(
            point.accuracy_deg for point in recording.events(schema.VALIDATIONS) if point.eye == "both"
        )

        self._checks = recording.events(schema.CLICK_CHECKS)
        self._next_check = next(self._checks, None)
        self._second_face_s = -math.inf
        self._add_samples(recording)
        self._add_checks_until(math.inf)
        self.total = Figures()
        for figures in self.bins:
            self.total.merge(figures)

    def _add_samples(self, recording: Recording) -> None:
        """A sample stands for the time until the next sample or gap, less that of frames dropped after it."""
        collector = FixationCollector(self.timeline.period_s)
        gaps = self._counted_gap_starts()
        gap_start_s = next(gaps, math.inf)
        for stored, following in pairwise(chain(with_progress(recording), [None])):
            assert stored is not None
            while gap_start_s < stored.t_s:
                gap_start_s = next(gaps, math.inf)
            until_s = following.t_s if following else stored.t_s + self.timeline.period_s
            self._add_sample(stored, min(until_s, gap_start_s) - stored.t_s)
            self._add_fixation(collector.add(stored))
        self._add_fixation(collector.finish())
        deque(gaps, maxlen=0)

    def _counted_gap_starts(self) -> Iterator[float]:
        for gap in self.timeline.gaps():
            self.gap_seconds[gap.reason] += gap.end_s - gap.start_s
            use = Use.OUTAGE if gap.reason.is_loss else Use.NOT_RECORDING
            for index in range(self._index(gap.start_s), self._index(gap.end_s) + 1):
                overlap_s = min(gap.end_s, self.edges_s[index + 1]) - max(gap.start_s, self.edges_s[index])
                self.bins[index].seconds[use] += max(0.0, overlap_s)
            yield gap.start_s

    def _add_sample(self, stored: StoredSample, duration_s: float) -> None:
        sample = stored.sample
        use = Use.of(sample)
        self.sample_counts[use] += 1
        if use in _DUE and round(duration_s / self.timeline.period_s) > 1:
            dropped_s, duration_s = duration_s - self.timeline.period_s, self.timeline.period_s
            self._bin(stored.t_s).seconds[Use.OUTAGE] += dropped_s
            self.gap_seconds[GapReason.NO_FRAMES] += dropped_s
        self._bin(stored.t_s).seconds[use] += duration_s
        self.frozen_s += duration_s * sample.frozen
        self._add_checks_until(stored.t_s - CLICK_COMPANY_S)
        if sample.second_face:
            self._second_face_s = stored.t_s
        if use is Use.GAZE:
            if self.converged_after_s is None and sample.status is Status.TRACKING:
                self.converged_after_s = self.gaze_s
            self.gaze_s += duration_s
            self._add_radius(sample)

    def _add_radius(self, sample: Sample) -> None:
        assert sample.gaze is not None
        step = round(math.log2(max(self.gaze_s, 0.25)) * STEPS_PER_DOUBLING)
        radius_mm = sample.gaze.radius95_px / self.header.rig.screen.px_per_mm
        radius_deg = math.degrees(math.atan2(radius_mm, self._eye_mm(sample)[2]))
        self.radius_deg[2 ** (step / STEPS_PER_DOUBLING)].add(radius_deg)

    def _add_checks_until(self, t_s: float) -> None:
        while (check := self._next_check) and check.click.t_s <= t_s:
            if not check.visitor and self._second_face_s < check.click.t_s - CLICK_COMPANY_S:
                self._bin(check.click.t_s).click_error_deg.add(check.error_deg)
            self._next_check = next(self._checks, None)

    def _add_fixation(self, fixation: Fixation | None) -> None:
        if fixation is None or fixation.visitor or fixation.second_face:
            return
        screen, figures = self.header.rig.screen, self._bin(fixation.start_s)
        middle = fixation.samples[len(fixation.samples) // 2]
        figures.fixation_s.add(fixation.duration_s)
        figures.distance_mm.add(middle.eye_mm[2] if middle.eye_mm else None)
        if len(fixation.samples) >= MIN_PRECISION_SAMPLES:
            raw_px = [sample.raw_px or (math.nan, math.nan) for sample in fixation.samples]
            quality = measure(screen, self._eye_mm(middle), raw_px)
            figures.rms_s2s_deg.add(quality.rms_s2s_deg)
            figures.std_deg.add(quality.std_deg)
        if screen.contains(fixation.x_px, fixation.y_px):
            rows, columns = self.heat_s.shape
            row, column = fixation.y_px / screen.size_px[1] * rows, fixation.x_px / screen.size_px[0] * columns
            self.heat_s[min(int(row), rows - 1), min(int(column), columns - 1)] += fixation.duration_s
            self.scan_path.append((fixation.x_px, fixation.y_px, fixation.duration_s))

    def _eye_mm(self, sample: Sample) -> Vector:
        return sample.eye_mm or self.header.rig.camera.looks_at_mm

    def _index(self, t_s: float) -> int:
        return min(max(bisect_right(self.edges_s, t_s) - 1, 0), len(self.bins) - 1)

    def _bin(self, t_s: float) -> Figures:
        return self.bins[self._index(t_s)]
