"""Who saw which stimulus, and where they looked."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import groupby
from typing import NamedTuple

from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.columns import Columns
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trial_gaze import trial_gaze, trials_or_whole
from gazeedge.analysis.trials import Trial, TrialSource, stimulus_key
from gazeedge.errors import UserError
from gazeedge.host.recording.release import open_released

MAX_KEPT_SAMPLES = 500_000  # of the trials last asked for, so that the page answers at once while areas are drawn

_KEPT = ("t_s", "until_s", "event_s", "kind", "x_px", "y_px", "radius95_px", "look_x_px", "look_y_px")


class Viewing(NamedTuple):
    """One trial of one recording."""

    source: Source
    trial: Trial


class Viewings:
    """All the trials of some recordings."""

    def __init__(self, selection: Selection, trials: TrialSource, visitors: bool) -> None:
        self.all: list[Viewing] = []
        self._visitors = visitors
        self._periods_s: dict[Source, float] = {}
        self._kept: dict[Source, tuple[object, list[tuple[int, Columns]]]] = {}
        selection.refuse_doubles()
        for source in selection.sources:
            try:
                with open_released(source.path) as recording:
                    self.all += [Viewing(source, trial) for trial in trials_or_whole(trials, source, recording)]
            except UserError as error:
                selection.leave_out(error)
        if not self.all:
            raise UserError("the recordings have no samples in any trial")

    def stimuli(self) -> list[str]:
        return sorted({stimulus_key(trial.stimulus): trial.stimulus for _, trial in self.all}.values())

    def of(self, stimulus: str | None, participants: Collection[str] | None = None) -> list[Viewing]:
        """None stands for all."""
        found = [
            one for one in self.all if stimulus is None or stimulus_key(one.trial.stimulus) == stimulus_key(stimulus)
        ]
        if not found:
            near = get_close_matches(stimulus or "", self.stimuli(), 3, 0.3) or self.stimuli()[:3]
            hint = (
                f"there are {', '.join(near)}" if any(near) else "they name no stimuli, so give --trials or --markers"
            )
            raise UserError(f"no trial shows {stimulus}; {hint}")
        return [one for one in found if participants is None or one.source.participant in participants]

    def choose(self, stimulus: str | None, number: int | None, just_one: bool) -> list[Viewing]:
        """What a command's options pick, which must be trials of one stimulus."""
        found = [one for one in self.of(stimulus) if number in (None, one.trial.number)]
        if not found:
            raise UserError(f"there is no trial {number}{f' that shows {stimulus}' if stimulus else ''}")
        if just_one and len(found) > 1:
            some = ", ".join(f"trial {trial.number} in {source.name}" for source, trial in found[:3])
            raise UserError(f"a film shows one trial, and {len(found)} fit ({some}); give one recording and --trial")
        if len(names := {stimulus_key(one.trial.stimulus): one.trial.stimulus for one in found}) > 1:
            raise UserError(f"choose a --stimulus, such as {', '.join(list(names.values())[:3])}")
        return found

    def pieces(self, source: Source, trials: list[Trial]) -> Iterator[tuple[int, Columns]]:
        """As `trial_gaze`. The recording is opened every time, in case it has been withheld or changed since."""
        with open_released(source.path) as recording:
            key = source.version(), trials
            if source in self._kept and self._kept[source][0] == key:
                yield from self._kept[source][1]
                return
            self._kept.pop(source, None)
            if source not in self._periods_s:
                self._periods_s[source] = Timeline(recording).period_s
            room = MAX_KEPT_SAMPLES - sum(len(piece["t_s"]) for _, kept in self._kept.values() for _, piece in kept)
            pieces = []
            for index, samples in trial_gaze(recording, self._periods_s[source], trials, self._visitors):
                yield index, samples
                if (room := room - len(samples["t_s"])) >= 0:
                    pieces.append((index, {name: samples[name].copy() for name in _KEPT}))
            if room >= 0:
                self._kept[source] = key, pieces

    def gaze(self, viewings: list[Viewing]) -> Iterator[tuple[Viewing, Columns]]:
        """Their samples, in pieces."""
        for source, trials in by_source(viewings):
            yield from ((Viewing(source, trials[index]), samples) for index, samples in self.pieces(source, trials))


def by_source(viewings: list[Viewing]) -> Iterator[tuple[Source, list[Trial]]]:
    return ((source, [one.trial for one in found]) for source, found in groupby(viewings, lambda one: one.source))
