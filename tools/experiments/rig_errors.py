"""How much gaze error a mistake in the rig's measurements leaves after learning. Simulated; prints a Markdown table.

usage: python -m tools.experiments.rig_errors [PEOPLE]
"""

import math
import sys
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from gazeedge.kappa.saliency import saliency_of
from gazeedge.rig import Light, Rig, Vector
from gazeedge.sim.rigs import RIGS
from gazeedge.startup.threads import use_one_thread
from gazeedge.tracker import Tracker
from tools.harness.runs import between, covered, error_deg, feed, lost
from tools.harness.simulated import Simulated

LEARN_S, SCORE_S = 60, 30
HEAD_MOTIONS = ("natural", "wide")
TRUE_RIG = replace(  # the one in docs/use/hardware.md
    RIGS["ov9281"],
    screen_px=(1920, 1080),
    screen_mm=(531.0, 299.0),
    camera_mm=(0.0, -180.0, 20.0),
    lights_mm=((-170.0, -180.0, 20.0), (170.0, -180.0, 20.0)),
)
ACROSS, UP, OUT = 10.0 * np.eye(3)

Mistake = Callable[[Rig, int], Rig]  # makes it one way or the other, by the sign


def _moved(point_mm: Vector, by_mm: np.ndarray) -> Vector:
    x, y, z = np.add(point_mm, by_mm).tolist()
    return x, y, z


def _camera(rig: Rig, **changes: object) -> Rig:
    return replace(rig, camera=replace(rig.camera, **changes))


def misplaced(by_mm: np.ndarray, *, camera: bool = False, lights: tuple[int, ...] = ()) -> Mistake:
    def make(rig: Rig, sign: int) -> Rig:
        places = (_moved(light.position_mm, sign * by_mm * (n in lights)) for n, light in enumerate(rig.lights))
        rig = replace(rig, lights=tuple(map(Light, places)))
        return _camera(rig, position_mm=_moved(rig.camera.position_mm, sign * by_mm * camera))

    return make


def misaimed(axis: int) -> Mistake:
    def make(rig: Rig, sign: int) -> Rig:
        aside_mm = math.dist(rig.camera.position_mm, rig.camera.looks_at_mm) * math.tan(math.radians(2 * sign))
        return _camera(rig, looks_at_mm=_moved(rig.camera.looks_at_mm, aside_mm * rig.camera.rotation()[:, axis]))

    return make


def misfocused(share: float) -> Mistake:
    return lambda rig, sign: _camera(rig, focal_px=rig.camera.focal_px * (1 + sign * share))


def missized(rig: Rig, sign: int) -> Rig:
    width_mm, height_mm = rig.screen.size_mm
    return replace(rig, screen=replace(rig.screen, size_mm=(width_mm + 10 * sign, height_mm + 10 * sign)))


MISTAKES: dict[str, Mistake] = {
    "None": lambda rig, _: rig,
    "Screen, 1 cm in width and height": missized,
    "Camera and LEDs together, 1 cm sideways": misplaced(ACROSS, camera=True, lights=(0, 1)),
    "Camera, 1 cm in height": misplaced(UP, camera=True),
    "Camera, 1 cm in depth": misplaced(OUT, camera=True),
    "One LED, 1 cm sideways": misplaced(ACROSS, lights=(0,)),
    "One LED, 1 cm in height": misplaced(UP, lights=(0,)),
    "One LED, 1 cm in depth": misplaced(OUT, lights=(0,)),
    "Aim, 2° sideways": misaimed(0),
    "Aim, 2° in height": misaimed(1),
    "Roll, 2°": lambda rig, sign: _camera(rig, roll_deg=2.0 * sign),
    "Focal length, 2%": misfocused(0.02),
    "Focal length, 5%": misfocused(0.05),
    "Focal length, 20%": misfocused(0.2),
    "Distortion left out": lambda rig, _: _camera(rig, distortion=()),
}


def scores(seed: int, head_motion: str) -> np.ndarray:
    """Error, coverage and loss, by mistake and sign."""
    sim = Simulated(seed, rig=TRUE_RIG, head_motion=head_motion)
    events = list(sim.events(LEARN_S + SCORE_S, saliency_of=saliency_of))
    rigs = [make(sim.rig, sign) for make in MISTAKES.values() for sign in (1, -1)]
    by_rig = {}
    for rig in set(rigs):
        samples = between(feed(Tracker(rig), events), LEARN_S)
        by_rig[rig] = error_deg(sim, samples), covered(sim, samples), lost(sim, samples)
    return np.reshape([by_rig[rig] for rig in rigs], (len(MISTAKES), 2, 3))


def main(people: int = 4) -> None:
    use_one_thread()
    means = [np.mean([scores(seed, motion) for seed in range(people)], axis=0) for motion in HEAD_MOTIONS]
    print("| Mistake | Error, ° | Within the 95% radius | Error with wide head movements, ° | No gaze |")
    print("|---|---|---|---|---|")
    for name, natural, wide in zip(MISTAKES, *means, strict=True):
        cells = f"{natural[:, 0].max():.2f} | {natural[:, 1].min():.0%} | {wide[:, 0].max():.2f}"
        print(f"| {name} | {cells} | {natural[:, 2].max():.0%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
