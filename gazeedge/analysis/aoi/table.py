"""The table that `gazeedge aoi` writes, and the review page shows."""

import csv
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TextIO

import msgspec

from gazeedge.analysis.aoi.areas import EVERY_STIMULUS, Area, by_stimulus
from gazeedge.analysis.aoi.dwell import TrialDwell
from gazeedge.analysis.aoi.programs import ProgramAreas
from gazeedge.analysis.batch.outputs import Task, in_parts
from gazeedge.analysis.batch.sources import MAX_WARNINGS, Selection, Source
from gazeedge.analysis.columns import Columns
from gazeedge.analysis.text import as_text, number, refuse_other_kind
from gazeedge.analysis.timeline import Timeline
from gazeedge.analysis.trial_gaze import trial_gaze, trials_or_whole
from gazeedge.analysis.trials import Trial, TrialSource, stimulus_key
from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import open_released

MAX_BINS = 1_000_000  # in one trial

_WHOLE = {"first_fixation_s": 3, "fixations": 0, "visits": 0}
_BINNED = {"bin_start_s": 3, "bin_end_s": 3}
_DECIMALS = {
    **{"dwell_s": 3, "dwell_min_s": 3, "dwell_max_s": 3, **_WHOLE, **_BINNED},
    **{"dwell_share": 3, "valid_share": 3, "trial_s": 3, "radius95_px": 1, "too_small": 0},
}
_ROWS, _SHOWN = "rows.jsonl", "shown.json"

Row = dict[str, str]


class DwellOptions(NamedTuple):
    areas: tuple[Area, ...]
    trials: TrialSource = TrialSource()
    programs: bool = False
    bin_s: float | None = None
    visitors: bool = False

    def columns(self) -> list[str]:
        """The trials' conditions follow these."""
        measures = (name for name in _DECIMALS if name not in (_WHOLE if self.bin_s else _BINNED))
        return ["participant", "trial", "stimulus", "aoi", *measures, "recording"]


def dwell_rows(
    source: Source,
    trials: Sequence[Trial],
    pieces: Iterable[tuple[int, Columns]],
    options: DwellOptions,
    programs: ProgramAreas | None = None,
) -> Iterator[Row]:
    """A row for each trial and area, as text. `pieces` are as `trial_gaze` gives them."""
    areas = by_stimulus(options.areas, (trial.stimulus for trial in trials))
    dwells = [TrialDwell(trial, areas[trial.stimulus], programs, options.bin_s) for trial in trials]
    for index, samples in pieces:
        dwells[index].add(samples)
    taken = set(options.columns())
    for trial, dwell in zip(trials, dwells, strict=True):
        texts = {"participant": source.participant, "trial": str(trial.number), "stimulus": trial.stimulus}
        conditions = {f"condition_{name}" if name in taken else name: text for name, text in trial.conditions.items()}
        for name, measures in dwell.rows():
            cells = {measure: number(value, _DECIMALS[measure]) for measure, value in measures.items()}
            yield texts | {"aoi": name} | cells | {"recording": source.name} | conditions


