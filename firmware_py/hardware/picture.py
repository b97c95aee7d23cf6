"""Whether the picture of the eyes is too dark, too bright or out of focus. It needs a face, but no pupil or glint."""

import math
from collections import Counter, deque

import cv2
import numpy as np

from firmware_py.hardware import exposure
from firmware_py.sources.source import Exposure
from gazeedge.link.messages import Picture
from gazeedge.records import Features
from gazeedge.rig import Point, Rig
from gazeedge.vision.ocular.noise import noise_sd

JUDGE_EVERY_S = 0.5
REMEMBER_S = 4.0
_MIN_VOTES = 3
# These limits are fitted to simulated frames: beyond them, the radius is about twice as wide.
DARK_AT_FULL_GAIN = 110  # the skin's grey; about 115 electrons on an OV9281
DARK, BRIGHT = 60, 235  # the same, whatever the exposure
MIN_SIGNAL_TO_NOISE = 9.0  # of the skin; about 70 electrons
MAX_BLUR_PX = 1.65  # an edge's SD, with the lens's own; about 1.6 px of defocus
_EYE_HALF_SIDE_MM, _GLINT_MM = 8.0, 1.2
_NARROW_SD_PX, _WIDE_SD_PX = 1.0, 2.5
_EDGE_SHARE = 0.03


class PictureMonitor:
    """Gives the commonest verdict of the last few seconds, so that a blink or a quick turn changes nothing."""

    def __init__(self) -> None:
        self._verdicts: deque[tuple[float, Picture]] = deque(maxlen=round(REMEMBER_S / JUDGE_EVERY_S))
        self._due_s = -math.inf

    def observe(
        self,
        t_s: float,
        pixels: np.ndarray,
        used: Exposure | None,
        features: Features | None,
        rig: Rig | None,
        someone_expected: bool,
    ) -> None:
        """Give only frames that were exposed under both LEDs. With no face, an empty room looks like a dark one."""
        if t_s < self._due_s:
            return
        self._due_s = t_s + JUDGE_EVERY_S
        if rig and features and features.head and (centres_px := exposure.eye_centres_px(features)):
            px_per_mm = rig.camera.focal_px / math.dist(features.head.position_mm, rig.camera.position_mm)
            level = exposure.metered_level(pixels, features, 0.0)
            verdict = _judge_level(level, used) or _judge_eyes(pixels, centres_px, px_per_mm, level, bool(rig.lights))
            self._verdicts.append((t_s, verdict))
        elif someone_expected and _judge_level(exposure.metered_level(pixels, None, 0.0), used) == "too_dark":
            self._verdicts.append((t_s, "too_dark"))

    def verdict(self, now_s: float) -> Picture:
        votes = Counter(verdict for t_s, verdict in self._verdicts if now_s - t_s < REMEMBER_S)
        return votes.most_common(1)[0][0] if votes.total() >= _MIN_VOTES else "unknown"


def _judge_level(level: float, used: Exposure | None) -> Picture | None:
    if level < (DARK_AT_FULL_GAIN if used and exposure.at_its_limit(used) else DARK):
        return "too_dark"
    return "too_bright" if level > BRIGHT else None


def _judge_eyes(pixels: np.ndarray, centres_px: list[Point], px_per_mm: float, level: float, glints: bool) -> Picture:
    """Focus matters only to glints."""
    half_side_px = max(8, round(_EYE_HALF_SIDE_MM * px_per_mm))
    eyes = [pixels[exposure.window(pixels, centre, half_side_px)].astype(np.float32) for centre in centres_px]
    if level < MIN_SIGNAL_TO_NOISE * min(map(noise_sd, eyes)):
        return "too_dark"
    return "out_of_focus" if glints and min(blur_sd_px(eye, px_per_mm) for eye in eyes) > MAX_BLUR_PX else "ok"


def blur_sd_px(eye: np.ndarray, px_per_mm: float) -> float:
    """The blur of the strongest edges, from how little more blur flattens them (Zhuo & Sim 2011). Glints are erased."""
    side_px = 2 * max(1, round(_GLINT_MM * px_per_mm / 2 - 0.5)) + 1
    plain = cv2.morphologyEx(eye, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side_px, side_px)))
    narrow, wide = (_slopes(cv2.GaussianBlur(plain, (0, 0), sd_px)) for sd_px in (_NARROW_SD_PX, _WIDE_SD_PX))
    edges = wide >= np.quantile(wide, 1 - _EDGE_SHARE)
    ratio = float(narrow[edges].sum() / (wide[edges].sum() + 1e-6)) ** 2
    return math.sqrt(max(_WIDE_SD_PX**2 - ratio * _NARROW_SD_PX**2, 0) / (ratio - 1)) if ratio > 1 else math.inf


def _slopes(grey: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*(cv2.Sobel(grey, cv2.CV_32F, across, 1 - across) for across in (0, 1)))
