"""The real service on a simulated person's features, with two witnesses added.

It appends each tracked frame and each order that it carries out to a journal. Each snapshot of its tracker lists the
frames that it has learnt from, so that a profile or a stored learner state shows what time it holds.
"""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from firmware_py import session
from firmware_py.config import DeviceConfig, LinkConfig
from firmware_py.hardware.panel import Panel
from firmware_py.launch import serve
from firmware_py.service import Service
from firmware_py.sources.playback import Playback
from gazeedge.device_state import profiles
from gazeedge.device_state.folder import StateFolder
from gazeedge.records import Features, Sample, Snapshot, Status
from gazeedge.tracker import Tracker
from tools.harness.simulated import Simulated

LEARNT = "soak.learnt_s"
RATE_HZ = 10
LONGEST_RUN_S = 900.0


def main(state: Path, journal: Path) -> None:
    def note(*words: object) -> None:
        with journal.open("a") as file:
            print(*words, file=file)

    class Witness(Tracker):
        def __init__(self, rig: Any, settings: Any, vision: Any, snapshot: Snapshot | None) -> None:
            self._learnt_s = list(snapshot.pop(LEARNT)) if snapshot else []
            super().__init__(rig, settings, vision, snapshot)

        def process_features(self, features: Features) -> Sample:
            note("frame", features.t_s)
            sample = super().process_features(features)
            if not self.frozen and sample.status is not Status.NO_FACE:
                self._learnt_s.append(features.t_s)
            return sample

        def snapshot(self, current: bool = False) -> Snapshot:
            return super().snapshot(current) | {LEARNT: np.array(self._learnt_s, float)}

    def act(service: Service, order: Any, now_s: float, act: Any = Service._act) -> Any:
        answer = act(service, order, now_s)
        if order.order_id:
            note("order", time.monotonic(), order.order_id)
        return answer

    session.Tracker, Service._act = Witness, act  # type: ignore[misc, method-assign, assignment]
    profiles.SAVE_INTERVAL_S = profiles.MIN_SAVE_INTERVAL_S = 3.0
    sim = Simulated(seed=1)
    cues = ((row.t_s, row) for row in sim.features(LONGEST_RUN_S, rate_hz=RATE_HZ))
    with closing(Panel()) as panel:
        source = Playback("simulator", sim.rig, cues, has_pixels=False)
        serve(DeviceConfig(link=LinkConfig("127.0.0.1", 0)), StateFolder(state), source, panel, sim.rig)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
