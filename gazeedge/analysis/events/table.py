"""The table that `gazeedge events` writes."""

import math
import shutil
from functools import partial
from pathlib import Path

from gazeedge.analysis.batch import progress
from gazeedge.analysis.batch.outputs import Task, in_parts
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.cells import lines, numbers, words
from gazeedge.analysis.clock import Clock
from gazeedge.analysis.columns import length, take
from gazeedge.analysis.events.labels import KIND_NAMES
from gazeedge.analysis.events.stream import stretches
from gazeedge.analysis.text import quoted, refuse_other_kind
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trials import TrialSource, trial_indexes
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import open_released

_DECIMALS = {
    **dict.fromkeys(("start_s", "end_s", "duration_s"), 6),
    **dict.fromkeys(("x_px", "y_px", "radius95_px", "start_x_px", "start_y_px", "end_x_px", "end_y_px"), 2),
    **{"amplitude_deg": 2, "direction_deg": 0, "speed_deg_s": 1, "peak_speed_deg_s": 1, "pupil_mm": 2},
    **dict.fromkeys(("reading", "visitor", "second_face"), 0),
}
COLUMNS = ("kind", *_DECIMALS, "participant", "recording", "trial", "stimulus", "utc_s")
_PART = "events.csv"


def write_events(
    selection: Selection, output: Path, trials: TrialSource, visitors: bool, processes: int | None = None
) -> None:
    refuse_other_kind(output, "a table of eye movements")
    selection.refuse_doubles()
    task = Task(partial(_write_part, trials, visitors), ("events", trials, visitors), processes)
    with in_parts(selection, task, output) as parts, atomic_file(output) as scratch, scratch.open("wb") as file:
        file.write(f"{','.join(COLUMNS)}\n".encode())
        for _, folder in parts:
            with (folder / _PART).open("rb") as part:
                shutil.copyfileobj(part, file)


def _write_part(trial_source: TrialSource, visitors: bool, source: Source, folder: Path) -> None:
    with open_released(source.path) as recording, (folder / _PART).open("wb") as file:
        trials, clock = trial_source.trials(source, recording), Clock(recording)
        labels = [quoted(source.participant, source.name, str(trial.number), trial.stimulus) for trial in trials]
        for samples, found in stretches(recording, Timeline(recording).period_s):
            events = found if visitors else take(found, found["visitor"] == 0)
            start_s = events["start_s"]
            columns = [words(events["kind"], KIND_NAMES)]
            columns += [numbers(events[name], decimals) for name, decimals in _DECIMALS.items()]
            columns.append(
                words(trial_indexes(trials, start_s), labels, quoted(source.participant, source.name, "", ""))
            )
            columns.append(numbers(start_s * math.nan if source.capture_time else clock.utc_s(start_s), 6))
            file.write(lines(columns))
            progress.advance(length(samples))
