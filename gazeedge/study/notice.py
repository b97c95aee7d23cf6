"""The printable notice for the participant and anyone else near the desk."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from gazeedge.files import atomic_file
from gazeedge.host.recording.database import refuse_as_output
from gazeedge.study.file import Study


def write_notice(study: Study, output: Path) -> None:
    """It names neither the participant nor the purpose, since it hangs where others can read it."""
    refuse_as_output(output)
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["day"] = lambda day: f"{day.day} {day:%B %Y}"
    with atomic_file(output, private=False) as scratch:
        scratch.write_text(environment.get_template("notice.html").render(study=study), encoding="utf-8")
