"""Recordings of the real tracker watching the simulator.

`python -m tests.recording.tracked PATH` writes the fixture for a new version of the format.
"""

import sys
from pathlib import Path

import msgspec

from gazeedge.host.recording.entries import (
    Gap,
    GapReason,
    LearningChange,
    Marker,
    Programs,
    StudyTerms,
    Trial,
    ValidationPoint,
    Window,
)
from gazeedge.kappa.saliency import saliency_of
from gazeedge.records import Click, Features, Pointer, Target
from gazeedge.snapshots import encode_snapshot
from gazeedge.tracker import Tracker
from gazeedge.tracking.settings import TrackerSettings
from tests.recording.made import start
from tools.harness.simulated import Simulated


def start_tracked(path, sim, **header):
    return start(path, rig=sim.rig, settings=msgspec.to_builtins(TrackerSettings()), simulated=True, **header)


def track(writer, sim, seconds, tracker=None, frozen=False, start_s=0):
    tracker = tracker or Tracker(sim.rig)
    tracker.frozen = frozen
    for event in sim.events(seconds, start_s=start_s, saliency_of=saliency_of):
        if isinstance(event, Features):
            writer.add_sample(event.t_s, "boot", round(event.t_s * 30), tracker.process_features(event))
        elif isinstance(event, Click):
            tracker.add_click(event)
            writer.add_click(event)
        else:
            tracker.set_saliency(event)
            writer.add_saliency(event)
        for check in tracker.take_click_checks():
            writer.add_click_check(check)
    return tracker


def write_fixture(path):
    sim = Simulated(seed=1, clicks_per_min=90)
    with start_tracked(path, sim, study=StudyTerms("P01", "example", agreed_by="participant", programs=True)) as writer:
        writer.add_learner_state(0.0, encode_snapshot(Tracker(sim.rig).snapshot()))
        track(writer, sim, 3)
        writer.add_marker(Marker(1.0, "trial 1"))
        writer.add_trial(Trial(1, 1.0, 2.0, "cat.png", {"block": "a"}))
        writer.add_pointer(Pointer(1.0, 10.0, 20.0))
        writer.add_programs(Programs(0.5, (Window("editor", 0, 0, 960, 1080),)))
        writer.add_target(Target(1.0, 1.5, 960.0, 540.0))
        writer.add_validation(ValidationPoint(1.0, 1.5, 960.0, 540.0, "both", 0.5, 0.25, 0.125, 0.0))
        writer.add_learning_change(LearningChange(3.0, "freeze"))
        writer.add_gap(Gap(3.0, 5.0, GapReason.PAUSED))


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
