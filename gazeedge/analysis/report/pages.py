"""Filling the reports' templates."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gazeedge import __version__
from gazeedge.analysis.batch.sources import Source
from gazeedge.analysis.report.figures import Use
from gazeedge.analysis.report.summary import RecordingSummary
from gazeedge.analysis.text import refuse_other_kind
from gazeedge.analysis.validations import mean_accuracy_deg
from gazeedge.files import atomic_file
from gazeedge.host.recording.release import open_released


def write_report(source: Source, output: Path) -> None:
    from gazeedge.analysis.report.charts import COLOURS, charts  # it loads OpenCV, and a folder's table has none

    refuse_other_kind(output, None)
    with open_released(source.path) as recording, atomic_file(output) as scratch:
        summary = RecordingSummary(recording)
        write_page(
            scratch, "recording.html", summary=summary, charts=charts(summary), colours=COLOURS, why=why_empty(summary)
        )


def why_empty(summary: RecordingSummary) -> str:
    """Where the time went, if none of it gave the participant's gaze."""
    seconds = summary.total.seconds
    if seconds[Use.GAZE]:
        return ""
    causes = {reason.value.replace("_", " "): total_s for reason, total_s in summary.gap_seconds.items()}
    causes |= {use.value.lower(): seconds[use] for use in (Use.OFF_SCREEN, Use.LOST, Use.ABSENT, Use.VISITOR)}
    longest = sorted((cause for cause in causes if causes[cause]), key=causes.__getitem__, reverse=True)
    return "; ".join(f"{cause} {_duration(causes[cause])}" for cause in longest) or "it ended before the first frame"


def write_page(path: Path, template: str, **content: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"figure": _figure, "duration": _duration, "mean_accuracy": mean_accuracy_deg}
    page = environment.get_template(template).render(Use=Use, version=__version__, **content)
    path.write_text(page, encoding="utf-8", errors="replace")


def _figure(value: float | None, decimals: int, unit: str = "", scale: float = 1.0) -> str:
    return "–" if value is None else f"{value * scale:,.{decimals}f}{unit}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
