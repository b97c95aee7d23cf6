"""How each box of a collected folder stands."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gazeedge.errors import UserError
from gazeedge.host.recording.collected import ENCRYPTED, find_boxes, missing_copies, read_box


class BoxLine(NamedTuple):
    folder: str
    participant: str
    last_day: str  # with gaze, on the box's own calendar
    collected: str
    ended: bool
    quiet: str  # why it needs attention; empty if it does not
    encrypted: int  # copies


def box_lines(paths: Sequence[Path]) -> list[BoxLine]:
    """The quiet ones first."""
    lines = [_line(folder) for path in paths if path.is_dir() for folder in find_boxes(path)]
    return sorted(lines, key=lambda line: not line.quiet)


def _line(folder: Path) -> BoxLine:
    name = folder.resolve().name
    try:
        box = read_box(folder)
    except UserError as error:
        return BoxLine(name, name, "", "", False, str(error), 0)
    reasons = [box.why_quiet(time.time())]
    if missing := missing_copies(folder, box):
        reasons.append(f"These copies have not arrived whole: {', '.join(missing)}.")
    last_day = f"{box.local_time(box.last_gaze_utc_s):%Y-%m-%d}" if box.last_gaze_utc_s else ""
    collected = f"{box.local_time(box.collected_utc_s):%Y-%m-%d %H:%M}"
    encrypted = sum(copy.endswith(ENCRYPTED) for copy in box.copies)
    return BoxLine(name, box.participant, last_day, collected, box.ended, " ".join(filter(None, reasons)), encrypted)
