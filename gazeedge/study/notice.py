"""The printable notice for the participant and anyone else near the desk."""

import math
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined

from gazeedge.errors import UserError
from gazeedge.files import atomic_file
from gazeedge.host.recording.database import refuse_as_output
from gazeedge.host.recording.reader import Recording
from gazeedge.link.pairing import default_pairing_path
from gazeedge.rig import Rig, read_rig
from gazeedge.study.file import Study

LARGEST_PT = 11.0
PAGE_CHARACTERS = 2200  # fitted in Chromium: 2,340 fill a Letter page at that size in DejaVu Sans, a wide font


def write_notice(study: Study, output: Path, rig: Rig | None) -> None:
    """It names neither the participant nor the purpose, since it hangs where others can read it.

    With no `rig`, it says only what is true of every rig. A long one is set smaller, to fit a page.
    """
    refuse_as_output(output)
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["day"] = lambda day: f"{day.day} {day:%B %Y}"
    template = environment.get_template("notice.html")
    facts = {
        "study": study,
        "camera": "This computer’s own webcam" if study.webcam else f"A camera {camera_place(rig)} the screen",
        "lights": not study.webcam and rig and bool(rig.lights),  # None if that is not known
        "monitor": urlsplit(study.heartbeat_url).hostname,
    }
    text = re.sub("<[^>]*>", "", template.render(facts, size_pt=LARGEST_PT).split("</style>")[1])
    size_pt = LARGEST_PT * min(1.0, math.sqrt(PAGE_CHARACTERS / len(text)))
    with atomic_file(output, private=False) as scratch:
        scratch.write_text(template.render(facts, size_pt=round(size_pt, 1)), encoding="utf-8")


def camera_place(rig: Rig | None) -> str:
    if rig is None:
        return "near"
    (x_mm, y_mm, _), (width_mm, height_mm) = rig.camera.position_mm, rig.screen.size_mm
    if abs(x_mm) > width_mm / 2:
        return "beside"
    return "in front of" if abs(y_mm) < height_mm / 2 else "above" if y_mm > 0 else "under"


def known_rig(study: Study) -> Rig | None:
    """The one in the newest of the study's last recording and the file that `gazeedge setup` saved."""
    saved = default_pairing_path().with_name("rig.toml")
    sources = [path for path in (*study.day_files(), saved) if path.exists()]
    for path in sorted(sources, key=lambda path: path.stat().st_mtime, reverse=True):
        with suppress(UserError):
            if path == saved:
                return read_rig(path)
            with Recording(path) as recording:
                return recording.header.rig
    return None
