"""Samples as the fields of Open Gaze's `REC` lines."""

import math
import time
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from gazeedge.host.interfaces.opengaze.wire import Fields
from gazeedge.records import EyeFeatures, EyeGaze, Sample
from gazeedge.rig import Camera, Point, Rig, Screen

TICKS_PER_S = 1_000_000_000
NOWHERE = -1.0  # a whole screen off, for clients that ignore the validity; (0, 0) would be the corner

GROUPS = (
    *("COUNTER", "TIME", "TIME_TICK", "POG_FIX", "POG_LEFT", "POG_RIGHT", "POG_BEST"),
    *("PUPIL_LEFT", "PUPIL_RIGHT", "EYE_LEFT", "EYE_RIGHT", "PUPILMM"),
)


class Records:
    """One client's stream. `TIME` counts from `zero_s` on the host's clock."""

    def __init__(self, clock: Callable[[], float], zero_s: float) -> None:
        self._clock, self._zero_s = clock, zero_s
        self._fixation = 0
        self._fixation_start_s = self._fixation_end_s = zero_s

    def groups(self, count: int, host_s: float, sample: Sample, rig: Rig) -> dict[str, Fields]:
        """The fields that each of `GROUPS` enables."""
        gaze_px = (sample.gaze.x_px, sample.gaze.y_px) if sample.gaze else None
        fixating = gaze_px is not None and sample.fixation is not None
        if sample.fixation is not None and fixating:
            if sample.fixation != self._fixation:
                self._fixation, self._fixation_start_s = sample.fixation, host_s
            self._fixation_end_s = host_s
        left_px, right_px = ((eye.x_px, eye.y_px) if eye else None for eye in (sample.left, sample.right))
        if not (left_px or right_px):  # appearance has one gaze for both, and PsychoPy's samples have only the eyes'
            left_px = right_px = sample.raw_px
        return {
            "COUNTER": {"CNT": count},
            "TIME": {"TIME": host_s - self._zero_s},
            # PsychoPy on Windows compares this with QueryPerformanceCounter, which is what `perf_counter` reads.
            "TIME_TICK": {"TIME_TICK": round((time.perf_counter() - (self._clock() - host_s)) * TICKS_PER_S)},
            "POG_FIX": {  # PsychoPy takes this as the present position, in a fixation or not
                **point("FPOG", gaze_px, rig.screen),
                "FPOGS": self._fixation_start_s - self._zero_s,
                "FPOGD": self._fixation_end_s - self._fixation_start_s,
                "FPOGID": self._fixation,
                "FPOGV": fixating,
            },
            "POG_LEFT": point("LPOG", left_px, rig.screen),
            "POG_RIGHT": point("RPOG", right_px, rig.screen),
            "POG_BEST": point("BPOG", gaze_px, rig.screen) if gaze_px else _no_best_point(rig.screen),
            "PUPIL_LEFT": _pupil("L", sample.features.left, rig.camera),
            "PUPIL_RIGHT": _pupil("R", sample.features.right, rig.camera),
            "EYE_LEFT": _eye("L", sample.left, rig.camera),
            "EYE_RIGHT": _eye("R", sample.right, rig.camera),
            "PUPILMM": {**_pupil_mm("L", sample.left), **_pupil_mm("R", sample.right)},
        }


def point(prefix: str, point_px: Point | None, screen: Screen, suffix: str = "") -> Fields:
    x, y = (point_px[0] / screen.size_px[0], point_px[1] / screen.size_px[1]) if point_px else (NOWHERE, NOWHERE)
    return {f"{prefix}X{suffix}": x, f"{prefix}Y{suffix}": y, f"{prefix}V{suffix}": point_px is not None}


def _no_best_point(screen: Screen) -> Fields:
    """PyGaze ignores `BPOGV`. It multiplies by the display's size, and knows a blink only by exactly (-1, -1)."""
    return {"BPOGX": _minus_one_pixel(screen.size_px[0]), "BPOGY": _minus_one_pixel(screen.size_px[1]), "BPOGV": 0}


def _minus_one_pixel(side_px: int) -> str:
    nearest = -1 / side_px
    return f"{nearest if nearest * side_px == -1 else math.nextafter(nearest, -1):.25f}"


def _pupil(side: str, seen: EyeFeatures, camera: Camera) -> Fields:
    x, y, diameter_px = 0.0, 0.0, 0.0
    if seen.pupil_px and seen.pupil_diameter_px:
        x, y = seen.pupil_px[0] / camera.size_px[0], seen.pupil_px[1] / camera.size_px[1]
        diameter_px = seen.pupil_diameter_px
    return {f"{side}PCX": x, f"{side}PCY": y, f"{side}PD": diameter_px, f"{side}PV": diameter_px > 0}


def _eye(side: str, eye: EyeGaze | None, camera: Camera) -> Fields:
    """Metres from the camera, along its axes."""
    x, y, z = (np.subtract(eye.position_mm, camera.position_mm) @ _axes(camera) / 1000).tolist() if eye else (0.0,) * 3
    pupil_m = eye.pupil_mm / 1000 if eye and eye.pupil_mm else 0.0
    pupil: Fields = {f"{side}PUPILD": f"{pupil_m:.6f}", f"{side}PUPILV": pupil_m > 0}
    return {f"{side}EYEX": x, f"{side}EYEY": y, f"{side}EYEZ": z, **pupil}


def _pupil_mm(side: str, eye: EyeGaze | None) -> Fields:
    pupil_mm = eye.pupil_mm if eye and eye.pupil_mm else 0.0
    return {f"{side}PMM": pupil_mm, f"{side}PMMV": pupil_mm > 0}


@lru_cache(1)
def _axes(camera: Camera) -> np.ndarray:
    return camera.rotation()
