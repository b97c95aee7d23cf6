"""The LED self-test: each LED in turn, to confirm the wiring and which glint is whose.

A test is a generator. It yields the LEDs that it wants lit, is sent each frame that follows, and returns its verdict.
"""

from collections.abc import Generator
from dataclasses import dataclass

import cv2
import numpy as np

from firmware_py.exposure import eye_centres_px, window
from firmware_py.panel import BOTH, DARK, Lit
from gazeedge.records import Features
from gazeedge.rig import Rig
from gazeedge.vision.ocular.follower import expected_glint_gap_px

_FIND_EYES_S = 1.5  # also lets the exposure settle
_SETTLE_S = 0.15  # until frames were exposed wholly under the new light
_ROUNDS = 3  # outvotes a blink or a movement
_MIN_BRIGHTENING = 1.5  # grey levels, over the whole frame
_MIN_GLINT = 25  # grey levels above its surroundings
_CORNEA_REACH_MM = 7.0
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


def self_test(rig: Rig | None, pins: tuple[int, ...]) -> SelfTest:
    shot = yield from _under(BOTH, _FIND_EYES_S)
    eyes = shot.features
    brightening, gaps_px = [], []
    for _ in range(_ROUNDS):
        dark_level = cv2.mean((yield from _under(DARK, _SETTLE_S)).pixels)[0]
        first = (yield from _under(_ALONE[0], _SETTLE_S)).pixels.copy()
        second = (yield from _under(_ALONE[1], _SETTLE_S)).pixels
        brightening.append([cv2.mean(pixels)[0] - dark_level for pixels in (first, second)])
        if rig and eyes:
            gaps_px += _glint_gaps_px(first, second, eyes, rig)

    names = [f"GPIO {pin}" for pin in pins]
    dead = [name for name, gain in zip(names, np.median(brightening, 0), strict=True) if gain < _MIN_BRIGHTENING]
    if dead and len(gaps_px) < _ROUNDS:
        return Verdict(
            False,
            f"No light was seen from the LED on {' or '.join(dead)}. Sit in front of the camera and try again; then "
            "check the LED's polarity and wiring, lights.pins, and that the lens has no infrared filter.",
        )
    if rig is None or not rig.lights:
        return Verdict(True, "Both LEDs light. Which glint is whose can be checked once the rig has two lights.")
    expected_px = expected_glint_gap_px(rig, eyes.head.position_mm) if eyes and eyes.head else None
    if expected_px is None or len(gaps_px) < _ROUNDS:
        return Verdict(False, "Both LEDs light, but no glints were seen. Sit still, look at the screen and try again.")
    return _order_verdict(np.median(gaps_px, axis=0), np.array(expected_px), pins)


def _under(lit: Lit, wait_s: float) -> Generator[Lit, Shot, Shot]:
    first = shot = yield lit
    while shot.t_s - first.t_s < wait_s:
        shot = yield lit
    return shot


def _glint_gaps_px(first: np.ndarray, second: np.ndarray, eyes: Features, rig: Rig) -> list[np.ndarray]:
    """For each eye: from the spot that only the first picture has, to the one that only the second has."""
    if eyes.head is None:
        return []
    px_per_mm = rig.camera.focal_px / np.linalg.norm(np.subtract(eyes.head.position_mm, rig.camera.position_mm))
    half_side_px = max(6, round(_CORNEA_REACH_MM * px_per_mm))
    pupils = [eye.pupil_px for eye in (eyes.right, eyes.left) if eye.pupil_px]
    gaps_px = []
    for centre in pupils or eye_centres_px(eyes):
        spots = [_spots(window(pixels, centre, half_side_px), px_per_mm) for pixels in (first, second)]
        low, high, at_second, at_first = cv2.minMaxLoc(spots[0] - spots[1])
        if min(high, -low) >= _MIN_GLINT:
            gaps_px.append(np.subtract(at_second, at_first))
    return gaps_px


def _spots(pixels: np.ndarray, px_per_mm: float) -> np.ndarray:
    side_px = 2 * max(2, round(0.8 * px_per_mm)) + 1
    return cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, np.ones((side_px, side_px), np.uint8)).astype(np.float32)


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
