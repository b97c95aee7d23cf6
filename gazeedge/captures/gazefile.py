"""The rows of a gaze CSV."""

from collections.abc import Sequence

from gazeedge.records import EyeGaze, Sample

_PER_EYE = ("x_px", "y_px", "pupil_mm", "pupil_px")

COLUMNS = (
    *("t_s", "x_px", "y_px", "radius95_px", "yaw_deg", "pitch_deg", "roll_deg", "status", "source"),
    *("raw_x_px", "raw_y_px", "fixation", "eye_x_mm", "eye_y_mm", "eye_z_mm"),
    *(f"{eye}_{column}" for eye in ("right", "left") for column in _PER_EYE),
    *("visitor", "second_face", "frozen"),
    *("direction_right_deg", "direction_up_deg"),
)


def cells(sample: Sample, t_s: float) -> list[str]:
    """One row under `COLUMNS`. No cell needs quoting."""
    gaze, features, head = sample.gaze, sample.features, sample.features.head
    return [
        f"{t_s:.6f}",
        *_numbers((gaze.x_px, gaze.y_px, gaze.radius95_px) if gaze else None, 3),
        *_numbers((head.yaw_deg, head.pitch_deg, head.roll_deg) if head else None, 3),
        sample.status.value,
        sample.source.value if sample.source else "",
        *_numbers(sample.raw_px, 2),
        "" if sample.fixation is None else str(sample.fixation),
        *_numbers(sample.eye_mm, 3),
        *_eye(sample.right, features.right.pupil_diameter_px),
        *_eye(sample.left, features.left.pupil_diameter_px),
        *(str(int(flag)) for flag in (sample.visitor, sample.second_face, sample.frozen)),
        *_numbers(sample.direction_deg, 2),
    ]


def _eye(eye: EyeGaze | None, pupil_px: float | None) -> list[str]:
    return _numbers((eye.x_px, eye.y_px, eye.pupil_mm, pupil_px) if eye else (None, None, None, pupil_px), 4)


def _numbers(values: Sequence[float | None] | None, count: int) -> list[str]:
    return ["" if value is None else f"{value:.2f}" for value in values or [None] * count]
