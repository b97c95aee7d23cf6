"""The columns of the BIDS tables: what each is called, how its sidecar describes it, and where its value comes from."""

from dataclasses import dataclass
from typing import Any

from gazeedge.analysis.export.annotations import KINDS
from gazeedge.records import Status

Description = dict[str, Any]
Sourced = dict[str, tuple[str, Description]]  # by BIDS name: the gaze CSV's column, and its description


def _described(text: str, units: str | None = None) -> Description:
    return {"Description": text} | ({"Units": units} if units else {})


_FLAGS = {
    "visitor": _described("1 if the eyes were not the enrolled participant's"),
    "second_face": _described("1 if more than one face was in view"),
}


@dataclass(frozen=True)
class PhysioFile:
    """One physio file of a run."""

    label: str
    recorded: str
    filters: str
    columns: Sourced


def _eye(label: str, recorded: str, filters: str, prefix: str, extras: Sourced, last: Sourced) -> PhysioFile:
    leading = {
        "timestamp": ("t_s", _described("When the frame was exposed, on the recording's steady clock", "ms")),
        "x_coordinate": (f"{prefix}x_px", _described("Gaze, from the screen's left edge", "pixel")),
        "y_coordinate": (f"{prefix}y_px", _described("Gaze, from the screen's top edge", "pixel")),
    }
    flags = {name: (name, text) for name, text in _FLAGS.items()}
    return PhysioFile(label, recorded, filters, leading | extras | flags | last)


def _one_eye(label: str, side: str) -> PhysioFile:
    pupil = {"pupil_size": (f"{side}_pupil_mm", _described("Pupil diameter", "mm"))}
    return _eye(label, side, "None", f"{side}_", pupil, {})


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
        "status": (
            "status",
            _described(f"One of {', '.join(Status)}; n/a where no frame was taken, or it is left out"),
        ),
        "frozen": ("frozen", _described("1 if learning was frozen")),
    },
    {
        f"direction_{way}": (f"direction_{way}_deg", _described(f"Gaze {way}wards, also beyond the screen", "deg"))
        for way in ("right", "up")
    },
)
SINGLE_EYES = (_one_eye("eye2", "right"), _one_eye("eye3", "left"))

_MOVEMENTS = {
    "fixation": "Gaze stayed on one point",
    "saccade": "Gaze jumped, with the wobble that follows",
    "pursuit": "Gaze moved smoothly",
    "blink": "The pupils were hidden briefly",
}
MOVEMENT_COLUMNS = {
    "onset": _described("The timestamp of the event's first sample", "ms"),
    "duration": _described("How long it lasted", "s"),
    "trial_type": {"Description": "The kind of event, found offline from unsmoothed gaze", "Levels": _MOVEMENTS},
    "x_coordinate": _described("Mean gaze, from the screen's left edge", "pixel"),
    "y_coordinate": _described("Mean gaze, from the screen's top edge", "pixel"),
    **_FLAGS,
    "amplitude": _described("The angle that a saccade or pursuit covered", "deg"),
    "speed": _described("Its mean speed", "deg/s"),
    "pupil_size": _described("Mean pupil diameter", "mm"),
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
    "trial": _described("The number of the trial during which it began"),
    "stimulus": _described("That trial's stimulus"),
    "conditions": _described("A trial's conditions, as JSON"),
}
