"""Copy captures with other simulated eyes, which nothing was fitted to, for `tools/score_captures.py` to score.

usage: python -m tools.other_eyes DATA_FOLDER NEW_FOLDER FIRST_SEED COUNT GROUP...

Each capture of each group is copied COUNT times into NEW_FOLDER/data. A copy keeps the screens, clicks, true gaze, head
position and pupil size. Its eyes, head angles and noise are drawn anew.
"""

import itertools
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from gazeedge.rig import read_rig
from gazeedge.sim import Scenario, Settings, State
from gazeedge.sim.capture import write_features
from gazeedge.sim.detector import with_faults
from gazeedge.sim.people import Person, draw_person
from gazeedge.sim.rigs import SimRig
from gazeedge.sim.rng import generator
from tools.score_vision import numbers, read_rows

# The right eye's, then the left's: outwards and up, in mm for each mm of dilation (Wildenmann & Schaeffel 2013). They
# are about three times the simulator's own.
PUPIL_SHIFT_MEAN = ((0.03, -0.04), (0.03, -0.05))
PUPIL_SHIFT_SD = ((0.07, 0.06), (0.04, 0.12))
SQUINT_DEG = (8.0, 0.0)


def other_person(seed: int) -> Person:
    rng = generator(seed, "other eyes")
    person, shifts = draw_person(rng), rng.normal(PUPIL_SHIFT_MEAN, PUPIL_SHIFT_SD).tolist()
    right, left = (replace(eye, pupil_shift=tuple(shift)) for eye, shift in zip(person.eyes, shifts, strict=True))
    return replace(person, eyes=(right, left))


def simulated_rig(folder: Path) -> SimRig:
    rig = read_rig(folder / "rig.toml")
    return SimRig(
        screen_px=rig.screen.size_px,
        screen_mm=rig.screen.size_mm,
        image_px=rig.camera.size_px,
        focal_px=rig.camera.focal_px,
        camera_mm=rig.camera.position_mm,
        looks_at_mm=rig.camera.looks_at_mm,
        lights_mm=tuple(light.position_mm for light in rig.lights),
    )


def write_other_eyes(source: Path, folder: Path, seed: int) -> None:
    settings = Settings(seed=seed, rig=simulated_rig(source))
    if source.name.startswith("squint"):
        eye, share = ("left", "right")[seed // 2 % 2], (1.0, 0.5)[seed % 2]
        settings = msgspec.structs.replace(settings, squint_deg=SQUINT_DEG, squint_eye=eye, squint_share=share)
    scenario = Scenario(settings, other_person(seed))
    rows = read_rows(source / "truth.csv")
    columns = partial(numbers, rows)
    t_s, state = columns("t_s")[:, 0], np.array([State[row["state"].upper()] for row in rows])
    pose = np.hstack([columns("eye_x_mm", "eye_y_mm", "eye_z_mm"), scenario.truth(t_s).head_deg])
    lids_shut, pupil_mm = (state == State.BLINK).astype(float), columns("pupil_mm")[:, 0]
    truth = scenario.enact(t_s, state, columns("x_px", "y_px"), lids_shut, pose, pupil_mm)
    faces = numbers(read_rows(source / "features.csv"), "faces")[:, 0].astype(int)
    folder.mkdir()
    write_features(folder, [replace(with_faults(scenario.exact_features(truth), settings), faces=faces)])
    for path in source.iterdir():
        if path.name != "features.csv":
            (folder / path.name).symlink_to(path)


def main(data: str, new: str, first_seed: str, count: str, *groups: str) -> None:
    sources, captures = Path(data, "captures").resolve(), Path(new, "data", "captures")
    captures.mkdir(parents=True)
    shutil.copyfile(sources.parents[1] / "score.py", Path(new, "score.py"))
    for pictures in sources.glob("*pictures"):
        if not (pictures / "rig.toml").exists():
            (captures / pictures.name).symlink_to(pictures)
    seeds = itertools.count(int(first_seed))
    for group in groups:
        for _, source in itertools.product(range(int(count)), sorted(sources.glob(group))):
            seed = next(seeds)
            write_other_eyes(source, captures / f"{source.name}-seed{seed}", seed)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[5:] else sys.exit(__doc__)
