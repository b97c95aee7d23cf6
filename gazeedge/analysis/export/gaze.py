"""The gaze file's columns, from a recording's."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gazeedge.analysis.batch import progress
from gazeedge.analysis.cells import Cells, numbers, words
from gazeedge.analysis.columns import Columns, length, pages
from gazeedge.analysis.export.resampling import resampled
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import TrialSource
from gazeedge.captures import gazefile
from gazeedge.host.recording import sample_rows
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording

FLAGS = ("visitor", "second_face", "frozen")
REASONS = list(GapReason)
# A row with no frame has its gap's reason as its status.
WORDS = {
    "status": [status.value for status in (*sample_rows.STATUSES, *REASONS)],
    "source": [source.value if source else "" for source in sample_rows.SOURCES],
}

_STORED_AS = {"second_face": "faces"} | {f"{eye}_pupil_px": f"{eye}_pupil_diameter_px" for eye in ("right", "left")}
_DECIMALS = {"t_s": 6, **dict.fromkeys(("fixation", *FLAGS), 0)}


class ExportOptions(NamedTuple):
    trials: TrialSource = TrialSource()
    rate_hz: int | None = None
    visitors: bool = False  # whether their rows keep their measurements


def stored_names(names: Iterable[str]) -> list[str]:
    return [_STORED_AS.get(name, name) for name in names]


def gaze_columns(samples: Columns, names: Iterable[str], visitors: bool) -> Columns:
    """The named columns of a gaze file. Unless `visitors`, a visitor's rows keep only their times and flags."""
    hidden = samples["visitor"] == 1
    gaze = {name: samples[_STORED_AS.get(name, name)] for name in names}
    gaze["second_face"] = (gaze["second_face"] > 1).astype(float)
    if not visitors and hidden.any():
        gaze |= {name: np.where(hidden, np.nan, gaze[name]) for name in gaze.keys() - {"t_s", *FLAGS}}
    return gaze


def gaze_pages(recording: Recording, options: ExportOptions) -> Iterator[Columns]:
    """All of a gaze file's columns."""

    def frames() -> Iterator[Columns]:
        for page in pages(recording, stored_names(gazefile.COLUMNS)):
            yield gaze_columns(page, gazefile.COLUMNS, options.visitors)
            progress.advance(length(page))

    if options.rate_hz is None:
        return frames()
    timeline = Timeline(recording)
    return _explained(resampled(frames(), timeline.period_s, options.rate_hz), timeline)


def cells(gaze: Columns, name: str, missing: str = "") -> Cells:
    """One column, as `gazefile.cells` writes it."""
    if name in WORDS:
        return words(gaze[name], WORDS[name], missing)
    return numbers(gaze[name], _DECIMALS.get(name, 2), missing)


def _explained(ticks: Iterable[Columns], timeline: Timeline) -> Iterator[Columns]:
    found = [(gap.start_s - timeline.period_s, gap.end_s, REASONS.index(gap.reason)) for gap in timeline.gaps()]
    start_s, end_s, reason = np.array([*found, (np.inf, np.inf, 0)]).T
    for page in ticks:
        gap = np.searchsorted(end_s, page["t_s"])
        reasons = np.where(start_s[gap] <= page["t_s"], reason[gap], REASONS.index(GapReason.NO_FRAMES))
        page["status"] = np.where(np.isnan(page["frozen"]), len(sample_rows.STATUSES) + reasons, page["status"])
        yield page
