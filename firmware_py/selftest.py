"""The LED self-test: each LED in turn, to confirm the wiring and which glint is whose.

A test is a generator. It yields the LEDs that it wants lit, is sent each frame that follows, and returns its verdict.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import cv2
import numpy as np

from firmware_py.hardware.exposure import eye_centres_px, window
from firmware_py.hardware.panel import BOTH, DARK, Lit
from gazeedge.records import Features, HeadPose
from gazeedge.rig import Point, Rig
from gazeedge.vision.ocular.follower import expected_glint_gap_px

_FIND_EYES_S = 1.5  # also lets the exposure settle
_SETTLE_S = 0.15  # until frames were exposed wholly under the new light
_SWITCHES = 8  # outvotes blinks and movements
_MIN_AGREEING = 5  # of the steps seen, which are up to one for each eye and switch
_MIN_BRIGHTENING = 1.5  # grey levels, over the whole frame
_MIN_GLINT = 40  # grey levels above its surroundings
_EYE_REACH_MM = 10.0
_GLINT_REACH_MM = 0.8
_ALONE: tuple[Lit, Lit] = ((True, False), (False, True))


@dataclass(frozen=True)
class Shot:
    t_s: float
    pixels: np.ndarray
    features: Features | None  # None with no rig


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str


SelfTest = Generator[Lit, Shot, Verdict]


class _GlintWatch:
    """Follows the brightest spot in each eye. When the LEDs change over, it jumps from one glint to the other.

    The jump is taken between neighbouring frames, because in a tenth of a second the head can move further than that.
    """

    def __init__(self, rig: Rig, features: Features, head: HeadPose) -> None:
        self.expected_px = np.array(expected_glint_gap_px(rig, head.position_mm))
        self._px_per_mm = rig.camera.focal_px / math.dist(head.position_mm, rig.camera.position_mm)
        self._centres_px = eye_centres_px(features)
        self._spots_px = np.full((len(self._centres_px), 2), np.nan)
        self._jumps_px = np.zeros_like(self._spots_px)

    def process(self, shot: Shot) -> None:
        if len(centres_px := eye_centres_px(shot.features)) == len(self._centres_px):
            self._centres_px = centres_px
        spots_px = np.array([self._spot_px(shot.pixels, centre) for centre in self._centres_px])
        steps_px, self._spots_px = spots_px - self._spots_px, spots_px
        longer = np.hypot(*steps_px.T) > np.hypot(*self._jumps_px.T)
        self._jumps_px[longer] = steps_px[longer]

    def take_jumps_px(self) -> np.ndarray:
        """Each eye's longest step since the last call."""
        jumps_px, self._jumps_px = self._jumps_px, np.zeros_like(self._jumps_px)
        return jumps_px[jumps_px.any(axis=1)]

    def _spot_px(self, pixels: np.ndarray, centre_px: Point) -> Point:
        rows, columns = window(pixels, centre_px, max(6, round(_EYE_REACH_MM * self._px_per_mm)))
        side_px = 2 * max(2, round(_GLINT_REACH_MM * self._px_per_mm)) + 1
        spots = cv2.morphologyEx(pixels[rows, columns], cv2.MORPH_TOPHAT, np.ones((side_px, side_px), np.uint8))
        _, contrast, _, (x_px, y_px) = cv2.minMaxLoc(spots)
        return (columns.start + x_px, rows.start + y_px) if contrast >= _MIN_GLINT else (math.nan, math.nan)


def self_test(rig: Rig | None, pins: tuple[int, ...]) -> SelfTest:
    eyes = (yield from _under(BOTH, _FIND_EYES_S)).features
    watch = _GlintWatch(rig, eyes, eyes.head) if rig and rig.lights and eyes and eyes.head else None
    levels: tuple[list[float], list[float]] = ([], [])
    gaps_px: list[np.ndarray] = []
    for switch in range(_SWITCHES + 1):
        led = switch % 2
        levels[led].append(cv2.mean((yield from _under(_ALONE[led], _SETTLE_S, watch)).pixels)[0])
        if watch:
            jumps_px = watch.take_jumps_px()
            gaps_px.extend(() if switch == 0 else jumps_px if led else -jumps_px)
    dark_level = cv2.mean((yield from _under(DARK, _SETTLE_S)).pixels)[0]

    gap_px = _consensus(gaps_px, watch.expected_px) if watch else None
    if watch and gap_px is not None:
        return _order_verdict(gap_px, watch.expected_px, pins)
    dead = [pin for pin, lit in zip(pins, levels, strict=True) if np.median(lit) - dark_level < _MIN_BRIGHTENING]
    if dead:
        return Verdict(
            False,
            f"No light was seen from the LED on GPIO {' or '.join(map(str, dead))}. Sit in front of the camera and try "
            "again; then check the LED's polarity and wiring, lights.pins, and that the lens has no infrared filter.",
        )
    if rig is None or not rig.lights:
        return Verdict(True, "Both LEDs light. Which glint is whose can be checked once the rig has two lights.")
    return Verdict(False, "Both LEDs light, but no steady glints were seen. Look at the screen, without spectacles.")


def _under(lit: Lit, wait_s: float, watch: _GlintWatch | None = None) -> Generator[Lit, Shot, Shot]:
    until_s = math.inf
    while True:
        shot = yield lit
        if watch:
            watch.process(shot)
        until_s = min(until_s, shot.t_s + wait_s)
        if shot.t_s >= until_s:
            return shot


def _consensus(gaps_px: list[np.ndarray], expected_px: np.ndarray) -> np.ndarray | None:
    """The gap on which most agree, if it is too long to be jitter."""
    if not gaps_px:
        return None
    median_px = np.median(gaps_px, axis=0)
    agreeing = np.count_nonzero(np.hypot(*(gaps_px - median_px).T) < 0.5 * np.hypot(*median_px))
    steady = agreeing >= max(_MIN_AGREEING, len(gaps_px) / 2)
    return median_px if steady and np.hypot(*median_px) > 0.4 * np.hypot(*expected_px) else None


def _order_verdict(seen_px: np.ndarray, expected_px: np.ndarray, pins: tuple[int, ...]) -> Verdict:
    across = abs(seen_px[0]) >= abs(seen_px[1])
    sides = (("left", "right") if across else ("upper", "lower"))[:: 1 if seen_px[0 if across else 1] > 0 else -1]
    whose = f"GPIO {pins[0]} makes the {sides[0]} glint in the picture, and GPIO {pins[1]} the {sides[1]}"
    agreement = seen_px @ expected_px / (expected_px @ expected_px)
    if agreement > 0.4:
        return Verdict(True, f"Both LEDs light. {whose}, as the rig says.")
    if agreement < -0.4:
        return Verdict(False, f"The LEDs are swapped: {whose}. Set lights.pins = [{pins[1]}, {pins[0]}].")
    return Verdict(False, "Both LEDs light, but their glints do not lie as the rig says. Measure their places again.")
