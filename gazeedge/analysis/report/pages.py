"""Writing the report of a recording, and the table of a folder."""

import csv
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gazeedge import __version__
from gazeedge.analysis.export.output import as_text, number
from gazeedge.analysis.report.charts import COLOURS, charts
from gazeedge.analysis.report.figures import Figures, Use
from gazeedge.analysis.report.summary import Summary
from gazeedge.files import atomic_file
from gazeedge.host.recording.database import refuse_as_output
from gazeedge.host.recording.release import by_participant, open_released

NO_STUDY = "no study"


@dataclass
class Line:
    """A line of the table: one recording, or a participant's recordings together."""

    name: str
    figures: Figures = field(default_factory=Figures)
    simulated: bool = False
    parts: list["Line"] = field(default_factory=list)


def write_report(source: Path, output: Path) -> None:
    refuse_as_output(output)
    with open_released(source) as recording, atomic_file(output) as scratch:
        summary = Summary(recording)
        _write_page(scratch, "recording.html", summary=summary, charts=charts(summary), colours=COLOURS)


def write_table(root: Path, sources: list[Path], output: Path, left_out: int = 0) -> None:
    """One line for each participant: HTML, with their recordings beneath, or CSV if `output` is named so."""
    refuse_as_output(output)
    with atomic_file(output) as scratch:
        lines = [_participant_line(code or NO_STUDY, root, paths) for code, paths in by_participant(sources).items()]
        if output.suffix.lower() == ".csv":
            _write_csv(scratch, lines)
        else:
            _write_page(scratch, "folder.html", name=root.resolve().name, lines=lines, left_out=left_out)


def _participant_line(code: str, root: Path, sources: list[Path]) -> Line:
    line = Line(code)
    for source in sources:
        with open_released(source) as recording:
            name = source.relative_to(root).as_posix()
            part = Line(name, Summary(recording).total, recording.header.simulated)
        line.parts.append(part)
        line.figures.merge(part.figures)
        line.simulated |= part.simulated
    return line


def _write_csv(path: Path, lines: list[Line]) -> None:
    rows = [
        {
            "participant": as_text(line.name),
            "recordings": len(line.parts),
            "simulated": int(line.simulated),
            **{f"{use.name.lower()}_s": number(line.figures.seconds[use], 1) for use in Use},
            "loss_percent": number(line.figures.loss_percent, 2),
            "clicks": line.figures.click_error_deg.count,
            "click_error_deg": number(line.figures.click_error_deg.median, 3),
            "rms_s2s_deg": number(line.figures.rms_s2s_deg.median, 3),
            "std_deg": number(line.figures.std_deg.median, 3),
            "fixations": line.figures.fixation_s.count,
        }
        for line in lines
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def _write_page(path: Path, template: str, **content: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"figure": _figure, "duration": _duration, "utc": _utc}
    page = environment.get_template(template).render(Use=Use, version=__version__, **content)
    path.write_text(page, encoding="utf-8")


def _figure(value: float | None, decimals: int, unit: str = "", scale: float = 1.0) -> str:
    return "–" if value is None else f"{value * scale:,.{decimals}f}{unit}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _utc(utc_s: float) -> str:
    return f"{datetime.fromtimestamp(utc_s, UTC):%Y-%m-%d %H:%M} UTC"
