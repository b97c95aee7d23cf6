"""Reading a table of trials that the user typed, and checking it against the recordings."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from msgspec.structs import replace

from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.text import as_typed, refuse_near_misses
from gazeedge.analysis.trials import OPEN_S, Trial, TrialGroup, stimulus_key
from gazeedge.captures.tables import CsvTable
from gazeedge.errors import UserError

MAX_ROWS = 1_000_000

_LIKE_PARTICIPANT = re.compile(r"(participant|subject|subj)[ _-]?(id|code|name|number|nr|no)?|pid")


def read_trial_table(path: Path, selection: Selection) -> tuple[TrialGroup, ...]:
    """A table with `start_s` and `stimulus`, or a capture's `stimuli.csv`. Rows that will go unused are named."""
    groups = _read_groups(path)
    fitting = _fitting(groups, selection.everyone)
    groups = [replace(group, trials=_ended(group.trials)) for group in groups]
    used = {source: groups[index] for source, index in fitting.items()}
    if not any(trial.overlaps(source.span_s) for source, group in used.items() for trial in group.trials):
        source, group = next(iter(used.items()))
        raise UserError(f"{_outside(group.trials[:1], source)}, nor has any other; give times as the export's t_s")
    outside = {
        source: [trial for trial in used[source].trials if not trial.overlaps(source.span_s)]
        for source in selection.sources
        if source in used
    }
    selection.warn([f"{_outside(trials, source)}." for source, trials in outside.items() if trials])
    if bare := [source for source in selection.sources if source not in used]:
        selection.warn([f"{path}: has no row for {source.participant} ({source.name})." for source in bare])
        unused = (groups[index] for index in sorted({*range(len(groups))} - {*fitting.values()}))
        selection.warn([f"{one.trials[0].origin}: no recording here is {_whose(one)}." for one in unused])
    return tuple(groups)


def _read_groups(path: Path) -> list[TrialGroup]:
    table = CsvTable(path, ("start_s", "stimulus"), time=None, alternative=("t_s", "file"))
    found: dict[tuple[str, str], tuple[str, str, list[Trial]]] = {}
    for count, _ in enumerate(table.rows()):
        if not count:
            refuse_near_misses(path, table.names, ("end_s", "duration_s"))
            if "participant" not in table.names and (
                like := next(filter(_LIKE_PARTICIPANT.fullmatch, table.names), "")
            ):
                raise UserError(f"{path}: if the column {like!r} is participant, name it so; if not, rename it")
        if count == MAX_ROWS:
            raise table.error(f"more than {MAX_ROWS:,} trials")
        code, recording = as_typed(table.cell("participant")), as_typed(table.cell("recording"))
        *_, trials = found.setdefault((code.casefold(), stimulus_key(recording)), (code, recording, []))
        trials.append(_read_trial(table, len(trials) + 1, f"{path}, line {table.line}"))
    if not found:
        raise UserError(f"{path}: has no trials")
    if len(found) > 1 and (unnamed := found.get(("", ""))):  # as a spreadsheet's merged cells are saved
        raise UserError(f"{unnamed[2][0].origin}: names no participant or recording, as others do; fill in every row")
    return [TrialGroup(code, recording, tuple(trials)) for code, recording, trials in found.values()]


def _read_trial(table: CsvTable, number: int, origin: str) -> Trial:
    start, stimulus = ("start_s", "stimulus") if {"start_s", "stimulus"} <= set(table.names) else ("t_s", "file")
    start_s, end_s = table.number(start), table.optional_number("end_s")
    if end_s is None and (duration_s := table.optional_number("duration_s")) is not None:
        end_s = start_s + duration_s
    if end_s is not None and end_s <= start_s:
        raise table.error(f"the trial ends at {end_s:g} s, which is not after its start at {start_s:g} s")
    if (given := table.optional_number("trial")) is not None and not given.is_integer():
        raise table.error(f"trial is {given:g}; give a whole number")
    name = as_typed(table.cell(stimulus)) if stimulus == "stimulus" else PureWindowsPath(table.text(stimulus)).name
    known = ("", start, stimulus, "end_s", "duration_s", "trial", "participant", "recording")
    conditions = {column: as_typed(table.cell(column)) for column in table.names if column not in known}
    return Trial(number if given is None else int(given), start_s, end_s or OPEN_S, name, conditions, origin)


def _ended(group: Sequence[Trial]) -> tuple[Trial, ...]:
    """A trial with no end lasts until the next."""
    trials = sorted(group, key=lambda trial: trial.start_s)
    for index, (trial, following) in enumerate(pairwise(trials)):
        if trial.end_s == OPEN_S and trial.start_s < following.start_s:
            trials[index] = replace(trial, end_s=following.start_s)
        elif trial.end_s > following.start_s + 1e-6:
            raise UserError(
                f"{following.origin}: starts at {following.start_s:g} s, before the trial of {trial.origin} ends; "
                "if they are of different people or days, add a participant or recording column"
            )
    return tuple(trials)


def _fitting(groups: Sequence[TrialGroup], sources: Sequence[Source]) -> dict[Source, int]:
    """Each recording's group. Times count from a recording's start, so a group fits at most one of a participant's."""
    fitting: dict[Source, int] = {}
    for index, group in enumerate(groups):
        origin, found = group.trials[0].origin, [source for source in sources if group.is_for(source)]
        if len({source.participant for source in found}) < len(found):
            raise UserError(
                f"{origin}: fits several recordings of one participant; name its file in a recording column"
            )
        for source in found:
            if fitting.setdefault(source, index) != index:
                earlier = groups[fitting[source]].trials[0].origin
                raise UserError(f"{origin}: is for {source.name}, as is {earlier}; name it alike on both rows")
    if not fitting:
        known = ", ".join(f"{source.participant} ({source.name})" for source in sources[:5])
        raise UserError(f"{groups[0].trials[0].origin}: no row is for any of these recordings: {known}")
    return fitting


def _outside(trials: Sequence[Trial], source: Source) -> str:
    more = f", with {len(trials) - 1} more," * (len(trials) > 1)
    span = "{:.1f} to {:.1f} s".format(*source.span_s) if source.span_s else "it has none"
    return f"{trials[0].origin}: the trial at {trials[0].start_s:g} s{more} has no samples in {source.name} ({span})"


def _whose(group: TrialGroup) -> str:
    return " ".join(filter(None, (group.recording, group.participant and f"of {group.participant}")))
