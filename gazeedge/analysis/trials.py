"""What was shown when: trials from a recording's own table, from its markers, or from a table that the user typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PureWindowsPath

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.text import as_typed, refuse_near_misses
from gazeedge.captures.tables import CsvTable
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.database import Unreadable
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.release import open_released

MAX_ROWS = 1_000_000
_OPEN_S = 1e12  # the end of a trial that lasts until the recording's


class Trial(Struct, frozen=True):
    number: int
    start_s: float
    end_s: float
    stimulus: str = ""
    conditions: dict[str, str] = {}
    origin: str = ""  # where it was defined, for messages


class TrialRow(Struct, frozen=True):
    """A table's trial. An empty participant or recording stands for all."""

    participant: str
    recording: str
    trial: Trial


class TrialSource(Struct, frozen=True):
    """Where trials come from. With neither patterns nor rows, it is each recording's own table."""

    start_pattern: str | None = None
    end_pattern: str | None = None
    rows: tuple[TrialRow, ...] | None = None

    def trials(self, source: Source, recording: Recording) -> list[Trial]:
        """By start, on the clock of the recording's samples."""
        span_s = recording.sample_span()
        if self.start_pattern is not None:
            trials = _from_markers(recording, self.start_pattern, self.end_pattern)
        elif self.rows is not None:
            trials = [row.trial for row in self.rows if _applies(row, source)]
            trials = [trial for trial in trials if span_s and trial.start_s <= span_s[1] and span_s[0] < trial.end_s]
        else:
            return [
                Trial(own.number, own.start_s, own.end_s or 0.0, own.stimulus, own.conditions, f"{source.path}")
                for own in recording.trials()
            ]
        last_s = span_s[1] if span_s else 0.0
        return [
            replace(trial, end_s=max(trial.start_s, last_s + 1e-6)) if trial.end_s == _OPEN_S else trial
            for trial in sorted(trials, key=lambda trial: trial.start_s)
        ]


def trial_source(
    sources: Sequence[Source], table: Path | None, start_pattern: str | None, end_pattern: str | None
) -> TrialSource:
    """Check a command's options for trials, and read its table."""
    if table and start_pattern is not None:
        raise UserError("give either --trials or --markers")
    if end_pattern is not None and start_pattern is None:
        raise UserError("--end-markers needs --markers, which says where a trial starts")
    for pattern in (start_pattern, end_pattern):
        _expression(pattern or "")
    return TrialSource(start_pattern, end_pattern, _read_rows(table, sources) if table else None)


def check_pattern_fits(pattern: str, sources: Sequence[Source]) -> None:
    expression, example = _expression(pattern), None
    for source in sources:
        with suppress(Unreadable), open_released(source.path) as recording:
            for marker in recording.events(schema.MARKERS):
                if expression.fullmatch(marker.text.strip()):
                    return
                example = example or marker.text[:80]
    hint = f"the first is {example!r}" if example else "there are none"
    raise UserError(f"the pattern {pattern!r} fits no marker; {hint}")


def trial_indexes(trials: Sequence[Trial], t_s: np.ndarray) -> np.ndarray:
    """The index of the latest trial to have started at each time, or -1 if that one is over."""
    index = np.searchsorted([trial.start_s for trial in trials], t_s, "right") - 1
    return np.where(t_s < np.array([*(trial.end_s for trial in trials), -np.inf])[index], index, -1)


def stimulus_key(stimulus: str) -> str:
    """Stimuli match whatever their letter case, kind of slash, or way of storing accents."""
    return unicodedata.normalize("NFKC", stimulus).strip().replace("\\", "/").casefold()


def condition_names(trials: Iterable[Trial]) -> list[str]:
    return list(dict.fromkeys(name for trial in trials for name in trial.conditions))