def write_rows(file: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    table = csv.writer(file)
    table.writerow(map(as_text, columns))
    table.writerows([as_text(row.get(name, "")) for name in columns] for row in rows)


def write_dwell(selection: Selection, output: Path, options: DwellOptions, processes: int | None = None) -> None:
    refuse_other_kind(output, "a table of dwell times")
    selection.refuse_doubles()
    _check_screens(selection, options.areas)
    with in_parts(selection, Task(partial(_write_part, options), ("aoi", options), processes), output) as parts:

        def rows() -> Iterator[Row]:
            for _, folder in parts:
                with (folder / _ROWS).open("rb") as file:
                    yield from map(msgspec.json.decode, file)

        columns, counts = dict.fromkeys(options.columns()), Counter[str]()
        too_small = defaultdict[str, dict[str, None]](dict)
        for row in rows():
            columns |= dict.fromkeys(row)
            counts[row["recording"]] += 1
            if row["too_small"] == "1":
                too_small[row["participant"]][row["aoi"]] = None
        lengths_s = [pair for _, folder in parts for pair in msgspec.json.decode((folder / _SHOWN).read_bytes())]
        longest_s = dict(sorted(lengths_s, key=itemgetter(1)))
        shown = set(longest_s)
        if not counts:
            raise UserError(_why_no_rows(options, shown))
        with atomic_file(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            write_rows(file, list(columns), rows())
    selection.warn(_unshown(options.areas, shown))
    selection.warn(_never_holding(options.areas, longest_s))
    selection.warn([f"{one.path}: has no trial with an area." for one, _ in parts if not counts[one.name]])
    selection.warn(
        [
            f"Too small for the accuracy of {code}, in some trials: {', '.join(list(names)[:MAX_WARNINGS])}. "
            "See too_small, dwell_min_s and dwell_max_s."
            for code, names in too_small.items()
        ],
    )


def _write_part(options: DwellOptions, source: Source, folder: Path) -> None:
    with open_released(source.path) as recording, (folder / _ROWS).open("wb") as file:
        trials = trials_or_whole(options.trials, source, recording)
        lengths_s = [(trial.stimulus, trial.end_s - trial.start_s) for trial in trials]
        (folder / _SHOWN).write_bytes(msgspec.json.encode(lengths_s))
        areas = by_stimulus(options.areas, (trial.stimulus for trial in trials))
        if not (trials := [trial for trial in trials if options.programs or areas[trial.stimulus]]):
            return
        if options.bin_s and max(trial.end_s - trial.start_s for trial in trials) > MAX_BINS * options.bin_s:
            raise UserError(f"{source.path}: a trial would have over {MAX_BINS:,} bins; give longer --bins")
        pieces = trial_gaze(recording, Timeline(recording).period_s, trials, options.visitors)
        rows = dwell_rows(source, trials, pieces, options, ProgramAreas(recording) if options.programs else None)
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)


def _check_screens(selection: Selection, areas: Sequence[Area]) -> None:
    screens_px = sorted({source.screen_px for source in selection.sources})
    if areas and len(screens_px) > 1:
        sizes = " and ".join(f"{width_px} × {height_px}" for width_px, height_px in screens_px)
        selection.say(f"The screens differ ({sizes}), and each area is put at the same pixels on all of them.")
    width_px, height_px = map(max, zip(*screens_px, strict=True))
    beyond = []
    for area in areas:
        left_px, top_px, wide_px, high_px = area.box_px()
        if left_px >= width_px or top_px >= height_px or left_px + wide_px <= 0 or top_px + high_px <= 0:
            beyond.append(f"{area.origin}: {area.name} lies off the screen, whose pixels count from its top left.")
    selection.warn(beyond)


def _unshown(areas: Sequence[Area], shown: set[str]) -> list[str]:
    """A message for each stimulus that has areas and no trial. Likely slips of the pen come first."""
    keys = {stimulus_key(name): name for name in shown}
    typed = {stimulus_key(area.stimulus): area for area in reversed(areas)}
    bare = [key for key in keys if key not in typed]
    slips, others = list[str](), list[str]()
    for key, area in reversed(typed.items()):
        if key != EVERY_STIMULUS and key not in keys:
            message = f"{area.origin}: no trial shows {area.stimulus}"
            if len(slips) < MAX_WARNINGS and (near := get_close_matches(key, bare, 1)):
                slips.append(f"{message}; is it {keys[near[0]]}?")
            else:
                others.append(f"{message}.")
    return slips + others


def _never_holding(areas: Sequence[Area], longest_s: dict[str, float]) -> list[str]:
    """Times in milliseconds, or on the recording's clock, would give a dwell of 0 with no word."""
    reach_s = {stimulus_key(name): length_s for name, length_s in sorted(longest_s.items(), key=itemgetter(1))}
    reach_s[EVERY_STIMULUS] = max(longest_s.values())
    return [
        f"{area.origin}: {area.name} starts {area.start_s:g} s into the trial, and no trial of it lasts that long."
        for area in areas
        if area.start_s and area.start_s >= reach_s.get(stimulus_key(area.stimulus), math.inf)
    ]


def _why_no_rows(options: DwellOptions, shown: set[str]) -> str:
    if not options.areas:
        return "no recording has programs' windows; a study stores them if its file has `store_programs = true`"
    if not any(shown):
        return (
            "the recordings have no trials that name a stimulus; give --trials or --markers, or write "
            f"{EVERY_STIMULUS} as the stimulus of areas that hold throughout"
        )
    example = min(filter(None, shown))
    return f"no area is for a stimulus that was shown, such as {example}. {_unshown(options.areas, shown)[0]}"
