"""The samples of each trial, with their events."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gazeedge.analysis.batch import progress
from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.columns import Columns, length, take
from gazeedge.analysis.events.stream import BLOCK_S, stretches
from gazeedge.analysis.trials import Trial, TrialSource
from gazeedge.host.recording.reader import Recording


def trials_or_whole(trial_source: TrialSource, source: Source, recording: Recording) -> list[Trial]:
    """A recording with no trials of its own is one trial, number 0, with no stimulus."""
    trials, span_s = trial_source.trials(source, recording), recording.sample_span()
    if trials or trial_source != TrialSource() or not span_s:
        return trials
    return [Trial(0, span_s[0], span_s[1] + 1e-6, origin=str(source.path))]


def trial_gaze(
    recording: Recording, period_s: float, trials: Sequence[Trial], visitors: bool
) -> Iterator[tuple[int, Columns]]:
    """Each trial's index with its samples, in pieces and in order. Only the time around the trials is read.

    The samples are a `Stretch`'s, with the smoothed gaze. Their `t_s` and `until_s` are cut to the trial.
    """
    starts_s, ends_s = np.array([(trial.start_s, trial.end_s) for trial in trials]).reshape(-1, 2).T
    for members in _clusters(trials):
        span_s = starts_s[members].min(), ends_s[members].max()
        for samples, _ in stretches(recording, period_s, ("x_px", "y_px"), *span_s):
            progress.advance(length(samples))
            samples = samples if visitors else take(samples, samples["visitor"] == 0)
            firsts = np.searchsorted(samples["until_s"], starts_s[members], "right")
            stops = np.searchsorted(samples["t_s"], ends_s[members])
            for place in np.flatnonzero(firsts < stops):
                piece, trial = take(samples, slice(firsts[place], stops[place])), trials[members[place]]
                piece["t_s"] = np.maximum(piece["t_s"], trial.start_s)
                piece["until_s"] = np.minimum(piece["until_s"], trial.end_s)
                yield members[place], piece


def _clusters(trials: Sequence[Trial]) -> list[list[int]]:
    """The indexes of trials that are near enough to be read in one go."""
    clusters: list[list[int]] = []
    end_s = -math.inf
    for index, trial in enumerate(trials):
        if trial.start_s > end_s + 2 * BLOCK_S:
            clusters.append([])
        clusters[-1].append(index)
        end_s = max(end_s, trial.end_s)
    return clusters