def _expression(pattern: str) -> re.Pattern[str]:
    """`{name}` takes a field, `*` any text, and the rest must match as it is, in any letter case."""
    parts = re.split(r"(\{\w+\}|\*|\s+)", pattern.strip())
    fields = [part[1:-1] for part in parts[1::2] if part.startswith("{")]
    if set("{}") & set("".join(parts[::2])) or len(set(fields)) < len(fields) or not all(map(str.isidentifier, fields)):
        raise UserError(f"the pattern {pattern!r} must name each field once, as in 'trial {{trial}} {{stimulus}}'")
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (
        f"(?P<{part[1:-1]}>.+?)" if "{" in part else ".*?" if part == "*" else r"\s+" for part in parts[1::2]
    )
    return re.compile("".join(parts), re.IGNORECASE)


def _from_markers(recording: Recording, start_pattern: str, end_pattern: str | None) -> list[Trial]:
    starting, ending = _expression(start_pattern), None if end_pattern is None else _expression(end_pattern)
    trials: list[Trial] = []
    for marker in recording.events(schema.MARKERS):
        ends = ending and ending.fullmatch(marker.text.strip())
        start = None if ends else starting.fullmatch(marker.text.strip())
        if (start or ends) and trials and trials[-1].end_s == _OPEN_S:
            trials[-1] = replace(trials[-1], end_s=marker.t_s)
        if start:
            fields = start.groupdict()
            number = int(fields.pop("trial")) if re.fullmatch(r"\d{1,9}", fields.get("trial", "")) else len(trials) + 1
            origin = f"{recording.path}, the marker at {marker.t_s:.3f} s"
            trials.append(Trial(number, marker.t_s, _OPEN_S, fields.pop("stimulus", ""), fields, origin))
    return trials


def _applies(row: TrialRow, source: Source) -> bool:
    names = ("", *map(stimulus_key, (source.name, source.path.name, source.path.stem)))
    return row.participant.casefold() in ("", source.participant.casefold()) and stimulus_key(row.recording) in names


def _read_rows(path: Path, sources: Sequence[Source]) -> tuple[TrialRow, ...]:
    """A table with `start_s` and `stimulus`, or a capture's `stimuli.csv`."""
    table = CsvTable(path, ("start_s", "stimulus"), time=None, alternative=("t_s", "file"))
    groups: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
    for count, _ in enumerate(table.rows()):
        if not count:
            refuse_near_misses(path, table.names, ("end_s", "duration_s"))
        if count == MAX_ROWS:
            raise table.error(f"more than {MAX_ROWS:,} trials")
        participant, recording = (
            table.text(name) if name in table.names else "" for name in ("participant", "recording")
        )
        group = groups[as_typed(participant), as_typed(recording)]
        group.append(_read_trial(table, len(group) + 1, f"{path}, line {table.line}"))
    if not groups:
        raise UserError(f"{path}: has no trials")
    rows = tuple(TrialRow(*key, trial) for key, group in groups.items() for trial in _ended(group))
    _check_recordings([TrialRow(*key, group[0]) for key, group in groups.items()], sources)
    return rows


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
    return Trial(number if given is None else int(given), start_s, end_s or _OPEN_S, name, conditions, origin)


def _ended(group: list[Trial]) -> list[Trial]:
    """A trial with no end lasts until the next."""
    trials = sorted(group, key=lambda trial: trial.start_s)
    for index, (trial, following) in enumerate(pairwise(trials)):
        if trial.end_s == _OPEN_S:
            trials[index] = replace(trial, end_s=following.start_s)
        elif trial.end_s > following.start_s + 1e-6:
            raise UserError(
                f"{following.origin}: starts at {following.start_s:g} s, before the trial of {trial.origin} ends; "
                "if they are of different people or days, add a participant or recording column"
            )
    return trials


def _check_recordings(firsts: list[TrialRow], sources: Sequence[Source]) -> None:
    """Times count from each recording's start, so a row must not fit two recordings of one participant."""
    fitting = [(row, [source for source in sources if _applies(row, source)]) for row in firsts]
    if not any(found for _, found in fitting):
        known = ", ".join(dict.fromkeys(f"{source.participant} ({source.name})" for source in sources[:5]))
        raise UserError(f"{firsts[0].trial.origin}: no row is for any of these recordings: {known}")
    for row, found in fitting:
        if len({source.participant for source in found}) < len(found):
            raise UserError(
                f"{row.trial.origin}: fits several recordings of one participant; name its file in a recording column"
            )
