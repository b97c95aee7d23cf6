"""The conditions of the operating envelope, as changes to the simulator's settings."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

Changes = Mapping[str, Any]


class Condition(NamedTuple):
    label: str
    changes: Changes
    midway: bool = False  # it begins abruptly, after some seconds of the usual frames
    learnt: bool = False  # it is the person's own, so it held while the tracker learnt too


def _sweep(setting: str, values: Iterable[object]) -> list[Condition]:
    return [Condition(str(value), {setting: value}) for value in values]


def _moved(label: str, right_mm: float, up_mm: float) -> Condition:
    return Condition(label, {"head_offset_mm": (right_mm, up_mm)})


def _turned(label: str, yaw_deg: float = 0, pitch_deg: float = 0, roll_deg: float = 0) -> Condition:
    return Condition(label, {"head_angles_deg": (yaw_deg, pitch_deg, roll_deg)})


SPECTACLES = {"spectacles_from_s": 0}
ONE_LED = {"lights_on": (True, False)}
SWEEPS = {
    "distance": _sweep("distance_mm", (450, 600, 700)),
    "position": [
        _moved("right 100", 100, 0),
        _moved("left 160", -160, 0),
        _moved("up 90", 0, 90),
        _moved("down 90", 0, -90),
        Condition("restless", {"head_motion": "wide"}),
    ],
    "angle": [
        _turned("yaw 20", yaw_deg=20),
        _turned("yaw -35", yaw_deg=-35),
        _turned("pitch 20", pitch_deg=20),
        _turned("pitch -20", pitch_deg=-20),
        _turned("roll 25", roll_deg=25),
    ],
    "defocus": _sweep("defocus_px", (1, 1.5, 2, 3)),
    "sensor": [Condition(f"exposure {times}", {"brightness": times}) for times in (0.2, 0.5, 2, 3)],
    "light": [
        Condition(f"{electrons} e defocus {defocus_px}", {"skin_electrons": electrons, "defocus_px": defocus_px})
        for electrons in (100, 50)
        for defocus_px in (0, 1, 1.5)
    ],
    "sunlight": _sweep("sunlight", (0.5, 2, 5)),
    "spectacles": [
        Condition("level", SPECTACLES),
        Condition("pitch 12", {**SPECTACLES, "head_angles_deg": (0, 12, 0)}),
        Condition("pitch -12", {**SPECTACLES, "head_angles_deg": (0, -12, 0)}),
        Condition("restless", {**SPECTACLES, "head_motion": "wide"}),
        *(Condition(f"{power:+} D", {**SPECTACLES, "spectacles_dioptres": power}, learnt=True) for power in (-5, 3)),
    ],
    "eyes": [
        Condition("out 8", {"squint_deg": (8, 0)}, learnt=True),
        Condition("in 15", {"squint_deg": (-15, 0), "squint_eye": "right"}, learnt=True),
        Condition("up 4", {"squint_deg": (0, 4)}, learnt=True),
        Condition("out 8 at times", {"squint_deg": (8, 0), "squint_share": 0.7}, learnt=True),
        Condition("nystagmus 4", {"nystagmus_deg": 4}, learnt=True),
    ],
    "pupil": _sweep("pupil_mm", (1.5, 2.5, 6, 8)),
    "face": _sweep("face_scale", (0.7, 0.8, 1.15)),
    "camera": _sweep("rig", ("ov9281", "imx296", "imx708", "small")),
    "combined": [
        Condition("imx708 defocus 1.5", {"rig": "imx708", "defocus_px": 1.5}),
        Condition("imx296 near defocus 2.5", {"rig": "imx296", "distance_mm": 480, "defocus_px": 2.5}),
        Condition("child restless defocus 1.5", {"face_scale": 0.8, "head_motion": "wide", "defocus_px": 1.5}),
        Condition("spectacles pitch 12 defocus 1.5", {**SPECTACLES, "head_angles_deg": (0, 12, 0), "defocus_px": 1.5}),
        Condition("sun 2 defocus 1.5", {"sunlight": 2, "pupil_mm": 2.5, "defocus_px": 1.5}),
    ],
    "event": [
        Condition("spectacles on", SPECTACLES, midway=True),
        Condition("-5 D on", {**SPECTACLES, "spectacles_dioptres": -5}, midway=True),
        Condition("lamp on", {"brightness": 2, "sunlight": 0.5}, midway=True),
        Condition("low sun", {"brightness": 2, "sunlight": 2}, midway=True),
        Condition("dimmed", {"brightness": 0.15}, midway=True),
        Condition("LED dies", ONE_LED, midway=True),
        Condition("LED dead", ONE_LED),
        Condition("darkness", {"lights_on": (False, False)}, midway=True),
    ],
}
TITLES = {
    "distance": "Distance (mm)",
    "position": "Head position (mm)",
    "angle": "Head angle (°)",
    "defocus": "Defocus (SD, px)",
    "sensor": "Exposure (× usual)",
    "light": "Electrons on skin, and defocus (px)",
    "eyes": "Squint and nystagmus",
    "sunlight": "Sunlight (× both LEDs)",
    "spectacles": "Spectacles",
    "pupil": "Pupil (mm)",
    "face": "Face size (× adult)",
    "camera": "Camera",
    "combined": "Combined",
    "event": "Events",
}
