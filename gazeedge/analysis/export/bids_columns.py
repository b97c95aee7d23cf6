"""The columns of the BIDS tables: what each is called, how its sidecar describes it, and where its value comes from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gazeedge.analysis.export.events import KINDS
from gazeedge.captures import gazefile
from gazeedge.records import Status

Description = dict[str, Any]


def _described(text: str, units: str | None = None) -> Description:
    return {"Description": text} | ({"Units": units} if units else {})


_FLAGS = {
    "visitor": _described("1 if the eyes did not fit the enrolled participant's profile"),
    "second_face": _described("1 if more than one face was in view"),
}


@dataclass(frozen=True)
class Eye:
    """One physio file of a run."""

    label: str
    recorded: str
    filters: str
    columns: dict[str, tuple[str, Description]]  # by BIDS name: the gaze CSV's column, and its description

    def picker(self) -> Callable[[list[str]], list[str]]:
        """Takes this file's cells, all but the timestamp, from a row of the gaze CSV."""
        places = [gazefile.COLUMNS.index(source) for source, _ in self.columns.values()][1:]
        return lambda cells: [cells[place] or "n/a" for place in places]


def _eye(label: str, recorded: str, filters: str, prefix: str, extras: dict[str, tuple[str, Description]]) -> Eye:
    leading = {
        "timestamp": ("t_s", _described("When the frame was exposed, on the recording's steady clock", "ms")),
        "x_coordinate": (f"{prefix}x_px", _described("Gaze, from the screen's left edge", "pixel")),
        "y_coordinate": (f"{prefix}y_px", _described("Gaze, from the screen's top edge", "pixel")),
    }
    return Eye(label, recorded, filters, leading | extras | {name: (name, text) for name, text in _FLAGS.items()})


def _one_eye(label: str, side: str) -> Eye:
    pupil = {"pupil_size": (f"{side}_pupil_mm", _described("Pupil diameter", "mm"))}
    return _eye(label, side, "None", f"{side}_", pupil)


CYCLOPEAN = _eye(
    "eye1",
    "cyclopean",
    "Both eyes combined, and smoothed by a causal filter; raw_x and raw_y are not smoothed",
    "",
    {
        "radius95": ("radius95_px", _described("Radius that should hold the true gaze 95% of the time", "pixel")),
        "raw_x": ("raw_x_px", _described("x_coordinate before smoothing", "pixel")),
        "raw_y": ("raw_y_px", _described("y_coordinate before smoothing", "pixel")),
        "eye_distance": ("eye_z_mm", _described("From the screen's plane to midway between the eyes", "mm")),
        "status": ("status", _described(f"One of {', '.join(Status)}; n/a where no frame was taken")),
        "frozen": ("frozen", _described("1 if learning was frozen")),
    },
)
SINGLE_EYES = (_one_eye("eye2", "right"), _one_eye("eye3", "left"))

FIXATION_COLUMNS = {
    "onset": _described("The timestamp of the fixation's first sample", "ms"),
    "duration": _described("How long it lasted", "s"),
    "trial_type": {"Description": "The kind of event", "Levels": {"fixation": "A fixation found by the tracker"}},
    "x_coordinate": _described("Mean gaze, from the screen's left edge", "pixel"),
    "y_coordinate": _described("Mean gaze, from the screen's top edge", "pixel"),
    **_FLAGS,
}

EVENT_COLUMNS = {
    "onset": _described("Time since the run's first sample", "s"),
    "duration": _described("How long it lasted", "s"),
    "trial_type": {"Description": "The kind of event", "Levels": KINDS},
    "text": _described(
        r"A marker's text or a gap's reason. Tabs, line ends and backslashes are written \t, \n, \r, \\"
    ),
    "x_coordinate": _described("A click's or target's place, from the screen's left edge", "pixel"),
    "y_coordinate": _described("A click's or target's place, from the screen's top edge", "pixel"),
}
