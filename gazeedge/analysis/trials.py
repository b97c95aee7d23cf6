"""What was shown when: trials from a recording's own table, from its markers, or from a table that the user typed."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gazeedge.analysis.batch.sources import Source
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.database import Unreadable
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.release import open_released

OPEN_S = 1e12  # the end of a trial that lasts until the recording's


class Trial(Struct, frozen=True):
    number: int
    start_s: float
    end_s: float
    stimulus: str = ""
    conditions: dict[str, str] = {}
    origin: str = ""  # where it was defined, for messages

    def overlaps(self, span_s: tuple[float, float] | None) -> bool:
        return span_s is not None and self.start_s <= span_s[1] and span_s[0] < self.end_s


class TrialGroup(Struct, frozen=True):
    """A table's trials that name the same participant and recording. An empty name stands for all."""

    participant: str
    recording: str
    trials: tuple[Trial, ...]

    def is_for(self, source: Source) -> bool:
        names = ("", *map(stimulus_key, (source.name, source.stem, source.path.name, source.path.stem)))
        codes = ("", source.participant.casefold())
        return self.participant.casefold() in codes and stimulus_key(self.recording) in names


class TrialSource(Struct, frozen=True):
    """Where trials come from. With neither patterns nor groups, it is each recording's own table."""

    start_pattern: str | None = None
    end_pattern: str | None = None
    groups: tuple[TrialGroup, ...] | None = None

    def trials(self, source: Source, recording: Recording) -> list[Trial]:
        """By start, on the clock of the recording's samples."""
        span_s = recording.sample_span()
        if self.start_pattern is not None:
            trials = _from_markers(recording, self.start_pattern, self.end_pattern)
        elif self.groups is not None:
            trials = [trial for group in self.groups if group.is_for(source) for trial in group.trials]
            trials = [trial for trial in trials if trial.overlaps(span_s)]
        else:
            return [
                Trial(own.number, own.start_s, own.end_s or 0.0, own.stimulus, own.conditions, f"{source.path}")
                for own in recording.trials()
            ]
        last_s = span_s[1] if span_s else 0.0
        return [
            replace(trial, end_s=max(trial.start_s, last_s + 1e-6)) if trial.end_s == OPEN_S else trial
            for trial in sorted(trials, key=lambda trial: trial.start_s)
        ]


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
        if (start or ends) and trials and trials[-1].end_s == OPEN_S:
            trials[-1] = replace(trials[-1], end_s=marker.t_s)
        if start:
            fields = start.groupdict()
            number = int(fields.pop("trial")) if re.fullmatch(r"\d{1,9}", fields.get("trial", "")) else len(trials) + 1
            origin = f"{recording.path}, the marker at {marker.t_s:.3f} s"
            trials.append(Trial(number, marker.t_s, OPEN_S, fields.pop("stimulus", ""), fields, origin))
    return trials
