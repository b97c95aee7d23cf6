"""The table across participants, with a line for each of them and for each recording."""

import csv
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from gazeedge.analysis.batch.outputs import Task, in_parts
from gazeedge.analysis.batch.sources import Selection, Source
from gazeedge.analysis.report.boxes import BoxLine
from gazeedge.analysis.report.figures import SIDES, Figures, Use
from gazeedge.analysis.report.pages import why_empty, write_page
from gazeedge.analysis.report.summary import RecordingSummary
from gazeedge.analysis.text import as_text, number, refuse_other_kind
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import by_participant, open_released

NO_STUDY = "no study"
_PART = "line.json"


@dataclass
class Line:
    """One recording, or a participant's recordings together."""

    name: str
    figures: Figures = field(default_factory=Figures)
    hours: dict[int, Figures] = field(default_factory=dict)
    simulated: bool = False
    started: datetime | None = None  # in local time; None for a capture
    ended: datetime | None = None
    zone_known: bool = True
    note: str = ""
    parts: list["Line"] = field(default_factory=list)

    def add(self, part: "Line") -> None:
        self.parts.append(part)
        self.figures.merge(part.figures)
        for hour, figures in part.hours.items():
            self.hours.setdefault(hour, Figures()).merge(figures)
        self.simulated |= part.simulated
        self.zone_known &= part.zone_known
        self.started, self.ended = self.started or part.started, part.ended or self.ended


def write_table(
    selection: Selection, name: str, output: Path, boxes: list[BoxLine], by_hour: bool, processes: int | None
) -> None:
    """HTML, or CSV if `output` is named so. With `by_hour`, the CSV has a row for each recording and hour instead."""
    as_csv = output.suffix.lower() == ".csv"
    refuse_other_kind(output, "a report" if as_csv else None)
    by_participant([source.path for source in selection.sources])
    lines: dict[str, Line] = {}
    task = Task(_write_part, ("report", datetime.now().astimezone().tzname()), processes)
    with in_parts(selection, task, output, required=not boxes) as parts, atomic_file(output) as scratch:
        for source, folder in parts:
            part = msgspec.json.decode((folder / _PART).read_bytes(), type=Line)
            lines.setdefault(source.code or NO_STUDY, Line(source.code or NO_STUDY)).add(part)
        if as_csv:
            _write_csv(scratch, list(lines.values()), boxes, by_hour)
        else:
            write_page(scratch, "folder.html", name=name, lines=list(lines.values()), boxes=boxes, selection=selection)


def _write_part(source: Source, folder: Path) -> None:
    with open_released(source.path) as recording:
        summary = RecordingSummary(recording)
    notes = [f"No gaze: {why}." if (why := why_empty(summary)) else "", "Unfinished." * summary.unfinished]
    line = Line(source.name, summary.total, dict(summary.hours), summary.header.simulated, note=" ".join(notes).strip())
    if not source.capture_time:
        line.started, line.ended, line.zone_known = summary.started, summary.ended, summary.clock.zone_known
    (folder / _PART).write_bytes(msgspec.json.encode(line))


def _write_csv(path: Path, lines: list[Line], boxes: list[BoxLine], by_hour: bool) -> None:
    """A participant's own row has no `recording`, and says if their box has gone quiet."""
    known = {line.name for line in lines}
    rows = []
    for line in [*lines, *map(Line, sorted({box.participant for box in boxes} - known))]:
        if by_hour:
            hours = ((part, hour, part.hours[hour]) for part in line.parts for hour in sorted(part.hours))
            rows += [_row(line.name, part, figures) | {"hour": hour} for part, hour, figures in hours]
            continue
        own = [box for box in boxes if box.participant == line.name]
        line.note = " ".join(f"Quiet: {box.quiet}" for box in own if box.quiet)
        last_day = max((box.last_day for box in own), default="")
        rows.append(
            _row(line.name, line, line.figures) | {"recording": "", "recordings": len(line.parts), "last_day": last_day}
        )
        rows += [_row(line.name, part, part.figures) for part in line.parts]
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, [*_row("", Line(""), Figures()), "hour" if by_hour else "last_day"])
        table.writeheader()
        table.writerows(rows)


def _row(participant: str, line: Line, figures: Figures) -> dict[str, object]:
    seconds = {f"{use.name.lower()}_s": figures.seconds[use] for use in Use if use is not Use.NOT_RECORDING}
    seconds |= {"second_face_s": figures.second_face_s, "not_recording_s": figures.seconds[Use.NOT_RECORDING]}
    return {
        "participant": as_text(participant),
        "recordings": 1,
        "simulated": int(line.simulated),
        **{name: number(total_s, 1) for name, total_s in seconds.items()},
        "loss_percent": number(figures.loss_percent, 2),
        "clicks": figures.click_error_deg.count,
        "click_error_deg": number(figures.click_error_deg.median, 3),
        "rms_s2s_deg": number(figures.rms_s2s_deg.median, 3),
        "std_deg": number(figures.std_deg.median, 3),
        "fixations": figures.fixation_s.count,
        "recording": as_text(line.name),
        "started": line.started.isoformat(timespec="seconds") if line.started else "",
        "ended": line.ended.isoformat(timespec="seconds") if line.ended else "",
        "blinks": figures.blinks,
        "blinks_per_min": number(figures.blinks_per_min, 1),
        "pupil_mm": number(figures.pupil_mm.median, 2),
        "reading_s": number(figures.reading_s, 1),
        "scanning_s": number(figures.scanning_s, 1),
        **{f"off_screen_{side}_s": number(figures.beyond_s[side], 1) for side in SIDES},
        "note": as_text(line.note),
    }
