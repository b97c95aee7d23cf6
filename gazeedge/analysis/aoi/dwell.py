"""The measures of one trial's areas, gathered piece by piece."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gazeedge.analysis.aoi.areas import Area, depth_px, inner_radius_px
from gazeedge.analysis.aoi.programs import ProgramAreas
from gazeedge.analysis.columns import Columns, length, take
from gazeedge.analysis.trials import Trial

VISIT_BREAK_S = 1.0  # a guess: with no look for this long, the next one starts a new visit

Measures = dict[str, float | None]


@dataclass
class _Tally:
    inner_radius_px: float
    dwell_s: np.ndarray  # probably, surely and possibly inside, by bin
    fixations: int = 0
    visits: int = 0
    first_s: float | None = None
    last_event_s: float = math.nan  # the start of the last fixation inside
    inside: bool = False  # at the last look


class TrialDwell:
    """A look is a sample within a fixation or pursuit. With `bin_s`, the trial is cut into bins of that length."""

    def __init__(self, trial: Trial, areas: Sequence[Area], programs: ProgramAreas | None, bin_s: float | None) -> None:
        self._trial, self._areas, self._programs, self._binned = trial, areas, programs, bin_s is not None
        duration_s = trial.end_s - trial.start_s
        inner_s = np.arange(bin_s, duration_s - 1e-5, bin_s) if bin_s else np.empty(0)
        self._edges_s = np.r_[0.0, inner_s, duration_s]
        radii_px = programs.inner_radii_px(trial.start_s, trial.end_s) if programs else {}
        for area in areas:
            radii_px[area.name] = max(radii_px.get(area.name, 0), inner_radius_px(area.corners_px))
        bins = len(self._edges_s) - 1
        self._tallies = {name: _Tally(radius_px, np.zeros((3, bins))) for name, radius_px in radii_px.items()}
        self._gaze_s, self._looks_s = np.zeros(bins), np.zeros(bins)
        self._radius_px_s = 0.0
        self._last_look_s = -math.inf

    def add(self, samples: Columns) -> None:
        gaze = take(samples, np.isfinite(samples["radius95_px"]))
        self._gaze_s += self._by_bin(gaze, np.ones(length(gaze), bool))
        self._radius_px_s += float(gaze["radius95_px"] @ (gaze["until_s"] - gaze["t_s"]))
        # A loss within a fixation has no radius, and is left out: time is counted only where there is gaze.
        looks = take(gaze, np.isfinite(gaze["look_x_px"]))
        if not length(looks):
            return
        self._looks_s += self._by_bin(looks, np.ones(length(looks), bool))
        follows = looks["t_s"] - np.r_[self._last_look_s, looks["until_s"][:-1]] < VISIT_BREAK_S
        self._last_look_s = looks["until_s"][-1]
        depths, radius_px = self._depths_px(looks), looks["radius95_px"]
        for name, tally in self._tallies.items():
            depth = depths.get(name, np.full(length(looks), -np.inf))
            inside = depth > 0
            tally.dwell_s += [self._by_bin(looks, rows) for rows in (inside, depth >= radius_px, depth >= -radius_px)]
            tally.visits += int((inside & ~(np.r_[tally.inside, inside[:-1]] & follows)).sum())
            tally.inside = bool(inside[-1])
            if len(events_s := looks["event_s"][inside]):
                tally.fixations += int((events_s != np.r_[tally.last_event_s, events_s[:-1]]).sum())
                tally.last_event_s = events_s[-1]
                if tally.first_s is None:
                    tally.first_s = looks["t_s"][inside][0] - self._trial.start_s

    def rows(self) -> Iterator[tuple[str, Measures]]:
        """For each area, and each bin."""
        radius_px = _ratio(self._radius_px_s, self._gaze_s.sum())
        for name, tally in self._tallies.items():
            for index, (start_s, end_s) in enumerate(zip(self._edges_s[:-1], self._edges_s[1:], strict=True)):
                dwell_s, least_s, most_s = tally.dwell_s[:, index].tolist()
                measures: Measures = {"dwell_s": dwell_s, "dwell_min_s": least_s, "dwell_max_s": most_s}
                if self._binned:
                    measures |= {"bin_start_s": start_s, "bin_end_s": end_s}
                else:
                    measures |= {
                        "first_fixation_s": tally.first_s,
                        "fixations": tally.fixations,
                        "visits": tally.visits,
                    }
                yield (
                    name,
                    measures
                    | {
                        "dwell_share": _ratio(dwell_s, self._looks_s[index]),
                        "valid_share": _ratio(self._gaze_s[index], end_s - start_s),
                        "trial_s": self._edges_s[-1],
                        "radius95_px": radius_px,
                        "too_small": None if radius_px is None else tally.inner_radius_px < radius_px,
                    },
                )

    def _depths_px(self, looks: Columns) -> dict[str, np.ndarray]:
        depths = self._programs.depths_px(looks) if self._programs else {}
        since_s = looks["t_s"] - self._trial.start_s + 1e-6
        for area in self._areas:
            first, stop = np.searchsorted(since_s, (area.start_s or 0, math.inf if area.end_s is None else area.end_s))
            depth = depths.setdefault(area.name, np.full(len(since_s), -np.inf))[first:stop]
            np.maximum(
                depth,
                depth_px(area.corners_px, looks["look_x_px"][first:stop], looks["look_y_px"][first:stop]),
                out=depth,
            )
        return depths

    def _by_bin(self, samples: Columns, rows: np.ndarray) -> np.ndarray:
        """The seconds that these rows cover in each bin. A sample that spans an edge is shared."""
        spans_s = np.column_stack([samples["t_s"][rows], samples["until_s"][rows]]) - self._trial.start_s
        if not len(spans_s):
            return np.zeros(len(self._edges_s) - 1)
        totals_s = np.repeat(np.r_[0, np.cumsum(spans_s[:, 1] - spans_s[:, 0])], 2)[1:-1]
        return np.diff(np.interp(self._edges_s, spans_s.ravel(), totals_s))


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None
