"""Samples as the fields of Open Gaze's `REC` lines."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from statistics import fmean

import numpy as np

from gazeedge.host.interfaces.opengaze.blinks import Blinks
from gazeedge.host.interfaces.opengaze.wire import Fields
from gazeedge.records import EyeFeatures, EyeGaze, Sample
from gazeedge.rig import Camera, Point, Rig, Screen

TICKS_PER_S = 1_000_000_000
NOWHERE = -1.0  # a whole screen off, for clients that ignore the validity; (0, 0) would be the corner

AVERAGE_LENGTH = 15  # samples in `APOG`, unless a client sets another
MAX_AVERAGE_LENGTH = 1000

# Sensors that we do not have, each marked invalid where the API has a way to. They keep the other fields in place.
_ABSENT: dict[str, Fields] = {
    "CURSOR": {"CX": NOWHERE, "CY": NOWHERE, "CS": 0},
    "KB": {"KB": " ", "KBS": 0},
    "DIAL": {"DIAL": 0.0, "DIALV": 0},
    "GSR": {"GSR": 0, "GSRV": 0},
    "HR": {"HR": 0.0, "HRV": 0},
    "HR_PULSE": {"HRP": 0},
    "HR_IBI": {"HRIBI": 0.0},
    "TTL": {"TTL0": 0, "TTL1": "000000", "TTLV": 0},
    "PIX": {"PIXX": 0.0, "PIXY": 0.0, "PIXS": 0.0, "PIXV": 0},
}

# In the manual's order. `FLAGS` is our own, and `USER` follows them all.
GROUPS = (
    *("COUNTER", "TIME", "TIME_TICK", "POG_FIX", "POG_LEFT", "POG_RIGHT", "POG_BEST", "POG_AAC"),
    *("PUPIL_LEFT", "PUPIL_RIGHT", "EYE_LEFT", "EYE_RIGHT", "CURSOR", "KB", "BLINK", "PUPILMM"),
    *("DIAL", "GSR", "HR", "HR_PULSE", "HR_IBI", "TTL", "PIX", "FLAGS"),
)


class Records:
    """One client's stream. `TIME` counts from `zero_s` on the host's clock."""

    def __init__(self, clock: Callable[[], float], zero_s: float) -> None:
        self.nowhere = NOWHERE  # each coordinate of a point without gaze
        self.tick_clock: Callable[[], float] = time.perf_counter  # of `TIME_TICK`, in seconds
        self._clock, self._zero_s = clock, zero_s
        self._fixation: int | None = None  # the tracker's number, which starts again with each participant
        self._fixations = 0
        self._fixation_start_s = self._fixation_end_s = zero_s
        self._blinks = Blinks()
        self._recent_px: deque[Point] = deque(maxlen=AVERAGE_LENGTH)

    def set_average_length(self, text: str) -> int:
        """Returns the length in force, which anything but a fitting number leaves as it was."""
        with suppress(ValueError):
            if 1 <= (length := int(text)) <= MAX_AVERAGE_LENGTH:
                self._recent_px = deque(self._recent_px, length)
        return self._recent_px.maxlen or 0

    def groups(self, count: int, host_s: float, sample: Sample, rig: Rig) -> dict[str, Fields]:
        """The fields that each of `GROUPS` enables, in that order."""
        gaze_px = (sample.gaze.x_px, sample.gaze.y_px) if sample.gaze else None
        fixating = gaze_px is not None and sample.fixation is not None
        if fixating:
            if sample.fixation != self._fixation:
                self._fixation, self._fixation_start_s = sample.fixation, host_s
                self._fixations += 1
            self._fixation_end_s = host_s
        left_px, right_px = ((eye.x_px, eye.y_px) if eye else None for eye in (sample.left, sample.right))
        if not (left_px or right_px):  # appearance has one gaze for both, and PsychoPy's samples have only the eyes'
            left_px = right_px = sample.raw_px
        place = partial(point, screen=rig.screen, nowhere=self.nowhere)
        position = place("FPOG", gaze_px)  # PsychoPy takes this as the present position, in a fixation or not
        scale = sample.eye_mm[2] / rig.camera.looks_at_mm[2] if sample.eye_mm else 1.0
        groups: dict[str, Fields] = {
            "COUNTER": {"CNT": count},
            "TIME": {"TIME": host_s - self._zero_s},
            "TIME_TICK": {"TIME_TICK": round((self.tick_clock() - (self._clock() - host_s)) * TICKS_PER_S)},
            "POG_FIX": {
                "FPOGX": position["FPOGX"],
                "FPOGY": position["FPOGY"],
                "FPOGS": self._fixation_start_s - self._zero_s,
                "FPOGD": self._fixation_end_s - self._fixation_start_s,
                "FPOGID": self._fixations,
                "FPOGV": fixating,
            },
            "POG_LEFT": place("LPOG", left_px),
            "POG_RIGHT": place("RPOG", right_px),
            "POG_BEST": place("BPOG", gaze_px) if gaze_px else _no_best_point(rig.screen),
            "POG_AAC": place("APOG", self._average(gaze_px)),
            "PUPIL_LEFT": _pupil("L", sample.features.left, rig.camera, scale),
            "PUPIL_RIGHT": _pupil("R", sample.features.right, rig.camera, scale),
            "EYE_LEFT": _eye("L", sample.left, rig.camera),
            "EYE_RIGHT": _eye("R", sample.right, rig.camera),
            "BLINK": self._blinks.fields(host_s, sample),
            "PUPILMM": {**_pupil_mm("L", sample.left), **_pupil_mm("R", sample.right)},
            "FLAGS": {"VISITOR": sample.visitor, "SECOND_FACE": sample.second_face, "FROZEN": sample.frozen},
            **_ABSENT,
        }
        return {group: groups[group] for group in GROUPS}

    def _average(self, gaze_px: Point | None) -> Point | None:
        if gaze_px is None:
            self._recent_px.clear()
            return None
        self._recent_px.append(gaze_px)
        return fmean(x for x, _ in self._recent_px), fmean(y for _, y in self._recent_px)


def point(prefix: str, point_px: Point | None, screen: Screen, suffix: str = "", nowhere: float = NOWHERE) -> Fields:
    x, y = (point_px[0] / screen.size_px[0], point_px[1] / screen.size_px[1]) if point_px else (nowhere, nowhere)
    return {f"{prefix}X{suffix}": x, f"{prefix}Y{suffix}": y, f"{prefix}V{suffix}": point_px is not None}


def _no_best_point(screen: Screen) -> Fields:
    """PyGaze ignores `BPOGV`. It multiplies by the display's size, and knows a blink only by exactly (-1, -1)."""
    return {"BPOGX": _minus_one_pixel(screen.size_px[0]), "BPOGY": _minus_one_pixel(screen.size_px[1]), "BPOGV": 0}


def _minus_one_pixel(side_px: int) -> str:
    nearest = -1 / side_px
    return f"{nearest if nearest * side_px == -1 else math.nextafter(nearest, -1):.25f}"


def _pupil(side: str, seen: EyeFeatures, camera: Camera, scale: float) -> Fields:
    """`scale` is the eyes' distance over the one that the rig was aimed for."""
    x, y, diameter_px = 0.0, 0.0, 0.0
    if seen.pupil_px and seen.pupil_diameter_px:
        x, y = seen.pupil_px[0] / camera.size_px[0], seen.pupil_px[1] / camera.size_px[1]
        diameter_px = seen.pupil_diameter_px
    return {
        f"{side}PCX": x,
        f"{side}PCY": y,
        f"{side}PD": diameter_px,
        f"{side}PS": scale,
        f"{side}PV": diameter_px > 0,
    }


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
